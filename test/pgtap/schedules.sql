-- Weekdays-only and opening-hours data, and series that end at different dates.
BEGIN;
SELECT plan(21);
SET LOCAL client_min_messages = error;

CREATE FUNCTION train_model(model text, query text, horizon int, series_column text DEFAULT NULL,
                            known_ahead text[] DEFAULT '{}') RETURNS int LANGUAGE sql AS $$
    SELECT version FROM flood_train(model, query, 'value', horizon, series_column, known_ahead => known_ahead,
                                    options => '{"members": 1, "epochs": 1, "time_zone": "Europe/Paris"}')
$$;
CREATE FUNCTION get_schedule(model text) RETURNS text LANGUAGE sql AS $$
    SELECT flood_describe(flood_export(model)) ->> 'schedule'
$$;
CREATE FUNCTION get_statuses(model text, as_of timestamptz DEFAULT NULL) RETURNS text[] LANGUAGE sql AS $$
    SELECT array_agg(status ORDER BY series) FROM flood_predict(model, as_of => as_of) WHERE lead = 1
$$;

-- Shop 5 opens on five days a week, and so on. The last sale is on Sunday, 2023-12-31.
CREATE TABLE shops AS
SELECT shop, day, n % 3 AS price, CASE WHEN n < 364 THEN 100 + hashint4(n) % 5 END AS value
FROM generate_series(5, 7) AS shop, generate_series(0, 370) AS n, LATERAL (SELECT date '2023-01-02' + n) AS d (day)
WHERE extract(isodow FROM day) <= shop;
SELECT train_model('shops', 'TABLE shops', 7, 'shop', '{price}'),
       train_model('weekdays', 'SELECT day, value FROM shops WHERE shop = 5', 7) \g /dev/null

SELECT is(get_schedule('weekdays'), '1111100', 'flood_describe shows the schedule');
SELECT is(flood_describe(flood_export('shops')) -> 'series_schedules', '{"5": "1111100", "6": "1111110"}',
          'each series has its own schedule');
SELECT is(array_agg(DISTINCT (extract(isodow FROM valid_local) <= series::int,
                              num_nonnulls(forecast, lower_bound, upper_bound, exceedance_probability))::text),
          '{"(f,0)", "(t,4)"}', 'exactly the closed days are NULL')
FROM flood_predict('shops', since => '2023-12-01', threshold => 100);
SELECT is(get_statuses('shops'), '{ok, ok, ok}', 'closed days are neither gaps, stale nor missing future inputs');
SELECT is(get_statuses('weekdays', '2024-01-01'), '{ok}', 'Friday''s observation is current on Monday');
SELECT is(get_statuses('weekdays', '2024-01-02'), '{stale target}', 'and is stale on Tuesday');
SELECT results_eq($$SELECT f::float4 FROM (SELECT day, flood_predict('weekdays', s, 2) OVER (ORDER BY day) AS f
                                           FROM shops s WHERE shop = 5) w WHERE day BETWEEN '2023-12-01' AND '2023-12-29'$$,
                  $$SELECT forecast::float4 FROM flood_predict('weekdays', since => '2023-12-01') WHERE lead = 2$$,
                  'the window function agrees');
SELECT is(array_agg(num_nonnulls(forecast, median) ORDER BY lead), '{0, 0, 2}', 'flood_forecast agrees')
FROM flood_forecast('SELECT day, value FROM shops WHERE shop = 5', 'value', 3, options => '{"members": 1, "epochs": 1}');
SELECT flood_issue('weekdays') \g /dev/null
SELECT results_eq($$SELECT forecast FROM flood.latest WHERE model = 'weekdays' ORDER BY lead$$,
                  $$SELECT forecast FROM flood_predict('weekdays')$$, 'the archive agrees');
DELETE FROM shops WHERE day = '2023-12-27';
SELECT is(get_statuses('weekdays'), '{gaps}', 'a missing weekday is a gap');

-- Monday to Saturday from 09:00 to 17:00, across a change to daylight saving time.
CREATE TABLE visits AS
SELECT at, 50 + hashtext(at::text) % 5 AS value
FROM generate_series(timestamptz '2023-03-01 00:00Z', '2023-04-22 00:00Z', '1 hour') AS at,
     timezone('Europe/Paris', at) AS local
WHERE extract(hour FROM local) BETWEEN 9 AND 17 AND extract(isodow FROM local) < 7;
SELECT train_model('visits', 'TABLE visits', 72) \g /dev/null
SELECT is(array_agg(DISTINCT (extract(hour FROM valid_local) BETWEEN 9 AND 17 AND extract(isodow FROM valid_local) < 7,
                              forecast IS NOT NULL)::text), '{"(f,f)", "(t,t)"}', 'opening hours are in local time')
FROM flood_predict('visits', since => '2023-03-20');

SELECT train_model('random', $$SELECT timestamp '2023-01-02' + n * interval '1 hour' AS at, n % 11 AS value
                               FROM generate_series(0, 24 * 22) AS n WHERE hashint4(n) % 3 <> 0$$, 3),
       train_model('river', 'SELECT day, flow_m3s AS value FROM gauge WHERE extract(isodow FROM day) < 6', 7) \g /dev/null
SELECT is(get_schedule('random'), NULL, 'random gaps give no schedule');
SELECT is(count(forecast), 7::bigint, 'a river that is gauged on weekdays has forecasts for the weekend')
FROM flood_predict('river');

-- A live series that is closed on the last three days, including today.
CREATE TABLE live AS
SELECT current_date - n AS day, 100 + hashint4(n) % 5 AS value FROM generate_series(0, 200) AS n WHERE n % 7 > 2;
SELECT train_model('live', 'TABLE live', 7) \g /dev/null
SELECT is(get_statuses('live'), '{ok}', 'closed days do not count toward the staleness timeout');
DELETE FROM live WHERE day > current_date - 6;
SELECT alike((get_statuses('live'))[1], 'stale target%', 'open days do');

-- Three series that end 0, 20 and 40 days before last_day.
CREATE TABLE ends (last_day date);
INSERT INTO ends VALUES ('2020-01-01');
CREATE TABLE ages AS
SELECT id, n AS age, 100 + hashint4(n) % 5 AS value FROM generate_series(0, 2) AS id, generate_series(20 * id, 300) AS n;
CREATE VIEW products AS SELECT id, last_day - age AS day, value FROM ages, ends;
SELECT train_model('products', 'TABLE products', 3, 'id') \g /dev/null
SELECT is(get_statuses('products'), '{ok, ok, ok}', 'historical series may end at different dates');
SELECT is(get_statuses('products', '2020-01-01'), '{ok, stale target, stale target}', 'they are stale at a later as_of');
INSERT INTO ages SELECT id, 20 * id - n, 100 FROM generate_series(0, 1) AS id, generate_series(1, 5) AS n;
SELECT is(get_statuses('products'), '{ok, ok, stale target}', 'a series that falls further behind is stale');

UPDATE ends SET last_day = current_date - 6;
SELECT train_model('network', 'TABLE products', 3, 'id') \g /dev/null
SELECT is(get_statuses('network'), '{ok, stale target, stale target}',
          'in a live network, a series that stopped before training is stale');
SELECT is(array_agg(status ORDER BY series), '{ok, stale target, stale target}', 'flood_forecast agrees')
FROM flood_forecast('TABLE products', 'value', 1, 'id', options => '{"members": 1, "epochs": 1}');
UPDATE ends SET last_day = '2020-01-01';
SELECT is(array_agg(status ORDER BY series), '{ok, ok, ok}', 'flood_forecast agrees on historical series')
FROM flood_forecast('TABLE products', 'value', 1, 'id', options => '{"members": 1, "epochs": 1}');

SELECT * FROM finish();
ROLLBACK;
