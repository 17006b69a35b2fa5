-- Equivalent representations of the same observations train identical weights.
SET client_min_messages = error;
SELECT plan(35);

CREATE TABLE river AS
SELECT day, rain_mm AS rain, temp_c AS temp, flow_m3s AS flow FROM gauge WHERE day < '2021-09-01';

CREATE FUNCTION train_and_hash(query text, options jsonb DEFAULT '{}', series text DEFAULT NULL,
                               until timestamptz DEFAULT NULL) RETURNS text LANGUAGE sql AS $$
    SELECT public.flood_train('m', query, 'flow', series_column => series, until => until,
                              options => '{"members": 1, "epochs": 2}' || options);
    SELECT md5(public.flood_export('m'));
$$;

-- For options that are serialized in the weights, whose hashes therefore differ.
CREATE FUNCTION train_and_get_nse(query text, options jsonb DEFAULT '{}') RETURNS float8 LANGUAGE sql AS $$
    SELECT nse FROM flood_train('m', query, 'flow',
                                options => '{"members": 1, "epochs": 2}' || options)
$$;

SELECT train_and_hash('TABLE river') AS expected_hash \gset

SELECT isnt(train_and_hash('SELECT * FROM river WHERE day <> ''2021-01-01'''), :'expected_hash',
            'one row changes the weights');
SELECT is(train_and_hash(query), :'expected_hash', name)
FROM (VALUES
    ('shuffled', 'SELECT * FROM river ORDER BY md5(day::text)'),
    ('reversed', 'SELECT * FROM river ORDER BY day DESC'),
    ('each row twice', 'TABLE river UNION ALL TABLE river'),
    ('columns in separate rows',
     'SELECT day, rain, temp, NULL AS flow FROM river
      UNION ALL SELECT day, NULL, NULL, flow FROM river'),
    ('numeric', 'SELECT day, rain::numeric, temp::numeric, flow::numeric(20, 12) FROM river'),
    ('timestamps', 'SELECT day::timestamp, rain, temp, flow FROM river'),
    ('negative zero', 'SELECT day, CASE rain WHEN 0 THEN -rain ELSE rain END AS rain, temp, flow
                       FROM river'),
    ('other columns', 'SELECT *, ''x'' AS note, ARRAY[1] AS list FROM river'),
    ('an empty row off the grid',
     'TABLE river UNION ALL SELECT timestamp ''2021-01-01 13:00'', NULL, ''NaN'', NULL')
) AS cases (name, query);

CREATE DOMAIN amount AS float8 CHECK (VALUE >= 0);
CREATE DOMAIN discharge AS amount;
CREATE DOMAIN gauge_day AS date;
SELECT is(train_and_hash('SELECT day::gauge_day, rain::amount, temp, flow::discharge FROM river'),
          :'expected_hash', 'domains');

SELECT is(train_and_hash('SELECT * FROM river WHERE extract(day FROM day) NOT IN (3, 17, 18)'),
          train_and_hash('SELECT r.day, k.rain, k.temp, k.flow FROM river AS r LEFT JOIN river AS k
                          ON k.day = r.day AND extract(day FROM k.day) NOT IN (3, 17, 18)'),
          'a deleted row equals a NULL row');
SELECT is(train_and_hash('TABLE river UNION ALL SELECT ''2021-09-01'', -999, ''Infinity'', 1e6',
                         until => '2021-08-31'), :'expected_hash', 'rows after until are not read');

-- The fast conversion from numeric must be bit-identical to the cast to float8.
SELECT setseed(0.25) \gset
CREATE TABLE decimals AS
SELECT date '2000-01-01' + n AS day, n % 5 AS flow,
       round((random() - 0.5)::numeric * 10::numeric ^ (n % 19) / (1 + n % 3), n % 29) AS x
FROM generate_series(1, 6000) AS n;
SELECT is(train_and_hash('TABLE decimals', '{"missing": []}'),
          train_and_hash('SELECT day, flow, x::float8 FROM decimals', '{"missing": []}'),
          'numeric of any magnitude and scale equals its cast to float8');

SELECT is(train_and_hash('SELECT day, (rain * 10)::int2 AS a, (temp * 10)::int AS b, rain > 0 AS c,
                                 temp::real AS d, flow::int8 FROM river'),
          train_and_hash('SELECT day, (rain * 10)::int2::float8 AS a, (temp * 10)::int::float8 AS b,
                                 (rain > 0)::int AS c, temp::real::float8 AS d, flow::int8::float8
                                 FROM river'),
          'integers, booleans and reals');

SELECT ok(train_and_get_nse(query) > '-Infinity' AND train_and_get_nse(query) < 'Infinity',
          name || ' trains')
FROM (VALUES
    ('a constant input', 'SELECT *, 7 AS c FROM river'),
    ('an all-NULL input', 'SELECT *, NULL::float8 AS c FROM river'),
    ('a target that is often zero', 'SELECT day, rain, greatest(flow - 12, 0) AS flow FROM river'),
    ('a large offset', 'SELECT day, rain + 1e12 AS rain, flow + 1e9 AS flow FROM river'),
    ('a target with genuine values of -99', 'SELECT day, round(flow) - 105 AS flow FROM river')
) AS cases (name, query);
SELECT lives_ok($$SELECT train_and_get_nse('SELECT day, rain, 0 AS flow FROM river')$$,
                'a constant target of zero trains');
SELECT lives_ok($$SELECT train_and_get_nse('SELECT day, rain, float8 ''5e-324'' AS flow FROM river')$$,
                'a constant subnormal target trains');

-- Missing-value sentinels
CREATE VIEW with_sentinels AS
SELECT day, CASE WHEN extract(day FROM day) = 5 THEN -1 ELSE rain END AS rain, temp,
       CASE WHEN extract(day FROM day) = 9 THEN -999 ELSE flow END AS flow FROM river;
SELECT train_and_get_nse('SELECT day, nullif(rain, -1) AS rain, temp, nullif(flow, -999) AS flow
                          FROM with_sentinels') AS expected_nse \gset
SELECT is(train_and_get_nse('TABLE with_sentinels', '{"missing": {"rain": -1, "flow": [-999, -9999]}}'),
          :expected_nse::float8, 'per-column sentinels are equivalent to NULL');
SELECT is(train_and_get_nse('SELECT day, nullif(rain, -1) AS rain, temp, flow FROM with_sentinels',
                            '{"missing": -999}'),
          :expected_nse::float8, 'one sentinel applies to all columns');
SELECT results_eq(
    $$SELECT forecast FROM flood_predict('m', query => 'SELECT * FROM river UNION ALL
                                                        SELECT ''2021-09-01'', -999, -999, -999')$$,
    $$SELECT forecast FROM flood_predict('m', query => 'TABLE river')$$,
    'the stored sentinels apply when forecasting');
SELECT results_eq(
    $$SELECT forecast FROM flood_predict('m', query => 'TABLE river UNION ALL
                                                        SELECT ''2021-09-01'', 0, 9, -9999')$$,
    $$SELECT forecast FROM flood_predict('m', query => 'TABLE river UNION ALL
                                                        SELECT ''2021-09-01'', 0, 9, NULL')$$,
    'an undeclared sentinel is a missing value when forecasting');

-- Series
CREATE TABLE rivers AS
SELECT id, day, rain, flow * id AS flow FROM river, generate_series(9, 11) AS id;
SELECT train_and_hash('TABLE rivers', series => 'id') AS pooled_hash \gset
SELECT is(train_and_hash(query, series => 'id'), :'pooled_hash', name)
FROM (VALUES
    ('series shuffled', 'SELECT * FROM rivers ORDER BY md5(flow::text)'),
    ('padded series', 'SELECT id::char(8), day, rain, flow FROM rivers'),
    ('numeric series', 'SELECT round(id, extract(dow FROM day)::int) AS id, day, rain, flow
                        FROM rivers'),
    ('a series without observations', 'TABLE rivers UNION ALL SELECT 1, ''2021-01-01'', NULL, NULL')
) AS cases (name, query);

-- Settings
\set dated 'SELECT date ''2000-02-01'' + id AS id, day, rain, flow FROM public.rivers'
SELECT train_and_hash(:'dated', series => 'id') AS by_date \gset
SET TimeZone = 'Pacific/Chatham';
SET DateStyle = 'German';
SET extra_float_digits = -5;
SELECT is(train_and_hash('TABLE river'), :'expected_hash',
          'session settings do not change the weights');
SELECT is(train_and_hash(:'dated', series => 'id'), :'by_date',
          'session settings do not change series names');
SELECT is((SELECT count(*) FROM flood_predict('m', series => '2000-02-10')), 7::bigint,
          'a date-valued series is selected by its ISO name');
RESET ALL;
SET client_min_messages = error;

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT is(train_and_hash('TABLE rivers', series => 'id'), :'pooled_hash', 'a parallel scan');

CREATE TABLE "Quoted ""table""" AS SELECT day AS "select", 'it''s' AS "a b", flow FROM river;
SELECT train_and_hash('TABLE "Quoted ""table"""', series => 'a b') \gset
SELECT is((SELECT count(*) FROM flood_predict('m', series => 'it''s')), 7::bigint, 'quoted names');

SELECT * FROM finish();
