-- Plots and the report. A stored query runs with its own search_path, not the one set here.

CREATE FUNCTION @extschema@.flood_plot(
    model text, kind text DEFAULT 'forecast', series text DEFAULT NULL,
    since timestamptz DEFAULT NULL, until timestamptz DEFAULT NULL,
    lead integer DEFAULT 1, level text DEFAULT 'flood') RETURNS text
    LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_plot(
    text, text, text, timestamptz, timestamptz, integer, text) IS
    'An SVG plot: forecast, fit, training, skill, reliability, regimes or event';

CREATE FUNCTION @extschema@.flood_report(model text) RETURNS text
    LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_report(text) IS
    'A self-contained HTML page with the current risk, plots, scores and feature importance';
