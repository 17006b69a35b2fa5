-- A categorical input gives the same model as indicator columns that are computed in SQL.
BEGIN;
SELECT plan(32);
SET LOCAL client_min_messages = error;

CREATE TYPE channel AS ENUM ('web', 'none', 'tv', 'radio');
CREATE TABLE sales AS
SELECT date '2023-01-01' + n AS day, promotion,
       CASE WHEN n < 400 THEN 100 + 40 * (promotion = 'tv')::int + 15 * (promotion = 'web')::int
                              + hashint4(-n) % 4 END AS units
FROM generate_series(0, 402) AS n,
     LATERAL (SELECT ('{none, none, tv, web}'::text[])[1 + abs(hashint4(n)) % 4]) AS p (promotion);
CREATE VIEW one_hot AS
SELECT day, units, promotion = 'none' AS a, promotion = 'tv' AS b, promotion = 'web' AS c FROM sales;

CREATE FUNCTION train_model(model text, query text, known_ahead text[], options jsonb DEFAULT '{}',
                            step interval DEFAULT NULL) RETURNS text LANGUAGE sql AS $$
    SELECT inputs FROM flood_train(model, query, 'units', 3, known_ahead => known_ahead, step => step,
                                   options => '{"members": 1, "epochs": 2}' || options)
$$;
CREATE FUNCTION get_forecasts(model text, weather text DEFAULT NULL) RETURNS float8[] LANGUAGE sql AS $$
    SELECT array_agg(forecast ORDER BY lead) FROM flood_predict(model, weather => weather)
$$;
CREATE FUNCTION get_categories(model text) RETURNS jsonb LANGUAGE sql AS $$
    SELECT flood_describe(flood_export(model)) -> 'categories'
$$;

SELECT alike(train_model('text', 'TABLE sales', '{promotion}'),
             '%, promotion (known ahead) as categories {none, tv, web}', 'inputs lists the categories');
SELECT is(get_categories('text'), '{"promotion": ["none", "tv", "web"]}', 'flood_describe lists the categories');
SELECT is(flood_describe(flood_export('text')) -> 'known_ahead', '["promotion"]',
          'flood_describe names the column once');
SELECT set_eq($$SELECT input FROM flood_explain('text', as_of => 'infinity')$$,
              '{(baseline), units, promotion = none, promotion = tv, promotion = web}'::text[],
              'flood_explain names each category');
SELECT is(array_position(get_forecasts('text'), NULL), NULL, 'the forecasts are not NULL');

SELECT train_model('plain', 'TABLE one_hot', '{a, b, c}'),
       train_model('enum', 'SELECT day, promotion::channel, units FROM sales ORDER BY 2', '{promotion}'),
       train_model('integer', 'SELECT day, ascii(promotion) AS promotion, units FROM sales', '{promotion}',
                   '{"categorical": ["promotion"]}'),
       train_model('past', 'SELECT * FROM sales WHERE units > 0', '{}', '{"categorical": ["promotion"]}'),
       train_model('plain past', 'SELECT * FROM one_hot WHERE units > 0', '{}'),
       train_model('weekly', 'TABLE sales', '{promotion}', '{"aggregate": "sum"}', '2 days'),
       train_model('plain weekly', 'TABLE one_hot', '{a, b, c}', '{"aggregate": {"units": "sum"}}', '2 days'),
       flood_import('imported', flood_export('text'), 'TABLE sales') \g /dev/null
SELECT is(get_forecasts(model), get_forecasts(reference), model || ' equals ' || reference)
FROM (VALUES ('text', 'plain'), ('enum', 'plain'), ('integer', 'plain'), ('imported', 'plain'),
             ('past', 'plain past'), ('weekly', 'plain weekly')) AS pairs (model, reference);

SELECT is(get_forecasts('text', $$SELECT day, 'tv' AS promotion FROM sales$$),
          get_forecasts('plain', 'SELECT day, 0 AS a, 1 AS b, 0 AS c FROM sales'), 'a weather query');
SELECT results_eq($$SELECT flood_predict('text', s, 2) OVER (ORDER BY day) FROM sales s$$,
                  $$SELECT flood_predict('plain', s, 2) OVER (ORDER BY day) FROM one_hot s$$,
                  'the window function');
SELECT flood_import('aggregate', flood_weights(s, 'units', '{"members": 1, "epochs": 2, "horizon": 3,
                                                            "known_ahead": ["promotion"]}'), 'TABLE sales')
FROM sales s \g /dev/null
SELECT is(get_forecasts('aggregate'), get_forecasts('plain'), 'flood_weights');
SELECT is(array_agg(forecast ORDER BY lead), get_forecasts('plain'), 'flood_forecast')
FROM flood_forecast('TABLE sales', 'units', 3, known_ahead => '{promotion}', options => '{"members": 1, "epochs": 2}');

-- An unseen category is a missing value.
UPDATE sales SET promotion = 'radio' WHERE day = '2024-02-06';
CREATE OR REPLACE VIEW one_hot AS
SELECT day, units, known = 'none' AS a, known = 'tv' AS b, known = 'web' AS c
FROM sales, NULLIF(promotion, 'radio') AS known;
SELECT is(get_forecasts('text'), get_forecasts('plain'), 'an unseen category counts as NULL');
SELECT alike(min(status), '%no future weather%', 'the status reports it') FROM flood_predict('text');
SELECT train_model('future', 'TABLE sales', '{promotion}') \g /dev/null
SELECT is(get_categories('future'), get_categories('text'), 'a category after the last target is not learned');
UPDATE sales SET units = 100 WHERE day <= '2024-02-06' AND units IS NULL;
SELECT results_eq($$SELECT outcome, error_ratio FROM flood_retrain('text')$$,
                  $$SELECT outcome, error_ratio FROM flood_retrain('plain')$$, 'flood_retrain');
SELECT is(get_categories('text'), get_categories('future'), 'flood_retrain keeps the categories');

SELECT train_model('labels', $$SELECT day, units, ('{"", "a, b", "é''%s"}'::text[])[1 + units % 3] AS label
                               FROM sales$$, '{}', '{"categorical": ["label"]}') \g /dev/null
SELECT is(get_categories('labels'), $${"label": ["", "a, b", "é'%s"]}$$, 'any text is a category');
SELECT alike(train_model('null', 'SELECT day, units, NULL::text AS label FROM sales', '{label}'),
             '%label (known ahead) as unused', 'a column without categories is unused');

SELECT throws_ok(format('SELECT train_model(''m'', %L, %L, %L)', 'SELECT day, units, ' || columns || ' FROM sales',
                        known_ahead, options), state, message, message)
FROM (VALUES
    ('day::text AS x', '{x}', '{}', '54000', 'column "x" has more than the limit of 64 categories'),
    ('repeat(''a'', 256) AS x', '{x}', '{}', '54000',
     'a category of column "x" is longer than the limit of 255 bytes'),
    ((SELECT string_agg('((day - date ''2000-01-01'') % 64)::text AS x' || n, ', ') FROM generate_series(1, 4) n),
     '{x1, x2, x3, x4}', '{}', '54011', 'the numeric columns and the categories exceed the limit of 256 in total'),
    ('0.5::float8 AS x', '{}', '{"categorical": ["x"]}', '42804',
     'categorical column "x" of query is of type double precision'),
    ('promotion', '{}', '{"categorical": ["x"]}', '42703', 'query has no column "x"'),
    ('promotion', '{}', '{"categorical": ["units"]}', '22023',
     'column "units" cannot be both the target and a categorical column'),
    ('promotion', '{}', '{"categorical": "promotion"}', '22023',
     'invalid value for option "categorical": "promotion"'),
    ('promotion', '{promotion}', '{"missing": {"promotion": 1}}', '22023',
     'option "missing" cannot name categorical column "promotion"')
    ) AS cases (columns, known_ahead, options, state, message);
SELECT throws_ok($$SELECT flood_import('m', flood_export('text'), 'TABLE one_hot')$$, '42703',
                 'query has no column "promotion"', 'flood_import checks the categorical column');
SELECT throws_ok($$SELECT get_forecasts('text', 'SELECT day, 0.5 AS promotion FROM sales')$$, '42804',
                 'categorical column "promotion" of weather is of type numeric', 'a weather column of another type');

SELECT * FROM finish();
ROLLBACK;
