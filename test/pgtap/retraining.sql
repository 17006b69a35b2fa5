-- A retraining that increases the error is rejected, is recorded once, and leaves the model unchanged.
BEGIN;
SELECT plan(11);
SET client_min_messages = error;

CREATE TABLE gauges AS
SELECT station, g.* FROM gauge g, unnest('{upper, lower}'::text[]) station;
SELECT is(version, 1, 'trained on three of the four years')
FROM flood_train('m', 'SELECT * FROM gauges', 'flow_m3s', series_column => 'station',
                 known_ahead => '{rain_mm}', until => '2023-06-30',
                 options => '{"members": 1, "epochs": 30, "hidden": [16]}');
PREPARE forecast AS SELECT * FROM flood_predict('m');
CREATE TABLE original_network AS TABLE gauges;
CREATE TABLE initial_forecast AS EXECUTE forecast;

-- Simulates a faulty reload that permutes the flows of the training period.
UPDATE gauges n SET flow_m3s = g.flow_m3s FROM gauge g
WHERE n.day < '2023-07-01' AND g.day = date '2020-07-01' + (n.day - date '2020-07-01') * 389 % 1095;

SELECT results_eq($$SELECT version, outcome, worse_series FROM flood_retrain('m')$$,
                  $$VALUES (1, 'rejected', 'lower, upper')$$,
                  'retraining on permuted rows is rejected');
SELECT is(outcome, 'unchanged', 'retraining is not repeated on the same rows') FROM flood_retrain('m');
SELECT results_eq(
    $$SELECT outcome, from_version, new_version, worse_series FROM flood.retrainings$$,
    $$VALUES ('rejected', 1, NULL::int, 'lower, upper')$$, 'the rejection is recorded');

TRUNCATE gauges;
INSERT INTO gauges TABLE original_network;
SELECT results_eq('forecast', 'TABLE initial_forecast', 'the live version is unchanged');
SELECT is(outcome, 'accepted', 'retraining on the restored rows is accepted') FROM flood_retrain('m');

SELECT FROM flood_train('single', 'SELECT * FROM gauge', 'flow_m3s', known_ahead => '{rain_mm}',
                        options => '{"members": 1, "epochs": 10, "hidden": [16]}');
CREATE TABLE original_gauge AS TABLE gauge;
CREATE FUNCTION modify_and_retrain(change text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    TRUNCATE gauge;
    INSERT INTO gauge TABLE original_gauge;
    PERFORM flood_promote('single', 1);
    EXECUTE change;
    RETURN outcome FROM flood_retrain('single');
END $$;
SELECT is(modify_and_retrain('UPDATE gauge SET flow_m3s = ' || change), outcome,
          'retraining after setting flow_m3s = ' || change)
FROM (VALUES ($$flow_m3s * 1000 WHERE day BETWEEN '2022-01-01' AND '2022-03-01'$$, 'rejected'),
             ($$(day - date '2000-01-01') * 389 % 200 WHERE day > '2023-01-01'$$, 'rejected'),
             ('flow_m3s * 1.2', 'accepted')) cases (change, outcome);

CREATE FUNCTION get_mean_crps() RETURNS float8
RETURN (SELECT avg(crps) FROM flood_score('single', 'TABLE original_gauge', since => '2020-07-01'));
SELECT get_mean_crps() AS initial_crps FROM flood_promote('single', 1) \gset
SELECT is(modify_and_retrain($$DELETE FROM gauge WHERE day < '2024-04-01'$$), 'accepted',
          'retraining after old rows are deleted is accepted');
SELECT cmp_ok(get_mean_crps(), '<', 1.15 * :initial_crps::float8,
              'the error on the deleted rows grows by less than 15%');

SELECT * FROM finish();
ROLLBACK;
