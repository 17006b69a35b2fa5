-- Models at each documented limit, with pg_flood.max_memory at 64 MB. sql/ tests the errors beyond them.
SET client_min_messages = error;
SET pg_flood.max_memory = '64MB';
SET statement_timeout = '60 s';
\ir ../valgrind.sql
SELECT plan(30);

CREATE FUNCTION train_model(query text, horizon int DEFAULT 1, options jsonb DEFAULT '{}',
                            series text DEFAULT NULL)
RETURNS bigint LANGUAGE sql AS $$
    SELECT flood_drop(model) FROM flood.models;
    SELECT row_count FROM flood_train('m', query, 'y', horizon, series,
                                      options => '{"members": 1, "epochs": 1, "hidden": []}' || options)
$$;
CREATE FUNCTION count_forecasts() RETURNS bigint LANGUAGE sql
AS $$SELECT count(forecast) FROM flood_predict('m')$$;
CREATE FUNCTION generate_hours(count int) RETURNS TABLE (at timestamp, y float8) LANGUAGE sql AS $$
    SELECT timestamp '2024-01-01' + n * interval '1 hour', 3 + sin(n / 9::float8)
    FROM generate_series(1, count) n
$$;

SELECT is(train_model(query, horizon, options::jsonb, series), row_count, name || ': training')
       || E'\n' || is(count_forecasts(), forecast_count, name || ': forecasts')
FROM (VALUES
    ('10,000 series, all but one short',
     'SELECT * FROM generate_series(1, 10000) s, generate_hours(CASE s WHEN 1 THEN 60 ELSE 2 END)',
     1, '{}', 's', 20058::bigint, 10000::bigint),
    ('256 columns',
     (SELECT format('SELECT *, %s FROM generate_hours(60)', string_agg(format('sin(y * %s) x%1$s', i), ', '))
      FROM generate_series(1, 255) i), 1, '{}', NULL, 60, 1),
    ('horizon 1,000', 'SELECT * FROM generate_hours(1100)', 1000, '{"lookback": 8}', NULL, 1100, 1000),
    ('look-back 16,384', 'SELECT * FROM generate_hours(17000)', 1, '{"lookback": 16384}', NULL, 17000, 1),
    ('8 layers, one of 1,024', 'SELECT * FROM generate_hours(60)', 1,
     '{"hidden": [8, 8, 8, 1024, 8, 8, 8, 8]}', NULL, 60, 1),
    ('32 members', 'SELECT * FROM generate_hours(60)', 1, '{"members": 32}', NULL, 60, 1),
    ('16 missing-value sentinels', 'SELECT * FROM generate_hours(60)', 1,
     json_build_object('missing', array_fill(0, '{16}'))::text, NULL, 60, 1),
    ('a step of 100 years', $$SELECT make_date(100 * n, 1, 1), n AS y FROM generate_series(1, 60) n$$,
     1, '{}', NULL, 60, 1)
) AS cases (name, query, horizon, options, series, row_count, forecast_count);

-- Incompressible names.
SELECT left(string_agg(md5(i::text), ''), 1024) AS series, right(string_agg(md5(i::text), ''), 256) AS name
FROM generate_series(1, 40) i \gset
SELECT train_model(format('SELECT *, %L s FROM generate_hours(60)', :'series'), series => 's') \gset
SELECT lives_ok(format($$SELECT flood_import(%1$L, flood_export('m'), %3$L);
                         SELECT flood_set_threshold(%1$L, %1$L, 0, series => %2$L), flood_issue(%1$L)$$,
                       :'name', :'series', format('SELECT *, %L s FROM generate_hours(60)', :'series')),
                'model, level and series names of maximum length fit the archive''s indexes');
SELECT throws_like(format($$SELECT train_model(%L, series => 's')$$,
                          format('SELECT *, %L s FROM generate_hours(60)', :'series' || 'x')),
                   '%limit of 1024 bytes', 'a longer series name is rejected');

-- The weights exceed the memory limit only when stored. Training 1,000 epochs would hit the timeout.
SELECT throws_like($$SELECT train_model('SELECT * FROM generate_hours(2000)', options =>
                         '{"members": 8, "epochs": 1000, "hidden": [1024, 720], "optimizer": "sgd",
                           "validation": 0.2}')$$,
                   '%more memory than pg_flood.max_memory%',
                   'weights that cannot be stored are rejected before training');

-- Time and memory do not depend on the length of a gap.
CREATE VIEW two_rows AS
SELECT * FROM (VALUES (timestamp '1924-01-01', 1), ('2024-01-01', 2)) AS two_rows (at, y);
SELECT throws_like($$SELECT flood_train('m', 'TABLE two_rows', 'y', step => '1 s')$$,
                   'too few rows to train on',
                   'a gap of a century between two rows at a step of 1 s is rejected');
CREATE TABLE seconds AS
SELECT timestamp '1824-01-01' + n / 100 * interval '100 years' + n * interval '1 s' AS at,
       3 + sin(n / 9.0) AS y
FROM generate_series(0, 299) n;
SELECT train_model('TABLE seconds') \gset
SELECT issued FROM flood_issue('m') \gset
INSERT INTO seconds VALUES ('2124-01-01', 3);

CREATE FUNCTION query_bigint(query text, OUT result bigint) LANGUAGE plpgsql
AS 'BEGIN EXECUTE query INTO result; END';
SELECT is(query_bigint(query), expected::bigint, 'across centuries: ' || name)
FROM (VALUES
    ('two rows', $$SELECT count(forecast)
                   FROM flood_predict('m', query => 'TABLE two_rows', since => '-infinity')$$, 2),
    ('a hindcast', $$SELECT count(forecast) FROM flood_predict('m', since => '-infinity')$$, 301),
    ('a window', $$SELECT count(f)
                   FROM (SELECT flood_predict('m', s) OVER (ORDER BY at) FROM seconds s) w (f)$$, 301),
    ('scores', $$SELECT n FROM flood_score('m', since => '-infinity')$$, 297),
    ('a backtest', $$SELECT count(nse) FROM flood_backtest('m')$$, 1),
    ('return levels', $$SELECT count(reason) FROM flood_return_levels('m', '{2}')$$, 1),
    ('analogs', $$SELECT count(analog_at) FROM flood_analogs('m', count => 2)$$, 2),
    ('an issue', $$SELECT issued FROM flood_issue('m')$$, 1),
    ('plots', $$SELECT count(flood_plot('m', kind, since => '-infinity'))
                FROM unnest('{forecast, fit, skill, reliability, regimes, event}'::text[]) kind$$, 6),
    ('retraining', $$SELECT count(outcome) FROM flood_retrain('m')$$, 1)
) AS cases (name, query, expected);

SELECT * FROM finish();
