-- Verifying alerts against observed events.

CREATE FUNCTION @extschema@.flood_verify_events(
    model text, level text DEFAULT 'flood', series text DEFAULT NULL,
    since timestamptz DEFAULT NULL, until timestamptz DEFAULT NULL)
RETURNS TABLE (
    series text, outcome text, started_at timestamptz, ended_at timestamptz,
    first_warned_at timestamptz, warning_time interval, observed_peak float8,
    observed_peak_at timestamptz, forecast_peak float8, trained_on boolean)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'flood_verify_events';
COMMENT ON FUNCTION @extschema@.flood_verify_events(text, text, text, timestamptz, timestamptz) IS
    'The hits, misses and false alarms of a hindcast under the alert rule of flood_issue';
