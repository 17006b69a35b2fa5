-- Jobs in pg_cron. Table flood.job holds the desired state; schedule.c synchronizes pg_cron with
-- it.

-- pg_cron 1.4 truncates job names to 63 bytes, and all databases share one namespace.
CREATE FUNCTION flood.format_job_name(model_name text, task text) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('flood_%s %s', task, left(encode(
        sha256(convert_to(format('%I.%I', current_database(), model_name), getdatabaseencoding())),
        'hex'), 32))
$$;
COMMENT ON FUNCTION flood.format_job_name(text, text) IS 'The name of a job in cron.job';

CREATE FUNCTION flood.can_run_jobs(flood.role) RETURNS boolean
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_roles
                   WHERE rolname = $1::text AND rolcanlogin
                     AND has_database_privilege(oid, current_database(), 'CONNECT'))
$$;
COMMENT ON FUNCTION flood.can_run_jobs(flood.role) IS 'Whether pg_cron can connect as a role';

-- If the owner cannot log in, as with a group role, the jobs run as the member that schedules them.
CREATE FUNCTION flood.put_jobs(model_name text, issue text, retrain text, caller flood.role)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    model_owner flood.role := (SELECT owner FROM flood.model WHERE model = model_name);
    job_role flood.role :=
        CASE WHEN flood.can_run_jobs(model_owner) THEN model_owner ELSE caller END;
BEGIN
    IF NOT flood.can_run_jobs(job_role) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('role "%s" cannot log in to this database to run jobs', job_role),
            HINT = 'Grant the role LOGIN and CONNECT, or call flood_schedule as a member that has '
                   'them.';
    END IF;
    INSERT INTO flood.job (model, task, schedule, role)
    SELECT model_name, task, schedule, job_role
    FROM (VALUES ('issue', issue), ('retrain', retrain)) AS requested (task, schedule)
    WHERE schedule IS NOT NULL
    ON CONFLICT (model, task) DO UPDATE SET schedule = excluded.schedule;
    UPDATE flood.job SET role = job_role WHERE model = model_name;
    IF NOT FOUND THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'argument "issue" or "retrain" is required for a model without jobs',
            HINT = 'For example, issue => ''15 * * * *'' issues at minute 15 of every hour.';
    END IF;
    DELETE FROM flood.job WHERE model = model_name AND schedule = '';
END
$$;
COMMENT ON FUNCTION flood.put_jobs(text, text, text, flood.role) IS
    'Stores a model''s schedules: NULL keeps a schedule, and an empty string removes it';

-- pg_cron's background workers pass a command on without converting it from their own encoding.
CREATE FUNCTION flood.format_job_argument(model_name text) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN EXISTS (SELECT FROM pg_database
                             WHERE datname = current_setting('cron.database_name', true)
                               AND pg_encoding_to_char(encoding) = current_encoding)
                THEN quote_literal(model_name)
                ELSE format('pg_catalog.convert_from(%L, %L)',
                            convert_to(model_name, current_encoding), current_encoding)
           END
    FROM getdatabaseencoding() AS current_encoding
$$;
COMMENT ON FUNCTION flood.format_job_argument(text) IS 'A model''s name as SQL for a job''s command';

-- cron.schedule_in_database updates the job of the same name and role, which keeps its id, its run
-- history and its active flag. A job that passes to another role is a new one, and inherits the flag.
CREATE FUNCTION flood.build_job_statements(model_name text) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat(
        string_agg(format('SELECT cron.schedule_in_database(%L, %L, %L, %L, %L, '
                          'NOT EXISTS (SELECT FROM cron.job WHERE jobname = %1$L AND NOT active));',
                          flood.format_job_name(model, task), schedule,
                          format('SELECT %s.%I(%s)', extnamespace::regnamespace, 'flood_' || task,
                                 flood.format_job_argument(model)),
                          current_database(), role), '' ORDER BY task),
        format('SELECT count(cron.unschedule(jobid))::text FROM cron.job WHERE jobname IN (%L, %L) '
               'AND jobname || username <> ALL (%L::text[])',
               flood.format_job_name(model_name, 'issue'), flood.format_job_name(model_name, 'retrain'),
               coalesce(array_agg(flood.format_job_name(model, task) || role::text), '{}')))
    FROM flood.job, pg_extension
    WHERE model = model_name AND flood.can_run_jobs(role) AND extname = 'pg_flood'
$$;
COMMENT ON FUNCTION flood.build_job_statements(text) IS
    'SQL for pg_cron''s database that makes a model''s jobs there match table flood.job';

CREATE FUNCTION flood.decode_job_message(message text, cron_encoding name) RETURNS text
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'flood_decode_job_message';
COMMENT ON FUNCTION flood.decode_job_message(text, name) IS
    'Converts a message of cron.job_run_details to this database''s encoding';

-- runs is NULL if pg_cron was unreachable. Only the owner sees the error, which may quote the
-- query.
CREATE FUNCTION flood.find_job_state(model_name text, task_name text, runs jsonb, is_owner boolean)
    RETURNS jsonb LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_build_object(
        'state', CASE WHEN runs IS NULL THEN 'unknown' ELSE coalesce(run ->> 'state', 'missing') END,
        'last_run_at', to_timestamp((run ->> 'last_run_at')::float8),
        'error', CASE WHEN is_owner THEN flood.decode_job_message(
            run ->> 'error', (run ->> 'encoding')::name) END)
    FROM flood.job, jsonb_extract_path(runs, flood.format_job_name(model, task) || role::text) AS run
    WHERE model = model_name AND task = task_name
$$;
COMMENT ON FUNCTION flood.find_job_state(text, text, jsonb, boolean) IS
    'Implements flood.get_job_state';

CREATE FUNCTION flood.get_job_state(model text, task text) RETURNS jsonb
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'flood_job_state';
COMMENT ON FUNCTION flood.get_job_state(text, text) IS 'The state of a job''s last run in pg_cron';

CREATE VIEW flood.jobs WITH (security_barrier) AS
SELECT j.model, j.task, j.schedule, NULLIF(j.role::text, '') AS role, run.state, run.last_run_at,
       run.error
FROM (SELECT j.* FROM flood.visible_model m JOIN flood.job j USING (model) OFFSET 0) j,
     pg_catalog.jsonb_to_record(flood.get_job_state(j.model, j.task))
         AS run (state text, last_run_at timestamptz, error text);
COMMENT ON VIEW flood.jobs IS 'Each scheduled job and its last run; only the owner sees the error';

CREATE FUNCTION @extschema@.flood_schedule(
    model text, issue text DEFAULT NULL, retrain text DEFAULT NULL) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_schedule';
COMMENT ON FUNCTION @extschema@.flood_schedule(text, text, text) IS
    'Schedules flood_issue and flood_retrain in pg_cron, to run as the owner';

CREATE FUNCTION @extschema@.flood_unschedule(model text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_unschedule';
COMMENT ON FUNCTION @extschema@.flood_unschedule(text) IS 'Removes a model''s jobs';

CREATE FUNCTION flood.watch_commit() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_watch_commit';
COMMENT ON FUNCTION flood.watch_commit() IS
    'Removes this database''s jobs from pg_cron at commit if the extension has been dropped';

-- An event trigger that is itself being dropped fires only at ddl_command_start. It fires for every
-- role's DROP of any extension or schema, so it must not fail, even if the library is uninstalled.
CREATE FUNCTION flood.before_drop() RETURNS event_trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM flood.watch_commit();
EXCEPTION WHEN OTHERS THEN
    RAISE LOG 'pg_flood could not check its jobs: %', SQLERRM;
END
$$;
COMMENT ON FUNCTION flood.before_drop() IS
    'Event trigger function that removes the jobs when the extension is dropped';

CREATE EVENT TRIGGER flood_before_drop ON ddl_command_start
    WHEN TAG IN ('DROP EXTENSION', 'DROP SCHEMA', 'DROP OWNED') EXECUTE FUNCTION flood.before_drop();
COMMENT ON EVENT TRIGGER flood_before_drop IS 'Removes pg_flood''s jobs when it is dropped';
