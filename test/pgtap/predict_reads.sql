-- flood_predict reads only the look-back windows, and its result does not depend on the indexes.
BEGIN;
SELECT plan(13);

CREATE TABLE network AS
SELECT site, day - 1461 * era AS day, rain_mm, flow_m3s * site AS flow
FROM gauge, generate_series(1, 20) AS site, generate_series(0, 1) AS era
WHERE site <> 7 OR day - 1461 * era < '2023-01-01'
ORDER BY 2, 1;
ANALYZE network;
SELECT FROM flood_train('network', 'SELECT * FROM network', 'flow', series_column => 'site',
                        options => '{"members": 1, "epochs": 1, "hidden": [], "lookback": 32}');
SELECT FROM flood_train('single', 'SELECT day, rain_mm, flow FROM network WHERE site = 1', 'flow',
                        options => '{"members": 1, "epochs": 1, "hidden": [], "lookback": 32}');
SET max_parallel_workers_per_gather = 0;

CREATE VIEW reads AS
SELECT seq_tup_read + coalesce(idx_tup_fetch, 0) AS tuples
FROM pg_stat_xact_user_tables WHERE relname = 'network';

CREATE FUNCTION count_rows_read(call text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    count_before bigint := (TABLE reads);
BEGIN
    EXECUTE 'SELECT count(*) FROM ' || call;
    RETURN (TABLE reads) - count_before;
END $$;

CREATE TABLE unindexed AS SELECT * FROM flood_predict('network');
SELECT is(count(DISTINCT series), 20::bigint,
          'all series are forecast, including the one that ended')
FROM unindexed;
SELECT cmp_ok(count_rows_read($$flood_predict('network')$$), '>=', 20 * 32::bigint,
              'the rows of the look-back windows are counted');
SELECT cmp_ok(count_rows_read($$flood_predict('network')$$), '<=', 2 * (SELECT count(*) FROM network),
              'without an index, the source is scanned at most twice');

CREATE INDEX by_site ON network (site, day);
SELECT results_eq($$SELECT * FROM flood_predict('network')$$, 'TABLE unindexed',
                  'an index on (series, time) does not change the result');
SELECT cmp_ok(count_rows_read(call), '<=', max_rows::bigint,
              call || ' reads only its look-back windows')
FROM (VALUES ($$flood_predict('network')$$, 20 * 45),
             ($$flood_predict('network', as_of => '2019-01-01')$$, 20 * 45),
             ($$flood_predict('network', since => '2024-06-21')$$, 20 * 55),
             ($$flood_predict('network', '7')$$, 45),
             ($$flood_predict('single')$$, 45)) AS cases (call, max_rows);

DROP INDEX by_site;
CREATE INDEX by_day ON network (day);
SELECT results_eq($$SELECT * FROM flood_predict('network')$$, 'TABLE unindexed',
                  'an index on the time column does not change the result');
SELECT cmp_ok(count_rows_read($$flood_predict('network')$$), '<', (SELECT count(*) / 4 FROM network),
              'an index on the time column avoids reading most rows');

DELETE FROM network WHERE site = 3;
DELETE FROM network WHERE site = 4 AND day > '2018-01-01';
SELECT results_eq(
    $$SELECT series, issued_at::date FROM flood_predict('network')
      WHERE series IN ('3', '4') AND coalesce(lead, 1) = 1$$,
    $$VALUES ('3', NULL), ('4', date '2018-01-01')$$,
    'series whose training rows were deleted still appear in the result');

-- More distinct series ends than the maximum number of range groups.
SELECT is(count(*) FILTER (WHERE abs(all_series.forecast - one_series.forecast)
                                 <= 1e-4 * one_series.forecast),
          19 * 7::bigint, 'series with different end times each get their own look-back window')
FROM (VALUES ($$SELECT * FROM network WHERE day < date '2024-01-01' - 100 * site$$)) AS q (query),
     flood_predict('network', query => query) all_series,
     flood_predict('network', all_series.series, query => query) one_series
WHERE all_series.lead = one_series.lead;

SELECT * FROM finish();
ROLLBACK;
