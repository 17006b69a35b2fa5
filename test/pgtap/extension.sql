-- The extension works in any schema, is documented, and leaves no object behind when dropped.
SELECT plan(18 + count(*)::int) FROM pg_views WHERE schemaname = 'flood';
SET client_min_messages = error;
DROP EXTENSION pg_flood;

CREATE SCHEMA "River Tools; x.y";
CREATE TEMP VIEW objects AS
SELECT pg_describe_object(classid, objid, 0) FROM pg_depend
UNION SELECT nspname FROM pg_namespace
UNION SELECT rolname FROM pg_roles;
CREATE TEMP TABLE initial_objects (object text);
CREATE TEMP TABLE member (classid oid, objid oid, type text, identity text);
\set manual `cat docs/reference.md`
INSERT INTO initial_objects TABLE objects;

CREATE EXTENSION pg_flood SCHEMA "River Tools; x.y";
\set s '"River Tools; x.y"'
\set fast_options '''{"members": 1, "epochs": 1, "lookback": 14}'''

SELECT is(version, 1, 'train')
FROM :s.flood_train('m', 'TABLE gauge', 'flow_m3s', until => '2023-06-30', options => :fast_options);
SELECT :s.flood_set_threshold('m', 'low', 1), :s.flood_set_threshold('m', 'rare', return_period => 5),
       :s.flood_grant('m', 'public') \gset
SELECT is(alerts, 1, 'issue') FROM :s.flood_issue('m');
SELECT is(count(*), 7::bigint, 'predict') FROM :s.flood_predict('m');
SELECT is(count(*), 7::bigint, 'score') FROM :s.flood_score('m');
SELECT is(count(*), 7::bigint, 'backtest') FROM :s.flood_backtest('m', 1);
SELECT is(count(*), 6::bigint, 'return levels') FROM :s.flood_return_levels('m');
SELECT is(count(*), 5::bigint, 'analogs') FROM :s.flood_analogs('m');
SELECT matches(:s.flood_report('m'), 'relies on.*rain_mm',
               'the report, including its plots and feature importance');
SELECT ok(:s.flood_nse(flow_m3s, forecast) > 0 AND :s.flood_kge(flow_m3s, forecast) > 0
          AND :s.flood_brier(flow_m3s > 60, probability) < 0.25,
          'window functions and score aggregates')
FROM (SELECT lead(flow_m3s) OVER w AS flow_m3s, :s.flood_predict('m', g) OVER w AS forecast,
             :s.flood_probability('m', g, 1, 60) OVER w AS probability
      FROM gauge g WINDOW w AS (ORDER BY day)) pairs;
SELECT is(:s.flood_import('copy', :s.flood_weights(g, 'flow_m3s', :fast_options)), 1,
          'weights')
FROM gauge g;
SELECT is(:s.flood_describe(:s.flood_export('copy')) ->> 'kind', 'forecaster', 'export');
SELECT is(:s.flood_reconstruct(w, :s.flood_apply(w, '{3}')), '{3}', 'learners')
FROM :s.flood_fit('pca', 'VALUES (1), (3)') w;
SELECT ok(outcome IN ('accepted', 'rejected'), 'retrain') FROM :s.flood_retrain('m');
SELECT :s.flood_promote('m', 1), :s.flood_alter('m', retention => '1 year'), :s.flood_revoke('m', 'public'),
       :s.flood_drop_threshold('m', 'low'), :s.flood_unschedule('m'), :s.flood_drop('copy') \gset

INSERT INTO member
SELECT classid, objid, type, identity
FROM pg_depend JOIN pg_extension e ON refobjid = e.oid, pg_identify_object(classid, objid, 0)
WHERE extname = 'pg_flood' AND deptype = 'e';
SELECT lives_ok('TABLE ' || identity, identity) FROM member WHERE type = 'view';

-- Array types and the row types of relations are members too, from PostgreSQL 17 on.
SELECT is_empty($$
    SELECT identity FROM member
    WHERE obj_description(objid, classid::regclass::name) IS NULL
      AND identity !~ '\[\]$' AND NOT (type = 'type' AND identity IN (
          SELECT identity FROM member WHERE type IN ('table', 'view')))$$,
                'every object has a comment');

SELECT is_empty(format($$
    WITH entry AS (SELECT regexp_split_to_table(%L, '\n[|\n]') AS text),
    described (owner, name) AS (
        SELECT proname::text, unnest(proname::text || proargnames || ARRAY(
            SELECT attname::text FROM pg_type JOIN pg_attribute ON attrelid = typrelid
            WHERE pg_type.oid = prorettype))
        FROM member JOIN pg_proc ON oid = objid WHERE pronamespace <> 'flood'::regnamespace
        UNION ALL
        SELECT identity, attname FROM member JOIN pg_attribute ON attrelid = objid
        WHERE type = 'view' AND has_table_privilege('public', objid, 'SELECT')
        UNION ALL
        SELECT name, name FROM pg_settings WHERE name ^@ 'pg_flood.')
    SELECT * FROM described
    WHERE NOT EXISTS (SELECT FROM entry WHERE text ~ ('\m' || owner || '\M')
                      AND text ~ ('\m' || name || '\M'))$$, :'manual'),
    'the reference names every function, argument, view, column and setting');

BEGIN;
CREATE ROLE unprivileged;
CREATE SCHEMA unprivileged_schema AUTHORIZATION unprivileged;
CREATE FUNCTION drop_owned_schema() RETURNS void
LANGUAGE sql SECURITY DEFINER AS 'DROP SCHEMA unprivileged_schema';
ALTER FUNCTION drop_owned_schema OWNER TO unprivileged;
SELECT lives_ok('SELECT drop_owned_schema()',
                'a superuser can drop a schema through an unprivileged role''s function');
ALTER SCHEMA flood RENAME TO other;
SELECT lives_ok('DROP OWNED BY unprivileged', 'DROP OWNED works after schema flood is renamed');
ALTER SCHEMA other RENAME TO flood;
DROP ROLE unprivileged;
COMMIT;

DROP EXTENSION pg_flood;
SELECT set_eq('TABLE objects', 'TABLE initial_objects', 'DROP EXTENSION leaves no object behind');
SELECT * FROM finish();
