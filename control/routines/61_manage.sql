-- Altering, exporting, importing, retraining and dropping models.
--
-- Each public function checks in C that the caller owns the model, locks it, and then runs a
-- private function as the tables' owner. No function in schema flood is SECURITY DEFINER, so
-- calling one directly confers no privileges.

CREATE FUNCTION flood.promote_version(model_name text, requested_version integer) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF requested_version IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'version cannot be NULL';
    END IF;
    IF EXISTS (SELECT FROM flood.model_version
               WHERE (model, version) = (model_name, requested_version) AND weights IS NULL) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the weights of version %s of model "%s" were deleted',
                             requested_version, model_name),
            DETAIL = 'Only the newest keep_versions retrained versions keep their weights.',
            HINT = 'Choose a version whose weights_bytes in flood.versions is not NULL.';
    END IF;
    UPDATE flood.model m SET live_version = v.version
    FROM flood.model_version v
    WHERE m.model = model_name AND (v.model, v.version) = (model_name, requested_version);
    IF NOT FOUND THEN
        RAISE undefined_object USING
            MESSAGE = format('model "%s" has no version %s', model_name, requested_version),
            HINT = 'View flood.versions lists the versions.';
    END IF;
    PERFORM flood.resolve_thresholds(model_name, NULL);
END
$$;
COMMENT ON FUNCTION flood.promote_version(text, integer) IS 'Implements flood_promote';

CREATE FUNCTION @extschema@.flood_promote(model text, version integer) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_promote(text, integer) IS
    'Makes an earlier or later version the live one';

-- Creates the model if it does not exist, makes its next version number live, and returns it.
CREATE FUNCTION flood.allocate_version(
    model_name text, caller flood.role, new_target text, keep_queries boolean) RETURNS integer
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old_version integer := (SELECT live_version FROM flood.model WHERE model = model_name);
    new_version integer := (SELECT coalesce(max(version), 0) + 1 FROM flood.model_version
                            WHERE model = model_name);
    old_target text := flood.get_live_target(model_name);
    default_keep_versions CONSTANT integer := 10;
BEGIN
    INSERT INTO flood.model AS m (model, owner, live_version, keep_versions)
    VALUES (model_name, caller, new_version, default_keep_versions)
    ON CONFLICT (model) DO UPDATE
    SET live_version = new_version,
        owner = CASE WHEN m.owner::text = '' THEN caller ELSE m.owner END;

    INSERT INTO flood.model_query (model, version, purpose, owner, query, search_path, time_zone,
                                   date_style, settings)
    SELECT model, new_version, purpose, owner, query, search_path, time_zone, date_style, settings
    FROM flood.model_query
    WHERE keep_queries AND model = model_name AND version = old_version;

    IF old_target <> new_target
       AND EXISTS (SELECT FROM flood.threshold_rule
                   WHERE model = model_name AND value IS NOT NULL AND target = old_target) THEN
        RAISE WARNING 'the levels set for target "%" of model "%" do not apply to "%"',
            old_target, model_name, new_target
            USING HINT = 'Set them again with flood_set_threshold.';
    END IF;
    RETURN new_version;
END
$$;
COMMENT ON FUNCTION flood.allocate_version(text, flood.role, text, boolean) IS
    'Allocates a model''s next version number and makes it live';

-- The text of a query and of the views, policies and functions that it names, transitively.
CREATE FUNCTION flood.get_reachable_code(query text) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE object (oid, name, kind) AS (
        SELECT oid, relname, 'view' FROM pg_class WHERE oid >= 16384 AND relkind = 'v'
        UNION ALL SELECT oid, relname, 'table' FROM pg_class WHERE oid >= 16384 AND relrowsecurity
        UNION ALL SELECT oid, proname, 'function' FROM pg_proc WHERE oid >= 16384
    ), reachable (code) AS (
        SELECT lower(query COLLATE "C")
        UNION
        SELECT lower(CASE kind
            WHEN 'view' THEN pg_get_viewdef(o.oid)
            WHEN 'table' THEN (SELECT string_agg(pg_get_expr(polqual, polrelid), ' ')
                               FROM pg_policy WHERE polrelid = o.oid)
            ELSE (SELECT concat(prosrc, ' ', pg_get_function_sqlbody(p.oid))
                  FROM pg_proc p WHERE p.oid = o.oid) END COLLATE "C")
        FROM reachable JOIN object o ON strpos(code, lower(name)) > 0
        WHERE name !~ '^\w+$' OR lower(name) = ANY (regexp_split_to_array(code, '\W+'))
    )
    SELECT string_agg(code, ' ') FROM reachable
$$;
COMMENT ON FUNCTION flood.get_reachable_code(text) IS
    'The lower-case text of a query and of the user-defined objects that it names';

-- A custom setting may contain a secret, so it is stored only if the query can read it, and only
-- from the owner's session. When another role stores a query, the live version's custom settings
-- are kept. application_name counts as a custom setting, since it is usually set and rarely read.
CREATE FUNCTION flood.choose_settings(
    model_name text, query_purpose text, query text, session_settings text[], is_owner boolean)
    RETURNS text[] LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(array_agg(setting ORDER BY setting), '{}')
    FROM (SELECT unnest(session_settings), true
          UNION ALL
          SELECT unnest(settings), false FROM flood.model m JOIN flood.model_query q USING (model)
          WHERE (model, q.version, purpose) = (model_name, m.live_version, query_purpose)
         ) AS candidate (setting, is_from_session),
         lower(split_part(setting, '=', 1) COLLATE "C") AS name
    WHERE CASE WHEN name !~ '\.' AND name <> 'application_name' THEN is_from_session
               WHEN is_from_session <> is_owner THEN false
               ELSE split_part(name, '.', 1) IN (SELECT extname FROM pg_extension)
                    OR strpos((SELECT flood.get_reachable_code($3)), name) > 0 END
$$;
COMMENT ON FUNCTION flood.choose_settings(text, text, text, text[], boolean) IS
    'The name=value settings to store with a query';

-- An empty new_query removes the query. should_update_peers also updates the versions whose queries
-- equal the live version's, since a renamed source table affects them too.
CREATE FUNCTION flood.put_query(
    model_name text, should_update_peers boolean, new_purpose text, new_query text,
    new_search_path text, new_time_zone text, new_date_style text, new_settings text[])
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    model_row flood.model := (SELECT m FROM flood.model m WHERE model = model_name);
    versions integer[] := ARRAY[model_row.live_version];
BEGIN
    IF should_update_peers THEN
        WITH version_queries AS (
            SELECT v.version, ARRAY(SELECT q.query FROM flood.model_query q
                                    WHERE (q.model, q.version) = (v.model, v.version)
                                      AND q.purpose IN ('query', new_purpose)
                                    ORDER BY q.purpose) AS queries
            FROM flood.model_version v WHERE v.model = model_name)
        SELECT array_agg(version) INTO versions FROM version_queries
        WHERE queries = (SELECT queries FROM version_queries
                         WHERE version = model_row.live_version);
    END IF;

    DELETE FROM flood.model_query
    WHERE model = model_name AND version = ANY (versions) AND purpose = new_purpose;
    INSERT INTO flood.model_query (model, version, purpose, owner, query, search_path, time_zone,
                                   date_style, settings)
    SELECT model_name, version, new_purpose, model_row.owner, new_query, new_search_path,
           new_time_zone, new_date_style, new_settings
    FROM unnest(versions) AS version
    WHERE new_query <> '';
END
$$;
COMMENT ON FUNCTION flood.put_query(text, boolean, text, text, text, text, text, text[]) IS
    'Stores a model''s query or its weather query';

-- The new owner accepts the queries that flood.models shows. Those of the other versions are
-- replaced by them, so that a rollback cannot run text that only a former owner has seen.
CREATE FUNCTION flood.change_owner(model_name text, new_owner flood.role) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    current_version integer;
    unaccepted_versions integer[];
BEGIN
    UPDATE flood.model SET owner = new_owner WHERE model = model_name
    RETURNING live_version INTO current_version;
    UPDATE flood.model_query SET owner = new_owner
    WHERE model = model_name AND version = current_version;

    unaccepted_versions := ARRAY(SELECT DISTINCT version FROM flood.model_query
                                 WHERE model = model_name AND owner::text <> new_owner::text);
    DELETE FROM flood.model_query WHERE model = model_name AND version = ANY (unaccepted_versions);
    INSERT INTO flood.model_query (model, version, purpose, owner, query, search_path, time_zone,
                                   date_style, settings)
    SELECT model, other_version, purpose, owner, query, search_path, time_zone, date_style, settings
    FROM flood.model_query, unnest(unaccepted_versions) AS other_version
    WHERE model = model_name AND version = current_version;
END
$$;
COMMENT ON FUNCTION flood.change_owner(text, flood.role) IS
    'Transfers a model and its stored queries to another role';

CREATE FUNCTION @extschema@.flood_alter(
    model text, query text DEFAULT NULL, weather text DEFAULT NULL, owner name DEFAULT NULL,
    retention interval DEFAULT NULL, keep_versions integer DEFAULT NULL) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_alter';
COMMENT ON FUNCTION @extschema@.flood_alter(text, text, text, name, interval, integer) IS
    'Changes a model''s query, weather query, owner, retention or number of versions with weights';

CREATE FUNCTION @extschema@.flood_drop(model text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_drop';
COMMENT ON FUNCTION @extschema@.flood_drop(text) IS 'Removes a model and all its stored data';

CREATE FUNCTION @extschema@.flood_export(model text) RETURNS bytea
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_export';
COMMENT ON FUNCTION @extschema@.flood_export(text) IS 'The weights of a model''s live version';

CREATE FUNCTION @extschema@.flood_import(model text, weights bytea, query text DEFAULT NULL)
    RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME', 'flood_import';
COMMENT ON FUNCTION @extschema@.flood_import(text, bytea, text) IS
    'Stores exported weights as a model''s live version, and returns its number';

-- Keeps the versions that were trained or imported explicitly, the live version, previous_version
-- (from which it was retrained), and the row of any version that an archived forecast references.
-- A version beyond keep_versions loses only what grows with the number of series.
CREATE FUNCTION flood.expire_versions(model_name text, previous_version integer) RETURNS void
    LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH expired AS MATERIALIZED (
        SELECT model, version FROM flood.model m JOIN flood.model_version USING (model)
        WHERE model = model_name AND origin = 'retrained' AND trained_at < now() - m.retention
          AND version NOT IN (m.live_version, previous_version)
          AND version NOT IN (SELECT DISTINCT version FROM flood.issued_forecast
                              WHERE model = model_name)
    ), deleted_queries AS (
        DELETE FROM flood.model_query WHERE (model, version) IN (TABLE expired)
    ), deleted_series AS (
        DELETE FROM flood.version_series WHERE (model, version) IN (TABLE expired)
    ), deleted_changes AS (
        DELETE FROM flood.threshold_change c USING flood.model m
        WHERE c.model = model_name AND m.model = model_name AND c.changed_at < now() - m.retention
    ), deleted_epochs AS (
        DELETE FROM flood.version_epoch WHERE (model, version) IN (TABLE expired)
    )
    DELETE FROM flood.model_version WHERE (model, version) IN (TABLE expired);

    WITH surplus AS MATERIALIZED (
        SELECT model, version
        FROM flood.model m JOIN (
            SELECT model, version, row_number() OVER (ORDER BY version DESC) AS rank
            FROM flood.model_version
            WHERE model = model_name AND origin = 'retrained' AND weights IS NOT NULL
        ) AS retrained USING (model)
        WHERE rank > m.keep_versions AND version NOT IN (m.live_version, previous_version)
    ), deleted_series AS (
        DELETE FROM flood.version_series WHERE (model, version) IN (TABLE surplus)
    )
    UPDATE flood.model_version SET weights = NULL, holdout_weights = NULL
    WHERE (model, version) IN (TABLE surplus)
$$;
COMMENT ON FUNCTION flood.expire_versions(text, integer) IS
    'Applies retention and keep_versions to the retrained versions and threshold changes of a model';

CREATE FUNCTION @extschema@.flood_retrain(
    INOUT model text, OUT version integer, OUT outcome text, OUT judged_rows bigint,
    OUT error_ratio float8, OUT worse_series text, OUT seconds float8)
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_retrain';
COMMENT ON FUNCTION @extschema@.flood_retrain(text) IS
    'Fine-tunes a model on new or corrected rows, unless the result fails validation';
