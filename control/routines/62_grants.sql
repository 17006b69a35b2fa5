-- Sharing a model.

CREATE FUNCTION flood.resolve_grantee(role_name name) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF role_name IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'role cannot be NULL';
    ELSIF role_name::text::flood.role::text <> '' THEN
        RETURN role_name;
    ELSIF role_name = 'PUBLIC' THEN
        RETURN 'public';
    END IF;
    RAISE undefined_object USING MESSAGE = format('role "%s" does not exist', role_name);
END
$$;
COMMENT ON FUNCTION flood.resolve_grantee(name) IS
    'Validates a grantee: an existing role''s name, or PUBLIC';

CREATE FUNCTION flood.remove_grantee(model_name text, role_name name) RETURNS void
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    UPDATE flood.model
    SET grantees = array_remove(array_remove(grantees::text[], ''),
                                flood.resolve_grantee(role_name))::flood.role[]
    WHERE model = model_name
$$;
COMMENT ON FUNCTION flood.remove_grantee(text, name) IS 'Implements flood_revoke';

CREATE FUNCTION flood.add_grantee(model_name text, role_name name) RETURNS void
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT flood.remove_grantee(model_name, role_name);
    UPDATE flood.model SET grantees = grantees || flood.resolve_grantee(role_name)::flood.role
    WHERE model = model_name
$$;
COMMENT ON FUNCTION flood.add_grantee(text, name) IS 'Implements flood_grant';

CREATE FUNCTION @extschema@.flood_grant(model text, role name) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_grant(text, name) IS
    'Lets a role, or PUBLIC, see a model''s forecasts and its target''s history';

CREATE FUNCTION @extschema@.flood_revoke(model text, role name) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_revoke(text, name) IS
    'Revokes the access that flood_grant gave';
