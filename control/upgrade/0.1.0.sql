-- Migrates the tables of release 0.1.0, and drops the objects that control/routines/ cannot replace.

DROP TRIGGER disown ON flood.model;
DROP TRIGGER disown ON flood.model_query;
DROP EVENT TRIGGER flood_before_drop;

ALTER FUNCTION flood.has_rights_of RENAME TO has_privileges_of;
ALTER FUNCTION flood.may_become RENAME TO can_set_role;
ALTER FUNCTION flood.disown_unless_entitled RENAME TO clear_owner_unless_authorized;
ALTER FUNCTION flood.live_target RENAME TO get_live_target;
ALTER FUNCTION flood.hand_over RENAME TO change_owner;
ALTER FUNCTION flood.grantee_named RENAME TO resolve_grantee;
ALTER FUNCTION flood.job_name RENAME TO format_job_name;
ALTER FUNCTION flood.job_argument RENAME TO format_job_argument;
ALTER FUNCTION flood.job_statements RENAME TO build_job_statements;
ALTER FUNCTION flood.job_state RENAME TO get_job_state;
ALTER FUNCTION flood.moment RENAME TO to_timestamptz;
ALTER FUNCTION flood.open_version RENAME TO allocate_version;
ALTER FUNCTION flood.present RENAME TO get_current_time;

DROP FUNCTION flood.archive, flood.update_alerts;
DROP TYPE flood.new_issue, flood.new_lead, flood.new_risk, flood.new_reading;

ALTER TABLE flood.last_issue ADD alert_log_spread float8, ADD status text,
    ADD data_stale_from timestamptz, ADD is_alert_below boolean NOT NULL DEFAULT false,
    ADD was_flood_below boolean NOT NULL DEFAULT false;
UPDATE flood.last_issue s SET status = f.status FROM flood.issued_forecast f
WHERE (f.model, f.series, f.issued, f.lead, f.revision) = (s.model, s.series, s.issued, 1, s.revision);
ALTER TABLE flood.alert ADD status text, ADD first_crossing timestamptz, ADD peak float8,
    ADD peak_at timestamptz, ADD target text, ADD severity text, ADD is_observed boolean,
    ADD is_below boolean NOT NULL DEFAULT false;
UPDATE flood.alert a
SET is_observed = last_value > threshold,
    (first_crossing, peak, peak_at) = (
        SELECT r.first_crossing, r.peak, r.peak_at FROM flood.issued_risk r
        WHERE (r.model, r.series, r.issued, r.revision, r.level)
              = (a.model, a.series, a.issued, a.revision, coalesce(a.level, a.previous_level)));
ALTER TABLE flood.model ADD keep_versions integer;
ALTER TABLE flood.model_version ADD is_river boolean NOT NULL DEFAULT true,
    ALTER weights DROP NOT NULL;
ALTER TABLE flood.issued_risk ADD is_below boolean NOT NULL DEFAULT false;
ALTER TABLE flood.threshold_rule ADD is_below boolean NOT NULL DEFAULT false;
ALTER TABLE flood.threshold ADD is_below boolean NOT NULL DEFAULT false;
ALTER TABLE flood.return_level ADD is_below boolean NOT NULL DEFAULT false,
    DROP CONSTRAINT return_level_pkey, ADD PRIMARY KEY (model, series, years, target, is_below);
ALTER TABLE flood.model_query ADD settings text[] NOT NULL DEFAULT '{}';
DROP FUNCTION flood.put_query, flood.do_promote, flood.do_grant, flood.do_revoke,
    flood.do_drop_threshold;

CREATE TABLE flood.threshold_change (
    model text COLLATE "C",
    series text COLLATE "C",
    level text COLLATE "C",
    changed_at timestamptz,
    version integer NOT NULL,
    previous_value float8,
    value float8,
    source text,
    record_years float8,
    is_below boolean NOT NULL DEFAULT false,
    PRIMARY KEY (model, series, level, changed_at)
);
COMMENT ON TABLE flood.threshold_change IS 'Each change of a value in flood.threshold';

-- CREATE OR REPLACE cannot rename or add a parameter.
DROP FUNCTION flood.expire_versions, @extschema@.flood_alter(text, text, text, name, interval),
    @extschema@.flood_set_threshold(text, text, float8, float8, text, float8);

-- flood_schedule creates this index for new jobs.
CREATE FUNCTION flood.index_job_runs() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_index_job_runs';
SELECT flood.index_job_runs();
DROP FUNCTION flood.index_job_runs;

-- The comments in control/schema/ that differ from those of release 0.1.0.
COMMENT ON FUNCTION flood.role_in(cstring) IS
    'Text input of flood.role; an unknown name yields the empty role';
COMMENT ON FUNCTION flood.role_out(flood.role) IS
    'Text output of flood.role; the empty role yields an empty string';
COMMENT ON TYPE flood.role IS
    'A role reference that follows renames, and is empty if the role is dropped or not restored';
COMMENT ON TABLE flood.model IS 'Each model with its owner, grantees and live version';
COMMENT ON TABLE flood.model_version IS 'Each version; its weights may be deleted but never change';
COMMENT ON TABLE flood.retraining IS
    'Each retraining attempt; new_version is NULL if it was rejected';
COMMENT ON TABLE flood.threshold_rule IS
    'The arguments of each flood_set_threshold call, and the target that they apply to';
COMMENT ON TABLE flood.return_level IS
    'Estimated return levels for the return periods in flood.threshold_rule';
COMMENT ON TABLE flood.threshold IS
    'The effective thresholds, maintained by flood.resolve_thresholds';
COMMENT ON TABLE flood.job IS 'The schedules set by flood_schedule';
COMMENT ON TABLE flood.last_issue IS
    'The key of each series'' latest forecast, its alert state and its recent coverage';
COMMENT ON TABLE flood.issued_forecast IS 'Each lead of each issued forecast; rows are immutable';
COMMENT ON TABLE flood.issued_risk IS 'Each level of each issued forecast; rows are immutable';
COMMENT ON TABLE flood.alert IS
    'Each change of a series'' alert level; a NULL level means no alert';
