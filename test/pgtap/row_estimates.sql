-- The planner's row estimates for the forecast functions, and the manual's hindcast join.
BEGIN;
SELECT plan(15);

CREATE TABLE network AS
SELECT site, day, flow_m3s * site AS flow FROM gauge, generate_series(1, 3) AS site;
ANALYZE network;
SELECT FROM flood_train('m', 'TABLE network', 'flow', 5, series_column => 'site',
                        options => '{"members": 1, "epochs": 1, "hidden": [], "lookback": 8}');

CREATE FUNCTION explain_query(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN plan -> 0 -> 'Plan';
END $$;
CREATE FUNCTION estimate_rows(call text) RETURNS bigint LANGUAGE sql AS $$
    SELECT (explain_query('SELECT * FROM ' || call) ->> 'Plan Rows')::bigint $$;
CREATE FUNCTION count_rows(call text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    row_count bigint;
BEGIN
    EXECUTE 'SELECT count(*) FROM ' || call INTO row_count;
    RETURN row_count;
END $$;

-- Keeps the estimates constant if midnight passes during the test.
UPDATE flood.model SET created_at = now() + interval '1 year';
SELECT is(estimate_rows(call), count_rows(call), 'the estimate equals the row count of ' || call)
FROM unnest(ARRAY[$$flood_predict('m')$$,
                  $$flood_predict('m', '2')$$,
                  $$flood_predict('m', since => '2024-01-01')$$,
                  $$flood_predict('m', since => '-infinity')$$,
                  $$flood_predict('m', '2', as_of => '2023-02-01', since => date '2023-01-01')$$,
                  $$flood_predict_quantiles('m')$$,
                  $$flood_predict_quantiles('m', '{0.1,0.9}', since => '2024-06-01')$$,
                  $$flood_sample_paths('m', 20)$$,
                  $$flood_predict_summary('m', since => '2024-06-01')$$]) AS call;
SELECT cmp_ok(estimate_rows($$flood_predict('m', since => now() - interval '9 days')$$), '>=',
              9 * 3 * 5::bigint, 'a hindcast after training is assumed to reach the present');

SELECT is(explain_query($$
              SELECT * FROM flood_predict('m', since => '2021-01-01') p
              JOIN network n ON n.day = p.valid_local::date AND n.site = p.series::integer
              WHERE p.lead = 1 $$) ->> 'Node Type',
          'Hash Join', 'a hindcast is hash joined to its source');

SELECT is(estimate_rows(call), 1000::bigint, 'the default estimate applies to ' || call)
FROM unnest(ARRAY[$$flood_predict('unknown')$$, $$flood_predict(NULL::text)$$,
                  $$flood_predict((SELECT 'm'))$$]) AS call;

CREATE ROLE unprivileged;
SET ROLE unprivileged;
SELECT is(estimate_rows($$flood_predict('m')$$), 1000::bigint,
          'the estimate reveals nothing to a role without access to the model');
RESET ROLE;

SELECT * FROM finish();
ROLLBACK;
