-- Invalid values of every option. Options are validated before the query runs.
\pset format unaligned
\pset tuples_only on
CREATE FUNCTION pg_temp.get_option_error(kind text, options jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    IF kind = 'train' THEN
        PERFORM flood_train('m', 'TABLE gauge', 'flow_m3s', options => options);
    ELSE
        PERFORM flood_fit(kind, 'SELECT 1, 1', options);
    END IF;
    RETURN 'accepted';
EXCEPTION WHEN invalid_parameter_value THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN rtrim(SQLERRM || '. ' || detail || hint);
END $$;

SELECT pg_temp.get_option_error(kind, '{"epoch": 1}')
FROM unnest('{train,mlp,perceptron,adaline,pca,som}'::text[]) kind;

SELECT pg_temp.get_option_error('mlp', options) FROM unnest(ARRAY[
    NULL, '{"epochs": null, "hidden": [], "validation": 0, "seed": -9223372036854775808}',
    '{"hidden": [1, 1, 1, 1, 1, 1, 1, 1024], "epochs": 1.0, "members": 1, "batch_size": 65536}',
    '[]', '1', jsonb_build_object(repeat('long ', 1000), 1)::text,
    '{"hidden": 64}', '{"hidden": [0]}', '{"hidden": [1025]}', '{"hidden": [[1]]}',
    '{"hidden": [1, 1, 1, 1, 1, 1, 1, 1, 1]}', '{"activation": "gelu"}', '{"optimizer": 1}',
    '{"learning_rate": 0}', '{"batch_size": 1.5}', '{"epochs": "3"}', '{"epochs": 1e400}',
    '{"members": 33}', '{"validation": 1}', '{"seed": 1e19}', '{"preset": true}',
    '{"preset": "classic", "hidden": []}', '{"preset": "classic", "activation": "relu"}',
    '{"preset": "classic", "optimizer": "adamw"}', '{"preset": "classic", "batch_size": 2}'
    ]::jsonb[]) options;

SELECT pg_temp.get_option_error('pca', options) FROM unnest(ARRAY[
    '{"energy": 1}', '{"energy": 95}', '{"components": 0}', '{"components": 1, "energy": 0.5}'
    ]::jsonb[]) options;

SELECT pg_temp.get_option_error('som', options) FROM unnest(ARRAY[
    '{"rows": 1, "columns": 1, "radius": 1e-300}', '{"rows": 257}', '{"topology": "torus"}',
    '{"learning_rate": 2}', '{"target_error": -1}'
    ]::jsonb[]) options;

SELECT pg_temp.get_option_error('train', options) FROM unnest(ARRAY[
    '{"lookback": 16385}', '{"transform": "cube"}', '{"pca": 1.5}', '{"time_zone": 2}',
    '{"aggregate": "median"}', '{"aggregate": {"rain_mm": ["sum"]}}',
    '{"missing": "NA"}', '{"missing": {"rain_mm": [-999, null]}}'
    ]::jsonb[]) options;
