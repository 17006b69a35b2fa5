-- Reads a release's answers.tsv from standard input, reruns each query, and reports in TAP format.
-- New columns are ignored. Numbers have a tolerance for floating-point differences between CPUs.
\set ON_ERROR_STOP on
\ir run_query.sql
CREATE TEMP TABLE recorded (query text, rows jsonb);
\copy recorded FROM pstdin
SELECT 'not ok - the release has no recorded queries' WHERE NOT EXISTS (TABLE recorded);

WITH rerun AS MATERIALIZED (SELECT *, run_query(query) AS actual_rows FROM recorded)
SELECT CASE WHEN jsonb_array_length(actual_rows) = jsonb_array_length(rows) AND changes IS NULL
            THEN 'ok - ' ELSE 'not ok - ' END || concat_ws(E'\n# ', query, changes)
FROM rerun, LATERAL (
    SELECT string_agg(format('row %s: %s was %s and is %s', number, key, old, new), E'\n# ')
    FROM jsonb_array_elements(rows) WITH ORDINALITY r (fields, number),
         jsonb_each(fields) f (key, old),
         LATERAL (SELECT actual_rows -> number::int - 1 -> key) n (new)
    WHERE CASE WHEN jsonb_typeof(old) = 'number' AND jsonb_typeof(new) = 'number'
               THEN abs(new::float8 - old::float8) > 1e-4 * (1 + abs(old::float8))
               ELSE new IS DISTINCT FROM old END) c (changes);
