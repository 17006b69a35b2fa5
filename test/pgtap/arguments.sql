-- Sets each argument of each function in turn to NULL, an empty value or an extreme value. Within the
-- timeout, the call must return a result without NaN or raise one of the extension's own errors.
SET client_min_messages = error;
SET TimeZone = 'Asia/Tokyo';

CREATE ROLE reader;
CREATE TABLE river AS
SELECT site, day, rain_mm, flow_m3s FROM gauge, unnest('{a, b}'::text[]) site WHERE day >= '2024-03-01';
SELECT FROM flood_train('m', 'TABLE river', 'flow_m3s', 2, 'site', known_ahead => '{rain_mm}',
                        options => '{"members": 1, "epochs": 1, "hidden": []}');
SELECT flood_set_threshold('m', 'flood', 20), flood_issue('m') \gset
CREATE TABLE weights AS
SELECT flood_export('m') AS forecaster, flood_fit('pca', 'VALUES (1), (2)') AS learner;

-- A valid value for each argument name. A NULL routine applies to every function.
CREATE TABLE valid_values (argument text, value text, routine text);
INSERT INTO valid_values VALUES
    ('model', $$'m'$$, NULL), ('query', $$'TABLE river'$$, NULL), ('target', $$'flow_m3s'$$, NULL),
    ('series', $$'a'$$, NULL), ('level', $$'flood'$$, NULL), ('role', $$'reader'$$, NULL),
    ('version', '1', NULL), ('observation', 'r', NULL), ('observed', '(flow_m3s > 9)::int', NULL),
    ('forecast', '0.3', NULL), ('input', $$'{1}'$$, NULL), ('projection', $$'{1}'$$, NULL),
    ('weights', '(SELECT forecaster FROM weights)', NULL), ('folds', '1', NULL),
    ('alert_id', '1', NULL), ('sender', $$'floods@example.org'$$, NULL),
    ('options', $$'{"members": 1, "epochs": 1, "hidden": []}'$$, NULL),
    ('weights', '(SELECT learner FROM weights)', 'flood_apply'),
    ('weights', '(SELECT learner FROM weights)', 'flood_reconstruct'),
    ('kind', $$'mlp'$$, 'flood_fit'), ('query', $$'VALUES (1, 2), (2, 3)'$$, 'flood_fit'),
    ('series_column', $$'site'$$, 'flood_train'), ('value', '30', 'flood_set_threshold'),
    ('series', 'NULL', 'flood_drop_threshold'), ('issue', $$'0 * * * *'$$, 'flood_schedule');

CREATE TABLE edge_values (type regtype, value text);
INSERT INTO edge_values SELECT type::regtype, unnest('NULL'::text || expressions) FROM (VALUES
    ('text', ARRAY[$$''$$,
                   $$(SELECT string_agg(md5(i::text), 'é%s''"\') FROM generate_series(1, 9999) i)$$]),
    ('name', ARRAY[$$''$$, $$repeat('é%s''"\', 100)$$]),
    ('bytea', ARRAY[$$''$$, $$repeat('x', 1000000)$$, $$(SELECT substr(forecaster, 1, 99) FROM weights)$$]),
    ('boolean', '{}'),
    ('integer', ARRAY['0', '-1', '2147483647', $$'-2147483648'$$]),
    ('bigint', ARRAY['0', '-1', '9223372036854775807', $$'-9223372036854775808'$$]),
    ('float8', ARRAY['0', '-1', '1e308', '-1e308', '5e-324', '1 - 1e-16',
                     $$'NaN'$$, $$'inf'$$, $$'-inf'$$]),
    ('timestamptz', ARRAY[$$'infinity'$$, $$'-infinity'$$, $$'4714-11-24 00:00Z BC'$$,
                          $$'294276-12-31 23:59Z'$$, $$'19999-01-01'$$, $$'4000-01-01 BC'$$]),
    ('interval', ARRAY[$$'0'$$, $$'-1 day'$$, $$'1 us'$$, $$'178000000 years'$$, $$'-178000000 years'$$,
                       $$'2147483647 days'$$, $$'2562047788 hours'$$,
                       $$'1 month -30 days'$$, $$'100 years'$$]),
    ('text[]', ARRAY[$$'{}'$$, $$'{NULL}'$$, $$'{{""},{""}}'$$,
                     $$array_fill('rain_mm'::text, '{100000}')$$]),
    ('float8[]', ARRAY[$$'{}'$$, $$'{NULL}'$$, $$'{NaN}'$$, $$'{inf}'$$, $$'{1e308}'$$, $$'{0}'$$,
                       $$'{{2},{3}}'$$,
                       $$array_fill(2, '{1000000}')$$]),
    ('jsonb', ARRAY[$$'null'$$, $$'[]'$$, $$'{"": 1}'$$, $$'{"epochs": 1e9999}'$$, $$'{"horizon": 1e9999}'$$,
                    $$'{"step": ""}'$$, $$jsonb_build_object('time_zone', repeat('x', 1000000))$$,
                    $$jsonb_build_object('missing', array_fill(1, '{100000}'))$$,
                    $$'{"hidden": ' || repeat('[', 999) || repeat(']', 999) || '}'$$]),
    ('record', ARRAY['ROW()', 'ROW(NULL)', $$ROW(repeat('x', 1000000))$$])
) AS types (type, expressions);

-- One assertion for each edge value, each function, and each edge value of each argument. Functions
-- are counted as members of the extension, independently of the view that generates the calls.
SELECT plan((1 + (SELECT count(*) FROM edge_values) + sum(1 + (
    SELECT count(*) FROM unnest(proargtypes) AS type JOIN edge_values USING (type))))::int)
FROM pg_extension e
JOIN pg_depend ON (refobjid, classid, deptype) = (e.oid, 'pg_proc'::regclass, 'e')
JOIN pg_proc p ON (p.oid, pronamespace) = (objid, extnamespace)
WHERE extname = 'pg_flood';

CREATE VIEW argument AS
SELECT p.oid, p.prokind, p.proname, a.ordinal, a.type::regtype, n.name,
       a.ordinal <= p.pronargs - p.pronargdefaults AS is_required,
       (SELECT value FROM valid_values WHERE argument = n.name AND coalesce(routine = p.proname, true)
        ORDER BY routine LIMIT 1) AS valid_value
FROM pg_proc p, unnest(p.proargtypes) WITH ORDINALITY AS a (type, ordinal),
     LATERAL (SELECT p.proargnames[a.ordinal] AS name) n
WHERE p.proname LIKE 'flood\_%' AND p.pronamespace = 'public'::regnamespace;

SELECT is_empty('SELECT proname, name FROM argument
                 WHERE is_required AND valid_value IS NULL OR type NOT IN (SELECT type FROM edge_values)',
                'every argument has a valid value and edge values');

-- An error in the value itself would otherwise count as a rejection by the function.
SELECT lives_ok(format('SELECT (%s)::%s', value, type), format('%s is a valid %s', value, type))
FROM edge_values;

-- Builds a call with argument replaced_ordinal (0 for none) set to edge_value. Aggregates do not
-- support named notation.
CREATE FUNCTION build_call(routine oid, replaced_ordinal bigint, edge_value text)
RETURNS text LANGUAGE sql AS $$
    SELECT format(CASE prokind WHEN 'f' THEN 'SELECT %s(%s)::text'
                               WHEN 'a' THEN 'SELECT %s(%s)::text FROM river r WHERE site = ''a'''
                               ELSE 'SELECT (%s(%s) OVER (PARTITION BY site ORDER BY day))::text
                                     FROM river r' END,
                  proname, string_agg(format('%s(%s)%s',
                                             CASE WHEN prokind <> 'a' THEN name || ' => ' END, value,
                                             '::' || nullif(type::text, 'record')), ', ' ORDER BY ordinal))
    FROM argument, coalesce(CASE ordinal WHEN replaced_ordinal THEN edge_value END, valid_value) value
    WHERE oid = routine AND value IS NOT NULL GROUP BY prokind, proname
$$;

-- Runs call and rolls it back. Returns NULL on success, or else a description of the failure.
-- A generic server error is a failure even if may_reject, because it does not name the argument.
CREATE FUNCTION find_call_failure(call text, may_reject boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
    is_parsed boolean := false;
BEGIN
    EXECUTE 'PREPARE parsed_call AS ' || call;
    DEALLOCATE parsed_call;
    is_parsed := true;
    EXECUTE format('SELECT string_agg(result, '' '') FROM (%s) results (result)', call) INTO result;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION
    WHEN SQLSTATE 'UNDO0' THEN
        RETURN CASE WHEN result ~* '\mnan\M' THEN left(result, 200) END;
    WHEN OTHERS OR query_canceled THEN
        RETURN CASE WHEN NOT is_parsed
                         OR NOT may_reject AND SQLERRM !~ 'requires (extension )?pg_cron'
                         OR SQLSTATE ~ '^(XX|P0001|57|23|53[^4]|42883|42725|22012)'
                         OR SQLERRM ~ '^(timestamp|interval|integer|bigint) out of range|^index row'
                    THEN SQLSTATE || ' ' || left(SQLERRM, 200) END;
END $$;

SET statement_timeout = '10 s';
\ir ../valgrind.sql
SELECT format('SELECT is(find_call_failure(%L, %L), NULL, %L)', build_call(oid, ordinal, value), ordinal > 0,
              format('%s(%s => %s)', proname, name, value))
FROM (SELECT oid, proname, ordinal, name, value FROM argument JOIN edge_values USING (type)
      UNION ALL SELECT DISTINCT oid, proname, 0, 'all', 'valid values' FROM argument) cases
ORDER BY proname, oid, ordinal \gexec
SELECT * FROM finish();
