-- Sensor faults and unexpected observations.

CREATE FUNCTION @extschema@.flood_detect_anomalies(
    model text, series text DEFAULT NULL, since timestamptz DEFAULT NULL,
    until timestamptz DEFAULT NULL, coverage float8 DEFAULT 0.999)
RETURNS TABLE (
    series text, observed_at timestamptz, input text, value float8, expected float8,
    lower_bound float8, upper_bound float8, reason text, is_excluded boolean)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'flood_detect_anomalies';
COMMENT ON FUNCTION @extschema@.flood_detect_anomalies(text, text, timestamptz, timestamptz, float8) IS
    'The values that quality control finds faulty, and the targets outside their prediction interval';
