-- flood_predict_quantiles, flood_sample_paths and flood_predict_summary, on simulated series.
BEGIN;
SELECT plan(28);
SET client_min_messages = error;

\set fast_options '{"members": 1, "epochs": 4, "hidden": [16]}'
CREATE TABLE rivers AS
SELECT name, day, rain_mm, flow_m3s FROM gauge, unnest('{a,b}'::text[]) name WHERE day >= '2018-01-01';
CREATE TABLE runs (member int, day date, rain_mm float8);
SELECT FROM flood_train('river', 'TABLE rivers', 'flow_m3s', series_column => 'name',
                        options => :'fast_options');
CREATE TABLE forecasts AS SELECT * FROM flood_predict('river', threshold => 35);
CREATE TABLE paths AS SELECT * FROM flood_sample_paths('river', 1000);
CREATE TABLE outcomes AS
SELECT series, path, sum(value) AS total, max(value) AS peak FROM paths GROUP BY series, path;
CREATE TABLE summary AS SELECT * FROM flood_predict_summary('river');

SELECT results_eq(
    $$SELECT series, issued_at, valid_at, valid_local, lead, quantile, value::real
      FROM flood_predict_quantiles('river', '{0.9,0.1}', 'b', since => '2024-06-20', as_of => '2024-06-22')$$,
    $$SELECT series, issued_at, valid_at, valid_local, lead, quantile, value::real
      FROM flood_predict('river', 'b', since => '2024-06-20', as_of => '2024-06-22', coverage => 0.8),
           LATERAL (VALUES (0.9::float8, upper_bound), (0.1, lower_bound)) bounds (quantile, value)$$,
    'quantiles equal the bounds of flood_predict, in the order given');
SELECT is(array_agg(quantile), '{0.05,0.25,0.5,0.75,0.95}', 'NULL selects the default quantiles')
FROM flood_predict_quantiles('river', NULL, 'a') WHERE lead = 1;

SELECT is(count(*), 2 * 1000 * 7::bigint, 'each path has the times of flood_predict')
FROM paths JOIN forecasts USING (series, issued_at, valid_at, valid_local, lead);
SELECT cmp_ok(max(abs(frequency - quantile)), '<', 0.04::float8,
              'each lead of the paths has the distribution of the forecast')
FROM (SELECT quantile, avg((p.value <= q.value)::int) AS frequency
      FROM paths p JOIN flood_predict_quantiles('river') q USING (series, lead)
      GROUP BY lead, quantile) frequencies;
SELECT cmp_ok(abs(avg((peak > 35)::int) - avg(flood_probability)), '<', 0.05::float8,
              'the paths agree with the flood probability')
FROM outcomes JOIN forecasts USING (series) WHERE lead = 7;
SELECT results_eq($$SELECT * FROM flood_sample_paths('river', 3, 'b', since => '2024-06-25')
                    WHERE issued_at = '2024-06-30'$$,
                  $$SELECT * FROM paths WHERE series = 'b' AND path <= 3$$,
                  'a path does not depend on series, since or path_count');
SELECT is_empty($$SELECT value FROM flood_sample_paths('river', 3, seed => 1) INTERSECT
                  SELECT value FROM paths$$, 'another seed gives other paths');
SELECT cmp_ok(abs(corr(a.total, b.total)), '<', 0.15::float8, 'the paths of two series are independent')
FROM outcomes a JOIN outcomes b USING (path) WHERE a.series = 'a' AND b.series = 'b';

SELECT ok(abs(total - expected) < 1e-9 AND peak_at = expected_at AND s.status = 'ok',
          'the total is the sum of the means, and the peak is at the highest')
FROM summary s,
     (SELECT sum(forecast) AS expected, (array_agg(valid_at ORDER BY forecast DESC))[1] AS expected_at
      FROM forecasts WHERE series = 'a') means
WHERE series = 'a';
SELECT ok(abs(avg((o.total < total_lower)::int) - 0.05) < 0.002 AND
          abs(avg((o.total > total_upper)::int) - 0.05) < 0.002,
          'the interval of the total is that of the paths')
FROM outcomes o JOIN summary USING (series);
SELECT is(array_agg(round(flood_probability::numeric, 3) ORDER BY threshold), '{0.950,0.500,0.050}',
          'the peak and its interval invert the flood probability')
FROM summary s, unnest(ARRAY[peak_lower, peak, peak_upper]) bound,
     flood_predict('river', s.series, threshold => bound) WHERE s.series = 'a' AND lead = 7;
SELECT ok(bool_and(issued_at < peak_earliest AND peak_earliest <= peak_at AND peak_at <= peak_latest AND
                   peak_latest <= issued_at + interval '7 days') AND count(*) = 30,
          'a hindcast has one summary for each issue time, with ordered peak times')
FROM flood_predict_summary('river', 'a', since => '2024-06-01');

DELETE FROM rivers WHERE name = 'b';
SELECT results_eq($$SELECT series, issued_at, total, status FROM flood_predict_summary('river', 'b')$$,
                  $$VALUES ('b', NULL::timestamptz, NULL::float8, 'no observations')$$,
                  'a series without rows has one summary row');
SELECT results_eq($$SELECT series, value FROM flood_sample_paths('river', series => 'b') UNION ALL
                    SELECT series, value FROM flood_predict_quantiles('river', series => 'b')$$,
                  $$VALUES ('b', NULL::float8), ('b', NULL)$$, 'it has one row of paths and of quantiles');
UPDATE rivers SET flow_m3s = NULL;
SELECT ok(num_nulls(peak, peak_at, total, total_upper) = 4 AND status LIKE 'no target%',
          'a summary without a target is NULL') FROM flood_predict_summary('river', 'a');

-- Member 1 is dry, and member 2 has heavy rain on every day.
SELECT FROM flood_train('weather', 'TABLE gauge', 'flow_m3s', 4, known_ahead => '{rain_mm}',
                        weather => 'TABLE runs', options => :'fast_options');
INSERT INTO runs
SELECT member, date '2024-06-30' + lead, 60 * (member - 1) FROM generate_series(1, 2) member,
                                                                generate_series(1, 4) lead;
SELECT results_eq(
    $$SELECT wet_count, count(*)::int
      FROM (SELECT count(*) FILTER (WHERE p.value > median.value)::int AS wet_count
            FROM flood_sample_paths('weather', 20) p
                 JOIN flood_predict_quantiles('weather', '{0.5}') median USING (lead)
            WHERE lead >= 3 GROUP BY path) counts GROUP BY 1 ORDER BY 1$$,
    'VALUES (0, 10), (2, 10)', 'each path follows one weather member, and members are used equally');

-- The errors of white noise are independent, and those of a random walk have correlation sqrt(k / l).
CREATE TABLE noise AS
SELECT date '2018-01-01' + index AS day, ('x' || left(md5(index::text), 7))::bit(28)::int / 2 ^ 28 - 0.5 AS draw
FROM generate_series(0, 2999) index;
CREATE FUNCTION get_path_correlation(expression text) RETURNS float8 LANGUAGE sql AS $$
    SELECT flood_train('noise', format('SELECT day, %s AS y FROM noise', expression), 'y', 4,
                       options => '{"members": 1, "epochs": 2, "hidden": [], "validation": 0.4}');
    WITH paths AS (SELECT * FROM flood_sample_paths('noise', 2000))
    SELECT corr(a.value, b.value) FROM paths a JOIN paths b USING (path) WHERE a.lead = 1 AND b.lead = 4
$$;
SELECT cmp_ok(abs(get_path_correlation(expression) - expected), '<', 0.12::float8,
              format('leads 1 and 4 of %s have correlation %s', expression, expected))
FROM (VALUES ('draw', 0), ('sum(draw) OVER (ORDER BY day)', 0.5)) cases (expression, expected);

SELECT FROM flood_train('shop', $$
    SELECT day, greatest(0, round(2 + 8 * draw)) AS units FROM noise WHERE extract(isodow FROM day) <= 5 $$,
    'units', options => :'fast_options');
CREATE TABLE shop_paths AS SELECT * FROM flood_sample_paths('shop', 2000);
SELECT ok(bool_and((value IS NULL) = (extract(isodow FROM valid_local) > 5)), 'closed steps have no value')
FROM (SELECT value, valid_local FROM shop_paths UNION ALL
      SELECT value, valid_local FROM flood_predict_quantiles('shop')) results;
SELECT ok(bool_and(value = round(value)) AND min(value) = 0, 'the paths of a count are counts')
FROM shop_paths;
SELECT cmp_ok(abs(frequency - flood_probability), '<', 0.04::float8,
              format('paths with closed steps agree with the probability of more than %s', threshold))
FROM unnest('{3,5}'::float8[]) level, flood_predict('shop', threshold => level),
     LATERAL (SELECT count(DISTINCT path) / 2000.0 AS frequency FROM shop_paths WHERE value > level) paths
WHERE lead = 7;
SELECT ok(abs(total - (SELECT sum(forecast) FROM flood_predict('shop'))) < 1e-9 AND
          extract(isodow FROM peak_at AT TIME ZONE 'UTC') <= 5, 'the summary omits closed steps')
FROM flood_predict_summary('shop');

SELECT throws_ok('SELECT ' || call, state, message)
FROM (VALUES
    ($$flood_sample_paths('river', 100001)$$, '22023', 'path_count must be between 1 and 100000, not 100001'),
    ($$flood_predict_quantiles('river', '{}')$$, '22023',
     'the number of quantiles must be between 1 and 1000, not 0'),
    ($$flood_predict_quantiles('river', '{0.5,95}')$$, '22023',
     'each element of quantiles must be greater than 0 and less than 1, not 95'),
    ($$flood_predict_quantiles('river', '{NULL}')$$, '22004', 'an element of quantiles cannot be NULL'),
    ($$flood_predict_summary('river', coverage => 1)$$, '22023',
     'coverage must be greater than 0 and less than 1, not 1')) cases (call, state, message);

SELECT * FROM finish();
ROLLBACK;
