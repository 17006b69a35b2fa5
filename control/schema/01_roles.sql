-- Schema flood, and the type that stores a model's owner and grantees.

-- Fails if the schema exists, since its creator could have put objects in it.
CREATE SCHEMA flood;
COMMENT ON SCHEMA flood IS 'Models, thresholds and forecasts of pg_flood';

CREATE TYPE flood.role;

CREATE FUNCTION flood.role_in(cstring) RETURNS flood.role
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_role_in';
COMMENT ON FUNCTION flood.role_in(cstring) IS
    'Text input of flood.role; an unknown name yields the empty role';

CREATE FUNCTION flood.role_out(flood.role) RETURNS cstring
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_role_out';
COMMENT ON FUNCTION flood.role_out(flood.role) IS
    'Text output of flood.role; the empty role yields an empty string';

CREATE TYPE flood.role (INPUT = flood.role_in, OUTPUT = flood.role_out, LIKE = pg_catalog.oid);
COMMENT ON TYPE flood.role IS
    'A role reference that follows renames, and is empty if the role is dropped or not restored';
