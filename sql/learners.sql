-- flood_fit, flood_apply, flood_reconstruct and flood_describe: exact results and error messages.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE TABLE gates AS
    SELECT ARRAY[a, b] AS input, a + b = 2 AS both_on, a + b = 1 AS one_on
    FROM generate_series(0, 1) a, generate_series(0, 1) b;
CREATE TABLE fitted AS
    SELECT kind, flood_fit(kind, 'SELECT input, both_on FROM gates') AS weights
    FROM unnest('{mlp,perceptron,adaline,pca,som}'::text[]) kind;

-- The keys that flood_describe returns for each kind.
SELECT kind, string_agg(key, ' ' ORDER BY key COLLATE "C")
FROM fitted, jsonb_object_keys(flood_describe(weights)) key GROUP BY kind ORDER BY kind;

-- A perceptron returns the labels of its training data, and reports non-convergence.
SELECT input, flood_apply(weights, input) FROM fitted, gates WHERE kind = 'perceptron' ORDER BY 1;
SELECT flood_apply(flood_fit('perceptron', 'SELECT input, 2 * both_on::int - 1 FROM gates'), '{0,1}');
SELECT flood_describe(flood_fit('perceptron', 'SELECT input, one_on FROM gates')) -> 'converged';
SELECT flood_fit('perceptron', 'SELECT input, input[1] + 1 FROM gates');

-- Multiplications per epoch: 4 * (2*3*2 + 3*1*3 + 2*1 + 3).
SELECT flood_describe(flood_fit('mlp', 'SELECT input, one_on FROM gates',
    '{"preset": "classic", "hidden": [3], "epochs": 2}')) - 'training_error';

-- Types, names and order of the columns.
CREATE DOMAIN numeric_array AS numeric[];
SELECT flood_fit('adaline', query) = weights
FROM fitted, unnest(ARRAY[
    'SELECT input::numeric_array, ARRAY[both_on] FROM gates ORDER BY 1 DESC;',
    'SELECT both_on::int::real AS output, input::boolean[] FROM gates -- swapped']) query
WHERE kind = 'adaline';

-- Invalid queries.
SELECT flood_fit('forest', 'TABLE gates');
SELECT flood_fit(NULL, 'TABLE gates');
SELECT flood_fit('pca', NULL);
SELECT flood_fit('mlp', 'TABLE gates');
SELECT flood_fit('mlp', 'SELECT input FROM gates');
SELECT flood_fit('pca', 'SELECT input::text FROM gates');
SELECT flood_fit('pca', 'SELECT input FROM gates WHERE false');
SELECT flood_fit('pca', 'VALUES (ARRAY[1, 2]), (ARRAY[1, 2, 3])');
SELECT flood_fit('mlp', 'VALUES (1, ARRAY[1, 2]), (2, ARRAY[1])');
SELECT flood_fit('pca', 'VALUES (ARRAY[1]), (ARRAY[]::int[])');
SELECT flood_fit('pca', 'VALUES (ARRAY[1]), (NULL)');
SELECT flood_fit('pca', 'SELECT ARRAY[1, NULL]');
SELECT flood_fit('pca', 'SELECT ARRAY[[1, 2], [3, 4]]');
SELECT flood_fit('som', $$SELECT '{1,NaN}'::float8[]$$);
SELECT flood_fit('som', 'SELECT 1e200');

-- Limits.
SELECT flood_fit('som', 'SELECT array_fill(1, ARRAY[65537])');
SELECT flood_fit('pca', 'SELECT array_fill(1, ARRAY[4097])');
SELECT flood_fit('pca', 'SELECT input FROM gates', '{"components": 3}');
SELECT flood_fit('som', 'SELECT array_fill(1, ARRAY[2000])', '{"rows": 256, "columns": 256}');
SELECT flood_fit('mlp', 'SELECT array_fill(1, ARRAY[65536]), 1', '{"hidden": [1024]}');
SELECT flood_fit('mlp', 'SELECT input, one_on FROM gates', '{"learning_rate": 1e6, "epochs": 1}');

-- Invalid arguments to flood_apply.
SELECT flood_apply(NULL, '{1,2}') IS NULL, flood_apply(weights, NULL) IS NULL FROM fitted LIMIT 1;
SELECT weights AS mlp FROM fitted WHERE kind = 'mlp' \gset
SELECT flood_apply(:'mlp', '{1,2,3}');
SELECT flood_apply(:'mlp', '{}');
SELECT flood_apply(:'mlp', '{1,NULL}');
SELECT flood_apply(:'mlp', '{1,Infinity}');
SELECT flood_apply(:'mlp', '{1,1e90}');
SELECT flood_reconstruct(:'mlp', '{1}');

-- flood_describe accepts a forecaster, and flood_apply rejects it.
-- Multiplications per example: 2*4*6 + 3*2*4 + 2*2 + 4.
SET client_min_messages = error;
SELECT version FROM flood_train('described', 'SELECT day, rain_mm, flow_m3s FROM gauge', 'flow_m3s',
    horizon => 2, options => '{"preset": "classic", "hidden": [4], "lookback": 3, "epochs": 1}');
SELECT d - '{examples,multiplications_per_epoch}'::text[],
       (d -> 'multiplications_per_epoch')::int / (d -> 'examples')::int
FROM flood_describe(flood_export('described')) d;
SELECT flood_apply(flood_export('described'), '{1}');
SELECT flood_import('other', :'mlp');
SELECT flood_drop('described');

-- Corrupt weights.
SELECT flood_describe('');
SELECT flood_describe('not weights at all, but long enough');
SELECT flood_describe(set_byte(:'mlp', 4, 3));
SELECT flood_describe(substr(:'mlp'::bytea, 1, 100));
SELECT flood_apply(set_byte(:'mlp', 20, 3), '{1,2}');

DROP TABLE gates, fitted;
DROP DOMAIN numeric_array;
