-- Each invalid input to flood_train raises an error that identifies it, and has no side effects.
\set SHOW_CONTEXT never
\set fast_options '''{"members": 1, "epochs": 2}'''
SET client_min_messages = error;
SELECT model, version, series_count, row_count, time_step, inputs
FROM flood_train('m', 'SELECT *, ''ignored'' AS note FROM gauge; -- all of it', 'flow_m3s',
                 known_ahead => '{rain_mm}', options => :fast_options);

-- Arguments
SELECT flood_train('m', NULL, 'flow_m3s');
SELECT flood_train('m', 'TABLE gauge', NULL);
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', NULL);
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', 0);
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', 1001);
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', known_ahead => '{NULL}');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', step => '0');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', step => '-1 day');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', step => '2000000000 days');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', step => '1 month 1 day');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', step => '1 hour');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', options => '{"time_zone": "Mars/Tharsis"}');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', options => '{"aggregate": {"rain": "sum"}}');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', options => '{"missing": {"day": -1}}');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s',
                   options => (SELECT jsonb_build_object('missing', jsonb_agg(-n))
                               FROM generate_series(1, 17) AS n));

-- Statements
CREATE SEQUENCE counter;
CREATE FUNCTION delete_rows() RETURNS int LANGUAGE sql AS 'DELETE FROM gauge RETURNING 1';
SELECT flood_train('m', '', 'flow_m3s');
SELECT flood_train('m', 'SELECT * FORM gauge', 'flow_m3s');
SELECT flood_train('m', 'TABLE gauge) AS q, (SELECT 1', 'flow_m3s');
SELECT flood_train('m', 'TABLE gauge; TABLE gauge', 'flow_m3s');
SELECT flood_train('m', 'DELETE FROM gauge RETURNING *', 'flow_m3s');
SELECT flood_train('m', 'SELECT * INTO copy FROM gauge', 'flow_m3s');
SELECT flood_train('m', 'WITH deleted AS (DELETE FROM gauge RETURNING *) TABLE deleted', 'flow_m3s');
SELECT flood_train('m', 'SELECT * FROM gauge FOR UPDATE', 'flow_m3s');
SELECT flood_train('m', 'SELECT *, delete_rows() FROM gauge', 'flow_m3s');
SELECT flood_train('m', 'SELECT *, nextval(''counter'') FROM gauge', 'flow_m3s');
SELECT flood_train('m', 'SELECT valid_at, forecast FROM flood_predict(''m'')', 'forecast');
CREATE TEMPORARY TABLE gauge AS TABLE gauge;
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s');
DROP TABLE pg_temp.gauge;

-- Columns
SELECT flood_train('m', 'TABLE gauge', 'flow');
SELECT flood_train('m', 'TABLE gauge', 'day');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', series_column => 'station');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', series_column => 'flow_m3s');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', time_column => 'temp_c');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', known_ahead => '{snow}');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', known_ahead => '{flow_m3s}');
SELECT flood_train('m', 'SELECT day::text, flow_m3s FROM gauge', 'flow_m3s');
SELECT flood_train('m', 'SELECT *, now() AS loaded FROM gauge', 'flow_m3s');
SELECT flood_train('m', 'SELECT *, rain_mm FROM gauge', 'flow_m3s');
SELECT flood_train('m', format('SELECT *, %s FROM gauge', string_agg('0 AS c' || n, ', ')),
                   'flow_m3s')
FROM generate_series(1, 254) AS n;

-- Rows
SELECT flood_train('m', 'SELECT * FROM gauge WHERE false', 'flow_m3s');
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', until => '1999-01-01');
SELECT flood_train('m', 'SELECT day, NULL::real AS flow FROM gauge', 'flow');
SELECT flood_train('m', 'SELECT day, rain_mm, NULL::real AS flow FROM gauge', 'flow');
\set VERBOSITY terse
SELECT flood_train('m', 'SELECT * FROM gauge ORDER BY day LIMIT 2', 'flow_m3s');
SELECT flood_train('m', $$VALUES (timestamp '1920-01-01', 1), ('2020-01-01', 2)$$, 'column2',
                   step => '1 second');
\set VERBOSITY default
CREATE FUNCTION train_with_extra_row(extra_row text) RETURNS text LANGUAGE sql AS $$
    SELECT model FROM flood_train('m', 'TABLE gauge UNION ALL SELECT ' || extra_row, 'flow_m3s')
$$;
SELECT train_with_extra_row($$date '2021-06-19' + generate_series(0, 19), NULL, NULL, 1000.5$$);
SELECT train_with_extra_row($$timestamp '2021-06-19 00:00:02' + generate_series(0, 19) * interval '1 day',
                              NULL, NULL, 1000.5$$);
BEGIN;
SET LOCAL client_min_messages = notice;
SELECT version FROM flood_train('one_conflict', $$TABLE gauge UNION ALL SELECT '2021-06-19', NULL, NULL, 1000.5$$,
                                'flow_m3s', options => '{"members": 1, "epochs": 1, "validation": 0}');
ROLLBACK;
SELECT train_with_extra_row($$timestamp '2021-06-19 13:30', 0, 0, 1$$);
SELECT train_with_extra_row($$NULL, 0, 0, 1$$);
SELECT train_with_extra_row($$'infinity', 0, 0, 1$$);
SELECT train_with_extra_row($$'50000-01-01', 0, 0, 1$$);
SELECT train_with_extra_row($$'2024-07-01', 0, 0, 'Infinity'$$);
SELECT train_with_extra_row($$'2024-07-01', 9.97e36, 0, 1$$);
SELECT train_with_extra_row($$'2024-07-01', 0, 0, -999$$);
SELECT train_with_extra_row($$'2024-07-01', 0, real '-99.9', 1$$);
SELECT train_with_extra_row($$'2024-07-01', 9999, 0, 1$$);
SELECT train_with_extra_row($$'2024-07-01', 0, 0, 65535$$);
BEGIN;
SET LOCAL client_min_messages = warning;
SELECT version FROM flood_train('spike', $$TABLE gauge UNION ALL SELECT '2024-07-01', 0, 0, 50000$$,
                                'flow_m3s', options => '{"epochs": 1, "validation": 0}');
ROLLBACK;
SELECT flood_train('m', $$SELECT day::timestamp AT TIME ZONE 'Europe/Bucharest' AS at, flow_m3s
                          FROM gauge$$, 'flow_m3s');
SELECT flood_train('m', $$SELECT *, nullif(rain_mm > 0, true) AS id FROM gauge$$, 'flow_m3s',
                   series_column => 'id');
SELECT flood_train('m', $$SELECT current_date, n, 1 AS flow FROM generate_series(1, 10001) AS n$$,
                   'flow', series_column => 'n');
SET pg_flood.max_memory = '2MB';
SET temp_file_limit = '4MB';
\set VERBOSITY sqlstate
SELECT flood_train('m', $$SELECT timestamp '2000-01-01' + generate_series(1, 1e9::int)
                                 * interval '1 second', 1 AS flow$$, 'flow');
SELECT :'LAST_ERROR_MESSAGE' LIKE 'temporary file size exceeds %' AS on_disk;
RESET pg_flood.max_memory;
RESET temp_file_limit;

-- Weeks that restart each year, and repeated local times at the end of daylight saving time
\set VERBOSITY default
SELECT flood_train('m', $$SELECT * FROM gauge WHERE extract(doy FROM day)::int % 7 = 0$$, 'flow_m3s');
SELECT flood_train('m', $$SELECT (timestamptz '2006-10-28 20:00Z' + n * interval '10 min')
                                 AT TIME ZONE 'Europe/Bucharest' AS at, n AS flow
                          FROM generate_series(1, 99) AS n$$, 'flow');
\set VERBOSITY terse

-- Training
SELECT flood_train('m', 'TABLE gauge', 'temp_c', options => '{"transform": "log"}');
\set VERBOSITY sqlstate
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s',
                   options => '{"optimizer": "sgd", "learning_rate": 1e30, "members": 1}');
SELECT :'LAST_ERROR_MESSAGE' LIKE 'training diverged in epoch %' AS diverged;
\set VERBOSITY default

-- Weather
SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', weather => 'TABLE gauge');
CREATE FUNCTION train_with_weather(weather text) RETURNS text LANGUAGE sql AS $$
    SELECT model FROM flood_train('m', 'TABLE gauge', 'flow_m3s', known_ahead => '{rain_mm}',
                                  weather => weather)
$$;
SELECT train_with_weather('DELETE FROM gauge');
SELECT train_with_weather('SELECT day, temp_c FROM gauge');
SELECT train_with_weather('SELECT day, rain_mm, 1 AS issued_at FROM gauge');
SELECT train_with_weather('SELECT day, rain_mm, NULL::date AS issued_at FROM gauge');
SELECT train_with_weather($$SELECT date '2024-07-01' AS day, generate_series(1, 2) AS rain_mm$$);
SELECT train_with_weather($$SELECT date '2024-07-01' AS day, -999 AS rain_mm$$);
SELECT train_with_weather($$SELECT date '2024-07-01' AS day, 0 AS rain_mm,
                                   generate_series(1, 1001) AS member$$);
SELECT train_with_weather($$SELECT generate_series(timestamp '2024-07-01', '2024-07-08', '6 hours')
                                   AS day, 1 AS rain_mm$$);

SELECT (SELECT count(*) FROM gauge) AS gauge_rows, count(*) AS versions FROM flood.versions;
