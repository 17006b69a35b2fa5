-- Series that end near the current date: gauge outages, and weather runs newer than the last row.
BEGIN;
SELECT plan(26);
SET LOCAL client_min_messages = error;

-- The simulated river up to yesterday, with rain for one more week.
CREATE TABLE river AS
SELECT day + (current_date - date '2024-06-24') AS day, rain_mm,
       CASE WHEN day < '2024-06-24' THEN flow_m3s END AS flow
FROM gauge;
CREATE TABLE runs (issued_at timestamptz, day date, rain_mm float8);
SELECT flood_train(model, 'TABLE river', 'flow', 5, known_ahead => ahead::text[], weather => weather,
                   options => '{"members": 1, "epochs": 2, "aggregate": {"rain_mm": "sum"}}')
FROM (VALUES ('rows', '{rain_mm}', NULL), ('runs', '{rain_mm}', 'TABLE runs'))
     AS models (model, ahead, weather);

CREATE FUNCTION get_age_and_status(model text, as_of timestamptz DEFAULT NULL) RETURNS text
RETURN (SELECT concat_ws(': ', current_date - issued_at::date, status)
        FROM flood_predict(model, as_of => as_of) WHERE lead = 1);
CREATE FUNCTION add_run(issued_at timestamptz, first_day int, rain float8) RETURNS void
BEGIN ATOMIC
    INSERT INTO runs SELECT issued_at, current_date + n, rain FROM generate_series(first_day, 9) n;
END;
CREATE FUNCTION issue_and_get_run() RETURNS timestamptz LANGUAGE sql AS $$
    SELECT flood_issue('runs');
    SELECT weather_issued_at FROM flood.latest WHERE model = 'runs' AND lead = 1
$$;

-- Weather runs.
SELECT add_run(current_date - 1, -1, 0), add_run(current_date - interval '6 hours', 0, 10);
SELECT is(issue_and_get_run(), (current_date - interval '6 hours')::timestamptz,
          'a run from the evening of the last observed day is used');
SELECT add_run(current_date, 0, 30), add_run(now() + interval '1 hour', 0, 90);
SELECT is(issue_and_get_run(), current_date::timestamptz,
          'a run from today is used, and a future run is not');
SELECT add_run(now(), 1, 60);
SELECT is(issue_and_get_run(), current_date::timestamptz,
          'a run that does not cover the first lead is not used');

CREATE FUNCTION predict_from_run(run timestamptz) RETURNS SETOF float8 LANGUAGE sql AS $$
    SELECT forecast
    FROM flood_predict('runs', weather => format('SELECT day, rain_mm FROM runs WHERE issued_at = %L', run))
$$;
SELECT is(count(DISTINCT forecast), 3::bigint, 'the three runs compared below give different forecasts')
FROM unnest(ARRAY[current_date, current_date - interval '6 hours', current_date - 1]) AS run,
     predict_from_run(run) WITH ORDINALITY AS leads (forecast, lead)
WHERE lead = 5;
SELECT results_eq($$SELECT forecast FROM flood_predict('runs')$$, 'SELECT predict_from_run(current_date)',
                  'flood_predict uses the same run as flood_issue');
SELECT results_eq($$SELECT forecast FROM flood_predict('runs', as_of => current_date - interval '1 hour')$$,
                  $$SELECT predict_from_run(current_date - interval '6 hours')$$,
                  'flood_predict uses the newest run at as_of');
SELECT results_eq($$SELECT forecast FROM flood_predict('runs', since => current_date - 1)$$,
                  'SELECT predict_from_run(current_date - 1)',
                  'a hindcast uses no run after its issue time');
SELECT cmp_ok(abs(sum(contribution) / (SELECT max(f)
                                       FROM predict_from_run(current_date) WITH ORDINALITY r (f, n)
                                       WHERE n = 5) - 1), '<', 1e-3::float8,
              'flood_explain uses the same run')
FROM flood_explain('runs', as_of => 'infinity') WHERE lead = 5;

-- Two series that end one day apart, and a storm in a run that is newer than both.
SELECT flood_train('pair', 'SELECT site, day - site AS day, rain_mm, flow
                            FROM river, generate_series(0, 1) site', 'flow', 5, 'site',
                   known_ahead => '{rain_mm}', options => '{"members": 1, "epochs": 1}',
                   weather => 'SELECT current_date AS issued_at, current_date + n AS day, 60 AS rain_mm
                               FROM generate_series(-1, 9) n');
SELECT results_eq($$SELECT cells[1], cells[2]::float8
                    FROM regexp_matches(flood_report('pair'),
                                        '>(\d)</a></td>(?:<td>[^<]*</td>){2}<td>([^<]*)', 'g') cells
                    ORDER BY 1$$,
                  $$SELECT series, to_char(max(forecast), '9.99EEEE')::float8 FROM flood_predict('pair')
                    GROUP BY 1 ORDER BY 1$$, 'the report shows the latest forecast of each series');

-- The flow gauge fails, and every input is known ahead.
SELECT is(get_age_and_status('rows'), '1: ok',
          'rain for today and later does not advance the issue time');
UPDATE river SET flow = NULL WHERE day >= current_date - 1;
SELECT is(get_age_and_status('rows'), '2: ok',
          'rain for yesterday does not advance the issue time while the target is not stale');
SELECT flood_issue('rows');
UPDATE river SET flow = NULL WHERE day >= current_date - 3;
SELECT is(get_age_and_status('rows'), '1: stale target',
          'the issue time advances once the target is stale');
SELECT is(get_age_and_status('rows', current_date - 1), '4: stale target',
          'the issue time does not advance with an earlier as_of');
SELECT is(issued, 1, 'a forecast with a stale target is archived') FROM flood_issue('rows');
SELECT results_eq(
    $$SELECT issued_at, forecast, last_observed_at, status FROM flood.latest
      WHERE model = 'rows' ORDER BY lead$$,
    $$SELECT issued_at, forecast, last_observed_at, status FROM flood_predict('rows')$$,
    'the archived forecast equals flood_predict');
SELECT results_eq($$SELECT forecast::float4 FROM flood_predict('rows') WHERE lead = 2$$,
                  $$SELECT f::float4 FROM (SELECT day, flood_predict('rows', r, 2) OVER (ORDER BY day) f
                                           FROM river r) w WHERE day = current_date - 1$$,
                  'the window function gives the same forecast');

-- All columns stop.
DELETE FROM river WHERE flow IS NULL;
SELECT alike(get_age_and_status('rows'), '4: stale target%',
             'a single series without recent rows is stale');
SELECT flood_issue('rows');
SELECT alike(status, 'stale target%', 'the stale status is archived') FROM flood.forecasts
WHERE model = 'rows' AND lead = 1 AND issued_at = current_date - 4;
SELECT alike(flood_plot('rows'), '%stale target%', 'the stale status is plotted');
DELETE FROM river WHERE day > current_date - 20;
SELECT unalike(get_age_and_status('rows'), '%stale%',
               'a series that ended before the model was created is not stale');
UPDATE flood.model SET created_at = now() - interval '30 days';
SELECT alike(get_age_and_status('rows'), '20: stale target%',
             'a series that ended after the model was created is stale');

-- Time advances without a new issue.
SELECT is(status, 'ok', 'a current issue has status ok')
FROM flood.latest WHERE model = 'runs' AND lead = 1;
SELECT is(stale_from, (current_date + 2)::timestamptz,
          'an issue becomes stale after three steps')
FROM flood.last_issue
WHERE model = 'runs';
UPDATE flood.last_issue SET stale_from = now() WHERE model = 'runs';
SELECT is(status, 'stale target',
          'flood.latest reports a stale target from stale_from on')
FROM flood.latest
WHERE model = 'runs' AND lead = 1;

-- An hourly timestamp column, trained in one session time zone and read in others.
SET LOCAL timezone = 'America/New_York';
CREATE TABLE hours AS
SELECT date_trunc('hour', localtimestamp) + (day - date '2024-06-30') * interval '1 hour' AS at, flow_m3s
FROM gauge;
SELECT flood_train('hours', 'TABLE hours', 'flow_m3s', options => '{"members": 1, "epochs": 1}'),
       flood_set_threshold('hours', 'flood', 1e6), flood_issue('hours');
CREATE FUNCTION get_statuses_in_zone(zone text) RETURNS text[] LANGUAGE sql AS $$
    SELECT set_config('timezone', zone, true);
    SELECT ARRAY(SELECT status FROM flood_predict('hours')
                 UNION SELECT status FROM flood.latest WHERE model = 'hours'
                 UNION SELECT status FROM flood.health WHERE model = 'hours')
$$;
SELECT is(get_statuses_in_zone(zone), '{ok}', 'a current forecast has status ok in ' || zone)
FROM unnest('{Asia/Tokyo, Pacific/Honolulu}'::text[]) AS zone;

SELECT * FROM finish();
ROLLBACK;
