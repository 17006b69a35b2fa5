-- Training a model.

-- No SET clause: the user's query is stored with the session's own settings.
CREATE FUNCTION @extschema@.flood_train(
    INOUT model text, query text, target text, horizon integer DEFAULT 7,
    series_column text DEFAULT NULL, time_column text DEFAULT NULL,
    known_ahead text[] DEFAULT '{}', weather text DEFAULT NULL, step interval DEFAULT NULL,
    until timestamptz DEFAULT NULL, options jsonb DEFAULT '{}',
    OUT version integer, OUT series_count integer, OUT row_count bigint, OUT time_step interval,
    OUT inputs text, OUT parameters bigint, OUT seconds float8, OUT nse float8, OUT skill float8)
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_train';
COMMENT ON FUNCTION @extschema@.flood_train(text, text, text, integer, text, text, text[], text,
                                            interval, timestamptz, jsonb) IS
    'Trains a forecaster on the rows of a query, and makes it the live version of a model';
