-- flood_weights: training by GROUP BY, and predicting by PARTITION BY, on simulated rivers.
BEGIN;
SELECT plan(22);
SET client_min_messages = error;

\set fast_options '"members": 1, "epochs": 1, "hidden": [8]'
\set options '{' :fast_options ', "horizon": 3, "known_ahead": ["rain_mm"]}'
\set train_options '{' :fast_options '}'

CREATE TABLE rivers AS
SELECT name, day, rain_mm, flow_m3s * scale + scale AS flow_m3s
FROM gauge, (VALUES ('big', 10), ('small', 1)) scales (name, scale) ORDER BY md5(name || day);
CREATE TABLE trained AS
SELECT name, flood_weights(r, 'flow_m3s', :'options') AS weights FROM rivers r GROUP BY name;
SELECT FROM trained, flood_train(name, format('SELECT * FROM rivers WHERE name = %L', name),
                                 'flow_m3s', 3, known_ahead => '{rain_mm}', options => :'train_options');

SELECT ok(weights = flood_export(name), name || ' has the same weights as from flood_train')
FROM trained ORDER BY name;
SELECT ok(count(w.forecast + p.forecast + w.probability + p.flood_probability) = 2 * 1461
          AND max(abs(w.forecast - p.forecast) / (1 + p.forecast)) < 1e-4
          AND max(abs(w.probability - p.flood_probability)) < 1e-4,
          'each partition predicts with its own weights')
FROM (SELECT name, day,
             flood_predict((SELECT weights FROM trained WHERE name = r.name), r, 2) OVER w AS forecast,
             flood_probability((SELECT weights FROM trained WHERE name = r.name), r, 2) OVER w AS probability
      FROM rivers r WINDOW w AS (PARTITION BY name ORDER BY day)) w
JOIN (SELECT name, p.* FROM trained, flood_predict(name, since => '-infinity') p WHERE lead = 2) p
ON (p.name, p.issued_at) = (w.name, w.day);

SELECT FROM flood_train('pooled', 'SELECT *, day + 1 AS sent FROM rivers', 'flow_m3s',
                        series_column => 'name', time_column => 'day', step => '7 days',
                        options => :'train_options');
SELECT ok(flood_weights(r, 'flow_m3s', :'train_options'::jsonb ||
                        '{"series_column": "name", "time_column": "day", "step": "7 days"}')
          = flood_export('pooled'), 'options set the series column, the time column and the step')
FROM (SELECT *, day + 1 AS sent FROM rivers) r;

CREATE VIEW short AS SELECT * FROM gauge WHERE day < '2020-10-01';
SELECT FROM flood_train('short', 'TABLE short', 'flow_m3s');
SELECT ok(flood_weights(s, 'flow_m3s') = flood_export('short'),
          'the defaults equal those of flood_train, and NULL observations are skipped')
FROM gauge LEFT JOIN short s USING (day);
SELECT is(flood_weights(g, 'flow_m3s'), NULL, 'no rows give NULL') FROM gauge g WHERE false;

SELECT throws_ok(format('SELECT flood_weights(%s) FROM gauge g', arguments), state, NULL,
                 arguments || ' is rejected')
FROM (VALUES ($$g, NULL$$, '22004'), ($$g, 'none'$$, '42703'),
             ($$g, 'flow_m3s', '[]'$$, '22023'), ($$g, 'flow_m3s', '{"horizons": 1}'$$, '22023'),
             ($$g, 'flow_m3s', '{"horizon": 0}'$$, '22023'),
             ($$g, 'flow_m3s', '{"horizon": 1.5}'$$, '22023'),
             ($$g, 'flow_m3s', '{"horizon": "7"}'$$, '22023'),
             ($$g, 'flow_m3s', '{"known_ahead": {"a": 1}}'$$, '22023'),
             ($$g, 'flow_m3s', '{"known_ahead": [1]}'$$, '22023'),
             ($$g, CASE WHEN day < '2021-01-01' THEN 'flow_m3s' ELSE 'rain_mm' END$$, '22023'),
             ($$CASE WHEN day < '2021-01-01' THEN (day, 1) ELSE (day, 'x'::text) END, 'f2'$$, '42804'))
     calls (arguments, state);
SELECT throws_ok($$SELECT flood_weights(r, 'flow_m3s') FROM rivers r$$, '21000', NULL,
                 'two series in one group are rejected');

CREATE FUNCTION get_error_context(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    context text;
BEGIN
    EXECUTE statement;
    RETURN NULL;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT;
    RETURN context;
END $$;
SELECT matches(get_error_context(format($$SELECT flood_weights(r, 'flow_m3s', %L) FROM rivers r
                                          WHERE name = 'big' OR day > '2024-06-20' GROUP BY name$$,
                                          :'train_options')),
               'the group of row \(small,', 'the error context identifies the group that failed');

-- The rows of all groups total 2.8 MB, and are interleaved.
CREATE VIEW many AS
SELECT n, flood_weights(g, 'flow_m3s',
                        '{"members": 1, "epochs": 1, "hidden": [], "horizon": 1, "lookback": 4}')
FROM (SELECT day, rain_mm, temp_c, flow_m3s FROM gauge) g, generate_series(1, 60) n GROUP BY n;
SET pg_flood.max_memory = '2MB';
SELECT is(count(flood_weights), 60::bigint,
          'the memory limit applies to each group separately')
FROM many;
SET enable_sort = off;
SELECT is(count(flood_weights), 60::bigint,
          'the memory limit applies to each group of a hash aggregate')
FROM many;

SET enable_material = off;
SELECT is(count(weights), 3::bigint, 'a hash aggregate can be rescanned')
FROM generate_series(1, 3) iteration
LEFT JOIN (SELECT flood_weights(s, 'flow_m3s', :'train_options') AS weights
           FROM short s GROUP BY day > '2000-01-01') w
ON length(weights) > iteration;

SELECT * FROM finish();
ROLLBACK;
