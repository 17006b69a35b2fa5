-- Views of the archive, for dashboards. Each starts from flood.last_issue, which has one row per
-- series, and continues with index lookups, so its cost depends on the size of its result and not
-- of the archive.

-- Has no SET clause, and so is inlined.
CREATE FUNCTION flood.to_timestamptz(stored timestamptz, on_wall boolean) RETURNS timestamptz
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN CASE WHEN on_wall THEN (stored AT TIME ZONE 'UTC')::timestamptz ELSE stored END;
COMMENT ON FUNCTION flood.to_timestamptz(timestamptz, boolean) IS
    'Converts an archived time; local time is interpreted in the session''s time zone';

-- time_zone is that of the model's query, so that staleness does not depend on the session.
CREATE FUNCTION flood.get_current_time(time_zone text, on_wall boolean) RETURNS timestamptz
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN CASE WHEN on_wall THEN now() AT TIME ZONE coalesce(time_zone, 'UTC') AT TIME ZONE 'UTC'
                ELSE now() END;
COMMENT ON FUNCTION flood.get_current_time(text, boolean) IS
    'The current time in the archive''s representation';

CREATE FUNCTION flood.get_staleness_steps(time_step interval) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_get_staleness_steps';
COMMENT ON FUNCTION flood.get_staleness_steps(interval) IS
    'The steps without an observation after which a series is stale';

CREATE VIEW flood.visible_series AS
SELECT s.model, s.series, s.issued, s.revision, s.on_wall, s.ever_on_wall, s.quantity,
       s.last_observed, s.stale_from, s.digest, s.readings_hash, s.alert_level, s.alert_threshold,
       s.alert_held, s.verified_to, s.verified, s.recent_coverage,
       s.stale_from <= flood.get_current_time(m.time_zone, s.on_wall) AS is_stale,
       s.ever_on_wall AND pg_catalog.current_setting('TimeZone') NOT IN ('UTC', 'Etc/UTC', 'GMT')
           AS is_shifted,
       s.was_flood_below
FROM flood.visible_model m
JOIN flood.last_issue s USING (model);
COMMENT ON VIEW flood.visible_series IS 'The issued series that the current user may see';

-- Each series matches one branch. In the first, a filter on issued_at or valid_at can use an index.
--
-- The range predicates are always true. The planner costs each lookup in flood.paired_forecast as a
-- disk read, and JIT compilation would then take longer than scanning a series' whole history.
-- Bounds that are unknown at plan time make it estimate few rows.
CREATE VIEW flood.visible_forecast AS
SELECT f.*, NULLIF(s.series, '') AS series_name, f.issued AS issued_at, f.valid AS valid_at
FROM flood.visible_series s JOIN flood.paired_forecast f USING (model, series)
WHERE NOT s.is_shifted
  AND f.archived_at BETWEEN (SELECT timestamptz '-infinity') AND (SELECT timestamptz 'infinity')
UNION ALL
SELECT f.*, NULLIF(s.series, ''), flood.to_timestamptz(f.issued, f.on_wall),
       flood.to_timestamptz(f.valid, f.on_wall)
FROM flood.visible_series s JOIN flood.paired_forecast f USING (model, series)
WHERE s.is_shifted
  AND f.valid_local BETWEEN (SELECT timestamp '-infinity') AND (SELECT timestamp 'infinity');
COMMENT ON VIEW flood.visible_forecast IS 'The archived forecasts that the current user may see';

CREATE VIEW flood.forecasts WITH (security_barrier) AS
SELECT f.model, f.series_name AS series, f.issued_at, f.valid_at, f.valid_local, f.lead, f.forecast,
       f.lower_bound, f.upper_bound, f.threshold, f.exceedance_probability, f.flood_probability,
       flood.to_timestamptz(f.last_observed, f.on_wall) AS last_observed_at, f.last_value, f.status,
       f.version, f.weather_issued_at, f.archived_at, f.revision, f.superseded, f.observed
FROM flood.visible_forecast f;
COMMENT ON VIEW flood.forecasts IS 'Every issued forecast, with the observation at its valid time';

-- Here and in flood.risk, the planner estimates a range of one revision as selective, whereas it
-- expects an equality to match every row. So an archive with outdated statistics does not trigger
-- JIT.
CREATE VIEW flood.latest WITH (security_barrier) AS
SELECT s.model, NULLIF(s.series, '') AS series, flood.to_timestamptz(s.issued, s.on_wall) AS issued_at,
       flood.to_timestamptz(f.valid, f.on_wall) AS valid_at, f.valid_local, f.lead, f.forecast,
       f.lower_bound, f.upper_bound, f.threshold, f.exceedance_probability, f.flood_probability,
       flood.to_timestamptz(f.last_observed, f.on_wall) AS last_observed_at, f.last_value,
       CASE WHEN f.status NOT LIKE '%stale target%' AND s.is_stale
            THEN concat_ws(', ', 'stale target', NULLIF(f.status, 'ok'))
            ELSE f.status END AS status,
       f.version, f.weather_issued_at, f.archived_at, f.revision
FROM flood.visible_series s,
     LATERAL (SELECT * FROM flood.issued_forecast f
              WHERE (f.model, f.series, f.issued) = (s.model, s.series, s.issued)
                AND f.revision BETWEEN s.revision AND s.revision OFFSET 0) f;
COMMENT ON VIEW flood.latest IS 'The forecast that was last issued for each series';

CREATE VIEW flood.risk WITH (security_barrier) AS
SELECT s.model, NULLIF(s.series, '') AS series, r.level, r.threshold, r.probability,
       flood.to_timestamptz(r.first_crossing, s.on_wall) AS first_crossing, r.peak,
       flood.to_timestamptz(r.peak_at, s.on_wall) AS peak_at,
       r.level IS NOT DISTINCT FROM s.alert_level AS alerting,
       flood.to_timestamptz(s.issued, s.on_wall) AS issued_at,
       flood.to_timestamptz(s.last_observed, s.on_wall) AS last_observed_at,
       CASE WHEN r.is_below THEN 'below' ELSE 'above' END AS direction
FROM flood.visible_series s,
     LATERAL (SELECT * FROM flood.issued_risk r
              WHERE (r.model, r.series, r.issued) = (s.model, s.series, s.issued)
                AND r.revision BETWEEN s.revision AND s.revision OFFSET 0) r;
COMMENT ON VIEW flood.risk IS 'The probability of each level in each series'' latest forecast';

CREATE VIEW flood.risk_history WITH (security_barrier) AS
SELECT s.model, NULLIF(s.series, '') AS series, flood.to_timestamptz(r.issued, r.on_wall) AS issued_at,
       r.revision, r.level, r.threshold, r.alert_probability, r.probability,
       flood.to_timestamptz(r.first_crossing, r.on_wall) AS first_crossing, r.peak,
       flood.to_timestamptz(r.peak_at, r.on_wall) AS peak_at,
       CASE WHEN r.is_below THEN 'below' ELSE 'above' END AS direction
FROM flood.visible_series s
JOIN flood.issued_risk r USING (model, series);
COMMENT ON VIEW flood.risk_history IS
    'The threshold and probability of each level in every issued forecast';

CREATE VIEW flood.observations WITH (security_barrier) AS
SELECT s.model, NULLIF(s.series, '') AS series, flood.to_timestamptz(o.observed, s.on_wall) AS observed_at,
       o.value
FROM flood.visible_series s
JOIN flood.observation o USING (model, series, quantity);
COMMENT ON VIEW flood.observations IS 'The target observations that flood_issue has archived';

CREATE VIEW flood.alerts WITH (security_barrier) AS
SELECT a.model, a.id, NULLIF(a.series, '') AS series,
       CASE WHEN a.previous_level IS NULL THEN 'start' WHEN a.level IS NULL THEN 'end'
            ELSE 'change' END AS event,
       coalesce(a.level, a.previous_level) AS level, a.previous_level, a.threshold, a.probability,
       a.last_value, flood.to_timestamptz(a.issued, a.on_wall) AS issued_at, a.revision, a.logged_at,
       a.status, flood.to_timestamptz(a.first_crossing, a.on_wall) AS first_crossing, a.peak,
       flood.to_timestamptz(a.peak_at, a.on_wall) AS peak_at,
       CASE WHEN a.is_below THEN 'below' ELSE 'above' END AS direction
FROM flood.visible_model m
JOIN flood.alert a USING (model);
COMMENT ON VIEW flood.alerts IS 'Each alert that started, changed level or ended; append-only';

CREATE VIEW flood.skill WITH (security_barrier) AS
SELECT s.model, NULLIF(s.series, '') AS series, scores.*
FROM flood.visible_series s, LATERAL (
    SELECT lead, count(*) AS n,
           @extschema@.flood_nse(observed, forecast) AS nse,
           @extschema@.flood_kge(observed, forecast) AS kge,
           sqrt(avg((forecast - observed) ^ 2)) AS rmse,
           avg(abs(forecast - observed)) AS mae,
           avg(forecast - observed) AS bias,
           1 - sum((forecast - observed) ^ 2) / NULLIF(sum((last_value - observed) ^ 2), 0)
               AS persistence_skill,
           avg((observed BETWEEN lower_bound AND upper_bound)::integer::float8) AS coverage,
           sum(is_event::integer) AS events,
           @extschema@.flood_brier(is_event, exceedance_probability) AS brier,
           flood.to_timestamptz(min(valid), s.on_wall) AS first_valid_at,
           flood.to_timestamptz(max(valid), s.on_wall) AS last_valid_at
    FROM (SELECT * FROM flood.paired_forecast
          WHERE (model, series, quantity) = (s.model, s.series, s.quantity) AND NOT superseded
            AND lead BETWEEN (SELECT 1) AND (SELECT 2147483647) -- as in flood.visible_forecast
          OFFSET 0) pairs,
         LATERAL (SELECT CASE WHEN s.was_flood_below AND (
                      SELECT is_below FROM flood.issued_risk r
                      WHERE (r.model, r.series, r.issued, r.revision, r.level)
                            = (s.model, s.series, pairs.issued, pairs.revision, 'flood'))
                  THEN observed < threshold ELSE observed > threshold END AS is_event) event
    WHERE observed IS NOT NULL AND forecast IS NOT NULL
    GROUP BY lead) scores;
COMMENT ON VIEW flood.skill IS 'Scores of the archived forecasts, by series and lead';

-- Errors at lead 1 are nearly independent, so a coverage below 70% of 30 or more observations by a
-- 90% prediction interval is statistically significant.
CREATE VIEW flood.health WITH (security_barrier) AS
WITH failing_job AS MATERIALIZED (
    SELECT model, bool_or(state <> 'unknown') AS has_failed,
           string_agg(concat_ws(': ', task || ' job ' || state, error), E'\n' ORDER BY task)
               AS problem
    FROM flood.jobs WHERE state IN ('failed', 'missing', 'unknown')
    GROUP BY model
)
SELECT m.model, NULLIF(known_series.series, '') AS series,
       coalesce(NULLIF(concat_ws(', ', CASE WHEN stale_data THEN 'stale data' END,
                                 CASE WHEN stale_forecast THEN 'stale forecast' END,
                                 CASE WHEN s.issued > current_model_time + staleness_timeout
                                      THEN 'future data' END,
                                 CASE WHEN drift THEN 'drift' END,
                                 substring(s.status FROM 'no future weather'),
                                 substring(s.status FROM 'suspect observation'),
                                 substring(s.status FROM 'invalid rows'),
                                 CASE WHEN v.is_river AND NOT has_level THEN 'no alert level' END,
                                 CASE WHEN last_retraining.is_rejected
                                      THEN 'retraining rejected' END,
                                 CASE WHEN j.has_failed THEN 'failed job'
                                      WHEN NOT j.has_failed THEN 'jobs unknown' END), ''), 'ok')
           AS status,
       stale_data, stale_forecast, drift, coalesce(j.has_failed, false) AS failed_job,
       last_observed_at, issued_at, coverage, j.problem AS job_problem
FROM flood.visible_model m
JOIN flood.model_version v ON (v.model, v.version) = (m.model, m.live_version)
LEFT JOIN failing_job j ON j.model = m.model
LEFT JOIN LATERAL (
    SELECT new_version IS NULL AND from_version = m.live_version AS is_rejected
    FROM flood.retraining WHERE model = m.model
    ORDER BY retrained_at DESC LIMIT 1) last_retraining ON true
CROSS JOIN LATERAL (
    SELECT series FROM flood.version_series WHERE (model, version) = (v.model, v.version)
    UNION SELECT series FROM flood.last_issue WHERE model = m.model) known_series
LEFT JOIN flood.last_issue s ON (s.model, s.series) = (m.model, known_series.series)
CROSS JOIN LATERAL (
    SELECT flood.to_timestamptz(s.last_observed, s.on_wall) AS last_observed_at,
           flood.to_timestamptz(s.issued, s.on_wall) AS issued_at,
           CASE WHEN s.verified >= 30 THEN s.recent_coverage END AS coverage,
           EXISTS (SELECT FROM flood.threshold t
                   WHERE (t.model, t.series) = (m.model, known_series.series)
                     AND t.value IS NOT NULL OFFSET 0)
           OR EXISTS (SELECT FROM flood.threshold_rule r
                      WHERE (r.model, r.series, r.target) = (m.model, '', v.target)
                        AND r.value IS NOT NULL OFFSET 0) AS has_level,
           flood.get_current_time(m.time_zone, s.on_wall) AS current_model_time,
           flood.get_staleness_steps(v.time_step) * v.time_step AS staleness_timeout) measures
CROSS JOIN LATERAL (
    -- Closed steps postpone data_stale_from. It is NULL in the rows of release 0.1.0.
    SELECT coalesce(greatest(s.last_observed + staleness_timeout, s.data_stale_from)
                    < current_model_time, true) AS stale_data,
           coalesce(greatest(s.issued + staleness_timeout, s.stale_from, s.data_stale_from)
                    < current_model_time, true) AS stale_forecast,
           coalesce(coverage < 0.7, false) AS drift) flags;
COMMENT ON VIEW flood.health IS 'Conditions that can make alerts wrong or absent, by series';
