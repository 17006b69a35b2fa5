-- Aggregates that score arbitrary pairs of observations and forecasts.

CREATE FUNCTION flood.score_add(float8[], float8, float8) RETURNS float8[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_score_add';
COMMENT ON FUNCTION flood.score_add(float8[], float8, float8) IS
    'Transition function of flood_nse and flood_kge';

CREATE FUNCTION flood.brier_add_number(float8[], float8, float8) RETURNS float8[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_brier_add_number';
COMMENT ON FUNCTION flood.brier_add_number(float8[], float8, float8) IS
    'Transition function of flood_brier';

CREATE FUNCTION flood.brier_add_boolean(float8[], boolean, float8) RETURNS float8[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_brier_add_boolean';
COMMENT ON FUNCTION flood.brier_add_boolean(float8[], boolean, float8) IS
    'Transition function of flood_brier';

CREATE FUNCTION flood.score_combine(float8[], float8[]) RETURNS float8[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_score_combine';
COMMENT ON FUNCTION flood.score_combine(float8[], float8[]) IS
    'Combine function of the score aggregates';

CREATE FUNCTION flood.nse_final(float8[]) RETURNS float8
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_nse_final';
COMMENT ON FUNCTION flood.nse_final(float8[]) IS 'Final function of flood_nse';

CREATE FUNCTION flood.kge_final(float8[]) RETURNS float8
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_kge_final';
COMMENT ON FUNCTION flood.kge_final(float8[]) IS 'Final function of flood_kge';

CREATE FUNCTION flood.brier_final(float8[]) RETURNS float8
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_brier_final';
COMMENT ON FUNCTION flood.brier_final(float8[]) IS 'Final function of flood_brier';

CREATE AGGREGATE @extschema@.flood_nse(observed float8, forecast float8) (
    SFUNC = flood.score_add, STYPE = float8[], INITCOND = '{0,0,0,0,0,0,0,0}',
    COMBINEFUNC = flood.score_combine, FINALFUNC = flood.nse_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE @extschema@.flood_nse(float8, float8) IS
    'Nash-Sutcliffe efficiency: 1 is perfect, 0 is as good as the observed mean';

CREATE AGGREGATE @extschema@.flood_kge(observed float8, forecast float8) (
    SFUNC = flood.score_add, STYPE = float8[], INITCOND = '{0,0,0,0,0,0,0,0}',
    COMBINEFUNC = flood.score_combine, FINALFUNC = flood.kge_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE @extschema@.flood_kge(float8, float8) IS
    'Kling-Gupta efficiency, from correlation, variability and bias: 1 is perfect';

CREATE AGGREGATE @extschema@.flood_brier(observed float8, forecast float8) (
    SFUNC = flood.brier_add_number, STYPE = float8[], INITCOND = '{0,0,0,0,0,0,0,0}',
    COMBINEFUNC = flood.score_combine, FINALFUNC = flood.brier_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE @extschema@.flood_brier(float8, float8) IS
    'Brier score of probabilities against events given as 1 or 0: 0 is perfect';

CREATE AGGREGATE @extschema@.flood_brier(observed boolean, forecast float8) (
    SFUNC = flood.brier_add_boolean, STYPE = float8[], INITCOND = '{0,0,0,0,0,0,0,0}',
    COMBINEFUNC = flood.score_combine, FINALFUNC = flood.brier_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE @extschema@.flood_brier(boolean, float8) IS
    'Brier score of probabilities against events: 0 is perfect';
