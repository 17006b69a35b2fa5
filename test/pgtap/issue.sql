-- The archive that flood_issue writes and the views on it, compared with flood_predict and plain SQL.
SELECT plan(42);
SET client_min_messages = error;

CREATE TABLE history AS
SELECT station, day, rain_mm, flow_m3s * scale AS flow
FROM gauge, (VALUES ('a', 1), ('it''s', 3)) AS s (station, scale);
CREATE TABLE observations AS SELECT * FROM history WHERE day <= '2024-04-01';
SELECT version FROM flood_train('m', 'TABLE observations', 'flow', series_column => 'station',
                                options => '{"members": 1, "epochs": 3}');
SELECT flood_set_threshold('m', 'flood', 80), flood_set_threshold('m', 'wet', 1, series => 'a');

-- Calls flood_issue, and returns the numbers of issued and revised series.
CREATE FUNCTION issue_forecasts(name text DEFAULT 'm') RETURNS text LANGUAGE sql
    AS $$SELECT concat_ws(' ', issued, revised) FROM flood_issue(name)$$;
CREATE FUNCTION append_and_issue(last_day date) RETURNS text LANGUAGE sql AS $$
    INSERT INTO observations
    SELECT * FROM history WHERE day <= last_day AND day > (SELECT max(day) FROM observations);
    SELECT issue_forecasts()
$$;
CREATE FUNCTION assert_latest_matches_predict(name text, description text) RETURNS text LANGUAGE sql AS $$
    SELECT bag_eq(format(columns || 'flood.latest WHERE model = %L', name),
                  format(columns || 'flood_predict(%L)', name), description)
    FROM (VALUES ('SELECT series, issued_at, valid_at, valid_local, lead, forecast,
                          round(lower_bound::numeric, 6) l, round(upper_bound::numeric, 6) u,
                          threshold, exceedance_probability, flood_probability, last_observed_at,
                          status FROM ')) AS chosen (columns)
$$;
PREPARE mismatched_observations AS
SELECT * FROM flood.forecasts f LEFT JOIN observations r ON (r.station, r.day) = (f.series, f.valid_at)
WHERE model = 'm' AND f.observed IS DISTINCT FROM r.flow;

SELECT is(issue_forecasts(), '2 0', 'each series is issued');
SELECT assert_latest_matches_predict('m', 'flood.latest equals flood_predict');
SET timezone = 'Pacific/Auckland';
SELECT is(issue_forecasts(), '0 0', 'unchanged inputs add no rows, in any session time zone');
SELECT assert_latest_matches_predict('m', 'local times are interpreted in the session time zone');
RESET timezone;
SELECT bag_eq(
    $$SELECT series, level, threshold, probability, first_crossing, peak, peak_at FROM flood.risk$$,
    $$SELECT t.series, level, value, max(flood_probability),
             min(valid_at) FILTER (WHERE flood_probability >= 0.5), max(forecast) AS peak,
             (array_agg(valid_at ORDER BY forecast DESC))[1]
      FROM flood.thresholds t, flood_predict('m', t.series, level => t.level) GROUP BY 1, 2, 3$$,
    'flood.risk summarizes each level of each series');

-- Revisions.
CREATE TABLE first_issue AS SELECT series, lead, forecast, archived_at FROM flood.forecasts;
UPDATE observations SET flow = flow * 2 WHERE station = 'a' AND day = '2024-04-01';
SELECT is(issue_forecasts(), '0 1', 'a correction revises only its own series');
SELECT assert_latest_matches_predict('m', 'flood.latest shows the revision');
SELECT bag_eq('SELECT series, lead, forecast, archived_at FROM flood.forecasts WHERE revision = 1',
              'TABLE first_issue', 'the first revision is kept');
SELECT set_eq('SELECT series, revision FROM flood.forecasts WHERE superseded', $$VALUES ('a', 1)$$,
              'the first revision is marked as superseded');
SELECT flood_set_threshold('m', 'wet', 2, series => 'a');
SELECT is(issue_forecasts(), '0 1', 'a changed threshold adds a revision');
SELECT results_eq($$SELECT threshold FROM flood.risk_history WHERE level = 'wet' ORDER BY revision$$,
                  '{1, 1, 2}'::float8[], 'each revision keeps the thresholds that it used');
SELECT flood_import('m', flood_export('m'));
SELECT is(issue_forecasts(), '0 2', 'a new model version adds a revision');
SELECT set_eq('SELECT version FROM flood.latest', ARRAY[2], 'the new version is recorded');

-- Observations.
SELECT set_eq($$SELECT append_and_issue(date '2024-04-01' + n) FROM generate_series(1, 45) n$$, ARRAY['2 0'],
              'each day adds an issue');
SELECT is_empty('mismatched_observations', 'forecasts are joined to their observations');
UPDATE observations SET flow = CASE station WHEN 'a' THEN 5 END WHERE day = '2024-04-25';
SELECT is(issue_forecasts(), '0 2', 'late corrections add revisions');
SELECT is_empty('mismatched_observations',
                'late corrections and deletions update the observations of earlier forecasts');
SELECT results_eq(
    $$SELECT series COLLATE "default", lead, n, rmse::float4, nse::float4, coverage::float4
      FROM flood.skill ORDER BY 1, 2$$,
    $$SELECT station, lead, count(*), sqrt(avg((forecast - flow) ^ 2))::float4,
             (1 - avg((forecast - flow) ^ 2) / var_pop(flow))::float4,
             avg((flow BETWEEN lower_bound AND upper_bound)::int)::float4
      FROM (SELECT DISTINCT ON (series, issued_at, lead) * FROM flood.forecasts
            ORDER BY series, issued_at, lead, revision DESC) f
      JOIN observations ON (station, day) = (series, valid_at) AND flow IS NOT NULL
      GROUP BY 1, 2 ORDER BY 1, 2$$,
    'flood.skill scores the last revision of each forecast');
SELECT cmp_ok(abs(h.coverage - s.coverage), '<', 0.05::float8,
              'flood.health and flood.skill agree on coverage')
FROM flood.health h JOIN flood.skill s USING (model, series) WHERE lead = 1;

-- A mistyped future date, and its removal.
SELECT flood_alter('m', retention => '20 years');
INSERT INTO observations VALUES ('a', '2204-05-17', 0, 30);
SELECT is(issue_forecasts(), '1 0', 'a row with a future date is issued');
SELECT alike(status, '%future data%', 'flood.health reports the future date')
FROM flood.health WHERE series = 'a';
DELETE FROM observations WHERE day = '2204-05-17';
SELECT is(issue_forecasts(), '0 1', 'deleting the future row restores the previous issue time');
SELECT assert_latest_matches_predict('m', 'flood.latest returns to the previous issue time');
SELECT is(min(issued_at), '2024-04-01',
          'the future row did not expire the archive')
FROM flood.forecasts;

-- Retention when one series has no new rows.
SELECT flood_alter('m', retention => '10 days');
DELETE FROM history WHERE station = 'a';
SELECT is(append_and_issue('2024-06-20'), '1 0', 'a series without new rows is not issued again');
SELECT set_eq($$SELECT series, issued_at::date FROM flood.forecasts WHERE issued_at < now()
                UNION SELECT series, issued_at::date FROM flood.risk_history WHERE issued_at < now()$$,
              $$VALUES ('a', date '2024-05-16'), ('it''s', '2024-06-20')$$,
              'retention deletes old forecasts except the last of each series');
SELECT is(min(issued_at), '2024-04-01', 'retention deletes no alert') FROM flood.alerts;
SELECT flood_drop('m');

-- An hourly timestamptz series that ends at the current time, with weather runs.
CREATE TABLE hourly AS
SELECT date_trunc('hour', now()) - (date '2024-06-30' - day) * interval '1 hour' AS at,
       rain_mm, flow_m3s
FROM gauge;
CREATE TABLE runs AS
SELECT date_trunc('hour', now()) - interval '2 hours' AS issued_at,
       date_trunc('hour', now()) + n * interval '1 hour' AS at, 1.0 AS rain_mm
FROM generate_series(-1, 12) n;
CREATE TABLE hourly_observations AS SELECT * FROM hourly WHERE at < now() - interval '400 hours';
SELECT version FROM flood_train('h', 'TABLE hourly_observations', 'flow_m3s', 3, known_ahead => '{rain_mm}',
                                weather => 'TABLE runs',
                                options => '{"members": 1, "epochs": 3, "lookback": 4}');
SELECT FROM flood_set_threshold('h', 'flood', 1e6);
SELECT is(status, 'stale data, stale forecast', 'a model that was never issued is not healthy')
FROM flood.health;
SELECT is(issue_forecasts('h'), '1 0', 'a model without series is issued');
INSERT INTO hourly_observations TABLE hourly EXCEPT TABLE hourly_observations;
SELECT is(issue_forecasts('h'), '1 0', 'issuing resumes after a pause longer than the look-back');
SELECT bag_eq($$SELECT valid_at, observed FROM flood.forecasts WHERE valid_at < now()$$,
              $$SELECT at, flow_m3s::float8 FROM hourly WHERE at >= now() - interval '400 hours'
                ORDER BY at LIMIT 3$$,
              'observations from the pause are backfilled');
SET timezone = 'Asia/Kathmandu';
SELECT assert_latest_matches_predict('h',
                                     'timestamptz values are the same in another session time zone');
SELECT is(status, 'ok', 'a current forecast is healthy') FROM flood.health;
INSERT INTO runs SELECT issued_at + interval '1 hour', at, 9 FROM runs;
SELECT is(issue_forecasts('h'), '0 1', 'a new weather run adds a revision');
SELECT set_eq('SELECT weather_issued_at FROM flood.latest', 'SELECT max(issued_at) FROM runs',
              'the new weather run is recorded');

SELECT version
FROM flood_train('h', 'SELECT at, flow_m3s * 100 AS level FROM hourly_observations', 'level', 3,
                 options => '{"members": 1, "epochs": 3}');
DELETE FROM hourly_observations WHERE at = (SELECT max(at) FROM hourly_observations);
SELECT issue_forecasts('h');
-- Appends and issues steps rows that alternate between extremes. Returns flood.health.drift.
CREATE FUNCTION append_outliers(steps integer) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    FOR step IN 1..steps LOOP
        INSERT INTO hourly_observations SELECT max(at) + interval '1 hour', 0, 5 + step % 2 * 500
        FROM hourly_observations;
        PERFORM flood_issue('h');
    END LOOP;
    RETURN (SELECT drift FROM flood.health);
END $$;
SELECT is(append_outliers(10), false, '10 observations outside the interval are not drift');
SELECT is(append_outliers(25), true, '35 observations outside the interval are drift');
SELECT isnt_empty($$SELECT FROM flood.forecasts JOIN hourly_observations ON at = valid_at
                    WHERE version = 1 AND valid_at > now() AND flow_m3s * 100 > 300$$,
                  'the new target has observations at the valid times of old forecasts');
SELECT is_empty($$SELECT FROM flood.forecasts WHERE version = 1 AND observed > 300$$,
                'old forecasts are not joined to observations of a new target');

SELECT throws_ok($$SELECT flood_issue(NULL)$$, '22004', NULL, 'a NULL model is rejected');
SELECT throws_ok($$SELECT flood_issue('nothing')$$, '42704', NULL, 'an unknown model is rejected');
SELECT * FROM finish();
