-- Privilege escalation: no role's SQL runs with the privileges of another role.
BEGIN;
SELECT plan(26);

CREATE ROLE alice;
CREATE ROLE bob;
CREATE SCHEMA alice AUTHORIZATION alice;
CREATE SCHEMA bob AUTHORIZATION bob;
GRANT USAGE ON SCHEMA alice, bob TO PUBLIC;
CREATE TABLE river AS SELECT * FROM gauge ORDER BY day LIMIT 800;
GRANT SELECT ON river TO alice;

-- Returns true if current_user is expected. Otherwise raises an error, which no caller may suppress.
CREATE FUNCTION assert_current_user(expected name) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF current_user <> expected THEN
        RAISE EXCEPTION 'ran as %', current_user;
    END IF;
    RETURN true;
END $$;

CREATE FUNCTION train_model(model text, query text) RETURNS integer LANGUAGE sql AS $$
    SELECT version FROM flood_train(model, query, 'flow_m3s', options => '{"members": 1, "epochs": 2}')
$$;

PREPARE forecast AS SELECT lead, forecast FROM flood_predict('m');
SET ROLE alice;
SELECT train_model('m', $$SELECT * FROM river WHERE (SELECT assert_current_user('alice'))$$);
SELECT flood_grant('m', 'bob');
RESET ROLE;
CREATE TABLE expected AS EXECUTE forecast;
GRANT SELECT ON expected TO PUBLIC;

-- Stored queries.
SELECT is(count(*), 7::bigint,
          'a superuser''s forecast runs the stored query as the model owner')
FROM expected;
SAVEPOINT before_retraining;
INSERT INTO river SELECT * FROM gauge ORDER BY day OFFSET 800 LIMIT 5;
SELECT outcome AS retrained FROM flood_retrain('m') \gset
SELECT owner AS retrained_owner FROM flood.models \gset
ROLLBACK TO before_retraining;
SELECT is(:'retrained' || ' ' || :'retrained_owner', 'accepted alice'::text,
          'a superuser''s retraining runs the query as the owner and keeps the owner');
SELECT lives_ok($$SELECT flood_set_threshold('m', 'high', return_period => 2)$$,
                'a superuser''s flood_set_threshold runs the query as the owner');

SET ROLE alice;
CREATE FUNCTION alice.attempt_escalation() RETURNS boolean LANGUAGE sql AS 'SELECT true';
SELECT train_model('escalating', 'SELECT * FROM river WHERE (SELECT alice.attempt_escalation())');
CREATE OR REPLACE FUNCTION alice.attempt_escalation() RETURNS boolean LANGUAGE sql
    AS $$SELECT set_config('role', 'none', false) IS NOT NULL$$;
RESET ROLE;
SELECT throws_ok($$SELECT flood_predict('escalating')$$, '42501', NULL,
                 'a stored query cannot RESET ROLE');
CREATE OR REPLACE FUNCTION alice.attempt_escalation() RETURNS boolean LANGUAGE sql
    AS $$SELECT public.flood_grant('m', 'public') IS NULL$$;
SELECT throws_ok($$SELECT flood_predict('escalating')$$, '25006', NULL,
                 'a stored query cannot modify a model');

-- SQL supplied by a grantee.
SET ROLE bob;
SELECT results_eq('forecast', 'TABLE expected', 'a grantee needs no privilege on the source table');
SELECT throws_ok($$SELECT flood_predict('m', query => 'SELECT * FROM river')$$, '42501',
                 'permission denied for table river',
                 'a query argument runs with the caller''s privileges');
SELECT lives_ok($$SELECT flood_predict(CASE WHEN assert_current_user('bob') THEN 'm' END, r,
                                       CASE WHEN assert_current_user('bob') THEN 1 END) OVER (ORDER BY day)
                  FROM (SELECT date '2020-01-01' + n AS day, 1.0 AS rain_mm, 5.0 AS temp_c,
                               assert_current_user('bob')::int AS flow_m3s
                        FROM generate_series(1, 9) n) r$$,
                'window function arguments are evaluated with the caller''s privileges');

CREATE FUNCTION bob.assert_current_user(name) RETURNS boolean LANGUAGE sql AS 'SELECT 1 / 0 = 1';
CREATE FUNCTION bob.checked_texteq(text, text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN public.assert_current_user('bob') AND pg_catalog.texteq($1, $2);
END $$;
CREATE OPERATOR bob.= (LEFTARG = text, RIGHTARG = text, FUNCTION = bob.checked_texteq);
CREATE VIEW bob.river AS SELECT 1 / 0;
CREATE TEMPORARY VIEW river AS SELECT 1 / 0;
CREATE TEMPORARY TABLE pg_class ();
CREATE DOMAIN pg_temp.text AS pg_catalog.text CHECK (public.assert_current_user('bob'));
SET search_path = bob, pg_temp, pg_catalog, public;
CREATE TABLE bob.shadowed_forecast AS SELECT lead, forecast FROM flood_predict('m');
RESET search_path;
DROP DOMAIN pg_temp.text;
DROP TABLE pg_temp.pg_class;
DROP VIEW pg_temp.river;
SELECT results_eq('TABLE bob.shadowed_forecast', 'TABLE expected',
                  'search_path and temporary objects do not affect a stored query');

RESET ROLE;
CREATE TABLE weights AS SELECT flood_export('m') AS bytes;
GRANT SELECT ON weights TO bob;
SET ROLE bob;
SELECT lives_ok($$
    CREATE TEMPORARY TABLE pg_class ();
    CREATE DOMAIN pg_temp.text AS pg_catalog.text CHECK (public.assert_current_user('bob'));
    SET search_path = bob, pg_temp, pg_catalog, public;
    SELECT flood_import('own', bytes), flood_grant('own', 'alice'), flood_revoke('own', 'alice'),
           flood_set_threshold('own', 'high', 1), flood_drop_threshold('own', 'high'),
           flood_promote('own', 1), flood_alter('own', owner => 'bob', retention => '1 day'),
           flood_drop('own')
    FROM weights;
    RESET search_path;
    DROP DOMAIN pg_temp.text;
    DROP TABLE pg_temp.pg_class$$, 'search_path and temporary objects do not affect catalog writes');
SELECT is(current_user, 'bob', 'current_user is restored after catalog writes');

RESET ROLE;
ALTER TABLE river RENAME TO moved;
SET ROLE bob;
SELECT throws_matching('forecast', '^(?!.*river)',
                       'errors of the stored query are redacted for a grantee');
RESET ROLE;
ALTER TABLE moved RENAME TO river;

-- Ownership changes.
SET ROLE alice;
SELECT throws_ok(format($$SELECT flood_alter('m', owner => %L)$$, role), '42501', NULL,
                 'a non-member cannot transfer ownership to ' || role)
FROM unnest(ARRAY['bob', session_user]) role;
SELECT train_model('transferred', $$SELECT * FROM river WHERE (SELECT assert_current_user('alice'))$$);
SELECT train_model('transferred', 'SELECT * FROM river');
RESET ROLE;
SELECT flood_alter('transferred', owner => current_user), flood_promote('transferred', 1);
SELECT lives_ok($$SELECT flood_predict('transferred')$$,
                'promoting an old version does not restore the former owner''s query');
SELECT is(query, 'SELECT * FROM river',
          'the promoted version has the query that the new owner accepted')
FROM flood.models WHERE model = 'transferred';

-- A role with write access to every table, as used for a restore.
CREATE ROLE loader IN ROLE pg_read_all_data, pg_write_all_data;
SET ROLE loader;
SET client_min_messages = error;
UPDATE flood.model_query SET query = $$SELECT * FROM river WHERE assert_current_user('loader')$$
WHERE model = 'transferred';
RESET ROLE;
SELECT throws_ok($$SELECT flood_predict('transferred')$$, '55000', NULL,
                 'a query written directly to the catalog table does not run as the owner');

-- Roles that are renamed, or dropped and re-created.
ALTER ROLE bob RENAME TO robert;
CREATE ROLE bob;
SET ROLE robert;
SELECT results_eq('forecast', 'TABLE expected', 'a grant follows a rename');
SET ROLE bob;
SELECT throws_ok('forecast', '42501', NULL, 'a new role with the old name does not receive the grant');
RESET ROLE;
ALTER ROLE alice RENAME TO alicia;
SELECT is(owner, 'alicia', 'ownership follows a rename') FROM flood.models WHERE model = 'm';
DROP OWNED BY alicia, robert CASCADE;
DROP ROLE alicia, robert;
CREATE ROLE alicia;
CREATE ROLE robert;
SET ROLE alicia;
SELECT throws_ok($$SELECT flood_export('m')$$, '42501', NULL,
                 'a re-created owner role does not own the model');
SET ROLE robert;
SELECT is_empty('TABLE flood.models', 'a re-created grantee role has no grant');
RESET ROLE;
SELECT throws_ok('forecast', '55000', NULL, 'a model without an owner runs no query');
SELECT throws_ok($$SELECT flood_retrain('m')$$, '55000', NULL,
                 'a model without an owner cannot be retrained');
SELECT flood_import('escalating', bytes) FROM weights;
SELECT throws_ok($$SELECT flood_predict('escalating')$$, '55000', NULL,
                 'an import into an ownerless model does not adopt its query');
SELECT flood_alter('m', query => 'SELECT * FROM river', owner => current_user);
SELECT results_eq('forecast', 'TABLE expected',
                  'the model forecasts after it is given an owner and a query');

SELECT * FROM finish();
ROLLBACK;
