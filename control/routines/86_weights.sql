-- Training as an aggregate: a forecaster for each group.

CREATE FUNCTION flood.weights_add(internal, record, text) RETURNS internal
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_weights_add';
COMMENT ON FUNCTION flood.weights_add(internal, record, text) IS
    'Transition function of flood_weights';

CREATE FUNCTION flood.weights_add(internal, record, text, jsonb) RETURNS internal
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_weights_add';
COMMENT ON FUNCTION flood.weights_add(internal, record, text, jsonb) IS
    'Transition function of flood_weights with options';

CREATE FUNCTION flood.weights_final(internal) RETURNS bytea
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_weights_final';
COMMENT ON FUNCTION flood.weights_final(internal) IS
    'Final function of flood_weights: trains on the accumulated rows';

-- SSPACE of 1 GB makes the planner prefer sorted aggregation, and makes a hash aggregate spill all
-- but about two groups, so that the rows of the other groups stay on disk.
CREATE AGGREGATE @extschema@.flood_weights(observation record, target text) (
    SFUNC = flood.weights_add, STYPE = internal, SSPACE = 1073741824,
    FINALFUNC = flood.weights_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE);
COMMENT ON AGGREGATE @extschema@.flood_weights(record, text) IS
    'The weights of a forecaster trained on the rows of a group';

CREATE AGGREGATE @extschema@.flood_weights(observation record, target text, options jsonb) (
    SFUNC = flood.weights_add, STYPE = internal, SSPACE = 1073741824,
    FINALFUNC = flood.weights_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE);
COMMENT ON AGGREGATE @extschema@.flood_weights(record, text, jsonb) IS
    'The weights of a forecaster trained on the rows of a group, with options';
