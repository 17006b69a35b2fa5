-- The learners of flood_fit, compared with results computed in plain SQL.
SELECT plan(38);
SELECT setseed(0.5) \gset

CREATE TABLE points AS
    SELECT id, 2 * random() - 1 AS x, 2 * random() - 1 AS y, random() - 0.5 AS noise
    FROM generate_series(1, 1000) id;

CREATE FUNCTION fit_and_get_rmse(kind text, query text, options jsonb DEFAULT '{}') RETURNS float8
LANGUAGE plpgsql AS $$
DECLARE
    result float8;
BEGIN
    EXECUTE format('SELECT sqrt(avg(((flood_apply($1, i))[1] - o) ^ 2)) FROM (%s) q(i, o)', query)
        INTO result USING flood_fit(kind, query, options);
    RETURN result;
END $$;

-- mlp
\set curve 'SELECT ARRAY[1e9 + x, 1e-6 * y, 7], 1e6 + sin(3 * x) * y FROM points'
SELECT cmp_ok(fit_and_get_rmse('mlp', :'curve', '{"epochs": 100}'), '<', 0.02::float8,
              'mlp fits a curve from inputs with a large offset, a small scale and a constant');
SELECT cmp_ok(fit_and_get_rmse('mlp', :'curve', options::jsonb || '{"epochs": 60}'), '<', 0.1::float8,
              'mlp learns with ' || options)
FROM unnest(ARRAY['{"activation": "relu"}', '{"activation": "tanh", "members": 2}',
                  '{"activation": "sigmoid", "learning_rate": 0.05}',
                  '{"optimizer": "sgd", "activation": "relu"}', '{"preset": "classic"}',
                  '{"preset": "classic", "activation": "tanh"}']) options;
SELECT cmp_ok(fit_and_get_rmse('mlp', 'SELECT ARRAY[a, b], a # b FROM generate_series(0, 1) a,
                                       generate_series(0, 1) b', options::jsonb), '<', 0.05::float8,
              'mlp learns XOR with ' || options)
FROM unnest(ARRAY['{}', '{"preset": "classic"}']) options;
SELECT is(fit_and_get_rmse('mlp', 'SELECT ARRAY[x], 3.5 FROM points', '{"epochs": 1}'), 0::float8,
          'a constant output is returned exactly');

SELECT results_eq(format($$
    SELECT (d ->> 'examples')::int, jsonb_array_length(d -> 'training_error'),
           jsonb_array_length(d -> 'validation_error')
    FROM unnest('{0,0.25}'::float8[]) fraction,
         flood_describe(flood_fit('mlp', %L, jsonb_build_object('validation', fraction, 'epochs', 3))) d
    $$, :'curve'), 'VALUES (1000, 3, NULL), (750, 3, 3)',
                  'validation holds out the requested fraction');
SELECT cmp_ok(fit_and_get_rmse('mlp', 'SELECT ARRAY[x, y, sin(id ^ 2), cos(id ^ 3)], noise
                                       FROM points WHERE id <= 300', '{"epochs": 200}'),
              '>', 0.25::float8, 'mlp does not overfit noise by default');

-- All learner kinds
SELECT is(flood_fit(kind, query || ' ORDER BY noise', options), flood_fit(kind, query, options),
          kind || ' ignores the order of rows')
FROM (VALUES ('mlp', '{"epochs": 2}'::jsonb), ('perceptron', '{}'), ('adaline', '{"epochs": 2}'),
             ('pca', '{}'), ('som', '{"epochs": 2}')) kinds(kind, options),
     format('SELECT ARRAY[x, y], x > 0 FROM points WHERE abs(x) > 0.1') query;
SELECT isnt(flood_fit(kind, :'curve', '{"epochs": 1, "seed": 1}'),
            flood_fit(kind, :'curve', '{"epochs": 1}'), kind || ' depends on the seed')
FROM unnest('{mlp,som}'::text[]) kind;
SELECT is(flood_apply(flood_fit(kind, 'SELECT ARRAY[2, 3], 1'), '{2,3}'), expected,
          kind || ' fits one row')
FROM (VALUES ('mlp', '{1}'::float8[]), ('perceptron', '{1}'), ('adaline', '{1}'), ('pca', '{0}'),
             ('som', '{1,1,0}')) kinds(kind, expected);

-- Weights that differ between rows, stored both inline and in TOAST.
CREATE TABLE constants AS
    SELECT n, flood_fit('mlp', 'SELECT 1, ' || n,
                        jsonb_build_object('hidden', ARRAY[width], 'epochs', 1)) AS weights
    FROM generate_series(1, 3) n, unnest('{2,1024}'::int[]) width;
SELECT is(bool_and(flood_apply(weights, '{1}') = ARRAY[n::float8]), true,
          'flood_apply uses the weights of each row')
FROM constants, generate_series(1, 2);

-- perceptron
\set separable 'SELECT ARRAY[1000 + x, y / 100], (2 * x - y > 0.3)::int FROM points WHERE abs(2 * x - y - 0.3) > 0.01'
SELECT is(fit_and_get_rmse('perceptron', :'separable'), 0::float8,
          'the perceptron classifies linearly separable data without error');
SELECT is(bool_and(((d #>> '{weights,0,0}')::float8 * i[1] + (d #>> '{weights,0,1}')::float8 * i[2]
                    + (d #>> '{bias,0}')::float8 > 0) = (o = 1) AND (d -> 'converged')::bool),
          true, 'the hyperplane in flood_describe separates the classes')
FROM flood_describe(flood_fit('perceptron', :'separable')) d, (:separable) q(i, o);

-- adaline, on inputs with a correlation of 0.99995. Cramer's rule solves the normal equations.
CREATE VIEW plane AS SELECT 50 + x AS a, x + y / 100 AS b, 3 + 2 * x - y + noise AS z FROM points;
CREATE TABLE least_squares AS
    SELECT wa, wb, mz - wa * ma - wb * mb AS bias
    FROM (SELECT avg(a) ma, avg(b) mb, avg(z) mz, var_pop(a) aa, var_pop(b) bb, covar_pop(a, b) ab,
                 covar_pop(a, z) az, covar_pop(b, z) bz FROM plane) moments,
         LATERAL (SELECT (az * bb - bz * ab) / (aa * bb - ab ^ 2) AS wa,
                         (bz * aa - az * ab) / (aa * bb - ab ^ 2) AS wb) weights;
SELECT cmp_ok(abs((d #>> '{weights,0,0}')::float8 / wa - 1)
              + abs((d #>> '{weights,0,1}')::float8 / wb - 1)
              + abs((d #>> '{bias,0}')::float8 / bias - 1), '<', 1e-3::float8,
              'adaline converges to the least-squares weights')
FROM least_squares, flood_describe(flood_fit('adaline', 'SELECT ARRAY[a, b], z FROM plane')) d;
SELECT cmp_ok(max(abs((flood_apply(w, ARRAY[a, b, a + b, 1]))[1] - wa * a - wb * b - bias)), '<',
              1e-3::float8, 'adaline matches the least-squares fit with collinear inputs')
FROM least_squares, plane, flood_fit('adaline', 'SELECT ARRAY[a, b, a + b, 1], z FROM plane') w;

-- pca. The eigenvalues of a 2 x 2 covariance have a closed form.
SELECT cmp_ok(abs((d #>> '{eigenvalues,0}')::float8 / (middle + radius) - 1)
              + abs((d #>> '{eigenvalues,1}')::float8 / (middle - radius) - 1), '<',
              1e-8::float8, 'pca finds the eigenvalues of the sample covariance')
FROM (SELECT (variance(a) + variance(b)) / 2 AS middle,
             sqrt((variance(a) - variance(b)) ^ 2 / 4 + covar_samp(a, b) ^ 2) AS radius FROM plane) m,
     flood_describe(flood_fit('pca', 'SELECT ARRAY[a, b] FROM plane')) d;
\set low_rank 'SELECT ARRAY[3 * x, y, noise / 10, 3 * x + 5] FROM points'
SELECT is(array_agg((flood_describe(flood_fit('pca', :'low_rank', jsonb_build_object('energy', e)))
                     -> 'components')::int ORDER BY e), '{1,2,3}',
          'option energy selects the number of components')
FROM unnest('{0.9,0.99,1}'::float8[]) e;
SELECT cmp_ok(abs(sum((original - restored) ^ 2) / 999 / min((d #>> '{eigenvalues,2}')::float8) - 1),
              '<', 1e-8::float8, 'reconstruction loses the variance of the dropped components')
FROM flood_fit('pca', :'low_rank', '{"components": 2}') w, flood_describe(w) d, (:low_rank) q(i),
     unnest(i, flood_reconstruct(w, flood_apply(w, i))) pairs(original, restored);

-- som. A perfect 6 x 8 grid on this square has a mean distance of 0.112.
\set square 'SELECT ARRAY[x, y] FROM points'
CREATE TABLE maps AS
    SELECT topology, w, flood_describe(w) AS d
    FROM unnest('{rectangular,hexagonal}'::text[]) topology,
         flood_fit('som', :'square', jsonb_build_object('rows', 6, 'columns', 8, 'topology', topology)) w;
SELECT ok((d -> 'quantization_error')::float8 < 0.13 AND (d -> 'topographic_error')::float8 < 0.05,
          'a ' || topology || ' map covers a square without folding') FROM maps;
SELECT ok(ARRAY[min(p[1]), max(p[1]), min(p[2]), max(p[2])] = '{1,6,1,8}'
          AND abs(avg(p[3]) - min((d -> 'quantization_error')::float8)) < 1e-6,
          'flood_apply returns the row, column and distance')
FROM maps, points, flood_apply(w, ARRAY[x, y]) p GROUP BY topology;
SELECT ok(d ->> 'stopped_by' = rule AND (d -> 'epochs')::int BETWEEN 2 AND 49
          AND (d -> 'quantization_error')::float8 <= 0.2, 'som training stops by ' || rule)
FROM (VALUES ('target_error', 0.2), ('min_change', 0.06)) rules(rule, bound),
     flood_describe(flood_fit('som', :'square', jsonb_build_object(rule, bound, 'epochs', 50))) d;

SELECT * FROM finish();
