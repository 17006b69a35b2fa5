-- Levels such as 'flood', their thresholds, and return levels.

CREATE FUNCTION flood.get_live_target(model_name text) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT v.target FROM flood.model m JOIN flood.model_version v USING (model)
    WHERE model = model_name AND v.version = m.live_version
$$;
COMMENT ON FUNCTION flood.get_live_target(text) IS 'The target column of a model''s live version';

-- Recomputes the effective thresholds of only_series, or of all series if it is NULL. The
-- precedence is the series' own rule, the rule for all series, then the default. A value that was
-- set for another target may be in other units, so it has the lowest precedence and yields NULL.
-- Only a river has a default. Each value that changes is logged in flood.threshold_change.
CREATE FUNCTION flood.resolve_thresholds(model_name text, only_series text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
    SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    live_target text := flood.get_live_target(model_name);
    live_version integer := (SELECT m.live_version FROM flood.model m WHERE model = model_name);
    has_default boolean := (SELECT is_river FROM flood.model_version
                            WHERE (model, version) = (model_name, live_version));
    change_time timestamptz := clock_timestamp();
    previous_thresholds flood.threshold[];
BEGIN
    -- Makes a writer whose snapshot is older than this change fail to serialize.
    UPDATE flood.model SET changed_at = now() WHERE model = model_name AND changed_at <> now();

    WITH deleted AS (
        DELETE FROM flood.threshold t
        WHERE model = model_name AND (only_series IS NULL OR series = only_series) RETURNING t
    ) SELECT array_agg(t) INTO previous_thresholds FROM deleted;

    WITH trained_series AS (
        SELECT * FROM flood.version_series
        WHERE model = model_name AND (only_series IS NULL OR series = only_series)
          AND version = live_version
    ), series_rule AS (
        SELECT * FROM flood.threshold_rule
        WHERE model = model_name AND (only_series IS NULL OR series = only_series)
          AND for_one_series
    ), model_rule AS MATERIALIZED (
        SELECT * FROM flood.threshold_rule
        WHERE model = model_name AND series = '' AND NOT for_one_series
    ), rule AS (
        SELECT series, level, 1 AS precedence, value, return_period, probability, target, is_below
        FROM series_rule
        UNION ALL
        SELECT known_series.series, level, 2, value, return_period, probability, target, is_below
        FROM (SELECT series FROM trained_series UNION SELECT series FROM series_rule) known_series,
             model_rule
    ), candidate AS (
        SELECT r.series, r.level, r.precedence, coalesce(r.value, e.value) AS value, r.probability,
               CASE WHEN r.value IS NULL THEN 'return period' ELSE 'value' END AS source,
               r.return_period, e.record_years,
               CASE WHEN r.value IS NULL AND e.series IS NULL THEN 'it has not been estimated'
                    ELSE e.reason END AS reason,
               r.is_below
        FROM (SELECT * FROM rule
              WHERE return_period IS NOT NULL OR value IS NOT NULL AND target = live_target) r
        -- LIMIT keeps this an index lookup when the table has just been filled.
        LEFT JOIN LATERAL (
            SELECT * FROM flood.return_level l
            WHERE (l.model, l.series, l.years, l.target, l.is_below)
                  = (model_name, r.series, r.return_period, live_target, r.is_below) LIMIT 1
        ) e ON true
        UNION ALL
        SELECT series, 'flood', 3, two_year_flow, 0.5, 'default', 2, record_years, reason, false
        FROM trained_series
        WHERE has_default
          AND series NOT IN (SELECT series FROM rule WHERE value IS NULL AND return_period IS NULL)
        UNION ALL
        SELECT series, level, 3 + precedence, NULL, probability, 'value', NULL, NULL,
               format('it was set for target "%s"', target), is_below
        FROM rule WHERE value IS NOT NULL AND target <> live_target
    )
    INSERT INTO flood.threshold (model, series, level, value, rank, probability, source,
                                 return_period, record_years, reason, is_below)
    SELECT model_name, series, level, value,
           CASE WHEN value IS NOT NULL
                THEN row_number() OVER (PARTITION BY series, is_below
                                        ORDER BY CASE WHEN is_below THEN -value ELSE value END, level)
           END,
           probability, source, return_period, record_years, reason, is_below
    FROM (SELECT DISTINCT ON (series, level) * FROM candidate
          ORDER BY series, level, precedence) chosen;

    INSERT INTO flood.threshold_change (model, series, level, changed_at, version, previous_value,
                                        value, source, record_years, is_below)
    SELECT model_name, series, level, change_time, live_version, previous.value, resolved.value,
           resolved.source, resolved.record_years, coalesce(resolved.is_below, previous.is_below)
    FROM unnest(previous_thresholds) previous
    FULL JOIN (SELECT * FROM flood.threshold
               WHERE model = model_name AND (only_series IS NULL OR series = only_series)) resolved
        USING (series, level)
    WHERE previous.value IS DISTINCT FROM resolved.value
       OR resolved.value IS NOT NULL AND previous.is_below <> resolved.is_below;
END
$$;
COMMENT ON FUNCTION flood.resolve_thresholds(text, text) IS
    'Recomputes a model''s rows in flood.threshold';

CREATE FUNCTION @extschema@.flood_set_threshold(
    model text, level text, value float8 DEFAULT NULL, return_period float8 DEFAULT NULL,
    series text DEFAULT NULL, probability float8 DEFAULT 0.5, direction text DEFAULT 'above')
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'flood_set_threshold';
COMMENT ON FUNCTION @extschema@.flood_set_threshold(text, text, float8, float8, text, float8, text) IS
    'Sets a level by value or by return period, for one series or for all';

-- Deletes the rules that were set for a level. Level "flood" without any loses its default instead.
CREATE FUNCTION flood.delete_threshold_rule(model_name text, level_name text, only_series text)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
    SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    is_set boolean;
BEGIN
    IF level_name IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'level cannot be NULL';
    END IF;
    DELETE FROM flood.threshold_rule
    WHERE model = model_name AND level = level_name
      AND (only_series IS NULL OR for_one_series AND series = only_series)
      AND coalesce(value, return_period) IS NOT NULL;
    is_set := FOUND;
    IF NOT is_set AND level_name = 'flood' THEN
        INSERT INTO flood.threshold_rule (model, level, for_one_series, series, probability, target)
        SELECT model_name, level_name, only_series IS NOT NULL, coalesce(only_series, ''), 0.5,
               flood.get_live_target(model_name)
        WHERE only_series IS NULL
           OR EXISTS (SELECT FROM flood.threshold
                      WHERE (model, series, level, source)
                            = (model_name, only_series, level_name, 'default'))
        ON CONFLICT DO NOTHING;
    END IF;
    IF NOT FOUND THEN
        RAISE undefined_object USING
            MESSAGE = format('level "%s" of model "%s" has not been set', level_name, model_name)
                      || coalesce(' for series "' || only_series || '"', ''),
            HINT = 'View flood.thresholds lists the levels.';
    END IF;
    PERFORM flood.resolve_thresholds(model_name, only_series);
    IF is_set AND level_name = 'flood'
       AND EXISTS (SELECT FROM flood.threshold
                   WHERE model = model_name AND (only_series IS NULL OR series = only_series)
                     AND source = 'default') THEN
        RAISE NOTICE 'level "flood" of model "%" has reverted to its default', model_name
            USING HINT = 'Call flood_drop_threshold again to remove the default too.';
    END IF;
END
$$;
COMMENT ON FUNCTION flood.delete_threshold_rule(text, text, text) IS
    'Implements flood_drop_threshold';

CREATE FUNCTION @extschema@.flood_drop_threshold(model text, level text, series text DEFAULT NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_drop_threshold(text, text, text) IS
    'Removes a level or the default level, for one series or for all';

CREATE FUNCTION @extschema@.flood_return_levels(
    model text, periods float8[] DEFAULT '{2,5,10,20,50,100}')
    RETURNS TABLE (series text, years float8, value float8, lower_bound float8, upper_bound float8,
                   record_years float8, method text, reason text)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'flood_return_levels';
COMMENT ON FUNCTION @extschema@.flood_return_levels(text, float8[]) IS
    'The return levels of each series, with 90% confidence bounds';

CREATE FUNCTION @extschema@.flood_low_return_levels(
    model text, periods float8[] DEFAULT '{2,5,10,20,50,100}')
    RETURNS TABLE (series text, years float8, value float8, lower_bound float8, upper_bound float8,
                   record_years float8, method text, reason text)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_low_return_levels(text, float8[]) IS
    'The return levels of the annual minimum of each series, with 90% confidence bounds';
