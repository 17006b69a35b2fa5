-- Bounds the rows that flood_issue, and a grantee's queries on the security barrier views, read.
SELECT plan(37);
SET client_min_messages = error;

CREATE TABLE observations AS
SELECT 'g' || n AS station, day, flow_m3s * n AS flow FROM gauge, generate_series(1, 20) n
WHERE day > '2023-05-01';
ALTER TABLE observations ADD PRIMARY KEY (station, day);
ANALYZE observations;
SELECT version FROM flood_train('m', 'TABLE observations', 'flow', series_column => 'station',
                                options => '{"members": 1, "epochs": 1, "lookback": 60}');
CREATE ROLE dashboard;
SELECT flood_grant('m', 'dashboard'), flood_issue('m');

-- Copies that issue to each of the 400 preceding days.
INSERT INTO flood.issued_forecast
SELECT model, series, issued - age, lead, revision, valid - age, valid_local - age, forecast,
       lower_bound, upper_bound, threshold, exceedance_probability, flood_probability,
       last_observed - age, last_value, NULL, archived_at, version, quantity, on_wall, status
FROM generate_series(400, 1, -1) days, make_interval(days => days) age, flood.issued_forecast;
INSERT INTO flood.issued_risk
SELECT model, series, issued - age, revision, level, threshold, alert_probability, probability,
       NULL, peak, NULL, on_wall
FROM generate_series(400, 1, -1) days, make_interval(days => days) age, flood.issued_risk;
INSERT INTO flood.observation
SELECT model, series, day, quantity, flow FROM flood.last_issue JOIN observations ON station = series
ON CONFLICT DO NOTHING;

CREATE FUNCTION count_rows_read(statement text, role name DEFAULT 'dashboard') RETURNS integer
    LANGUAGE plpgsql AS $$
DECLARE
    count_query CONSTANT text := $q$
        SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
        WHERE relkind IN ('r', 'i') AND relname ~ '^(issued_|observation|observations)'$q$;
    count_before integer;
    count_after integer;
BEGIN
    EXECUTE count_query INTO count_before;
    EXECUTE format('SET LOCAL ROLE %I', role);
    EXECUTE statement;
    RESET ROLE;
    EXECUTE count_query INTO count_after;
    RETURN count_after - count_before;
END $$;

CREATE TABLE limits (zone text, statement text, max_rows integer);
INSERT INTO limits VALUES
    ('UTC', 'TABLE flood.latest', 200),
    ('UTC', 'TABLE flood.risk', 40),
    ('UTC', $$SELECT * FROM flood.latest WHERE model = 'm' AND series = 'g7'$$, 20),
    ('UTC', $$SELECT * FROM flood.forecasts
              WHERE model = 'm' AND series = 'g7' AND issued_at > '2024-06-20'$$, 200),
    ('UTC', $$SELECT * FROM flood.forecasts
              WHERE model = 'm' AND series = 'g7' AND valid_at > date '2024-06-27'::timestamptz$$, 200),
    ('UTC', $$SELECT * FROM flood.forecasts WHERE model = 'm' AND valid_at = '2024-01-01'$$, 300),
    ('Europe/Bucharest', $$SELECT * FROM flood.forecasts
              WHERE model = 'm' AND series = 'g7' AND valid_local > '2024-06-27'$$, 200),
    ('Europe/Bucharest', $$SELECT * FROM flood.forecasts WHERE series = 'g7'$$, 6000),
    ('UTC', $$SELECT * FROM flood.skill WHERE model = 'm' AND series = 'g7'$$, 6000),
    ('UTC', 'TABLE flood.health', 0);

-- The upper bounds would also hold for a query without rows, or for counters that stay at zero.
GRANT SELECT ON limits TO dashboard;
SET ROLE dashboard;
SELECT isnt_empty(statement, regexp_replace(statement, '\s+', ' ', 'g') || ' returns rows') FROM limits;
RESET ROLE;
SELECT cmp_ok(count_rows_read('SELECT count(forecast) FROM flood.forecasts'), '>=', 20 * 7 * 401,
              'a full scan of the archive is counted');

CREATE FUNCTION check_limits(state text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT cmp_ok(count_rows_read(statement), '<=', max_rows,
                  concat_ws(', ', state, applied, regexp_replace(statement, '\s+', ' ', 'g')))
    FROM limits, set_config('timezone', zone, true) AS applied
$$;
SELECT check_limits('without statistics');
ANALYZE;
SELECT check_limits('with statistics');

SELECT flood_alter('m', retention => '400 days');
INSERT INTO observations SELECT station, day + 1, flow FROM observations WHERE day = '2024-06-30';
SELECT cmp_ok(count_rows_read($$SELECT flood_issue('m')$$, current_user), '<=', 20 * 2 * 60,
              'issuing reads at max_rows twice the look-back rows, archive included');
SELECT is(count(DISTINCT issued_at), 401::bigint, 'the issue added one day and expired one day')
FROM flood.forecasts;

-- Simulates the statistics of the first issue. A cost that grew with the archive would trigger JIT.
CREATE FUNCTION get_plan_cost(statement text, OUT cost float8) LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) ' || statement INTO plan;
    cost := plan #> '{0, Plan, Total Cost}';
END $$;
CREATE TABLE initial_costs AS
SELECT statement, get_plan_cost(statement) AS cost
FROM unnest(ARRAY['TABLE flood.latest', 'TABLE flood.risk']) AS statement;
ALTER TABLE flood.issued_forecast ALTER issued SET (n_distinct = 1);
ALTER TABLE flood.issued_risk ALTER issued SET (n_distinct = 1);
ANALYZE flood.issued_forecast, flood.issued_risk;
SELECT cmp_ok(get_plan_cost(statement) / cost, '<', 20::float8,
              statement || ' has a low plan cost with stale statistics')
FROM initial_costs;
ALTER TABLE flood.issued_forecast ALTER series SET (n_distinct = 1);
ANALYZE flood.issued_forecast;
SELECT cmp_ok(get_plan_cost(format($$SELECT * FROM %s WHERE model = 'm' AND series = 'g7'$$, name)),
              '<', current_setting('jit_above_cost')::float8,
              '56,000 rows of one series in ' || name || ' do not trigger JIT')
FROM unnest('{flood.forecasts, flood.skill}'::text[]) AS name;
SELECT * FROM finish();
