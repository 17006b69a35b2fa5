-- Sets the privileges on schema flood and its contents, and registers its tables for pg_dump.
--
-- It runs last, and skips the objects that an earlier script has handled (those in pg_init_privs or
-- extconfig), so an upgrade keeps the privileges that an administrator has changed.

DO $$
DECLARE
    handled_oids oid[] := ARRAY(
        SELECT objoid FROM pg_init_privs WHERE privtype = 'e'
        UNION ALL SELECT unnest(extconfig) FROM pg_extension WHERE extname = 'pg_flood');
    object record;
    grantee_name text;
BEGIN
    FOR object IN
        SELECT * FROM (
            SELECT oid, oid::regclass::text, relacl, relowner, relkind IN ('r', 'S'),
                   CASE WHEN 'security_barrier=true' = ANY (reloptions) THEN 'SELECT' END
            FROM pg_class WHERE relnamespace = 'flood'::regnamespace
            UNION ALL
            SELECT oid, 'SCHEMA flood', nspacl, nspowner, false, 'USAGE'
            FROM pg_namespace WHERE nspname = 'flood'
            UNION ALL
            -- Views call these with the reader's privileges. None is SECURITY DEFINER.
            SELECT oid, 'FUNCTION ' || oid::regprocedure, NULL, proowner, false, 'EXECUTE'
            FROM pg_proc WHERE pronamespace = 'flood'::regnamespace
        ) AS candidate (oid, name, acl, owner, is_dumped, public_privilege)
        WHERE oid <> ALL (handled_oids)
    LOOP
        -- Undoes ALTER DEFAULT PRIVILEGES.
        FOR grantee_name IN
            SELECT DISTINCT CASE grantee WHEN 0::oid THEN 'PUBLIC' ELSE grantee::regrole::text END
            FROM aclexplode(object.acl) WHERE grantee <> object.owner
        LOOP
            EXECUTE format('REVOKE ALL ON %s FROM %s', object.name, grantee_name);
        END LOOP;
        IF object.public_privilege IS NOT NULL THEN
            EXECUTE format('GRANT %s ON %s TO PUBLIC', object.public_privilege, object.name);
        END IF;
        IF object.is_dumped THEN
            PERFORM pg_extension_config_dump(object.oid, '');
        END IF;
    END LOOP;
END
$$;
