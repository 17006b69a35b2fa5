-- Statuses and prediction intervals of forecasts from stale, sparse or out-of-range simulated data.
BEGIN;
SELECT plan(13);
SET client_min_messages = error;

\set fast_options '{"members": 1, "epochs": 4, "hidden": [16]}'
CREATE TABLE rivers AS
SELECT name, day, rain_mm, flow_m3s * scale AS flow_m3s
FROM gauge, (VALUES ('ended', 1, date '2024-06-20'), ('late', 2, '2024-06-29'),
                    ('up_to_date', 3, '2024-06-30')) scales (name, scale, last_day)
WHERE day <= last_day;
SELECT FROM flood_train('pooled', 'TABLE rivers', 'flow_m3s', 3, series_column => 'name',
                        options => :'fast_options');
SELECT FROM flood_train('known_ahead', 'TABLE rivers', 'flow_m3s', 3, series_column => 'name',
                        known_ahead => '{rain_mm}', options => :'fast_options');

SELECT is(array_agg(status ORDER BY series), '{stale target,ok,ok}',
          'a series that ended 10 steps before the others is stale, and one a step late is not')
FROM flood_predict('pooled') WHERE lead = 1;
SELECT is(array_agg(status ORDER BY as_of), '{ok,ok,stale target}',
          'the staleness of a single series is relative to as_of')
FROM generate_series(timestamptz '2024-06-20', '2024-06-22', '1 day') as_of,
     flood_predict('pooled', 'ended', as_of => as_of) WHERE lead = 1;
SELECT is(array_agg(DISTINCT status), '{ok}', 'a hindcast is never stale')
FROM flood_predict('pooled', since => '2024-06-15', as_of => '2024-07-15');
SELECT is(status, 'stale target', 'a stale target is reported when all inputs are known ahead')
FROM flood_predict('known_ahead', as_of => '2024-06-13', query => $$
    SELECT name, day, rain_mm, CASE WHEN day <= '2024-06-10' THEN flow_m3s END AS flow_m3s
    FROM rivers WHERE name = 'up_to_date' $$) WHERE lead = 1;

SELECT is(status, 'stale target, suspect observation', 'a slightly negative flow is excluded')
FROM flood_predict('pooled', query => $$
    SELECT name, day, rain_mm, CASE WHEN day = '2024-06-30' THEN -1 ELSE flow_m3s END AS flow_m3s
    FROM rivers WHERE name = 'up_to_date' $$) WHERE lead = 1;

SELECT ok(upper_bound - lower_bound > 0.2 * flow AND forecast BETWEEN flow / 3 AND flow * 3,
          'a new series with one observation of ' || flow || ' has an interval of that scale')
FROM unnest('{0.01, 5000}'::float8[]) flow,
     flood_predict('pooled', query => format(
         $$SELECT 'new' AS name, date '2024-06-01' AS day, 0 AS rain_mm, %s AS flow_m3s$$, flow))
WHERE lead = 3;
SELECT ok(forecast > 1, 'heavy rain raises the forecast of a new series whose flow was always zero')
FROM flood_predict('known_ahead', as_of => '2024-06-01', query => $$
    SELECT 'new' AS name, day, 0 AS flow_m3s, 100 * (day > '2024-06-01')::int AS rain_mm FROM gauge $$)
WHERE lead = 3;

SELECT FROM flood_train('sparse', $$
    SELECT day, rain_mm, CASE WHEN extract(day FROM day) IN (1, 4, 9, 16, 20, 26) THEN flow_m3s END AS flow
    FROM gauge $$, 'flow', step => '1 day', options => :'fast_options');
SELECT ok(min(upper_bound - lower_bound) > 0.1 * max(upper_bound - lower_bound),
          'leads without training examples have non-degenerate intervals')
FROM flood_predict('sparse');

CREATE FUNCTION get_min_lower_bound(flow text, options jsonb) RETURNS float8 LANGUAGE sql AS $$
    SELECT flood_train('sign', format('SELECT day, rain_mm, %s AS flow FROM gauge', flow), 'flow',
                       options => '{"members": 1, "epochs": 2}' || options);
    SELECT min(lower_bound) FROM flood_predict('sign', since => '2024-01-01', coverage => 0.9999)
$$;
SELECT is(get_min_lower_bound(flow, options::jsonb), 0::float8,
          flow || ' is clamped at zero with ' || options)
FROM (VALUES ('flow_m3s', '{"transform": "none"}'), ('flow_m3s', '{"preset": "classic"}'),
             ('0', '{}')) cases (flow, options);
SELECT ok(get_min_lower_bound('temp_c - (SELECT min(temp_c) - 0.1 FROM gauge)', '{}') < 0,
          'a temperature that is positive in all training rows is not clamped');

SELECT * FROM finish();
ROLLBACK;
