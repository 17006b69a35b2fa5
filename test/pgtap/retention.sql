-- The model versions that retention deletes, and the weights that keep_versions deletes.
BEGIN;
SELECT plan(20);
SET LOCAL client_min_messages = error;

CREATE TABLE observations AS SELECT * FROM gauge WHERE day <= '2024-05-01';
SELECT flood_train('m', 'TABLE observations', 'flow_m3s',
                   options => '{"members": 1, "epochs": 2, "hidden": []}');
CREATE FUNCTION retrain_and_list_versions() RETURNS integer[] LANGUAGE sql AS $$
    INSERT INTO observations SELECT * FROM gauge WHERE day = (SELECT max(day) + 1 FROM observations);
    SELECT flood_retrain('m');
    SELECT array_agg(version ORDER BY version) FROM flood.versions
$$;

SELECT retrain_and_list_versions(), flood_issue('m'), retrain_and_list_versions(),
       retrain_and_list_versions();
UPDATE flood.model_version SET trained_at = trained_at - interval '1 year' WHERE version <= 3;
SELECT is(retrain_and_list_versions(), '{1,2,3,4,5}', 'without retention, every version is kept');

SELECT isnt_empty(format('SELECT FROM flood.%I WHERE version = 3', name), 'version 3 has rows in ' || name)
FROM unnest('{model_query, version_series, version_epoch}'::text[]) AS name;

SELECT flood_alter('m', retention => '1 month');
SELECT is(retrain_and_list_versions(), '{1,2,4,5,6}',
          'an expired retrained version is deleted unless it has archived forecasts');
SELECT is_empty(format('SELECT FROM flood.%I WHERE version = 3', name),
                'its rows are deleted from ' || name)
FROM unnest('{model_query, version_series, version_epoch}'::text[]) AS name;

UPDATE flood.model_version SET trained_at = trained_at - interval '1 year';
SELECT flood_promote('m', 4);
SELECT is(retrain_and_list_versions(), '{1,2,4,7}', 'the previously live version is kept for rollback');

CREATE VIEW versions_with_weights AS
SELECT array_agg(version ORDER BY version) FROM flood.versions WHERE weights_bytes IS NOT NULL;
SELECT is((SELECT keep_versions FROM flood.models), 10, 'a new model has a limit');
SELECT throws_ok($$SELECT flood_alter('m', keep_versions => 0)$$, '22023',
                 'keep_versions must be at least 1, not 0');

SELECT flood_alter('m', retention => '100 years', keep_versions => 3);
SELECT flood_import('m', flood_export('m'));
SELECT retrain_and_list_versions();
SELECT is((TABLE versions_with_weights), '{1,4,7,8,9}',
          'the three newest retrained versions keep their weights, as do trained and imported ones');
SELECT results_eq('SELECT version, nse IS NOT NULL FROM flood.versions WHERE weights_bytes IS NULL',
                  'VALUES (2, true)', 'a version without weights keeps its scores');
SELECT is((SELECT count(*) FROM flood.forecasts WHERE version = 2), 7::bigint,
          'it keeps its archived forecasts');
SELECT is_empty('SELECT FROM flood.version_series WHERE version = 2 UNION ALL '
                'SELECT FROM flood.model_version WHERE version = 2 AND holdout_weights IS NOT NULL',
                'its series and its validation model are deleted');
SELECT throws_ok($$SELECT flood_promote('m', 2)$$, '55000',
                 'the weights of version 2 of model "m" were deleted');

SELECT flood_promote('m', 4), flood_alter('m', keep_versions => 1);
SELECT retrain_and_list_versions();
SELECT is((TABLE versions_with_weights), '{1,4,8,10}',
          'the previously live version keeps its weights');
SELECT flood_promote('m', 4);
SELECT is((SELECT count(forecast) FROM flood_predict('m')), 7::bigint, 'it can be made live again');

-- The state of a model that release 0.1.0 created.
UPDATE flood.model SET keep_versions = NULL;
SELECT retrain_and_list_versions(), retrain_and_list_versions();
SELECT is((TABLE versions_with_weights), '{1,4,8,10,11,12}', 'without a limit, no weights are deleted');
SELECT is((SELECT keep_versions FROM flood.models), NULL, 'a new version does not set a limit');

SELECT * FROM finish();
ROLLBACK;
