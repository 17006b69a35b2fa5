-- flood_explain and flood_analogs, on simulated rivers.
BEGIN;
SELECT plan(25);

-- flow depends on rain with a lag of 3 days, and is independent of column noise.
SELECT FROM setseed(0.1);
CREATE TABLE delayed AS
SELECT day, rain, random() AS noise, 5 + 2 * lag(rain, 3) OVER (ORDER BY day) + random() AS flow
FROM (SELECT date '2020-01-01' + i AS day, (random() < 0.4)::int * -8 * ln(1 - random()) AS rain
      FROM generate_series(1, 1500) i) weather;
SELECT FROM flood_train('delayed', 'TABLE delayed', 'flow', 5, known_ahead => '{rain}',
                        options => '{"members": 1, "epochs": 10}');
CREATE TABLE importance AS SELECT * FROM flood_explain('delayed');

SELECT results_eq(
    'SELECT DISTINCT ON (lead) lead, input, first_lag, last_lag, delay FROM importance
     ORDER BY lead, share DESC',
    $$SELECT lead, 'rain', 3 - lead, 3 - lead, 3 FROM generate_series(1, 5) lead$$,
    'rain at a delay of 3 days has the largest share at every lead');
SELECT cmp_ok(sum(share)::numeric / 5, '<', 0.05, 'the noise column has a share below 5%')
FROM importance WHERE input = 'noise';
SELECT is(count(*) FILTER (WHERE abs(total - 1) < 1e-9), 5::bigint, 'the shares of each lead sum to 1')
FROM (SELECT sum(share) AS total FROM importance GROUP BY lead) leads;
SELECT is_empty(
    'SELECT FROM (SELECT first_lag, lag(last_lag) OVER (PARTITION BY lead, input ORDER BY first_lag)
                  FROM importance) ranges WHERE first_lag <> lag + 1',
    'the lag ranges of a column have no overlaps or gaps');

SELECT results_eq(
    $$SELECT input, delay, abs(contribution / (2 * (d.rain - mean_rain)) - 1) < 0.3
      FROM (SELECT * FROM delayed WHERE day BETWEEN '2022-01-01' AND '2023-01-01'
            ORDER BY rain DESC LIMIT 1) d,
           (SELECT avg(rain) AS mean_rain FROM delayed) mean,
           flood_explain('delayed', as_of => d.day + 1)
      WHERE lead = 2 ORDER BY share DESC NULLS LAST LIMIT 1$$,
    $$VALUES ('rain', 3, true)$$, 'the contribution of a storm matches its true effect within 30%');

CREATE FUNCTION assert_contributions_sum(name text, as_of_time timestamptz, description text) RETURNS text
LANGUAGE sql AS $$
    SELECT ok(bool_and(coalesce(abs(total - forecast) <= 1e-5 * (1 + abs(forecast)), false)),
              description)
    FROM (SELECT coalesce(series, '') AS series, issued_at, lead, sum(contribution) AS total
          FROM flood_explain(name, as_of => as_of_time) GROUP BY 1, 2, 3) explained
    FULL JOIN (SELECT coalesce(series, '') AS series, issued_at, lead, forecast
               FROM flood_predict(name, as_of => as_of_time) WHERE forecast IS NOT NULL) predicted
    USING (series, issued_at, lead)
$$;

CREATE TABLE rivers AS
SELECT name, day, rain_mm, temp_c, flow_m3s * scale AS flow_m3s
FROM gauge, (VALUES ('big', 10), ('small', 1)) scales (name, scale);
SELECT FROM flood_train('rivers', 'TABLE rivers', 'flow_m3s', 3, 'name', known_ahead => '{rain_mm}',
                        options => '{"members": 2, "epochs": 2}');
SELECT assert_contributions_sum('rivers', '2023-06-01',
                                'the contributions sum to the forecast of each series');
SELECT results_eq($$SELECT DISTINCT series, issued_at FROM flood_explain('rivers', 'small')$$,
                  $$VALUES ('small', NULL::timestamptz)$$,
                  'global importance can be restricted to one series');

-- Analogs.
CREATE TABLE analogs AS SELECT * FROM flood_analogs('rivers', as_of => '2023-06-01', count => 8);
SELECT results_eq('SELECT series, count(*) FROM analogs GROUP BY 1 ORDER BY 1',
                  $$VALUES ('big', 8::bigint), ('small', 8)$$,
                  'each series has the requested number of analogs');
SELECT results_eq(
    'SELECT observed, followed, peak, peak_at, flooded FROM analogs ORDER BY series, rank',
    $$SELECT r.flow_m3s::float8, s.followed, s.peak, s.peak_at, s.peak > t.value
      FROM analogs a
      JOIN rivers r ON (r.name, r.day) = (a.series, a.analog_at)
      JOIN flood.thresholds t ON (t.model, t.series, t.level) = ('rivers', a.series, 'flood'),
      LATERAL (SELECT array_agg(flow_m3s::float8 ORDER BY day) AS followed,
                      max(flow_m3s)::float8 AS peak,
                      (array_agg(day::timestamptz ORDER BY flow_m3s DESC, day))[1] AS peak_at
               FROM rivers WHERE name = r.name AND day BETWEEN r.day + 1 AND r.day + 3) s
      ORDER BY a.series, a.rank$$, 'the outcome of each analog matches the source rows');

UPDATE rivers SET flow_m3s = flow_m3s * 3, rain_mm = 0 WHERE day > '2023-06-01';
SELECT results_eq($$SELECT * FROM flood_analogs('rivers', as_of => '2023-06-01', count => 8)$$,
                  'TABLE analogs', 'rows after the issue time do not affect the analogs');

UPDATE rivers SET flow_m3s = NULL WHERE name = 'big' AND day > '2023-05-28';
DELETE FROM rivers WHERE day IN ('2023-05-20', '2023-05-30', '2023-06-03');
INSERT INTO rivers SELECT 'new', day, rain_mm, temp_c, flow_m3s FROM gauge WHERE day > '2023-03-01';
INSERT INTO rivers SELECT 'ungauged', day, rain_mm, temp_c, NULL FROM gauge;
SELECT assert_contributions_sum('rivers', '2023-06-01',
                                'the contributions sum with gaps and for an untrained series');

SELECT FROM flood_alter('rivers', weather => $$
    SELECT day, issued_at, member, rain_mm * member + (day - issued_at) AS rain_mm
    FROM gauge, generate_series(1, 3) member, unnest('{2023-05-31,2023-06-02}'::date[]) issued_at
    WHERE day BETWEEN issued_at AND issued_at + 5$$);
SELECT assert_contributions_sum('rivers', '2023-06-01',
                                'the contributions sum to the forecast with a weather ensemble');
SELECT assert_contributions_sum('rivers', '2022-06-01',
                                'the contributions sum to the forecast before the first weather run');

SELECT is_empty(format($$SELECT FROM %s('rivers', as_of => '1990-01-01')$$, name),
                name || ' returns no rows before the first observation')
FROM unnest('{flood_explain,flood_analogs}'::text[]) name;
SELECT throws_ok('SELECT ' || call, state, NULL, call || ' is rejected')
FROM (VALUES ($$flood_explain(NULL)$$, '22004'), ($$flood_analogs('none')$$, '42704'),
             ($$flood_explain('rivers', 'none')$$, '42704'),
             ($$flood_explain('delayed', 'big')$$, '22023'),
             ($$flood_analogs('rivers', count => 0)$$, '22023'),
             ($$flood_analogs('rivers', count => 1001)$$, '22023')) calls (call, state);

-- A grantee's results disclose nothing about the input columns.
CREATE ROLE reader;
SELECT FROM flood_grant('delayed', 'reader');
CREATE TABLE grantee_analogs AS SELECT * FROM flood_analogs('delayed') WITH NO DATA;
GRANT ALL ON grantee_analogs TO reader;
SET ROLE reader;
SELECT throws_ok($$SELECT flood_explain('delayed')$$, '42501', NULL, 'flood_explain rejects a grantee');
SELECT throws_ok($$SELECT flood_analogs('rivers')$$, '42501', NULL,
                 'flood_analogs rejects an unprivileged role');
INSERT INTO grantee_analogs SELECT * FROM flood_analogs('delayed');
SELECT is(count(*), 5::bigint, 'flood_analogs accepts a grantee') FROM grantee_analogs;
RESET ROLE;
UPDATE delayed SET rain = random(), noise = NULL;
SET ROLE reader;
SELECT results_eq($$SELECT * FROM flood_analogs('delayed')$$, 'TABLE grantee_analogs',
                  'a grantee''s analogs depend only on the target');

SELECT * FROM finish();
ROLLBACK;
