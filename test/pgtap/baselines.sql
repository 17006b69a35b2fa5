-- flood_compare_baselines against the same scores in plain SQL.
BEGIN;
SELECT plan(15);
SET LOCAL client_min_messages = error;

-- Series "weekly" has a weekly cycle, and "yearly" a yearly one. Some days are missing.
CREATE TABLE visits AS
SELECT name, date '2020-01-01' + n AS day,
       100 + amplitude * sin(2 * pi() * n / period) + hashint4(n) % 100 / 20.0 AS value
FROM generate_series(0, 1199) AS n,
     (VALUES ('weekly', 7, 30), ('yearly', 365, 300)) AS cycles (name, period, amplitude)
WHERE n % 97 <> 50;
-- Alternating noise makes the yearly cycle the best season of "yearly".
UPDATE visits SET value = value + 50 * ((day - date '2020-01-01') % 365 % 2) WHERE name = 'yearly';
CREATE TABLE seasons (name, lag) AS VALUES ('weekly', 7), ('yearly', 365);
SELECT flood_train('visits', 'TABLE visits', 'value', 9, 'name', until => '2022-12-31',
                   options => '{"members": 1, "epochs": 1, "quality_control": false}') \g /dev/null

CREATE TABLE history AS SELECT * FROM visits WHERE day <= '2023-01-01';
CREATE TABLE lag_errors AS
SELECT a.name, lags.is_seasonal, avg(abs(a.value - b.value)) AS mae, sqrt(avg((a.value - b.value) ^ 2)) AS rmse
FROM seasons, LATERAL (VALUES (false, 1), (true, lag)) AS lags (is_seasonal, steps), history a, history b
WHERE a.name = seasons.name AND b.name = a.name AND b.day = a.day - steps GROUP BY 1, 2;
CREATE TABLE pairs AS
SELECT v.name, v.day, lead, v.value AS observed, forecast, lower_bound, upper_bound
FROM flood_predict('visits', since => '2023-01-01') p JOIN visits v ON (v.name, v.day) = (series, valid_at::date);

-- Standard normal quantiles at 0.525, 0.575, ..., 0.975, and their mirror images.
CREATE TABLE levels AS
SELECT 0.5 + sign * (n - 0.5) / 20 AS level, sign * z AS z
FROM unnest('{0.0627068, 0.1891184, 0.3186394, 0.4537622, 0.5977601, 0.7554150, 0.9345893, 1.1503494,
              1.4395315, 1.9599640}'::float8[]) WITH ORDINALITY AS quantiles (z, n),
     unnest('{-1, 1}'::int[]) AS sign;

CREATE TABLE random_walks AS
SELECT 'persistence' AS method, p.name, p.day, lead, observed, v.value AS mean, rmse * sqrt(lead) AS deviation
FROM pairs p JOIN visits v ON (v.name, v.day) = (p.name, p.day - lead)
     JOIN lag_errors e ON e.name = p.name AND NOT is_seasonal
UNION ALL
(SELECT DISTINCT ON (p.name, p.day, lead) 'seasonal naive', p.name, p.day, lead, observed, v.value, rmse * sqrt(k)
 FROM pairs p JOIN seasons s USING (name) JOIN generate_series(1, 4) AS k ON k * lag >= lead
      JOIN visits v ON (v.name, v.day) = (p.name, p.day - k * lag)
      JOIN lag_errors e ON e.name = p.name AND is_seasonal
 ORDER BY p.name, p.day, lead, k);
CREATE TABLE months AS
SELECT name, extract(month FROM day) AS month, avg(value) AS mean,
       percentile_cont('{0.05, 0.95}'::float8[]) WITHIN GROUP (ORDER BY value) AS bounds,
       percentile_cont(ARRAY(SELECT level::float8 FROM levels ORDER BY 1)) WITHIN GROUP (ORDER BY value) AS quantiles
FROM history GROUP BY 1, 2;

CREATE TABLE forecasts AS
SELECT method, name, observed, mean, mean - 1.6448536 * deviation AS lower, mean + 1.6448536 * deviation AS upper,
       ARRAY(SELECT mean + z * deviation FROM levels ORDER BY level) AS quantiles
FROM random_walks
UNION ALL
SELECT 'climatology', p.name, observed, mean, bounds[1], bounds[2], quantiles
FROM pairs p JOIN months m ON (m.name, m.month) = (p.name, extract(month FROM p.day))
UNION ALL
SELECT 'model', name, observed, forecast, lower_bound, upper_bound, NULL FROM pairs;

CREATE TABLE expected AS
SELECT method, count(*) AS n, avg(abs(mean - observed) / e.mae) AS mase, avg(abs(mean - observed)) AS mae,
       sqrt(avg((mean - observed) ^ 2)) AS rmse,
       coalesce(avg((SELECT 2 * avg((observed - q) * ((i - 0.5) / 20 - (observed < q)::int))
                     FROM unnest(quantiles) WITH ORDINALITY AS u (q, i))),
                (SELECT sum(n * crps) / sum(n) FROM flood_score('visits'))) AS crps,
       avg((observed BETWEEN lower AND upper)::int) AS coverage
FROM forecasts f JOIN lag_errors e ON e.name = f.name AND is_seasonal GROUP BY 1;
CREATE TABLE actual AS SELECT * FROM flood_compare_baselines('visits');

SELECT results_eq('SELECT method FROM actual', '{model, persistence, seasonal naive, climatology}'::text[],
                  'one row for each method');
SELECT ok(a.n = e.n AND a.n > 1000
          AND greatest(abs(a.mase / e.mase - 1), abs(a.mae / e.mae - 1), abs(a.rmse / e.rmse - 1),
                       abs(a.crps / e.crps - 1), abs(a.coverage - e.coverage)) < 1e-5
          AND num_nulls(a.mase, a.mae, a.rmse, a.crps, a.coverage) = 0,
          method || ' equals plain SQL')
FROM actual a JOIN expected e USING (method);

SELECT results_eq($$SELECT * FROM flood_compare_baselines('visits', since => '2023-01-01')$$, 'TABLE actual',
                  'the baselines use the whole history before since');
SELECT is(array_agg(DISTINCT n),
          ARRAY[(SELECT count(*) FROM pairs WHERE day - lead >= '2023-02-01' AND day <= '2023-03-01')],
          'since and until limit the pairs')
FROM flood_compare_baselines('visits', '2023-02-01', '2023-03-01');
SELECT is(array_agg(DISTINCT n), ARRAY[(SELECT sum(n)::bigint FROM flood_score('visits', until => '2022-12-31'))],
          'the validation period is that of flood_score')
FROM flood_compare_baselines('visits', until => '2022-12-31');
SELECT is(count(*) FILTER (WHERE n = 0 AND num_nonnulls(mase, mae, rmse, crps, coverage) = 0), 4::bigint,
          'a period without pairs has no scores')
FROM flood_compare_baselines('visits', since => '2040-01-01');
SELECT is(count(mase + crps), 4::bigint, 'a period that starts before the rows has scores')
FROM flood_compare_baselines('visits', '2000-01-01', '2020-06-01');
SELECT throws_ok($$SELECT * FROM flood_compare_baselines('visits', '2023-02-01', '2023-01-01')$$, '22023',
                 'since must not be later than until', 'reversed period');

CREATE ROLE baselines_reader;
SET LOCAL ROLE baselines_reader;
SELECT throws_ok($$SELECT * FROM flood_compare_baselines('visits')$$, '42501', NULL, 'a grant is required');
RESET ROLE;
SELECT flood_grant('visits', 'baselines_reader') \g /dev/null
GRANT SELECT ON actual TO baselines_reader;
SET LOCAL ROLE baselines_reader;
SELECT results_eq($$SELECT * FROM flood_compare_baselines('visits')$$, 'TABLE actual',
                  'a grantee gets the same scores');
RESET ROLE;

UPDATE visits SET value = 5;
SELECT results_eq($$SELECT mase, mae, crps FROM flood_compare_baselines('visits') WHERE method = 'persistence'$$,
                  'VALUES (NULL::float8, 0::float8, 0::float8)', 'a constant series has no mase');
DELETE FROM visits WHERE day > '2020-01-01';
SELECT is(max(n), 0::bigint, 'a single observation has no pair') FROM flood_compare_baselines('visits');

SELECT * FROM finish();
ROLLBACK;
