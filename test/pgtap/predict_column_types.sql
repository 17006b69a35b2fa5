-- flood_predict with series columns of many types, and with sub-daily and monthly time columns.
BEGIN;
SELECT plan(33);

CREATE TYPE bank AS ENUM ('right', 'left');
CREATE DOMAIN code AS varchar(8) NOT NULL;
CREATE TYPE river_location AS (river text, km int);
CREATE SCHEMA other_schema;
CREATE EXTENSION ltree SCHEMA other_schema;
CREATE TABLE "Wide table" AS
SELECT day AS "The day", flow_m3s * i AS "Flow", i AS int, i / 4.0 AS numeric, i / 3::float8 AS float,
       i = 1 AS boolean, md5(i::text)::uuid AS uuid, ('g' || i)::char(5) AS char, ('g\' || i)::code AS code,
       (enum_range(NULL::bank))[i] AS bank, date '2000-01-02' + i AS opened, ARRAY[i, 0] AS list,
       ROW('Olt', i)::river_location AS river_location, to_json(i) AS json, point(i, i) AS point,
       ('olt.g' || i)::other_schema.ltree AS ltree
FROM gauge, generate_series(1, 2) AS i
WHERE i = 1 OR day <= '2024-03-31';

CREATE FUNCTION train_and_get_issue_days(series_column text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL DateStyle = 'SQL, DMY';
    PERFORM flood_train('m', format('SELECT "The day", "Flow", %I FROM "Wide table"; -- all', series_column),
                        'Flow', horizon => 1, series_column => series_column, time_column => 'The day',
                        options => '{"members": 1, "epochs": 1, "hidden": [], "lookback": 8}');
    SET LOCAL DateStyle = 'ISO, MDY';
    RETURN (SELECT string_agg(concat_ws(' ', a.issued_at::date, a.forecast = b.forecast), ', '
                              ORDER BY a.issued_at)
            FROM flood_predict('m') a, flood_predict('m', a.series) b);
END $$;

CREATE VIEW kinds AS
SELECT attname::text AS kind FROM pg_attribute WHERE attrelid = '"Wide table"'::regclass AND attnum > 2;
SELECT is(train_and_get_issue_days(kind), '2024-03-31 t, 2024-06-30 t',
          'series column of type ' || kind) FROM kinds;

DO $$
DECLARE
    name text;
BEGIN
    FOR name IN SELECT kind FROM kinds WHERE kind NOT IN ('json', 'point') LOOP
        EXECUTE format('CREATE INDEX ON "Wide table" (%I, "The day")', name);
    END LOOP;
END $$;
ANALYZE "Wide table";
SET LOCAL enable_seqscan = off;
SELECT is(train_and_get_issue_days(kind), '2024-03-31 t, 2024-06-30 t',
          'indexed series column of type ' || kind) FROM kinds;
RESET enable_seqscan;

-- A row every 15 minutes across the end of daylight saving time. The last hour is incomplete.
CREATE TABLE sensor AS
SELECT timestamptz '2023-09-01 00:00+00' + i * interval '15 min' AS at,
       100 + 30 * sin(i / 40.0) + 5 * sin(i / 7.0) AS level, greatest(sin(i / 40.0 + 1), 0) AS rain
FROM generate_series(1, 96 * 70 + 2) AS i;
SELECT FROM flood_train('hourly', 'TABLE sensor', 'level', horizon => 6, step => '1 hour',
                        known_ahead => '{rain}',
                        options => '{"members": 1, "epochs": 1, "lookback": 48, "aggregate": {"rain": "sum"},
                                     "time_zone": "Europe/Bucharest"}');
CREATE TABLE hindcast AS SELECT * FROM flood_predict('hourly', since => '-infinity');

SELECT is(issued_at, '2023-11-10 00:00+00', 'an incomplete bin is not an issue time')
FROM flood_predict('hourly') WHERE lead = 1;
SELECT is(array_agg(valid_local::time ORDER BY lead), '{02:00,03:00,03:00,04:00,05:00,06:00}',
          'valid_local is in the model''s time zone')
FROM flood_predict('hourly', as_of => '2023-10-28 22:59+00');
SELECT is(count(*) FILTER (WHERE abs(p.forecast - h.forecast) < 1e-3 AND p.status = h.status), 6 * 20::bigint,
          'forecasts from binned look-back windows equal those from the full history')
FROM generate_series(1, 20) AS i,
     flood_predict('hourly', as_of => timestamptz '2023-09-01 00:00+00' + i * interval '83 hours 10 min') p
JOIN hindcast h USING (issued_at, lead);
SELECT is(count(*) FILTER (WHERE abs(w.forecast - h.forecast) < 1e-3), 24 * 70::bigint,
          'the window form agrees on rows that were binned in SQL')
FROM (SELECT at, flood_predict('hourly', bins, 6) OVER (ORDER BY at) AS forecast
      FROM (SELECT date_bin('1 hour', at + interval '59 min', '2000-01-01 00:00+00') AS at,
                   avg(level) AS level, sum(rain) AS rain
            FROM sensor GROUP BY 1 HAVING count(*) = 4) bins) w
JOIN hindcast h ON (h.issued_at, h.lead) = (w.at, 6);

SELECT FROM flood_train('monthly',
                        $$SELECT (date_trunc('month', day) + interval '1 month -1 day')::date AS day,
                                 avg(flow_m3s) AS flow FROM gauge GROUP BY 1$$,
                        'flow', horizon => 3, options => '{"members": 1, "epochs": 1}');
SELECT is(array_agg(valid_at::date ORDER BY lead), '{2024-01-31,2024-02-29,2024-03-31}',
          'valid times stay on month ends')
FROM flood_predict('monthly', as_of => '2024-01-15');

SELECT * FROM finish();
ROLLBACK;
