-- Binning by step gives the same training results and forecasts as binning in plain SQL.
SET client_min_messages = error;
SELECT plan(54);

-- Multiples of 0.25 sum without rounding. Some rows are missing, and the last hour is incomplete.
CREATE TABLE quarter_hours AS
SELECT timestamptz '2024-02-01 00:00Z' + n * interval '15 min' AS at,
       round(80 * sin(n / 150.0))::float8 / 4 AS level,
       CASE WHEN n % 501 <> 0 THEN greatest(hashint4(n) % 9, 0)::float8 / 4 END AS rain,
       (hashint4(-n) % 50)::float8 AS gust, (n % 13)::float8 AS gate
FROM generate_series(1, 8642) AS n WHERE n % 777 <> 0;

CREATE FUNCTION train_model(model text, query text, step interval DEFAULT NULL, options jsonb DEFAULT '{}')
RETURNS text LANGUAGE sql AS $$
    SELECT (row_count, time_step, nse)::text
    FROM flood_train(model, query, 'level', 3, step => step,
                     options => '{"members": 1, "epochs": 1}' || options)
$$;

CREATE FUNCTION assert_same_as_sql_bins(name text, binned_query text, raw_query text, step interval,
                                        options jsonb)
RETURNS SETOF text LANGUAGE sql AS $$
    SELECT is(train_model('binned', raw_query, step, options),
              train_model('plain', binned_query, NULL, options),
              name || ': training')
    UNION ALL
    SELECT results_eq(format(call, 'binned'), format(call, 'plain'), name || ': forecasts') || E'\n' ||
           isnt_empty(format(call, 'binned') || ' WHERE forecast IS NOT NULL',
                      name || ': forecasts are not NULL')
    FROM (VALUES ('SELECT valid_at, forecast FROM flood_predict(%L)'),
                 ('SELECT valid_at, forecast FROM flood_predict(%L, as_of => ''2024-04-03 10:20Z'')'))
         AS calls (call)
$$;

\set all_aggregates '{"aggregate": {"rain": "sum", "gust": "max", "gate": "last"}, "time_zone": "Europe/Paris"}'
\set other_aggregates 'max(gust) AS gust, (array_agg(gate ORDER BY at DESC))[1] AS gate'

SELECT assert_same_as_sql_bins('hourly bins labeled by their end', format($$
    SELECT date_trunc('hour', at + interval '45 min') AS at, avg(level) AS level,
           CASE count(rain) WHEN 4 THEN sum(rain) END AS rain, %s
    FROM quarter_hours WHERE at <= '2024-05-01 00:00Z' GROUP BY 1$$, :'other_aggregates'),
    'SELECT * FROM quarter_hours ORDER BY gust', '1 hour', :'all_aggregates');

SELECT assert_same_as_sql_bins('jittered timestamps', 'TABLE quarter_hours', $$
    SELECT at + hashtext(at::text) % 5 * interval '1 s' AS at, level, rain, gust, gate
    FROM quarter_hours$$, '15 min', :'all_aggregates');

SELECT assert_same_as_sql_bins('jittered timestamps in hourly bins', format($$
    SELECT date_trunc('hour', at + interval '45 min') AS at, avg(level) AS level,
           CASE count(rain) WHEN 4 THEN sum(rain) END AS rain, %s
    FROM quarter_hours WHERE at <= '2024-05-01 00:00Z' GROUP BY 1$$, :'other_aggregates'), $$
    SELECT at + hashtext(at::text) % 5 * interval '1 s' AS at, level, rain, gust, gate
    FROM quarter_hours$$, '1 hour', :'all_aggregates');

SELECT assert_same_as_sql_bins('local days, including one of 23 hours', format($$
    SELECT day, avg(level) AS level,
           CASE count(rain) WHEN CASE day WHEN '2024-03-31 00:00+01' THEN 92 ELSE 96 END
                                            THEN sum(rain) END AS rain, %s
    FROM quarter_hours, date_trunc('day', at, 'Europe/Paris') AS day
    WHERE day < '2024-05-01 00:00+02' GROUP BY day$$, :'other_aggregates'),
    'TABLE quarter_hours', '1 day', :'all_aggregates');

SELECT assert_same_as_sql_bins('columns with different sampling intervals', $$
    SELECT date_trunc('hour', at + interval '45 min') AS at, avg(level) AS level,
           sum(rain) FILTER (WHERE extract(minute FROM at) = 0) AS rain
    FROM quarter_hours WHERE at <= '2024-05-01 00:00Z' GROUP BY 1$$, $$
    SELECT at, level, NULL AS rain FROM quarter_hours
    UNION ALL SELECT at, NULL, rain FROM quarter_hours WHERE extract(minute FROM at) = 0$$,
    '1 hour', '{"aggregate": {"rain": "sum"}}');

SELECT assert_same_as_sql_bins('the default step is the interval of the target', $$
    SELECT date_trunc('hour', at + interval '45 min') AS at,
           avg(level) FILTER (WHERE extract(minute FROM at) = 0) AS level, avg(gust) AS gust
    FROM quarter_hours WHERE at <= '2024-05-01 00:00Z' GROUP BY 1$$, $$
    SELECT at, CASE extract(minute FROM at) WHEN 0 THEN level END AS level, gust FROM quarter_hours$$,
    NULL, '{}');

SELECT assert_same_as_sql_bins(unit || 's', format($$
    SELECT start, avg(round(flow_m3s)) AS level,
           CASE WHEN count(*) = (start + interval '1 %1$s')::date - start::date
                                THEN sum(round(rain_mm)) END AS rain
    FROM gauge, date_trunc(%1$L, day::timestamp) AS start GROUP BY start$$, unit),
    'SELECT day, round(flow_m3s) AS level, round(rain_mm) AS rain FROM gauge',
    ('1 ' || unit)::interval, '{"aggregate": {"rain": "sum"}}')
FROM unnest('{week, month}'::text[]) AS unit;

CREATE TABLE days AS SELECT day::timestamp, round(flow_m3s) AS level, round(rain_mm) AS rain FROM gauge;
SELECT is(train_model('m', format('SELECT day + %s AS day, level, rain FROM days', shift), step, sums),
          train_model('m', 'TABLE days', step, sums), name || ', by ' || step)
FROM (VALUES ('daily rows with jitter around midnight',
              $$hashtext(day::text) % 5 * interval '1 s' + (day = '2022-02-02')::int * interval '9 hours'$$),
             ('daily rows timestamped 23:59:59',
              $$interval '23:59:59' - (day = '2022-02-02')::int * interval '9 hours'$$))
     AS cases (name, shift),
     unnest('{1 day, 1 week, 1 month}'::interval[]) AS step,
     CAST('{"aggregate": {"rain": "sum"}}' AS jsonb) AS sums;

SELECT train_model('binned', 'SELECT * FROM quarter_hours WHERE at <> ''2024-04-03 10:00Z''', '1 hour') \gset
SELECT is((SELECT max(issued_at) FROM flood_predict('binned', as_of => '2024-04-03 10:00Z')),
          '2024-04-03 10:00Z', 'an elapsed bin is an issue time even if its last row is missing');

CREATE VIEW gauges AS
SELECT id, at, level, rain FROM quarter_hours, generate_series(1, 2) AS id
WHERE (id = 1 OR extract(minute FROM at) = 0) AND at <= '2024-03-01 00:00Z';
SELECT flood_train(model, query, 'level', 3, 'id', step => '1 hour',
                   options => '{"members": 1, "epochs": 1, "aggregate": {"rain": "sum"}}')
FROM (VALUES ('binned', 'TABLE gauges'),
             ('plain', $$SELECT id, date_trunc('hour', at + interval '45 min') AS at, avg(level) AS level,
                                CASE WHEN id = 2 OR count(rain) = 4 THEN sum(rain) END AS rain
                         FROM gauges GROUP BY 1, 2$$)) AS models (model, query) \g /dev/null
SELECT results_eq($$SELECT series, valid_at, forecast FROM flood_predict('binned')$$,
                  $$SELECT series, valid_at, forecast FROM flood_predict('plain')$$,
                  'each series has its own sampling interval');

CREATE TABLE events AS
SELECT timestamp '2024-03-01' + abs(hashint4(n)) % 3456000 * interval '1 s' + n * interval '1 us' AS at,
       (n % 17)::float8 AS level, 0.25::float8 AS tip
FROM generate_series(1, 3000) AS n;
SELECT throws_like($$SELECT train_model('m', 'TABLE events')$$, 'time % is not on the time grid',
                   'irregular times require a step');
SELECT assert_same_as_sql_bins('irregular times', $$
    SELECT date_trunc('hour', at) + interval '1 hour' AS at, avg(level) AS level, sum(tip) AS tip
    FROM events GROUP BY 1$$, 'TABLE events', '1 hour', '{"aggregate": {"tip": "sum"}}');

SELECT * FROM finish();
