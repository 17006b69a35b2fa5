-- Calls on more series than fit in pg_flood.max_memory return what they return with enough memory.
BEGIN;
SELECT plan(22);
SET LOCAL client_min_messages = warning;

-- The look-backs take 5 MB. Only site 99, in the last batch, has a row on the last day. Site 10
-- stopped early, and site 20 ends with sentinels.
CREATE TABLE network AS
SELECT site, day, rain_mm,
       CASE WHEN site = 20 AND day > '2024-06-20' THEN -9999 ELSE flow_m3s * site END AS flow
FROM generate_series(1, 300) AS site, gauge
WHERE day > '2021-09-01'
  AND day <= CASE site WHEN 99 THEN date '2024-06-30' WHEN 10 THEN '2024-01-01' ELSE '2024-06-28' END;
CREATE INDEX ON network (site, day);
CREATE TABLE weather AS
SELECT site, date '2024-06-27' AS issued_at, member, date '2024-06-27' + lead AS day,
       (site + member * lead) % 11 AS rain_mm
FROM generate_series(1, 300) AS site, generate_series(1, 3) AS member, generate_series(1, 6) AS lead;
ANALYZE network, weather;

SELECT FROM flood_train('m', 'SELECT * FROM network WHERE site <= 2', 'flow', 2,
                        series_column => 'site', known_ahead => '{rain_mm}',
                        options => '{"members": 1, "epochs": 1, "hidden": [], "lookback": 1000,
                                     "missing": -9999}');
SELECT FROM flood_alter('m', query => 'TABLE network', weather => 'TABLE weather');
SELECT FROM flood_import('batched', flood_export('m'), 'TABLE network');
SELECT FROM flood_alter('batched', weather => 'TABLE weather');

CREATE FUNCTION compare_across_limits(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    aggregate_query text := format('SELECT string_agg(q::text, '' '') FROM (%s) q', query);
    expected text;
    actual text;
BEGIN
    EXECUTE aggregate_query INTO expected;
    SET LOCAL pg_flood.max_memory = '4MB';
    EXECUTE aggregate_query INTO actual;
    RESET pg_flood.max_memory;
    RETURN ok(actual = expected, query || ' does not depend on the memory limit');
END $$;

SELECT compare_across_limits(query) FROM unnest(ARRAY[
    $$SELECT * FROM flood_predict('m')$$,
    $$SELECT * FROM flood_predict('m', as_of => '2024-06-28')$$,
    $$SELECT * FROM flood_predict('m', since => '2024-06-26')$$,
    $$SELECT * FROM flood_score('m', since => '2024-06-20')$$,
    $$SELECT flood_plot('m')$$,
    $$SELECT flood_plot('m', 'skill', since => '2024-06-20')$$]) AS query;
SELECT is((SELECT count(DISTINCT series) FROM flood_predict('m') WHERE status LIKE '%stale target%'),
          299::bigint, 'every series behind the newest one is stale');

SELECT is(issued, 300, 'all series are issued') FROM flood_issue('m');
SET LOCAL pg_flood.max_memory = '4MB';
SELECT is(issued, 300, 'all series are issued in batches') FROM flood_issue('batched');
SELECT set_eq(format(query, 'batched'), format(query, 'm'), 'batches archive the same ' || name)
FROM (VALUES ('forecasts', 'SELECT series, valid_at, forecast, status, weather_issued_at '
                           'FROM flood.forecasts WHERE model = %L'),
             ('observations', 'SELECT series, observed, value FROM flood.observation WHERE model = %L')
     ) AS cases (name, query);
RESET pg_flood.max_memory;

-- The look-backs have over 200,000 steps, which is enough for one worker.
CREATE FUNCTION read_site(site integer) RETURNS integer LANGUAGE plpgsql STABLE PARALLEL RESTRICTED AS $$
BEGIN
    ASSERT (SELECT backend_type FROM pg_stat_activity WHERE pid = pg_backend_pid()) = 'client backend';
    RETURN site;
END $$;
SELECT flood_import(model, flood_export('m'), query), flood_alter(model, weather => 'TABLE weather')
FROM (VALUES ('parallel', 'TABLE network'),
             ('restricted', 'SELECT * FROM network WHERE (day < ''2024-06-28'' OR read_site(site) > 0)')
     ) AS cases (model, query) \g /dev/null
SET LOCAL max_parallel_maintenance_workers = 1;
SELECT is(issued, 300, model || ' issues all series')
FROM unnest('{parallel,restricted}'::text[]) AS models (model_name), flood_issue(model_name);
SELECT set_eq(format(query, 'parallel'), format(query, 'batched'), 'workers archive the same ' || name)
FROM (VALUES ('forecasts', 'SELECT series, valid_at, forecast, status, weather_issued_at '
                           'FROM flood.forecasts WHERE model = %L'),
             ('observations', 'SELECT series, observed, value FROM flood.observation WHERE model = %L'),
             ('alerts', 'SELECT id, series, level FROM flood.alert WHERE model = %L')
     ) AS cases (name, query);
SELECT is(issued + revised, 0, 'workers archive no unchanged forecast') FROM flood_issue('parallel');

-- Sites 100 to 199 are adjacent in name order, and fill whole batches.
CREATE VIEW duplicated AS
SELECT site, day, rain_mm, flow + copy AS flow FROM network, generate_series(0, 1) AS copy
WHERE copy = 0 OR site BETWEEN 100 AND 199;
SELECT compare_across_limits($$SELECT * FROM flood_predict('m', query => 'TABLE duplicated')$$);

-- Transactions, whose empty days become rows. Site 7 has none after 2020.
CREATE TABLE orders AS
SELECT site, day + time '09:00' AS ordered_at, rain_mm + site AS amount
FROM generate_series(1, 300) AS site, gauge, generate_series(1, 2)
WHERE rain_mm > 12 AND (site <> 7 OR day < '2021-01-01');
SELECT FROM flood_train('orders', 'SELECT * FROM orders WHERE site <= 2', 'amount', 2,
                        series_column => 'site', step => '1 day',
                        options => '{"members": 1, "epochs": 1, "hidden": [], "lookback": 1000,
                                     "aggregate": "sum"}');
SELECT FROM flood_alter('orders', query => 'TABLE orders');
SELECT compare_across_limits(query) FROM unnest(ARRAY[
    $$SELECT * FROM flood_predict('orders')$$,
    $$SELECT * FROM flood_compare_baselines('orders', until => '2020-08-01')$$]) AS query;

-- These read whole histories, which are spilled to a file.
SELECT FROM flood_train('m', $$SELECT * FROM network WHERE site <= 100$$, 'flow', 1,
                        series_column => 'site',
                        options => '{"members": 1, "epochs": 1, "hidden": [], "lookback": 2}');
SELECT compare_across_limits($$SELECT flood_report('m')$$);
SELECT compare_across_limits($$SELECT sum(forecast) FROM flood_predict('m', since => '-infinity')$$);

SELECT * FROM finish();
ROLLBACK;
