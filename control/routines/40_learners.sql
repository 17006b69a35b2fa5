-- The forecaster's component learners, for rows that are not a time series.

CREATE FUNCTION @extschema@.flood_fit(kind text, query text, options jsonb DEFAULT '{}')
    RETURNS bytea
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_fit(text, text, jsonb) IS
    'Fits an mlp, perceptron, adaline, pca or som to a query of input [and output] arrays';

-- Not IMMUTABLE: the last bits depend on the CPU.
CREATE FUNCTION @extschema@.flood_apply(weights bytea, input float8[]) RETURNS float8[]
    LANGUAGE c STABLE STRICT PARALLEL SAFE COST 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_apply(bytea, float8[]) IS
    'The output of flood_fit''s weights for one input';

CREATE FUNCTION @extschema@.flood_reconstruct(weights bytea, projection float8[]) RETURNS float8[]
    LANGUAGE c STABLE STRICT PARALLEL SAFE COST 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_reconstruct(bytea, float8[]) IS
    'Reconstructs an input from its projection onto principal components';

CREATE FUNCTION @extschema@.flood_describe(weights bytea) RETURNS jsonb
    LANGUAGE c STABLE STRICT PARALLEL SAFE COST 1000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_describe(bytea) IS
    'Describes the weights of a learner or a forecaster as JSON';
