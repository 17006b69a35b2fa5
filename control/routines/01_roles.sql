-- Binary I/O and privilege checks for type flood.role, and the trigger that validates stored owners.

CREATE FUNCTION flood.role_recv(internal) RETURNS flood.role
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_role_recv';
COMMENT ON FUNCTION flood.role_recv(internal) IS 'Binary input of flood.role: the role name';

CREATE FUNCTION flood.role_send(flood.role) RETURNS bytea
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_role_send';
COMMENT ON FUNCTION flood.role_send(flood.role) IS 'Binary output of flood.role: the role name';

ALTER TYPE flood.role SET (RECEIVE = flood.role_recv, SEND = flood.role_send);

CREATE FUNCTION flood.has_privileges_of(flood.role) RETURNS boolean
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_has_rights_of';
COMMENT ON FUNCTION flood.has_privileges_of(flood.role) IS
    'Whether the current user is a superuser or has this role''s privileges';

CREATE FUNCTION flood.can_set_role(flood.role) RETURNS boolean
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_may_become';
COMMENT ON FUNCTION flood.can_set_role(flood.role) IS
    'Whether the current user could SET ROLE to this role';

CREATE FUNCTION flood.is_granted(flood.role[]) RETURNS boolean
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_is_granted';
COMMENT ON FUNCTION flood.is_granted(flood.role[]) IS
    'Whether these roles include PUBLIC or one whose privileges the current user has';

-- Without this check, a role that can write these tables directly, as when restoring a dump, could
-- make its own query run as any role.
CREATE FUNCTION flood.clear_owner_unless_authorized() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NEW.owner::text <> '' AND NOT flood.can_set_role(NEW.owner) THEN
        RAISE WARNING 'cleared the owner of model "%"', NEW.model
            USING DETAIL = format('The current user cannot SET ROLE to "%s".', NEW.owner),
                  HINT = 'A superuser can assign one with flood_alter(model, owner => role).';
        NEW.owner := '';
    END IF;
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION flood.clear_owner_unless_authorized() IS
    'Clears an owner to which the writing role cannot SET ROLE';

CREATE TRIGGER clear_owner BEFORE INSERT OR UPDATE ON flood.model
    FOR EACH ROW EXECUTE FUNCTION flood.clear_owner_unless_authorized();
CREATE TRIGGER clear_owner BEFORE INSERT OR UPDATE ON flood.model_query
    FOR EACH ROW EXECUTE FUNCTION flood.clear_owner_unless_authorized();
ALTER TABLE flood.model ENABLE ALWAYS TRIGGER clear_owner;
ALTER TABLE flood.model_query ENABLE ALWAYS TRIGGER clear_owner;
