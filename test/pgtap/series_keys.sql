-- Series columns of various types: values that are equal under the type's operator are one series.
BEGIN;
SELECT plan(46);
SET client_min_messages = error;
CREATE EXTENSION citext;
CREATE TYPE color AS ENUM ('red', 'blue');
CREATE DOMAIN shade AS color;
CREATE TYPE product AS (shop int, item citext);

CREATE TABLE observations AS
SELECT number, extract(doy FROM day)::int % 2 = 0 AS is_even, day, number * flow_m3s AS flow_m3s
FROM gauge, generate_series(1, 2) AS number WHERE day >= '2024-01-01';

-- Each key has two series. "argument" is an equal representation of the first, which is named "name".
CREATE TABLE key (kind, expression, argument, name) AS VALUES
    ('citext', $$((CASE WHEN is_even THEN 'Olt' ELSE 'OLT' END) || number)::citext$$, 'olt1', 'OLT1'),
    ('interval', $$number * CASE WHEN is_even THEN interval '1 day' ELSE '24 hours' END$$,
     '1440 minutes', '1 day'),
    ('integer', 'number', '001', '1'),
    ('enum domain', $$(enum_range(NULL::color))[number]::shade$$, 'red', 'red'),
    ('composite', $$(number, CASE WHEN is_even THEN 'tea' ELSE 'Tea' END)::product$$, '(1,TEA)', '(1,Tea)'),
    ('record', $$(number, (CASE WHEN is_even THEN 'tea' ELSE 'Tea' END)::citext)$$, '(1,Tea)', '(1,Tea)'),
    ('record without order', $$(number, point(1, 2))$$, '(1,"(1,2)")', '(1,"(1,2)")');

SELECT is(series_count, 2, kind || ': two series are trained')
FROM key, flood_train(kind, format('SELECT %s AS key, day, flow_m3s FROM observations', expression),
                      'flow_m3s', 2, 'key',
                      options => '{"members": 1, "epochs": 1, "lookback": 8}');
SELECT is((SELECT count(*) FROM flood_predict(kind) WHERE status = 'ok'), 4::bigint,
          kind || ': both series are forecast without gaps') FROM key;
SELECT is((SELECT string_agg(series, ' ') FROM flood_predict(kind, argument)), name || ' ' || name,
          kind || ': an equal value selects the series') FROM key;
SELECT FROM key, flood_set_threshold(kind, 'flood', 0, series => argument);
SELECT is(alerts, 1,
          kind || ': an equal value sets the series'' threshold')
FROM key, flood_issue(kind);
SELECT matches(flood_report(kind), '1 of 2 series is on alert',
               kind || ': the report counts both series')
FROM key;
SELECT matches(flood_plot(kind, series => argument), '^<svg',
               kind || ': an equal value selects the series to plot')
FROM key;

SELECT is((SELECT count(forecast) FROM (
    SELECT flood_predict('citext', r) OVER (PARTITION BY key ORDER BY day) AS forecast
    FROM (SELECT ((CASE WHEN is_even THEN 'olt' ELSE 'oLT' END) || number)::citext AS key, day, flow_m3s
          FROM observations) r) forecasts), (SELECT count(*) FROM observations),
          'the window form accepts equal keys in mixed case');

INSERT INTO observations SELECT 3, is_even, day, flow_m3s FROM observations WHERE number = 1;
SELECT flood_set_threshold('citext', 'flood', 0, series => 'oLt3');
SELECT is((SELECT min(threshold) FROM flood_predict('citext') WHERE series::citext = 'olt3'), 0::float8,
          'the threshold of an untrained series applies to every equal key');

SELECT throws_ok($$SELECT flood_predict('integer', 'abc')$$, '42704', 'model "integer" has no series "abc"',
                 'flood_predict names the model when series has the wrong type');
SELECT throws_ok($$SELECT flood_set_threshold('enum domain', 'flood', 1, series => 'green')$$, '42704',
                 'model "enum domain" has no series "green"',
                 'flood_set_threshold names the model when series has the wrong type');

SELECT * FROM finish();
ROLLBACK;
