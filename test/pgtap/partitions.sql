-- Forecasts from many time partitions lock only the recent ones, and equal those of a plain table.
-- There is no enclosing transaction, which would keep the locks of training.
SELECT plan(12);

-- Each of the 60 partitions has ten days. The rows end yesterday, and site 3 stopped in partition 50.
CREATE TABLE readings (site integer, day date, flow float8) PARTITION BY RANGE (day);
CREATE TABLE plain AS
SELECT site, day + (current_date - date '2024-07-01') AS day, flow_m3s * site AS flow
FROM gauge, generate_series(1, 3) AS site
WHERE day >= date '2024-07-01' - 600 AND (site < 3 OR day < date '2024-07-01' - 105);
SELECT format('CREATE TABLE readings_%s PARTITION OF readings FOR VALUES FROM (%L) TO (%L)',
              i, current_date - 610 + 10 * i, current_date - 600 + 10 * i)
FROM generate_series(1, 60) AS i \gexec
INSERT INTO readings TABLE plain;
CREATE INDEX ON readings (site, day);
CREATE VIEW source AS TABLE readings;
ANALYZE readings;

\set options '{"members": 1, "epochs": 1, "hidden": [], "lookback": 8}'
SELECT FROM flood_train('active', 'SELECT * FROM source WHERE site < 3', 'flow',
                        series_column => 'site', options => :'options');
SELECT FROM flood_train('all', 'TABLE source', 'flow', series_column => 'site', options => :'options');
SELECT FROM flood_train('old', 'TABLE source', 'flow', series_column => 'site', options => :'options',
                        until => current_date - 205);

CREATE FUNCTION find_oldest_locked_partition(call text) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    partition_number integer;
BEGIN
    EXECUTE 'SELECT count(*) FROM ' || call;
    SELECT min(substring(relation::regclass::text FROM '^readings_(\d+)$')::integer)
    INTO partition_number FROM pg_locks WHERE pid = pg_backend_pid();
    RAISE SQLSTATE 'T0001';
EXCEPTION WHEN SQLSTATE 'T0001' THEN
    -- Rolling back the block has released its locks.
    RETURN partition_number;
END $$;

SELECT cmp_ok(find_oldest_locked_partition(call), '>=', min_partition,
              format('%s locks no partition before %s', call, min_partition))
FROM (VALUES ($$flood_predict('active')$$, 58), ($$flood_predict('all')$$, 48),
             ($$flood_predict('old')$$, 39), ($$flood_predict('old', '1')$$, 58),
             ($$flood_predict('all', as_of => current_date - 300)$$, 28)) AS cases (call, min_partition);

CREATE FUNCTION compare_with_plain_table(arguments text, description text) RETURNS text
LANGUAGE sql AS $$
    SELECT results_eq(
        format('SELECT series, valid_at, forecast FROM flood_predict(%s)', arguments),
        format('SELECT series, valid_at, forecast FROM flood_predict(%s, query => %L)',
               arguments, 'TABLE plain'),
        description)
$$;
SELECT compare_with_plain_table($$'all'$$, 'a series stopped before the end of training');
SELECT compare_with_plain_table($$'old'$$, 'a series stopped after the end of training');
SELECT compare_with_plain_table($$'old', '3'$$, 'a stopped series is forecast by name');
SELECT compare_with_plain_table($$'all', as_of => current_date - 300$$, 'as_of is in the past');

INSERT INTO plain VALUES (3, current_date - 50, 20), (3, current_date - 1, NULL), (4, current_date - 1, 5),
                         (5, current_date - 6, 5);
INSERT INTO readings SELECT * FROM plain EXCEPT TABLE readings;
SELECT compare_with_plain_table($$'all'$$, 'late rows and new series are found');
SELECT is((SELECT count(DISTINCT series) FROM flood_predict('all')), 5::bigint, 'all series are forecast');

DELETE FROM plain WHERE site = 2 AND day > current_date - 400;
DELETE FROM readings WHERE site = 2 AND day > current_date - 400;
SELECT compare_with_plain_table($$'all'$$, 'the last training rows of a series were deleted');

SELECT * FROM finish();
