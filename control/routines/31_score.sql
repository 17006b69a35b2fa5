-- Evaluating a model.

CREATE FUNCTION @extschema@.flood_score(
    model text, query text DEFAULT NULL, since timestamptz DEFAULT NULL,
    until timestamptz DEFAULT NULL, level text DEFAULT 'flood', threshold float8 DEFAULT NULL)
RETURNS SETOF flood.score
    LANGUAGE c STABLE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_score(text, text, timestamptz, timestamptz, text, float8) IS
    'Scores for each series and lead, by default out of sample';

CREATE FUNCTION @extschema@.flood_backtest(
    model text, folds integer DEFAULT 4, level text DEFAULT 'flood', threshold float8 DEFAULT NULL)
RETURNS SETOF flood.score
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_backtest(text, integer, text, float8) IS
    'Scores for each series and lead, from refitting the model at rolling origins';

CREATE FUNCTION @extschema@.flood_compare_baselines(
    model text, since timestamptz DEFAULT NULL, until timestamptz DEFAULT NULL)
RETURNS TABLE (
    method text, n bigint, mase float8, mae float8, rmse float8, crps float8, coverage float8)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_compare_baselines(text, timestamptz, timestamptz) IS
    'Scores of the model and of three naive methods, on the same held-out forecasts';
