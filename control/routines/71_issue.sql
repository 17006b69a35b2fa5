-- flood_issue: archiving the latest forecasts and logging alerts.
--
-- The tables start empty and outgrow their statistics, so custom plans are forced, and lateral
-- subqueries with LIMIT or OFFSET keep the per-series lookups on the indexes.

-- The row types that src/pg/operations/issue_rows.c passes to flood.archive_forecasts.
CREATE TYPE flood.new_issue AS (
    series text COLLATE "C", issued timestamptz, last_observed timestamptz, last_value float8,
    weather_issued_at timestamptz, status text, stale_from timestamptz, data_stale_from timestamptz,
    previous_level text COLLATE "C", alert_level text COLLATE "C", alert_threshold float8,
    alert_held timestamptz, alert_log_spread float8, is_alert_below boolean, below_levels text[],
    suspect_value float8,
    observations_hash bigint, digest bigint, observations_from timestamptz);
CREATE TYPE flood.new_lead AS (
    series text COLLATE "C", lead integer, valid timestamptz, valid_local timestamp,
    forecast float8, lower_bound float8, upper_bound float8, threshold float8,
    exceedance_probability float8, flood_probability float8);
CREATE TYPE flood.new_risk AS (
    series text COLLATE "C", level text COLLATE "C", threshold float8, alert_probability float8,
    probability float8, first_crossing timestamptz, peak float8, peak_at timestamptz);
CREATE TYPE flood.new_observation AS (series text COLLATE "C", observed timestamptz, value float8);
COMMENT ON TYPE flood.new_issue IS 'One series of a call to flood.archive_forecasts';
COMMENT ON TYPE flood.new_lead IS 'One lead of a call to flood.archive_forecasts';
COMMENT ON TYPE flood.new_risk IS 'One level of a call to flood.archive_forecasts';
COMMENT ON TYPE flood.new_observation IS 'One observation of a call to flood.archive_forecasts';

-- alert_rule.c decides the alert levels. An alert that ends is logged with its last level.
CREATE FUNCTION flood.log_alerts(model_name text, issues flood.new_issue[]) RETURNS integer
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    last_id bigint := (SELECT coalesce(max(id), 0) FROM flood.alert WHERE model = model_name);
    logged_count integer;
BEGIN
    INSERT INTO flood.alert (model, id, series, level, previous_level, threshold, probability,
                             last_value, issued, revision, on_wall, logged_at, status,
                             first_crossing, peak, peak_at, target, severity, is_observed, is_below)
    SELECT model_name, last_id + row_number() OVER (ORDER BY i.series), i.series, i.alert_level,
           i.previous_level, r.threshold, r.probability, coalesce(i.suspect_value, i.last_value),
           i.issued, s.revision, s.on_wall, clock_timestamp(), i.status,
           r.first_crossing, r.peak, r.peak_at, flood.get_live_target(model_name),
           CASE WHEN r.threshold = flood_threshold THEN 'Moderate'
                WHEN (r.threshold < flood_threshold) = r.is_below THEN 'Severe'
                WHEN (r.threshold > flood_threshold) = r.is_below THEN 'Minor' END,
           CASE WHEN r.is_below THEN i.last_value < r.threshold ELSE i.last_value > r.threshold END,
           CASE WHEN r.threshold IS NULL THEN i.is_alert_below ELSE r.is_below END
    FROM unnest(issues) i
    CROSS JOIN LATERAL (SELECT * FROM flood.last_issue
                        WHERE model = model_name AND series = i.series LIMIT 1) s
    LEFT JOIN LATERAL (
        SELECT * FROM flood.issued_risk r
        WHERE (r.model, r.series, r.issued, r.revision, r.level)
              = (model_name, i.series, i.issued, s.revision,
                 coalesce(i.alert_level, i.previous_level))
        LIMIT 1) r ON true
    LEFT JOIN LATERAL (
        SELECT threshold AS flood_threshold FROM flood.issued_risk f
        WHERE (f.model, f.series, f.issued, f.revision, f.level)
              = (model_name, i.series, i.issued, s.revision, 'flood')
          AND f.is_below = r.is_below
        LIMIT 1) flood_level ON true
    WHERE i.alert_level IS DISTINCT FROM i.previous_level;

    GET DIAGNOSTICS logged_count = ROW_COUNT;
    IF logged_count > 0 THEN
        PERFORM pg_notify('flood_alert', '');
    END IF;
    RETURN logged_count;
END
$$;
COMMENT ON FUNCTION flood.log_alerts(text, flood.new_issue[]) IS
    'Logs the alerts that started, changed level or ended, and returns their count';

-- Maintains a moving average over about 40 forecasts, so that flood.health need not scan them.
CREATE FUNCTION flood.update_coverage(model_name text) RETURNS void
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    UPDATE flood.last_issue s
    SET (verified_to, verified, recent_coverage) = (
        SELECT s.last_observed, s.verified + count(is_covered),
               (s.recent_coverage * least(s.verified, 40) + count(*) FILTER (WHERE is_covered))
               / greatest(least(s.verified, 40) + count(is_covered), 1)
        FROM (SELECT lead, superseded, observed BETWEEN lower_bound AND upper_bound AS is_covered
              FROM flood.paired_forecast f
              WHERE (f.model, f.series) = (s.model, s.series)
                AND f.valid > s.verified_to AND f.valid <= s.last_observed) unverified
        WHERE lead = 1 AND NOT superseded)
    WHERE s.model = model_name AND s.last_observed <> s.verified_to
$$;
COMMENT ON FUNCTION flood.update_coverage(text) IS
    'Updates the recent coverage of the lead-1 prediction intervals with new observations';

-- Returns the counts of new forecasts, revisions and logged alerts.
CREATE FUNCTION flood.archive_forecasts(
    model_name text, live_version integer, new_quantity integer, is_local_time boolean,
    issues flood.new_issue[], leads flood.new_lead[], risks flood.new_risk[],
    observations flood.new_observation[]) RETURNS integer[]
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
    SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    archive_time timestamptz := clock_timestamp();
    counts integer[];
BEGIN
    -- If the snapshot misses another transaction's issue, ON CONFLICT fails to serialize.
    WITH upserted AS (
        INSERT INTO flood.last_issue AS s (
            model, series, issued, revision, on_wall, ever_on_wall, quantity, last_observed,
            stale_from, digest, readings_hash, alert_level, alert_threshold, alert_held,
            alert_log_spread, status, data_stale_from, is_alert_below, was_flood_below)
        SELECT model_name, i.series, i.issued,
               (SELECT coalesce(max(f.revision), 0) + 1 FROM flood.issued_forecast f
                WHERE (f.model, f.series, f.issued, f.lead) = (model_name, i.series, i.issued, 1)),
               is_local_time, is_local_time, new_quantity, i.last_observed, i.stale_from, i.digest,
               i.observations_hash, i.alert_level, i.alert_threshold, i.alert_held,
               i.alert_log_spread, i.status, i.data_stale_from, i.is_alert_below,
               coalesce('flood' = ANY (i.below_levels), false)
        FROM unnest(issues) i
        ON CONFLICT (model, series) DO UPDATE
        SET (issued, revision, on_wall, ever_on_wall, quantity, last_observed, stale_from,
             digest, readings_hash, alert_level, alert_threshold, alert_held, alert_log_spread,
             status, data_stale_from, is_alert_below, was_flood_below)
            = (excluded.issued, excluded.revision, is_local_time, s.ever_on_wall OR is_local_time,
               new_quantity, excluded.last_observed, excluded.stale_from, excluded.digest,
               excluded.readings_hash, excluded.alert_level, excluded.alert_threshold,
               excluded.alert_held, excluded.alert_log_spread, excluded.status,
               excluded.data_stale_from, excluded.is_alert_below,
               s.was_flood_below OR excluded.was_flood_below)
        RETURNING series, issued, revision
    ), inserted_forecasts AS (
        INSERT INTO flood.issued_forecast (
            model, series, issued, lead, revision, valid, valid_local, forecast, lower_bound,
            upper_bound, threshold, exceedance_probability, flood_probability, last_observed,
            last_value, weather_issued_at, archived_at, version, quantity, on_wall, status)
        SELECT model_name, series, upserted.issued, lead, revision, valid, valid_local, forecast,
               lower_bound, upper_bound, threshold, exceedance_probability, flood_probability,
               last_observed, last_value, weather_issued_at, archive_time, live_version,
               new_quantity, is_local_time, status
        FROM upserted JOIN unnest(issues) i USING (series) JOIN unnest(leads) l USING (series)
    ), inserted_risks AS (
        INSERT INTO flood.issued_risk (
            model, series, issued, revision, level, threshold, alert_probability, probability,
            first_crossing, peak, peak_at, on_wall, is_below)
        SELECT model_name, series, upserted.issued, revision, level, threshold, alert_probability,
               probability, first_crossing, peak, peak_at, is_local_time,
               coalesce(level = ANY (below_levels), false)
        FROM upserted JOIN unnest(issues) i USING (series) JOIN unnest(risks) r USING (series)
    )
    SELECT ARRAY[count(*) FILTER (WHERE revision = 1), count(*) FILTER (WHERE revision > 1)]
    INTO counts FROM upserted;

    DELETE FROM flood.observation WHERE ctid = ANY (ARRAY(
        SELECT replaced.ctid
        FROM unnest(issues) i,
             LATERAL (SELECT ctid FROM flood.observation
                      WHERE (model, series, quantity) = (model_name, i.series, new_quantity)
                        AND observed >= i.observations_from OFFSET 0) replaced));
    INSERT INTO flood.observation (model, series, observed, quantity, value)
    SELECT model_name, series, observed, new_quantity, value FROM unnest(observations);

    PERFORM flood.update_coverage(model_name);
    RETURN counts || flood.log_alerts(model_name, issues);
END
$$;
COMMENT ON FUNCTION flood.archive_forecasts(
    text, integer, integer, boolean, flood.new_issue[], flood.new_lead[], flood.new_risk[],
    flood.new_observation[]) IS 'Stores the new forecasts of a batch of series';

-- The cutoff is the retention before the newest issue time, so that an outage or a replay of old
-- data deletes nothing early. That time is capped at now(), in case a mistyped date lies in the
-- future.
CREATE FUNCTION flood.apply_retention(model_name text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
    SET plan_cache_mode = force_custom_plan SET timezone = 'UTC' AS $$
DECLARE
    expired record;
BEGIN
    FOR expired IN
        SELECT s.series,
               least(least(max(s.issued) OVER (), now()) - m.retention, s.issued) AS cutoff
        FROM flood.model m JOIN flood.last_issue s USING (model)
        WHERE m.model = model_name AND m.retention IS NOT NULL
    LOOP
        DELETE FROM flood.issued_forecast
        WHERE model = model_name AND series = expired.series AND issued < expired.cutoff;
        DELETE FROM flood.issued_risk
        WHERE model = model_name AND series = expired.series AND issued < expired.cutoff;
        DELETE FROM flood.observation
        WHERE model = model_name AND series = expired.series AND observed < expired.cutoff;
    END LOOP;
END
$$;
COMMENT ON FUNCTION flood.apply_retention(text) IS
    'Deletes the forecasts older than a model''s retention, except the latest of each series';

CREATE FUNCTION @extschema@.flood_issue(
    INOUT model text, OUT version integer, OUT issued integer, OUT revised integer,
    OUT alerts integer)
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_issue';
COMMENT ON FUNCTION @extschema@.flood_issue(text) IS
    'Archives the latest forecast of each series if it is new, and logs alerts';
