-- Weather at any interval, by run or by member, gives the same forecasts as the equivalent per-step rows.
SET client_min_messages = error;
SELECT plan(23);

-- Raises an error unless every value is present, so that two failed forecasts cannot compare equal.
CREATE FUNCTION get_forecasts(model text, weather text, as_of timestamptz DEFAULT '2024-05-10')
RETURNS float8[] LANGUAGE plpgsql AS $$
DECLARE
    result float8[];
BEGIN
    SELECT array_agg(value ORDER BY series, lead, ordinal) INTO result
    FROM flood_predict(model, weather => weather, as_of => as_of),
         unnest(ARRAY[forecast, upper_bound]) WITH ORDINALITY AS u (value, ordinal);
    ASSERT num_nulls(VARIADIC result) = 0, 'a forecast is missing';
    RETURN result;
END $$;

SELECT flood_train('daily', 'TABLE gauge', 'flow_m3s', known_ahead => '{rain_mm, temp_c}',
                   options => '{"members": 1, "epochs": 3, "aggregate": {"rain_mm": "sum"}}') \gset

\set observed 'SELECT day, rain_mm, temp_c FROM gauge'
\set wet 'SELECT day, 24 AS rain_mm, 10 AS temp_c FROM gauge'
\set dry 'SELECT day, 0 AS rain_mm, 10 AS temp_c FROM gauge'

SELECT is(get_forecasts('daily', :'observed'), get_forecasts('daily', NULL),
          'weather equal to the source rows does not change the forecast');
SELECT cmp_ok((get_forecasts('daily', :'wet'))[13], '>', (get_forecasts('daily', :'dry'))[13],
              'rain raises the flow');
SELECT is(get_forecasts('daily', 'SELECT temp_c, rain_mm, day::timestamptz AS valid_at FROM gauge'),
          get_forecasts('daily', :'observed'), 'the time column may have another name and type');
SELECT is(get_forecasts('daily', $$
              SELECT day + h * interval '1 hour' AS day, 6 AS rain_mm, 1 + h AS temp_c
              FROM gauge, generate_series(0, 18, 6) AS h$$),
          get_forecasts('daily', :'wet'), 'weather finer than the step is binned');
SELECT is(get_forecasts('daily', $$
              SELECT day + h * interval '1 hour' AS day, 6 AS rain_mm, 10 AS temp_c
              FROM gauge, generate_series(0, 18, 6) AS h WHERE (day, h) <> ('2024-05-12', 6)$$),
          get_forecasts('daily', $$SELECT day, CASE WHEN day <> '2024-05-12' THEN 24 END AS rain_mm,
                                          10 AS temp_c FROM gauge$$),
          'an incomplete sum is missing');
SELECT is(get_forecasts('daily', $$SELECT day, 168 AS rain_mm, 10 AS temp_c FROM gauge
                                   WHERE extract(isodow FROM day) = 1$$),
          get_forecasts('daily', :'wet'), 'weekly weather is disaggregated to days');
SELECT is(get_forecasts('daily', :'wet' || $$ WHERE day IN ('2024-05-11', '2024-05-14')$$),
          get_forecasts('daily', $$SELECT day, rain_mm, temp_c FROM ($$ || :'wet' || $$) AS w
                                   WHERE day IN ('2024-05-01', '2024-05-02', '2024-05-11', '2024-05-14')$$),
          'missing days are not filled in');

-- Runs
\set as_run 'SELECT date ''2024-01-01'' AS issued_at, * FROM (%s) AS weather'
CREATE TABLE runs AS
SELECT issued_at, issued_at::date + n AS day, rain_mm, 10 AS temp_c
FROM (VALUES (timestamptz '2024-05-08 12:00', 3), ('2024-05-09 06:00', 0), ('2024-05-10 00:00', 24),
             ('2024-05-10 00:00:01', 0)) AS run (issued_at, rain_mm),
     generate_series(0, 12) AS n;
SELECT is(get_forecasts('daily', 'TABLE runs'),
          get_forecasts('daily', format(:'as_run', :'wet')),
          'the newest run at or before the issue time is used');
SELECT is(get_forecasts('daily', 'TABLE runs', '2024-05-13'),
          get_forecasts('daily', format(:'as_run', :'dry'), '2024-05-13'),
          'the newest run is still used three days later');
SELECT is(get_forecasts('daily', 'TABLE runs', '2024-05-08'),
          get_forecasts('daily', 'SELECT * FROM runs WHERE false', '2024-05-08'),
          'before the first run there is no weather');
SELECT results_eq(
    $$SELECT forecast FROM flood_predict('daily', weather => 'TABLE runs', since => '2024-05-07',
                                         as_of => '2024-05-12') ORDER BY issued_at, lead$$,
    $$SELECT forecast
      FROM generate_series(timestamptz '2024-05-07', '2024-05-12', '1 day') AS t,
           flood_predict('daily', as_of => t,
                         weather => format('SELECT * FROM runs WHERE issued_at <= %L', t))
      ORDER BY issued_at, lead$$,
    'a hindcast never uses a later run');

-- Members
\set ensemble 'SELECT day, 24 * member AS rain_mm, 10 AS temp_c, member FROM gauge, generate_series(0, 1) AS member'
SELECT cmp_ok(abs((get_forecasts('daily', :'ensemble'))[13] * 2
                  / ((get_forecasts('daily', :'wet'))[13] + (get_forecasts('daily', :'dry'))[13]) - 1),
              '<', 1e-5::float8, 'the ensemble forecast is the mean of the member forecasts');
SELECT is(get_forecasts('daily', :'ensemble' || ' ORDER BY member DESC, day DESC'),
          get_forecasts('daily', :'ensemble'),
          'the order of ensemble rows does not change the forecast');

-- Series, and weather coarser than the step
CREATE TABLE hours AS
SELECT id, timestamptz '2024-04-01' + n * interval '1 hour' AS at, 5 + id + sin(n / 9.0) AS flow,
       greatest(hashint4(n) % 4, 0) AS rain, 10 + cos(n / 4.0) AS temp
FROM generate_series(1, 2) AS id, generate_series(0, 936) AS n;
SELECT flood_train('hourly', 'TABLE hours', 'flow', 24, 'id', known_ahead => '{rain, temp}',
                   options => '{"members": 1, "epochs": 1, "aggregate": {"rain": "sum"}}') \gset

-- Returns a query with rows at the given hours. Rain is 1 mm an hour for 6 hours, then 2 mm an hour.
CREATE FUNCTION build_weather_query(hours int[]) RETURNS text LANGUAGE sql AS $$
    SELECT format($q$SELECT timestamptz '2024-05-10' + h * interval '1 hour' AS at,
                            (h - lag(h, 1, 0) OVER (ORDER BY h)) * (1 + (h > 6)::int) AS rain,
                            8 + (h > 12)::int AS temp FROM unnest(%L::int[]) AS h$q$, hours)
$$;
SELECT build_weather_query(ARRAY(SELECT generate_series(1, 24))) AS hourly \gset
SELECT isnt(get_forecasts('hourly', :'hourly'), get_forecasts('hourly', :'hourly' || ' WHERE false'),
            'the hourly model depends on the weather');
SELECT is(get_forecasts('hourly', build_weather_query('{6, 12, 18, 24}')), get_forecasts('hourly', :'hourly'),
          'sums are distributed over the preceding hours, and means are repeated');
SELECT is(get_forecasts('hourly', build_weather_query('{1, 2, 3, 6, 9, 12, 18, 24}')),
          get_forecasts('hourly', :'hourly'),
          'the interval may increase within a run');
SELECT is(get_forecasts('hourly', build_weather_query('{3, 6, 9, 12, 15, 18, 21, 24}') || ' WHERE h <> 9'),
          get_forecasts('hourly', $$SELECT at, CASE WHEN h BETWEEN 10 AND 12 THEN 4 ELSE rain END AS rain,
                                           temp FROM ($$ || :'hourly' || $$) AS w,
                                    extract(epoch FROM at - '2024-05-10') AS s, div(s, 3600) AS h
                                    WHERE h NOT BETWEEN 7 AND 9$$),
          'a missing row remains a gap');
SELECT is(get_forecasts('hourly', $$SELECT date '2024-05-10' AS at, 48 AS rain, 8 AS temp
                                    UNION ALL SELECT '2024-05-11', 0, 0$$),
          get_forecasts('hourly', format('SELECT at, 2 AS rain, 8 AS temp FROM (%s) AS w', :'hourly')),
          'a date covers the 24 hours from its midnight');
SELECT is(get_forecasts('hourly', format('SELECT * FROM (%s) AS w, generate_series(1, 3) AS id', :'hourly')),
          get_forecasts('hourly', :'hourly'),
          'weather without the series column applies to all series');
SELECT is(get_forecasts('hourly', format('SELECT *, 2 AS id FROM (%s) AS w', :'hourly')),
          (get_forecasts('hourly', :'hourly' || ' WHERE false'))[1:48]
              || (get_forecasts('hourly', :'hourly'))[49:],
          'weather with the series column applies only to its series');

-- A model trained on three-hour rain totals must receive three-hour totals from weather at any interval.
CREATE VIEW totals AS
SELECT at, flow, CASE WHEN extract(hour FROM at)::int % 3 = 0 THEN rain END AS rain
FROM hours WHERE id = 1;
SELECT flood_train('totals', 'TABLE totals', 'flow', 24, known_ahead => '{rain}',
                   options => '{"members": 1, "epochs": 1, "aggregate": {"rain": "sum"}}') \gset
SELECT isnt(get_forecasts('totals', :'hourly'), get_forecasts('totals', :'hourly' || ' WHERE false'),
            'the model of three-hour totals depends on the weather');
SELECT is(get_forecasts('totals', 'TABLE totals', '2024-05-05'), get_forecasts('totals', NULL, '2024-05-05'),
          'an input coarser than the step keeps its interval');
SELECT is(get_forecasts('totals', build_weather_query('{6, 12, 18, 24}')),
          get_forecasts('totals', build_weather_query('{3, 6, 9, 12, 15, 18, 21, 24}')),
          'weather at another interval is resampled to that of the input');

SELECT * FROM finish();
