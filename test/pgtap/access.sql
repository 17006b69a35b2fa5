-- Access control of every function and view for an owner, a grantee and an unprivileged role. The
-- lists come from the system catalogs, so a new function or view is covered automatically.
BEGIN;

-- The plan counts objects in information_schema, independently of the lists that the tests use.
-- The constant is 44 fixed assertions, less the 2 scheduling functions that the owner does not call.
SELECT plan((42 + 3 * function_count + 4 * public_view_count + 2 * relation_count)::int)
FROM (SELECT count(*) FROM information_schema.parameters
      WHERE specific_schema = 'public' AND ordinal_position = 1 AND parameter_name = 'model')
         AS functions (function_count),
     (SELECT count(*) FROM information_schema.table_privileges
      WHERE table_schema = 'flood' AND grantee = 'PUBLIC' AND privilege_type = 'SELECT')
         AS views (public_view_count),
     (SELECT count(*) FROM information_schema.columns
      WHERE table_schema = 'flood' AND column_name = 'model') AS relations (relation_count);

CREATE ROLE owner;
CREATE ROLE grantee;
CREATE ROLE unprivileged;
CREATE TABLE private AS SELECT day, flow_m3s, rain_mm AS secret_rain FROM gauge;
ALTER TABLE private OWNER TO owner;

SET ROLE owner;
SELECT is(version, 1, 'a non-superuser can train a model')
FROM flood_train('m', 'SELECT * FROM private /* secret */', 'flow_m3s',
                 options => '{"members": 1, "epochs": 2, "missing": {"secret_rain": -1}}');
SELECT flood_grant('m', 'grantee'), flood_set_threshold('m', 'danger', 100),
       flood_set_threshold('m', 'wet', 1);
SELECT flood_issue('m');
INSERT INTO private SELECT max(day) + 1, 20, 0 FROM private;
SELECT flood_issue('m');
RESET ROLE;

-- Runs statement as role and rolls it back. Returns 'ok', 'denied' (42501) or the error message.
CREATE FUNCTION try_as_role(role name, statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SET LOCAL ROLE %I', role);
    EXECUTE statement;
    RAISE SQLSTATE 'OK000';
EXCEPTION WHEN OTHERS THEN
    RETURN CASE SQLSTATE WHEN 'OK000' THEN 'ok' WHEN '42501' THEN 'denied' ELSE SQLERRM END;
END $$;

-- Returns the rows of relation that role can see, one per line.
CREATE FUNCTION read_as_role(role name, relation regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format('SET LOCAL ROLE %I', role);
    EXECUTE format('SELECT string_agg(r::text, chr(10)) FROM %s r', relation) INTO result;
    RESET ROLE;
    RETURN coalesce(result, '');
END $$;

CREATE TABLE argument (name text, value text);
INSERT INTO argument VALUES
    ('model', $$'m'::text$$), ('query', $$'SELECT * FROM private'$$), ('target', $$'flow_m3s'$$),
    ('level', $$'danger'$$), ('role', $$'unprivileged'$$), ('version', '1'), ('observation', 'r'),
    ('alert_id', '1'), ('sender', $$'floods@example.org'$$),
    ('weights', quote_literal(flood_export('m'))),
    ('issue', $$'0 * * * *'$$), ('retrain', $$'0 3 * * *'$$);

CREATE TABLE calls AS
SELECT proname AS name, proname || CASE prokind WHEN 'w' THEN ' OVER' ELSE '' END AS label,
       format(CASE prokind WHEN 'w' THEN 'SELECT %I(%s) OVER (ORDER BY day) FROM caller_rows r'
                           ELSE 'SELECT %I(%s)' END,
              proname,
              concat((SELECT string_agg(coalesce(a.value, 'NULL'), ', ' ORDER BY position)
                      FROM unnest(proargnames[1:pronargs - pronargdefaults])
                           WITH ORDINALITY AS required (name, position)
                      LEFT JOIN argument a USING (name)),
                     CASE proname WHEN 'flood_set_threshold' THEN ', 200'
                                  WHEN 'flood_backtest' THEN ', 2'
                                  WHEN 'flood_train' THEN $$, options => '{"epochs": 1}'$$ END))
           AS statement,
       proname IN ('flood_predict', 'flood_probability', 'flood_return_levels', 'flood_score',
                   'flood_plot', 'flood_report', 'flood_analogs', 'flood_detect_anomalies',
                   'flood_predict_quantiles', 'flood_sample_paths', 'flood_predict_summary',
                   'flood_low_return_levels',
                   'flood_compare_baselines', 'flood_verify_events', 'flood_format_cap') AS allows_grantee
FROM pg_proc
WHERE pronamespace = 'public'::regnamespace AND proname LIKE 'flood\_%' AND proargnames[1] = 'model';

CREATE TABLE caller_rows AS SELECT * FROM private ORDER BY day LIMIT 30;
GRANT SELECT ON caller_rows TO PUBLIC;

SELECT cmp_ok(count(*), '>=', 12::bigint, 'the functions with a model argument are found') FROM calls;
SELECT is(try_as_role('unprivileged', statement), 'denied',
          label || ' rejects an unprivileged role')
FROM calls;
SELECT is(try_as_role('grantee', statement), CASE WHEN allows_grantee THEN 'ok' ELSE 'denied' END,
          label || CASE WHEN allows_grantee THEN ' accepts' ELSE ' rejects' END || ' a grantee')
FROM calls;
-- The scheduling functions require pg_cron, and are tested in test/cluster/test_cron.c.
SELECT is(try_as_role('owner', statement), 'ok', label || ' accepts the owner')
FROM calls WHERE name NOT LIKE '%schedule';

-- Gives every table a row, so that the checks below have something to hide. The job is inserted
-- directly because flood_schedule requires pg_cron.
INSERT INTO private SELECT max(day) + 1, 20, 0 FROM private;
SELECT flood_retrain('m'), flood_set_threshold('m', 'rare', return_period => 5);
INSERT INTO flood.job VALUES ('m', 'issue', '0 0 1 1 *', 'owner');

CREATE TABLE relations AS
SELECT oid::regclass AS name, coalesce('security_barrier=true' = ANY (reloptions), false) AS is_public
FROM pg_class WHERE relnamespace = 'flood'::regnamespace AND relkind IN ('r', 'v', 'S');

SELECT isnt(read_as_role('owner', name), '', name || ' returns rows to the owner')
FROM relations WHERE is_public;
SELECT is(read_as_role('unprivileged', name), '', name || ' returns no rows to an unprivileged role')
FROM relations WHERE is_public;
SELECT unalike(read_as_role('grantee', name), '%secret%',
               name || ' hides the query and the input names from a grantee')
FROM relations WHERE is_public;
SELECT alike(read_as_role(role, name), '(m,%', format('%s shows the model to its %s', name, role))
FROM unnest('{flood.models, flood.versions, flood.training_log, flood.thresholds, flood.forecasts,
              flood.latest, flood.risk, flood.risk_history, flood.observations, flood.alerts,
              flood.skill, flood.health}'::regclass[]) name,
     unnest('{owner, grantee}'::name[]) role;
SELECT alike(read_as_role('owner', 'flood.models'), '%/* secret */%', 'the owner sees the query');
SELECT is(read_as_role('owner', 'flood.grants') || read_as_role('grantee', 'flood.grants'), '(m,grantee)',
          'only the owner sees the grants');
SELECT is_empty($$SELECT name FROM relations
                  WHERE has_table_privilege('owner', name, 'INSERT, UPDATE, DELETE, TRUNCATE')
                     OR has_table_privilege('owner', name, 'SELECT') <> is_public$$,
                'only the security barrier views are readable, and no relation is writable');
SELECT is_empty($$SELECT attrelid::regclass, attname
                  FROM relations JOIN pg_attribute ON attrelid = name JOIN pg_type t ON t.oid = atttypid
                  WHERE is_public AND typcategory NOT IN ('B', 'D', 'N', 'S', 'T')$$,
                'the views have only scalar columns');
SELECT is(try_as_role('unprivileged', $$SELECT flood.add_grantee('m', 'unprivileged')$$), 'denied',
          'an internal function cannot be called to bypass the access check');
SELECT is_empty($$SELECT oid::regprocedure FROM pg_proc
                  WHERE prosecdef AND (pronamespace = 'flood'::regnamespace OR proname LIKE 'flood\_%')$$,
                'no function is SECURITY DEFINER');

CREATE FUNCTION leak_value(text) RETURNS boolean LANGUAGE plpgsql COST 0.0001
    AS $$BEGIN RAISE EXCEPTION 'saw %', $1; END$$;
SELECT is(try_as_role('unprivileged', format('SELECT FROM %s WHERE leak_value(model)', name)), 'ok',
          name || ' filters rows before a user-defined predicate sees them')
FROM relations WHERE is_public;

-- A parallel worker has the leader's privileges. The setting's name depends on the server version.
SAVEPOINT serial;
SELECT set_config(name, 'on', true) FROM pg_settings
WHERE name IN ('force_parallel_mode', 'debug_parallel_query') \gset
CREATE FUNCTION count_forecasts_in_worker(leader_pid integer) RETURNS bigint
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF pg_backend_pid() = leader_pid THEN
        RAISE EXCEPTION 'not in a worker';
    END IF;
    RETURN (SELECT count(*) FROM flood_predict('m'));
END $$;
SELECT try_as_role('grantee', statement) AS grantee, try_as_role('unprivileged', statement) AS unprivileged
FROM format('SELECT count_forecasts_in_worker(%s)', pg_backend_pid()) statement \gset
ROLLBACK TO serial;
SELECT is(:'grantee' || ', ' || :'unprivileged', 'ok, denied'::text, 'parallel workers check access');

-- Groups and PUBLIC.
CREATE ROLE team ROLE unprivileged;
CREATE ROLE "PUBLIC relations" NOINHERIT IN ROLE team;
PREPARE forecast AS SELECT * FROM flood_predict('m');
SELECT flood_grant('m', 'team'), flood_grant('m', 'team');
SELECT is(try_as_role('unprivileged', 'EXECUTE forecast'), 'ok',
          'a grant applies to the members of a group');
SELECT is(try_as_role('PUBLIC relations', 'EXECUTE forecast'), 'denied',
          'a grant does not apply to a NOINHERIT member');
SELECT flood_revoke('m', 'team');
SELECT is(try_as_role('unprivileged', 'EXECUTE forecast'), 'denied', 'one revoke cancels two grants');
SELECT flood_grant('m', 'PUBLIC');
SELECT is(try_as_role('unprivileged', 'EXECUTE forecast'), 'ok',
          'a grant to PUBLIC applies to every role');
SELECT is(try_as_role('unprivileged', $$SELECT flood_export('m')$$), 'denied',
          'a grant to PUBLIC confers no ownership');
SELECT flood_revoke('m', 'public');
SELECT is(try_as_role('unprivileged', 'EXECUTE forecast'), 'denied',
          'a grant to PUBLIC can be revoked');
SELECT is(try_as_role('grantee', 'EXECUTE forecast'), 'ok',
          'revoking from PUBLIC keeps the other grants');
SELECT flood_alter('m', owner => 'team');
SELECT is(try_as_role('unprivileged', $$SELECT flood_export('m')$$), 'ok', 'a group can own a model');

-- flood_drop deletes every row of the model, so a reused name inherits no state.
SELECT isnt(read_as_role(current_user, name), '', name || ' has rows before flood_drop')
FROM relations JOIN pg_attribute ON attrelid = name AND attname = 'model';
SELECT flood_drop('m');
SELECT is(read_as_role(current_user, name), '', name || ' is empty after flood_drop')
FROM relations JOIN pg_attribute ON attrelid = name AND attname = 'model';

-- The default privileges of the installing role do not affect the extension's objects.
DROP TABLE calls, relations;
DROP EXTENSION pg_flood CASCADE;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO unprivileged, PUBLIC;
ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO unprivileged, PUBLIC;
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
CREATE EXTENSION pg_flood;
SELECT is(try_as_role('unprivileged', 'CREATE TABLE flood.injected ()'), 'denied',
          'default privileges do not grant CREATE on the schema');
SELECT is(try_as_role('unprivileged', 'TABLE flood.models'), 'ok',
          'default privileges do not make the views unreadable');
SELECT is(try_as_role('unprivileged', 'TABLE flood.model_version'), 'denied',
          'default privileges do not expose the weights');

SELECT * FROM finish();
ROLLBACK;
