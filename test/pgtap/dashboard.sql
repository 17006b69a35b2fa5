-- The queries of the Grafana dashboard and of the manual after macro expansion, and column comments.
BEGIN;
SELECT plan(46);
SET LOCAL client_min_messages = error;
\set dashboard `cat docs/grafana-dashboard.json`
\set manual `cat docs/operations.md`

SELECT is_empty($$SELECT attrelid::regclass, attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
                  WHERE relnamespace = 'flood'::regnamespace AND relkind = 'v'
                    AND col_description(attrelid, attnum) IS NULL$$, 'every view column has a comment');
SELECT matches(col_description(attrelid, attnum), 'observed target',
               'the comment for one view overrides that for the column name')
FROM pg_attribute WHERE (attrelid, attname) = ('flood.observations'::regclass, 'value');

CREATE TABLE queries AS
SELECT coalesce(owner ->> 'title', owner ->> 'name') || coalesce(' ' || (target ->> 'refId'), '') AS name,
       coalesce(target ->> 'rawSql', target #>> '{}') AS query, target ->> 'format' AS format
FROM (VALUES ('$.panels[*]', '$.targets[*]'), ('$.annotations.list[*]', '$.target'),
             ('$.templating.list[*] ? (@.type == "query")', '$.query')) AS paths (owner_path, target_path),
     jsonb_path_query(:'dashboard', owner_path::jsonpath) AS owner,
     jsonb_path_query(owner, target_path::jsonpath) AS target;
SELECT is(count(*), regexp_count(:'dashboard', '"SELECT ')::bigint, 'every query of the file is found') FROM queries;

-- Expands the macros as Grafana's PostgreSQL data source does, for May and June 2024.
CREATE FUNCTION expand_macros(query text, model text, series text) RETURNS text LANGUAGE sql AS $body$
    SELECT replace(replace(replace(replace(
               regexp_replace(query, '\$__timeFilter\((\w+)\)', '\1 BETWEEN $__timeFrom() AND $__timeTo()', 'g'),
               '$__timeFrom()', '''2024-05-01T00:00:00Z'''), '$__timeTo()', '''2024-06-30T00:00:00Z'''),
               '${model:sqlstring}', quote_literal(model)), '${series:sqlstring}', quote_literal(series))
$body$;

CREATE FUNCTION fetch_rows(query text) RETURNS SETOF jsonb LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format(E'SELECT to_jsonb(result) FROM (%s\n) result', query);
END $$;

CREATE TABLE history AS
SELECT series, day, rain_mm, flow_m3s * scale AS flow_m3s
FROM gauge, (VALUES ('o''brien', 1), ('other', 2)) AS network (series, scale);
CREATE TABLE received AS SELECT * FROM history WHERE day <= '2024-05-20';
SELECT FROM flood_train('network', 'TABLE received', 'flow_m3s', series_column => 'series',
                        options => '{"members": 1, "epochs": 2, "lookback": 14}');
SELECT FROM flood_train('river', $$SELECT day, rain_mm, flow_m3s FROM received WHERE series <> 'other'$$,
                        'flow_m3s', options => '{"members": 1, "epochs": 2}');
CREATE TABLE selections (model, series) AS VALUES ('network', 'o''brien'), ('river', 'river');
CREATE ROLE dashboard;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO dashboard;
SELECT count(flood_grant(model, 'dashboard')), count(flood_issue(model)) FROM selections \gset

SELECT bag_eq(format('SELECT observed_at::date, value FROM flood.observations
                      WHERE (model, coalesce(series, model)) = (%L, %L)', model, series),
              $$SELECT day, flow_m3s FROM received WHERE series <> 'other' AND day > date '2024-05-20' - 90$$,
              model || ': the first issue archives 90 days of history')
FROM selections;
SELECT is(count(*), 20::bigint, model || ': the forecast panel shows that history at once')
FROM selections, queries, fetch_rows(expand_macros(query, model, series))
WHERE name = 'Latest forecast: $series A' GROUP BY model;

DO $$
BEGIN
    FOR day_index IN 1..3 LOOP
        INSERT INTO received SELECT * FROM history WHERE day = date '2024-05-20' + day_index;
        PERFORM flood_issue(model) FROM selections;
    END LOOP;
END $$;

SET LOCAL ROLE dashboard;
SELECT isnt_empty(expand_macros(query, model, series), format('%s: %s returns rows', model, name))
FROM selections, queries;

-- Grafana needs a sorted column "time", and takes any text column but "metric" for a label.
SELECT ok(array_agg(fields ->> 'time' ORDER BY ordinal) = array_agg(fields ->> 'time' ORDER BY fields ->> 'time')
          AND bool_and(fields ? 'time' AND NOT fields - 'time' - 'metric' @? '$.* ? (@.type() == "string")')
          AND count(*) = count(DISTINCT (fields -> 'time', fields -> 'metric')),
          name || ' has one row per time and metric, in time order')
FROM queries, fetch_rows(expand_macros(query, 'network', 'other')) WITH ORDINALITY AS result (fields, ordinal)
WHERE format = 'time_series' GROUP BY name;

SELECT bag_eq(expand_macros(query, 'network', ''), $${o'brien, other}$$::text[], 'the series variable')
FROM queries WHERE name = 'series';

-- The manual's queries, changed as its text advises.
SELECT isnt_empty(expand_macros(regexp_replace(query, $$(\w+) >= '2024-05-30'$$, '$__timeFilter(\1)'), '', ''),
                  'the manual: ' || substring(query, '-- ([^\n]*)'))
FROM string_to_table(substring(:'manual', '-- Time series panel: observations[^`]*'), ';') AS query
WHERE query ~ 'SELECT';
SELECT * FROM finish();
ROLLBACK;
