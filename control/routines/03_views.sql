-- Views of the models that the current user owns or has been granted.

-- Every public view is a security barrier that joins this one.
CREATE VIEW flood.visible_model AS
SELECT m.model, m.owner, m.grantees, m.live_version, m.retention, m.created_at, m.changed_at,
       flood.has_privileges_of(m.owner) AS is_owner,
       (SELECT q.time_zone FROM flood.model_query q
        WHERE (q.model, q.version, q.purpose) = (m.model, m.live_version, 'query')) AS time_zone,
       m.keep_versions
FROM flood.model m
WHERE flood.has_privileges_of(m.owner) OR flood.is_granted(m.grantees);
COMMENT ON VIEW flood.visible_model IS 'The models that the current user owns or was granted';

CREATE VIEW flood.versions WITH (security_barrier) AS
SELECT v.model, v.version, v.version = m.live_version AS is_live, v.origin, v.trained_at,
       NULLIF(v.trained_by::text, '') AS trained_by,
       v.target, v.horizon, v.time_step,
       CASE WHEN m.is_owner THEN v.inputs END AS inputs,
       v.series_count, v.row_count, v.parameters, v.seconds, v.nse, v.skill, v.until,
       CASE WHEN m.is_owner THEN v.options::text END AS options,
       pg_catalog.octet_length(v.weights) AS weights_bytes
FROM flood.visible_model m
JOIN flood.model_version v USING (model);
COMMENT ON VIEW flood.versions IS 'Every version of each model, with its held-out scores';

CREATE VIEW flood.models WITH (security_barrier) AS
SELECT m.model, NULLIF(m.owner::text, '') AS owner, v.version, v.target, v.horizon, v.time_step,
       CASE WHEN m.is_owner THEN v.inputs END AS inputs,
       v.series_count, v.row_count, v.parameters, v.nse, v.skill, v.trained_at, m.created_at,
       m.retention, q.query, w.query AS weather,
       pg_catalog.array_to_string(NULLIF(q.settings, '{}'), ', ') AS query_settings,
       pg_catalog.array_to_string(NULLIF(w.settings, '{}'), ', ') AS weather_settings,
       m.keep_versions
FROM flood.visible_model m
JOIN flood.model_version v ON (v.model, v.version) = (m.model, m.live_version)
LEFT JOIN flood.model_query q
    ON m.is_owner AND (q.model, q.version, q.purpose) = (v.model, v.version, 'query')
LEFT JOIN flood.model_query w
    ON m.is_owner AND (w.model, w.version, w.purpose) = (v.model, v.version, 'weather');
COMMENT ON VIEW flood.models IS 'Each model with its live version; only its owner sees the queries';

CREATE VIEW flood.training_log WITH (security_barrier) AS
SELECT e.model, e.version, e.epoch, e.training_loss, e.validation_loss
FROM flood.visible_model m
JOIN flood.version_epoch e USING (model);
COMMENT ON VIEW flood.training_log IS 'The loss after each epoch of each version';

CREATE VIEW flood.retrainings WITH (security_barrier) AS
SELECT r.model, r.retrained_at,
       CASE WHEN r.new_version IS NULL THEN 'rejected' ELSE 'accepted' END AS outcome,
       r.from_version, r.new_version, r.judged_rows, r.error_ratio, r.worse_series, r.seconds
FROM flood.visible_model m
JOIN flood.retraining r USING (model);
COMMENT ON VIEW flood.retrainings IS 'The outcome of each flood_retrain call that found new rows';

CREATE VIEW flood.grants WITH (security_barrier) AS
SELECT m.model, g.grantee
FROM flood.visible_model m, pg_catalog.unnest(m.grantees::text[]) AS g (grantee)
WHERE m.is_owner AND g.grantee <> '';
COMMENT ON VIEW flood.grants IS 'The grantees of each model that the current user owns';

CREATE VIEW flood.thresholds WITH (security_barrier) AS
SELECT t.model, NULLIF(t.series, '') AS series, t.level, t.value, t.rank, t.probability, t.source,
       t.return_period, t.record_years, t.reason,
       CASE WHEN t.is_below THEN 'below' ELSE 'above' END AS direction
FROM flood.visible_model m
JOIN flood.threshold t USING (model);
COMMENT ON VIEW flood.thresholds IS 'The threshold of each level in each series, and its source';

CREATE VIEW flood.threshold_changes WITH (security_barrier) AS
SELECT c.model, NULLIF(c.series, '') AS series, c.level, c.changed_at, c.version, c.previous_value,
       c.value, c.source, c.record_years,
       CASE WHEN c.is_below THEN 'below' ELSE 'above' END AS direction
FROM flood.visible_model m
JOIN flood.threshold_change c USING (model);
COMMENT ON VIEW flood.threshold_changes IS 'Each time that a threshold was set, moved or removed';
