-- The hints for numeric times, long tables and composite keys. Each is tested by following it.
BEGIN;
SELECT plan(21);
SET LOCAL client_min_messages = error;

CREATE FUNCTION train_model(query text, target text, series_column text DEFAULT NULL, time_column text DEFAULT NULL)
RETURNS text LANGUAGE sql AS $$
    SELECT format('%s series, %s rows, step %s', series_count, row_count, time_step)
    FROM flood_train('m', query, target, 1, series_column, time_column, options => '{"members": 1, "epochs": 1}')
$$;
CREATE FUNCTION get_hint(query text, target text, series_column text DEFAULT NULL, time_column text DEFAULT NULL)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    PERFORM train_model(query, target, series_column, time_column);
    RETURN 'no error';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN hint;
END
$$;

CREATE TABLE numbers AS
SELECT 10 + hashint4(n) % 5 AS sales, (1900 + n)::bigint AS "Year", 1700000000 + 3600 * n AS epoch,
       1700000000000 + 60000 * n AS unix_ms, n::numeric AS n, n AS index
FROM generate_series(1, 100) AS n;
SELECT is(train_model(format('SELECT sales, %s FROM numbers',
                             substring(get_hint(format('SELECT sales, %I FROM numbers', name), 'sales', NULL, argument),
                                       '.* by (.*) if it ' || meaning)), 'sales'),
          '1 series, 100 rows, step ' || step, format('column %s, time_column => %L', name, argument))
FROM (VALUES ('Year', 'Year', 'is a year', '1 year'), ('Year', NULL, 'is a year', '1 year'),
             ('epoch', 'epoch', 'is seconds', '01:00:00'), ('epoch', NULL, 'is seconds', '01:00:00'),
             ('unix_ms', NULL, 'is milliseconds', '00:01:00'), ('n', 'n', 'counts steps', '1 day'),
             ('index', NULL, 'counts steps', '1 day')) AS cases (name, argument, meaning, step);
SELECT alike(get_hint('SELECT index, sales, epoch FROM numbers', 'sales'), 'Replace column epoch by %',
             'a column that is named like a time is preferred');

-- The rows are grouped by parameter, and have a surrogate key and a flag.
CREATE TABLE observations AS
SELECT row_number() OVER () AS id, flag, station, parameter, day, value
FROM (VALUES ('flow', 'A'), ('rain', 'P')) AS parameters (parameter, flag), unnest('{a, b}'::text[]) AS station, gauge,
     LATERAL (SELECT CASE parameter WHEN 'flow' THEN flow_m3s * ascii(station) ELSE rain_mm END) AS v (value)
WHERE day > '2024-01-01' ORDER BY parameter;

-- Selects the hint's aggregate for each parameter, with the hint's GROUP BY.
CREATE FUNCTION pivot_as_hinted(hint text) RETURNS text LANGUAGE sql AS $$
    SELECT format('SELECT %1$s, %2$s AS flow, %3$s AS rain FROM observations GROUP BY %1$s', parts[2],
                  replace(parts[1], '...', '''flow'''), replace(parts[1], '...', '''rain'''))
    FROM regexp_match(hint, 'as in (.*), with GROUP BY ([^.]*)\.') AS parts
$$;
SELECT is(train_model(pivot_as_hinted(get_hint(query, 'value', series_column)), 'flow', 'station'),
          '2 series, 362 rows, step 1 day', name)
FROM (VALUES ('a long table', 'TABLE observations', 'station'),
             ('a long table without series_column', 'TABLE observations', NULL),
             ('a long table with monthly rain',
              $$SELECT * FROM observations WHERE parameter = 'flow' OR extract(day FROM day) = 1$$, 'station')
     ) AS cases (name, query, series_column);
SELECT alike(get_hint('SELECT station, parameter AS code, day, value FROM observations', 'value', 'station'),
             '%FILTER (WHERE code = ...)%(station, code) AS series_key%', 'an ambiguous table gets both hints');

CREATE TABLE sales AS
SELECT row_number() OVER () AS id, store, "Product", date '2023-01-01' + n AS day, n % 2 AS promotion,
       store * 100 + length("Product") + hashint4(n) % 5 AS units
FROM generate_series(1, 2) AS store, unnest('{tea, rice, bread}'::text[]) AS "Product", generate_series(1, 100) AS n;
SELECT is(train_model(format('SELECT %s, day, units FROM sales', substring(hint, 'select (.*) instead')), 'units',
                      substring(hint, 'series_column => ''(.*)''')),
          '6 series, 600 rows, step 1 day', format('a two-column key, series_column => %L', series_column))
FROM unnest('{store, Product, NULL}'::text[]) AS series_column, get_hint('TABLE sales', 'units', series_column) AS hint;
SELECT is(train_model(query, 'units', substring(get_hint(query, 'units'), 'series_column => ''(.*)''')),
          '3 series, 300 rows, step 1 day', 'a one-column key')
FROM CAST('SELECT * FROM sales WHERE store = 1' AS text) AS query;

SELECT alike(get_hint('SELECT store, day, units FROM sales', 'units', 'store'),
             '%add the column that tells them apart%transactions%', 'a key column that the query omits');
SELECT alike(get_hint($$SELECT store, day, units, "Product" FROM sales WHERE "Product" = 'tea'
                        UNION ALL SELECT store, day, 0, "Product" FROM sales WHERE "Product" = 'tea' AND day < '2023-01-04'$$,
                      'units', 'store'), '%DISTINCT ON%', 'a few corrected rows');
SELECT unalike(get_hint($$SELECT store, day, units, "Product" AS a, "Product" AS a, '{}'::json FROM sales$$, 'units', 'store'),
               '%DISTINCT ON%', 'duplicate column names and types without equality are skipped');
SELECT throws_ok($$SELECT train_model('TABLE sales', 'units', 'store')$$, '21000', NULL, 'the SQLSTATE');
SELECT throws_ok($$SELECT flood_weights(s, 'units', '{"series_column": "store"}') FROM sales s$$, '21000', NULL,
                 'flood_weights has no query to sample');

SELECT * FROM finish();
ROLLBACK;
