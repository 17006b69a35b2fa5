-- Forecasting: the table functions, and the window functions by model name and by weights.

CREATE FUNCTION flood.estimate_rows(internal) RETURNS internal
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'flood_estimate_rows';
COMMENT ON FUNCTION flood.estimate_rows(internal) IS
    'Planner support: the number of rows of a forecast, from its model and arguments';

-- Not parallel safe, since the user's query may call any function.
CREATE FUNCTION @extschema@.flood_predict(
    model text, series text DEFAULT NULL, as_of timestamptz DEFAULT NULL,
    since timestamptz DEFAULT NULL, query text DEFAULT NULL, weather text DEFAULT NULL,
    level text DEFAULT 'flood', threshold float8 DEFAULT NULL, coverage float8 DEFAULT 0.9)
RETURNS TABLE (
    series text, issued_at timestamptz, valid_at timestamptz, valid_local timestamp, lead integer,
    forecast float8, lower_bound float8, upper_bound float8, threshold float8,
    exceedance_probability float8, flood_probability float8, last_observed_at timestamptz,
    status text)
    LANGUAGE c STABLE SUPPORT flood.estimate_rows AS 'MODULE_PATHNAME', 'flood_predict_table';
COMMENT ON FUNCTION @extschema@.flood_predict(
    text, text, timestamptz, timestamptz, text, text, text, float8, float8) IS
    'The latest forecast of each series or, with since, every forecast from then on';

CREATE FUNCTION @extschema@.flood_predict_quantiles(
    model text, quantiles float8[] DEFAULT '{0.05,0.25,0.5,0.75,0.95}', series text DEFAULT NULL,
    as_of timestamptz DEFAULT NULL, since timestamptz DEFAULT NULL)
RETURNS TABLE (
    series text, issued_at timestamptz, valid_at timestamptz, valid_local timestamp, lead integer,
    quantile float8, value float8)
    LANGUAGE c STABLE SUPPORT flood.estimate_rows AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_predict_quantiles(
    text, float8[], text, timestamptz, timestamptz) IS
    'The given quantiles of each lead of the forecasts that flood_predict returns';

CREATE FUNCTION @extschema@.flood_sample_paths(
    model text, path_count integer DEFAULT 100, series text DEFAULT NULL,
    as_of timestamptz DEFAULT NULL, since timestamptz DEFAULT NULL, seed bigint DEFAULT 0)
RETURNS TABLE (
    series text, issued_at timestamptz, path integer, valid_at timestamptz, valid_local timestamp,
    lead integer, value float8)
    LANGUAGE c STABLE SUPPORT flood.estimate_rows AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_sample_paths(
    text, integer, text, timestamptz, timestamptz, bigint) IS
    'Random trajectories of each forecast, with leads correlated as its errors are';

CREATE FUNCTION @extschema@.flood_predict_summary(
    model text, series text DEFAULT NULL, as_of timestamptz DEFAULT NULL,
    since timestamptz DEFAULT NULL, coverage float8 DEFAULT 0.9)
RETURNS TABLE (
    series text, issued_at timestamptz, peak float8, peak_lower float8, peak_upper float8,
    peak_at timestamptz, peak_earliest timestamptz, peak_latest timestamptz,
    total float8, total_lower float8, total_upper float8, status text)
    LANGUAGE c STABLE SUPPORT flood.estimate_rows AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_predict_summary(
    text, text, timestamptz, timestamptz, float8) IS
    'The peak, its time and the total over the horizon of each forecast, with intervals';

CREATE FUNCTION @extschema@.flood_forecast(
    query text, target text, horizon integer DEFAULT 7, series_column text DEFAULT NULL,
    time_column text DEFAULT NULL, known_ahead text[] DEFAULT '{}', weather text DEFAULT NULL,
    step interval DEFAULT NULL, coverage float8 DEFAULT 0.9, options jsonb DEFAULT '{}')
RETURNS TABLE (
    series text, issued_at timestamptz, valid_at timestamptz, valid_local timestamp, lead integer,
    forecast float8, median float8, lower_bound float8, upper_bound float8, status text)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_forecast(
    text, text, integer, text, text, text[], text, interval, float8, jsonb) IS
    'Trains on the rows of a query and forecasts each series, without storing a model';

CREATE FUNCTION @extschema@.flood_predict(
    model text, observation record, lead integer DEFAULT 1, quantile float8 DEFAULT NULL)
RETURNS float8
    LANGUAGE c WINDOW STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_predict_window';
COMMENT ON FUNCTION @extschema@.flood_predict(text, record, integer, float8) IS
    'The mean or a quantile of the forecast issued at each row of a window';

CREATE FUNCTION @extschema@.flood_predict(
    weights bytea, observation record, lead integer DEFAULT 1, quantile float8 DEFAULT NULL)
RETURNS float8
    LANGUAGE c WINDOW STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_predict_window';
COMMENT ON FUNCTION @extschema@.flood_predict(bytea, record, integer, float8) IS
    'The mean or a quantile of the forecast issued at each row of a window, from weights';

CREATE FUNCTION @extschema@.flood_probability(
    model text, observation record, within integer DEFAULT NULL, threshold float8 DEFAULT NULL)
RETURNS float8
    LANGUAGE c WINDOW STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_probability_window';
COMMENT ON FUNCTION @extschema@.flood_probability(text, record, integer, float8) IS
    'The flood probability within the given steps after each row of a window';

CREATE FUNCTION @extschema@.flood_probability(
    weights bytea, observation record, within integer DEFAULT NULL, threshold float8 DEFAULT NULL)
RETURNS float8
    LANGUAGE c WINDOW STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_probability_window';
COMMENT ON FUNCTION @extschema@.flood_probability(bytea, record, integer, float8) IS
    'The flood probability within the given steps after each row of a window, from weights';
