-- Forecasts from a pivoted long table, from joined gauges and from transactions read little of their history.
BEGIN;
SELECT plan(7);
SET LOCAL client_min_messages = error;
SET LOCAL max_parallel_workers_per_gather = 0;

CREATE TABLE observations (station text, parameter text, day date, value float8, quality text,
                           PRIMARY KEY (station, day, parameter));
INSERT INTO observations
SELECT station, parameter, day, value, 'good'
FROM gauge, generate_series(1, 6) AS station,
     LATERAL (VALUES ('flow', flow_m3s * station), ('rain', rain_mm)) AS v (parameter, value)
ORDER BY day;
CREATE INDEX ON observations (day);
CREATE VIEW station_days AS
SELECT station, day, avg(value) FILTER (WHERE parameter = 'flow') AS flow,
       avg(value) FILTER (WHERE parameter = 'rain') AS rain
FROM observations WHERE quality <> 'rejected' GROUP BY station, day;
CREATE VIEW joined AS
SELECT own.day, own.value AS flow, upstream.value AS upstream
FROM observations own LEFT JOIN observations upstream
     ON (upstream.station, upstream.day, upstream.parameter) = ('1', own.day, 'flow')
WHERE (own.station, own.parameter) = ('2', 'flow');
CREATE TABLE orders AS
SELECT n % 3 AS station, timestamp '2020-01-01' + abs(hashint4(n)) % 2000000 * interval '1 min' AS at, 1 + n % 7 AS flow
FROM generate_series(1, 20000) AS n ORDER BY 2;
CREATE INDEX ON orders (station, at);
CREATE INDEX ON orders (at);
ANALYZE observations, orders;

SELECT flood_train(source, 'TABLE ' || source, 'flow', 3, series_column, step => '1 day',
                   options => '{"members": 1, "epochs": 1, "hidden": [], "lookback": 32, "aggregate": "sum"}')
FROM (VALUES ('station_days', 'station'), ('joined', NULL), ('orders', 'station')) AS sources (source, series_column)
\g /dev/null

CREATE FUNCTION count_rows_read() RETURNS numeric
RETURN (SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables
        WHERE relname IN ('observations', 'orders'));
CREATE FUNCTION assert_reads(arguments text, max_row_count int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    count_before numeric := count_rows_read();
    row_count numeric;
BEGIN
    EXECUTE format('SELECT count(*) FROM flood_predict(%s)', arguments);
    row_count := count_rows_read() - count_before;
    RETURN ok(row_count BETWEEN 32 AND max_row_count, format('flood_predict(%s) reads %s rows', arguments, row_count));
END $$;

-- The tables have 17,532 and 20,000 rows. One look-back of all stations has about 420 and 500.
SELECT assert_reads(arguments, max_row_count)
FROM (VALUES ($$'station_days'$$, 1000), ($$'station_days', '3'$$, 1000),
             ($$'station_days', '3', as_of => '2023-01-01'$$, 1000), ($$'joined'$$, 1000),
             ($$'orders'$$, 1000), ($$'orders', '1'$$, 700),
             ($$'orders', since => '2023-10-01'$$, 1500)) AS calls (arguments, max_row_count);

SELECT * FROM finish();
ROLLBACK;
