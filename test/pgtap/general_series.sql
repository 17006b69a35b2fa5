-- The general components on simulated series: tiny records, seasons, random walks and a shop.
BEGIN;
SELECT plan(17);
SET client_min_messages = error;

CREATE FUNCTION draw_uniform(stream text, index int) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN (('x' || left(md5(stream || '/' || index), 7))::bit(28)::int + 0.5::float8) / 2 ^ 28;
CREATE FUNCTION draw_normal(stream text, index int) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN sqrt(-2 * ln(draw_uniform(stream, index))) * cos(2 * pi() * draw_uniform(stream || '+', index));
CREATE FUNCTION get_components(model text) RETURNS jsonb
RETURN flood_describe(flood_export(model)) -> 'components';

-- Three observations suffice, on any scale.
SELECT ok(bool_and(forecast / scale BETWEEN 2 AND 3.5 AND lower_bound < forecast AND forecast < upper_bound)
          AND count(*) = 21, 'three observations get a forecast on their own scale')
FROM unnest('{1e-6, 1, 1e9}'::float8[]) AS scale,
     flood_forecast(format($$SELECT date '2024-01-01' + n::int AS day, value * %s AS y
                             FROM unnest('{2.4, 2.7, 2.5}'::float8[]) WITH ORDINALITY AS v (value, n)$$,
                           scale), 'y');
SELECT throws_ok($q$SELECT flood_forecast($$SELECT date '2024-01-01' + n AS day, n AS y
                                            FROM generate_series(1, 2) n$$, 'y')$q$,
                 '22023', 'too few rows to train on', 'two observations are too few');

CREATE TABLE monthly AS
SELECT (date '2020-01-01' + make_interval(months => n))::date AS month, n,
       (100 + n) * (1 + 0.3 * sin(2 * pi() * n / 12)) AS expected
FROM generate_series(0, 47) AS n;
SELECT cmp_ok(max(abs(forecast / expected - 1)), '<', 0.1::float8,
              'three years of months show a growing season')
FROM flood_forecast($$SELECT month, expected * (1 + 0.01 * draw_normal('season', n)) AS y
                      FROM monthly WHERE n < 36$$, 'y', 12)
JOIN monthly ON month = valid_local::date;
SELECT cmp_ok(stddev(forecast), '<', 3::float8, 'noise with a deviation of 10 gets no season')
FROM flood_forecast($$SELECT month, 100 + 10 * draw_normal('noise', n) AS y FROM monthly$$, 'y', 12);

-- The best forecast of a random walk is its last value, with a variance equal to the lead.
CREATE TABLE walks AS
SELECT walk, date '2020-01-01' + n AS day,
       1000 + sum(draw_normal('walk' || walk, n)) OVER (PARTITION BY walk ORDER BY n) AS y
FROM generate_series(1, 10) AS walk, generate_series(0, 599) AS n;
SELECT FROM flood_train('walks', 'TABLE walks', 'y', series_column => 'walk', until => '2021-02-01');
CREATE TABLE walk_errors AS
SELECT lead, avg((forecast - y) ^ 2) / avg((persistence - y) ^ 2) AS error_ratio,
       avg(upper_bound - lower_bound) / (2 * 1.645 * sqrt(lead)) AS width_ratio
FROM flood_predict('walks', since => '2021-02-01')
JOIN (SELECT walk::text, day, y FROM walks) AS origins (series, issued_at, persistence) USING (series, issued_at)
JOIN walks ON (walk::text, day) = (series, valid_local::date)
GROUP BY lead;
SELECT cmp_ok(max(error_ratio), '<', 1.1::float8, 'a random walk is forecast as well as by persistence')
FROM walk_errors;
SELECT ok(min(width_ratio) > 0.85 AND max(width_ratio) < 1.2, 'its intervals grow with the root of the lead')
FROM walk_errors;
SELECT ok(get_components('walks') ?& '{window, adjusted_window, smoothing, persistence}',
          'flood_describe names the general components');
SELECT is(sum(value::numeric)::numeric(5, 3), 1.000, 'their shares sum to 1')
FROM jsonb_each_text(get_components('walks'));
SELECT cmp_ok(abs(avg(flood_probability) - 0.79), '<', 0.06::float8,
              'it exceeds its last value within 7 steps as often as by Sparre Andersen''s theorem')
FROM (SELECT * FROM walks WHERE day = '2021-06-01') AS origin,
     flood_predict('walks', series => walk::text, as_of => day, threshold => y)
WHERE lead = 7;

SELECT FROM flood_train('layers', 'TABLE walks', 'y', series_column => 'walk',
                        options => '{"hidden": [8], "epochs": 1, "members": 1}');
SELECT is(get_components('layers'), '{"local": 1}', 'option "hidden" leaves only the local component');

-- Store 5 is never closed and product 4 never promoted before the horizon.
CREATE TABLE shop AS
SELECT store || '/' || product AS item, day, n, is_closed, is_promoted, expected,
       round(expected * (1 + 0.1 * draw_normal(store || '/' || product, n))) AS units
FROM generate_series(1, 5) AS store, generate_series(1, 4) AS product, generate_series(0, 413) AS n,
     LATERAL (SELECT date '2023-01-01' + n,
                     n = 403 OR (store < 5 AND n < 400 AND draw_uniform('closed' || store, n) < 0.02),
                     n IN (401, 408, 409)
                     OR (product < 4 AND n < 400 AND draw_uniform('promoted' || product, n) < 0.08))
         AS plan (day, is_closed, is_promoted),
     LATERAL (SELECT 20 * store * product * (1 + 0.3 * sin(2 * pi() * n / 7))
                     * CASE WHEN is_closed THEN 0 WHEN is_promoted THEN 1.6 ELSE 1 END) AS mean (expected);
SELECT FROM flood_train('shop', $$SELECT item, day, is_closed, is_promoted,
                                         CASE WHEN n < 400 THEN units END AS units FROM shop$$,
                        'units', 14, series_column => 'item', known_ahead => '{is_closed, is_promoted}');
CREATE TABLE shop_forecasts AS
SELECT * FROM flood_predict('shop') JOIN shop ON (item, day) = (series, valid_local::date);
SELECT is(count(*), 280::bigint, 'every item has a forecast for every day') FROM shop_forecasts;
SELECT cmp_ok(max(forecast), '<', 2::float8, 'a closed day is near zero, also in a store that never closed')
FROM shop_forecasts WHERE is_closed;
SELECT cmp_ok(abs(avg(forecast / expected) - 1), '<', 0.05::float8, 'promotion days are within 5%')
FROM shop_forecasts WHERE is_promoted;
SELECT cmp_ok(abs(avg(forecast / expected) - 1), '<', 0.05::float8, 'so are those of a first promotion')
FROM shop_forecasts WHERE is_promoted AND item LIKE '%/4';
SELECT cmp_ok(avg(abs(forecast / expected - 1)), '<', 0.05::float8, 'and the other days')
FROM shop_forecasts WHERE NOT is_promoted AND NOT is_closed;
SELECT cmp_ok(abs(avg(forecast / expected) - 1), '<', 0.05::float8, 'a closed day does not lower the next forecast')
FROM flood_predict('shop', query => 'SELECT item, day, is_closed, is_promoted, units FROM shop', as_of => '2024-02-08')
JOIN shop ON (item, day) = (series, valid_local::date)
WHERE lead <= 3;

-- A stock falls at a constant rate between refills, whereas a river falls faster when it is high.
SELECT FROM flood_train('stock', $$SELECT date '2022-01-01' + n AS day, 200 - 10 * (n % 20) + hashint4(n) % 3 AS units
                                   FROM generate_series(0, 712) AS n$$, 'units');
SELECT ok(get_components('stock') ? 'smoothing', 'a stock level is not a river');

SELECT finish();
ROLLBACK;
