-- When the rows exceed pg_flood.max_memory, all are validated and counted, and training uses segments.
BEGIN;
SELECT plan(24);
SET client_min_messages = error;

CREATE FUNCTION train_with_limit(model text, query text, memory_limit text, step interval DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('pg_flood.max_memory', memory_limit, false);
    RETURN row_count FROM flood_train(
        model, query, 'flow', 2, 'station', known_ahead => '{rain}', step => step,
        options => '{"members": 1, "epochs": 1, "hidden": [], "lookback": 8, "aggregate": {"rain": "sum"}}');
END $$;

-- Series of twelve years, four years and six weeks: 23,000 rows.
CREATE TABLE gauges AS
SELECT station, timestamp '2024-06-30' - n * interval '6 hours' AS at, rain_mm / 4 AS rain,
       flow_m3s * (1 + n / 9000.0 + sin(n) / 50) AS flow
FROM (VALUES ('long', 17532), ('medium', 5300), ('short', 168)) AS s (station, steps),
     generate_series(0, steps - 1) AS n, gauge
WHERE day = date '2024-06-30' - n / 4 % 1461;

SELECT train_with_limit('unlimited', 'TABLE gauges', '1GB');
SELECT is(train_with_limit('limited', 'TABLE gauges', '2MB'), 23000::bigint, 'every row is counted');
SELECT train_with_limit('shuffled', 'SELECT * FROM gauges ORDER BY md5(gauges::text)', '2MB');
SELECT is(flood_export('shuffled'), flood_export('limited'), 'row order does not change the weights');
SELECT train_with_limit('merged', 'SELECT station, at, rain, NULL AS flow FROM gauges UNION ALL
                                   SELECT station, at, NULL, flow FROM gauges', '2MB');
SELECT is(flood_export('merged'), flood_export('limited'), 'rows with the same time are merged');
SELECT results_eq($$SELECT DISTINCT series COLLATE "default", status FROM flood_predict('limited')
                    ORDER BY 1$$,
                  $$SELECT DISTINCT series COLLATE "default", status FROM flood_predict('unlimited')
                    ORDER BY 1$$,
                  'every series is trained');

-- Return levels use annual maxima for series "long", and peaks over threshold for "medium".
SET pg_flood.max_memory = '1MB';
SELECT flood_set_threshold('limited', 'danger', return_period => 10);
CREATE TABLE limited_levels AS SELECT * FROM flood_return_levels('limited');
RESET pg_flood.max_memory;
SELECT flood_set_threshold('unlimited', 'danger', return_period => 10);
SELECT is(count(value), 4::bigint, 'two series have both thresholds')
FROM flood.thresholds WHERE model = 'limited';
SELECT bag_eq($$SELECT series, level, value FROM flood.thresholds WHERE model = 'limited'$$,
              $$SELECT series, level, value FROM flood.thresholds WHERE model = 'unlimited'$$,
              'thresholds are estimated from all rows');
SELECT bag_eq('TABLE limited_levels', $$SELECT * FROM flood_return_levels('unlimited')$$,
              'return levels are estimated from all rows');

-- Many short series are evaluated one at a time.
CREATE TABLE many AS
SELECT station, day, rain_mm AS rain, flow_m3s * station AS flow FROM gauge, generate_series(1, 70) station;
SELECT train_with_limit('many', 'TABLE many', '1GB');
CREATE TABLE scores AS SELECT * FROM flood_score('many');
CREATE TABLE analogs AS SELECT * FROM flood_analogs('many');
CREATE TABLE backtest AS SELECT * FROM flood_backtest('many', 1);
SELECT results_eq('SELECT (SELECT count(nse) FROM scores), (SELECT count(analog_at) FROM analogs),
                          (SELECT count(nse) FROM backtest)',
                  'VALUES (70 * 2::bigint, 70 * 5::bigint, 70 * 2::bigint)',
                  'the reference results cover every series');
CREATE VIEW hindcast AS
SELECT series, count(forecast), sum(forecast) FROM flood_predict('many', since => '1900-01-01')
GROUP BY series;
CREATE TABLE expected_hindcast AS TABLE hindcast;
SET pg_flood.max_memory = '2MB';
SELECT bag_eq('TABLE hindcast', 'TABLE expected_hindcast',
              'the memory limit does not change a hindcast of all series');
SELECT bag_eq($$SELECT * FROM flood_score('many')$$, 'TABLE scores',
              'the memory limit does not change the scores');
SELECT bag_eq($$SELECT * FROM flood_analogs('many')$$, 'TABLE analogs',
              'the memory limit does not change the analogs');
SELECT bag_eq($$SELECT series, lead, n FROM flood_backtest('many', 1) WHERE nse IS NOT NULL$$,
              'SELECT series, lead, n FROM backtest', 'a backtest scores the same pairs');

-- The binned rows can fit in memory when the raw rows do not.
SELECT train_with_limit('weekly', 'TABLE gauges', '1GB', '7 days'),
       train_with_limit('weekly limited', 'TABLE gauges', '2MB', '7 days');
SELECT is(flood_export('weekly limited'), flood_export('weekly'),
          'bins that fit in memory give the same weights');

-- The oldest rows of series "long" are outside every segment.
CREATE FUNCTION build_training_sql(extra text) RETURNS text
RETURN format('SELECT train_with_limit(%L, %L, %L)', 'bad', 'TABLE gauges UNION ALL VALUES ' || extra,
          '2MB');
SELECT lives_ok(build_training_sql($$('long', timestamp '2013-01-01', 0::float8, 1::float8)$$),
                'conflicting rows in one series do not stop training');
SELECT throws_like(build_training_sql($$('long', timestamp '2013-01-01 02:00', 0::float8, 1::float8)$$),
                   '%2013-01-01 02:00%', 'an off-grid row is detected');
SELECT train_with_limit(model, format($$TABLE gauges UNION ALL
                                        VALUES ('long', timestamp '2001-01-01', 0::float8, %L::float8)$$, flow), '2MB')
FROM (VALUES ('with_sentinel', -999), ('with_null', NULL)) AS variants (model, flow);
SELECT is(flood_export('with_sentinel'), flood_export('with_null'),
          'an undeclared sentinel is a missing value');

SET pg_flood.max_memory = '2MB';
SELECT is(outcome, 'unchanged', 'retraining detects no change') FROM flood_retrain('limited');
SELECT is(outcome, 'unchanged', 'retraining detects no change for a model trained in memory')
FROM flood_retrain('unlimited');
UPDATE gauges SET flow = flow + 0.01 WHERE station = 'long' AND at = '2013-01-01';
SELECT is(outcome, 'accepted', 'retraining detects a change outside the segments')
FROM flood_retrain('limited');
SELECT is(row_count, 23000::bigint, 'retraining counts every row') FROM flood.versions
WHERE model = 'limited' AND version = 2;

-- The last segment ends at the last row with a target value.
SELECT train_with_limit('ahead', $$TABLE gauges UNION ALL
    SELECT 'long', timestamp '2024-06-30' + n * interval '6 hours', 0, NULL
    FROM generate_series(1, 5000) n$$, '2MB');
SELECT cmp_ok(a.nse, '=', c.nse, 'rows after the last target value use none of the memory budget')
FROM flood.versions a, flood.versions c WHERE a.model = 'ahead' AND (c.model, c.version) = ('limited', 1);

-- Fewer than half of these 40,000 rows fit, in seven segments. Changing a row changes the weights
-- only if the row is in a segment.
CREATE FUNCTION train_with_changed_row(row_index int) RETURNS bytea LANGUAGE plpgsql AS $f$
BEGIN
    PERFORM train_with_limit('days', format(
        $$SELECT 'a' AS station, date '1900-01-01' + n AS day, 0 AS rain,
                              n %% 5 + (n = %s)::int / 2.0::float8 AS flow
          FROM generate_series(1, 40000) AS n$$,
        row_index), '2MB');
    RETURN flood_export('days');
END $f$;
CREATE TABLE unchanged AS SELECT train_with_changed_row(0) AS weights;
SELECT ok(train_with_changed_row(40000) <> weights, 'the last row is used for training') FROM unchanged;
SELECT ok(train_with_changed_row(5000) <> weights,
          'a row in an early segment is used for training')
FROM unchanged;
SELECT ok(train_with_changed_row(7000) = weights,
          'a row between segments is not used for training')
FROM unchanged;

SELECT * FROM finish();
ROLLBACK;
