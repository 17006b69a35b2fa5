-- Feature attribution and analog search.

CREATE FUNCTION @extschema@.flood_explain(
    model text, series text DEFAULT NULL, as_of timestamptz DEFAULT NULL)
RETURNS TABLE (
    series text, issued_at timestamptz, lead integer, input text, first_lag integer,
    last_lag integer, delay integer, contribution float8, share float8)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'flood_explain';
COMMENT ON FUNCTION @extschema@.flood_explain(text, text, timestamptz) IS
    'The contribution of each column and lag range: overall or, with as_of, to one forecast';

CREATE FUNCTION @extschema@.flood_analogs(
    model text, series text DEFAULT NULL, as_of timestamptz DEFAULT NULL, count integer DEFAULT 5)
RETURNS TABLE (
    series text, issued_at timestamptz, rank integer, analog_at timestamptz, distance float8,
    observed float8, peak float8, peak_at timestamptz, flooded boolean, followed float8[])
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'flood_analogs';
COMMENT ON FUNCTION @extschema@.flood_analogs(text, text, timestamptz, integer) IS
    'The most similar past states of each series, from distinct events, and their outcomes';
