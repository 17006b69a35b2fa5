-- flood_forecast equals flood_train followed by flood_predict, and writes nothing.
BEGIN;
SELECT plan(17);
SET LOCAL client_min_messages = error;
\set fast '{"members": 1, "epochs": 1}'

CREATE TABLE gauges AS
SELECT id, day, rain_mm, id * flow_m3s AS flow FROM gauge, generate_series(1, 2) AS id
WHERE day > '2023-06-30';
CREATE VIEW rain_forecast AS SELECT date '2024-06-30' + n AS day, 10 AS rain_mm FROM generate_series(1, 3) n;
CREATE ROLE forecast_analyst;
GRANT SELECT ON gauge TO forecast_analyst;

SELECT flood_train('stored', 'TABLE gauges', 'flow', 3, 'id', 'day', '{rain_mm}', 'TABLE rain_forecast',
                   '1 day', options => :'fast') \g /dev/null
CREATE TABLE transient AS
SELECT * FROM flood_forecast('TABLE gauges', 'flow', 3, 'id', 'day', '{rain_mm}', 'TABLE rain_forecast',
                             '1 day', 0.8, :'fast');
SELECT results_eq(
    'SELECT series, issued_at, valid_at, valid_local, lead, forecast, lower_bound, upper_bound, status
     FROM transient',
    $$SELECT series, issued_at, valid_at, valid_local, lead, forecast, lower_bound, upper_bound, status
      FROM flood_predict('stored', coverage => 0.8)$$,
    'the result equals that of a stored model');
SELECT is(count(forecast), 6::bigint, 'each series has a forecast for each lead') FROM transient;
SELECT is(count(*) FILTER (WHERE abs(median / narrow.lower_bound - 1) < 1e-4), 6::bigint,
          'median is the limit of a narrowing interval')
FROM transient JOIN flood_predict('stored', coverage => 1e-6) narrow USING (series, lead);
SELECT is(array_agg(model), '{stored}', 'no model is stored') FROM flood.models;

SELECT results_eq(
    format($$SELECT series, count(*), count(forecast), min(status) = 'no observations'
             FROM flood_forecast('TABLE gauges UNION ALL SELECT 3, ''2024-06-01'', NULL, NULL', 'flow', 2, 'id',
                                 options => %L) GROUP BY 1 ORDER BY 1$$, :'fast'),
    $$VALUES ('1', 2::bigint, 2::bigint, false), ('2', 2, 2, false), ('3', 1, 0, true)$$,
    'a series without observations gets one row');
SELECT is(count(forecast), 4::bigint, 'a lateral call trains once for each row')
FROM generate_series(1, 2) AS id,
     flood_forecast('SELECT day, flow FROM gauges WHERE id = ' || id, 'flow', 2, options => :'fast');

CREATE TEMP TABLE recent AS SELECT day, flow FROM gauges WHERE id = 1;
SELECT is(count(forecast), 7::bigint, 'the query may read a temporary table')
FROM flood_forecast('TABLE recent', 'flow', options => :'fast');

SELECT throws_ok(format('SELECT * FROM flood_forecast(%s)', arguments), state, message, name)
FROM (VALUES
    ($$NULL, 'flow'$$, '22004', 'query cannot be NULL', 'NULL query'),
    ($$'TABLE recent', NULL$$, '22004', 'target cannot be NULL', 'NULL target'),
    ($$'TABLE recent', 'flow', 0$$, '22023', 'horizon must be from 1 to the limit of 1000 steps, not 0',
     'invalid horizon'),
    ($$'TABLE recent', 'flow', coverage => 90$$, '22023',
     'coverage must be greater than 0 and less than 1, not 90', 'invalid coverage'),
    ($$'TABLE recent', 'flow', options => '{"epoch": 1}'$$, '22023', 'unknown option "epoch"',
     'unknown option'),
    ($$'DELETE FROM recent RETURNING *', 'flow'$$, '22023', 'query must be one read-only SELECT',
     'a query that writes'),
    ($$'SELECT * FROM recent WHERE false', 'flow'$$, 'P0002', 'query returned no rows to train on',
     'no rows')) AS cases (arguments, state, message, name);

SET LOCAL ROLE forecast_analyst;
SELECT throws_ok($$SELECT * FROM flood_forecast('TABLE gauges', 'flow')$$, '42501', NULL,
                 'the query runs with the caller''s privileges');
SELECT is(count(forecast), 7::bigint, 'a role needs only the privileges of its query')
FROM flood_forecast('TABLE gauge', 'flow_m3s', options => :'fast');
RESET ROLE;

SAVEPOINT writable;
SET LOCAL transaction_read_only = on;
SELECT count(forecast) AS read_only_count FROM flood_forecast('TABLE gauge', 'flow_m3s', options => :'fast') \gset
ROLLBACK TO writable;
SELECT is(:read_only_count, 7, 'it works in a read-only transaction');

SELECT * FROM finish();
ROLLBACK;
