-- Sums over transactions equal a zero-filled GROUP BY, while a meter's outage stays missing.
BEGIN;
SELECT plan(29);
SET LOCAL client_min_messages = error;

-- Shop 2 opens late and has few orders, and shop 3 has none in the last months.
CREATE TABLE orders AS
SELECT shop, timestamp '2023-01-01' + (first_day * 24 + abs(hashint4(n * shop)) % (day_count * 24)) * interval '1 hour' AS at,
       (1 + abs(hashint4(-n)) % 40)::float8 AS amount
FROM (VALUES (1, 0, 400, 600), (2, 100, 300, 60), (3, 0, 200, 100)) AS shops (shop, first_day, day_count, order_count),
     generate_series(1, order_count) AS n;
CREATE VIEW daily AS
SELECT shop, day AS at, (SELECT coalesce(sum(amount), 0) FROM orders o WHERE o.shop = s.shop AND at::date = day) AS amount
FROM (SELECT shop, min(at)::date AS first_day FROM orders GROUP BY 1) s,
     generate_series(first_day::timestamp, (SELECT max(at) FROM orders), '1 day') AS day;
CREATE TABLE filled AS TABLE daily;

CREATE FUNCTION train_model(model text, query text, series_column text DEFAULT NULL) RETURNS bigint
LANGUAGE sql AS $$
    SELECT row_count FROM flood_train(model, query, 'amount', 3, series_column, step => '1 day',
                                      options => '{"members": 1, "epochs": 1, "lookback": 28, "aggregate": "sum"}')
$$;
CREATE FUNCTION has_transactions(model text) RETURNS boolean LANGUAGE sql AS $$
    SELECT flood_describe(flood_export(model)) ? 'transactions'
$$;

SELECT is(train_model('raw', 'TABLE orders', 'shop'), (SELECT count(*) FROM filled),
          'each series has a row for each day from its first order to the last of any series');
SELECT train_model('plain', 'TABLE filled', 'shop'),
       train_model('dates', 'SELECT shop, at::date, amount FROM orders ORDER BY amount', 'shop'),
       train_model('record', 'SELECT (shop, 0) AS key, at, amount FROM orders', 'key') \g /dev/null
SELECT results_eq(format(call, 'raw', arguments), format(call, 'plain', arguments), 'flood_predict with ' || arguments)
FROM CAST('SELECT series, valid_at, forecast, status FROM flood_predict(%L, %s)' AS text) AS call,
     unnest(ARRAY['NULL', $$'2'$$, $$'3'$$, $$as_of => '2023-11-20'$$, $$as_of => '2023-03-01'$$,
                  $$since => '2023-04-01', as_of => '2023-05-01'$$, $$since => '2023-12-01'$$]) AS arguments;
SELECT is(count(forecast), 9::bigint, 'a series without recent orders has a forecast') FROM flood_predict('raw');
SELECT results_eq($$SELECT valid_at, forecast FROM flood_predict('dates')$$,
                  $$SELECT valid_at, forecast FROM flood_predict('plain')$$, 'orders that share a date are summed');
SELECT results_eq($$SELECT valid_at, forecast FROM flood_predict('record')$$,
                  $$SELECT valid_at, forecast FROM flood_predict('plain')$$, 'a row-valued series key');
SELECT results_eq($$SELECT series, lead, n, rmse FROM flood_score('raw')$$,
                  $$SELECT series, lead, n, rmse FROM flood_score('plain')$$, 'empty days are scored');
SELECT is(outcome, 'unchanged', 'flood_retrain loads the same rows as flood_train') FROM flood_retrain('raw');

SELECT train_model('count', 'SELECT at::date, 1 AS amount FROM orders WHERE shop = 1'),
       train_model('plain count', $$SELECT at, (SELECT count(*) FROM orders o WHERE shop = 1 AND o.at::date = f.at) AS amount
                                    FROM filled f WHERE shop = 1$$) \g /dev/null
SELECT results_eq($$SELECT valid_at, forecast FROM flood_predict('count')$$,
                  $$SELECT valid_at, forecast FROM flood_predict('plain count')$$, 'identical rows are all counted');

SELECT is(max(issued_at), expected, 'the last complete week of orders up to ' || last_day)
FROM (VALUES ('2023-12-31', timestamptz '2023-12-25'), ('2023-12-27', '2023-12-18')) AS cases (last_day, expected),
     flood_forecast(format('SELECT at, amount FROM orders WHERE at < %1$L UNION ALL SELECT %1$L, 0', last_day), 'amount', 1,
                    step => '1 week', options => '{"members": 1, "epochs": 1, "aggregate": "sum"}')
GROUP BY last_day, expected;

-- Each of these lacks ten days.
CREATE TABLE readings AS
SELECT n, timestamp '2023-01-01' + n * interval '6 hours' AS at FROM generate_series(0, 799) AS n
WHERE n NOT BETWEEN 400 AND 439;
SELECT is(train_model('meter', query), 190::bigint, name || ' keeps its outage')
FROM (VALUES ('a rain gauge', 'SELECT at, greatest(hashint4(n) % 9, 0) AS amount FROM readings'),
             ('a rain gauge with irregular times',
              $$SELECT at + abs(hashint4(n)) % 359 * interval '1 min' AS at, greatest(hashint4(-n) % 9, 0) AS amount
                FROM readings$$),
             ('a meter that is never zero', 'SELECT at, 10 + hashint4(n) % 9 AS amount FROM readings'),
             ('a meter whose rows are all duplicated',
              'SELECT at, 10 + hashint4(n) % 9 AS amount FROM readings, generate_series(1, 2)')) AS cases (name, query);
SELECT results_eq($$SELECT has_transactions(model) FROM unnest('{raw, plain, meter}'::text[]) AS model$$,
                  '{t, f, f}'::boolean[], 'flood_describe reports transactions');

-- Live orders, with today still in progress.
CREATE TABLE live AS
SELECT at + (current_date - (SELECT max(at)::date FROM orders WHERE shop = 1)) * interval '1 day' AS at, amount
FROM orders WHERE shop = 1;
SELECT train_model('live', 'TABLE live') \g /dev/null
SELECT is(max(issued_at), (current_date - 1)::timestamptz, 'the current day is not an issue time')
FROM flood_predict('live');
UPDATE flood.model SET created_at = now() - interval '30 days';
DELETE FROM live WHERE at >= current_date - 5;
SELECT alike(min(status), 'stale target%', 'a feed that has stopped is stale, not zero') FROM flood_predict('live');
INSERT INTO live VALUES (current_date, 0);
SELECT is(max(issued_at), (current_date - 1)::timestamptz, 'a row with amount 0 marks the end of the data')
FROM flood_predict('live');
TRUNCATE live;
SELECT is(status, 'no observations', 'an empty table has no forecast') FROM flood_predict('live');

-- 60,000 rows exceed the memory limit.
CREATE VIEW clicks AS
SELECT timestamp '2023-01-01' + abs(hashint4(n)) % 150 * interval '2 days' AS at, 1 + n % 7 AS amount
FROM generate_series(1, 60000) AS n;
SELECT train_model('in memory', 'TABLE clicks') \g /dev/null
SET LOCAL pg_flood.max_memory = '4MB';
SELECT is(train_model('spilled', 'TABLE clicks'), 299::bigint, 'spilled transactions are zero-filled');
SELECT results_eq($$SELECT forecast FROM flood_predict('spilled', since => '2023-01-01')$$,
                  $$SELECT forecast FROM flood_predict('in memory', since => '2023-01-01')$$,
                  'spilling does not change the forecasts');
RESET pg_flood.max_memory;

UPDATE orders SET amount = -9999 WHERE at = (SELECT max(at) FROM orders WHERE shop = 2);
SELECT is(train_model('raw', 'TABLE orders', 'shop') - (SELECT count(*) FROM filled), 0::bigint,
          'a sentinel does not shorten its series');
SELECT is(count(*), 1::bigint, 'a sentinel is reported instead of becoming zero')
FROM flood_detect_anomalies('raw', since => '2023-01-01') WHERE reason = 'missing-value code';

SELECT * FROM finish();
ROLLBACK;
