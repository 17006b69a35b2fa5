-- flood_verify_events against a day-by-day replay of flood_issue, on the simulated river and, if
-- $FLOOD_DATA contains it, on the Severn's flood of July 2007.
\set severn_csv `grep '^200[2-7]' "${FLOOD_DATA:-../shared/data}/other/severn_network.csv" 2>/dev/null`
SELECT plan(17 + CASE :'severn_csv' WHEN '' THEN 1 ELSE 2 END);
SET client_min_messages = error;

CREATE TABLE history (day date, series text, rain float8, flow float8, PRIMARY KEY (series, day));
CREATE TABLE received (LIKE history INCLUDING INDEXES);

CREATE PROCEDURE replay_issues(model text, first_day date, last_day date) LANGUAGE plpgsql AS $$
BEGIN
    FOR day_index IN 0..last_day - first_day LOOP
        INSERT INTO received SELECT * FROM history WHERE day = first_day + day_index;
        PERFORM flood_issue(model);
    END LOOP;
END $$;

-- Derives the events of a level from the archive and the observations alone.
CREATE FUNCTION list_archived_events(model_name text, level_name text, first_day date)
RETURNS TABLE (series text, outcome text, started_at date, ended_at date, first_warned_at date,
               warning_time interval, observed_peak float8, observed_peak_at date,
               forecast_peak numeric) LANGUAGE sql AS $$
    WITH threshold AS (
        SELECT series, value FROM flood.thresholds WHERE (model, level) = (model_name, level_name)
    ), transition AS (
        SELECT series, id, issued_at::date AS day, is_warning,
               lag(is_warning, 1, false) OVER (PARTITION BY series ORDER BY id) AS was_warning
        FROM flood.alerts JOIN threshold USING (series),
             LATERAL (SELECT event <> 'end' AND threshold >= value AS is_warning) state
        WHERE model = model_name
    ), warning AS (
        SELECT series, day AS start_day, is_warning,
               lead(day) OVER (PARTITION BY series ORDER BY id) AS end_day
        FROM transition WHERE is_warning <> was_warning
    ), exceedance AS (
        SELECT series, day, day - lag(day) OVER (PARTITION BY series ORDER BY day) AS separation
        FROM received JOIN threshold USING (series) WHERE flow > value AND day >= first_day
    ), flood AS (
        SELECT series, min(day) AS first_day, max(day) AS last_day
        FROM (SELECT *, count(*) FILTER (WHERE separation > 3) OVER (PARTITION BY series ORDER BY day)
                        AS flood_index FROM exceedance) numbered
        GROUP BY series, flood_index
    ), event AS (
        SELECT f.series, CASE WHEN start_day IS NULL THEN 'miss' ELSE 'hit' END AS outcome, first_day,
               last_day, start_day, make_interval(days => first_day - start_day) AS warning_time,
               daterange(first_day - 1, first_day) AS issue_days
        FROM flood f LEFT JOIN warning w
            ON w.series = f.series AND is_warning AND daterange(start_day, end_day) @> first_day - 1
        UNION ALL
        SELECT series, 'false alarm', start_day, end_day, start_day, NULL, daterange(start_day, end_day)
        FROM warning w
        WHERE is_warning AND end_day IS NOT NULL AND NOT EXISTS (
            SELECT FROM exceedance e WHERE e.series = w.series AND day BETWEEN start_day AND end_day)
    )
    SELECT series, outcome, first_day, last_day, start_day, warning_time, peak.flow, peak.day,
           (SELECT max(r.peak)::numeric(8,2) FROM flood.risk_history r
            WHERE (model, r.series) = (model_name, e.series) AND issued_at::date <@ issue_days)
    FROM event e, LATERAL (SELECT flow, day FROM received r
                           WHERE r.series = e.series AND day BETWEEN first_day AND last_day
                           ORDER BY flow DESC, day LIMIT 1) peak
$$;

CREATE FUNCTION assert_events_match(model text, level text, first_day date) RETURNS text
LANGUAGE sql AS $$
    SELECT bag_eq(
        format('SELECT series, outcome, started_at::date, ended_at::date, first_warned_at::date,
                       warning_time, observed_peak, observed_peak_at::date, forecast_peak::numeric(8,2)
                FROM flood_verify_events(%L, %L, since => %L)', model, level, first_day),
        format('SELECT * FROM list_archived_events(%L, %L, %L)', model, level, first_day),
        format('%s: the events of level %s equal those of the replay', model, level))
$$;

-- Series "sudden" gets floods without rain, and "dry" gets a storm without a flood.
INSERT INTO history
SELECT day, series,
       CASE WHEN series = 'sudden' AND day > '2024-04-20' THEN 0
            WHEN series = 'dry' AND day = '2024-06-21' THEN 120 ELSE rain_mm END, flow_m3s
FROM gauge, unnest('{normal, sudden, dry}'::text[]) AS series;
INSERT INTO received SELECT * FROM history WHERE day < '2024-04-20';
SELECT FROM flood_train('simulated', 'TABLE received', 'flow', series_column => 'series',
                        options => '{"members": 1, "epochs": 4, "quality_control": false, "pretrained": false}');
SELECT FROM flood_set_threshold('simulated', 'flood', 100, probability => 0.3);
SELECT FROM flood_set_threshold('simulated', 'danger', 170);
SELECT FROM flood_set_threshold('simulated', 'local', 150, series => 'dry');
CALL replay_issues('simulated', '2024-04-20', '2024-06-30');

SELECT assert_events_match('simulated', level, '2024-04-20') FROM unnest('{flood, danger, local}'::text[]) level;
CREATE TABLE events AS SELECT * FROM flood_verify_events('simulated', since => '2024-04-20');
SELECT set_eq('SELECT outcome FROM events', '{hit, miss, false alarm}'::text[],
              'the comparison covers every outcome');
SELECT bag_eq($$SELECT * FROM flood_verify_events('simulated')$$, 'TABLE events',
              'the default period is the one after training');
SELECT bag_eq($$SELECT * FROM flood_verify_events('simulated', series => 'dry')$$,
              $$SELECT * FROM events WHERE series = 'dry'$$, 'argument series selects one series');
SELECT bag_eq($$SELECT * FROM flood_verify_events('simulated', since => '2024-05-22')$$,
              $$SELECT * FROM events WHERE ended_at >= '2024-05-22'$$,
              'an event in progress at since keeps its start and its warning');
SELECT results_eq($$SELECT ended_at, observed_peak_at::date
                    FROM flood_verify_events('simulated', 'flood', 'normal', '2024-05-15', '2024-05-21')$$,
                  $$VALUES (NULL::timestamptz, date '2024-05-21')$$,
                  'an event in progress at until has no end');
SELECT is_empty($$SELECT * FROM events e,
                       flood_verify_events('simulated', 'flood', e.series, e.started_at, e.started_at) v
                  WHERE e.outcome = 'false alarm' AND v.started_at = e.started_at$$,
                'an alert that is still active at until is not a false alarm');
SELECT results_eq($$SELECT DISTINCT trained_on, started_at < '2024-04-20'
                    FROM flood_verify_events('simulated', since => '-infinity') ORDER BY 1$$,
                  'VALUES (false, false), (true, true)', 'trained_on marks the training period');
SELECT is_empty(format($$SELECT * FROM flood_verify_events('simulated', since => %L, until => %L)$$,
                       since, until), format('the period from %s to %s has no events', since, until))
FROM (VALUES ('infinity', 'infinity'), ('-infinity', '1900-01-01')) AS period (since, until);
SELECT throws_ok($$SELECT flood_verify_events('simulated', 'unknown')$$, '42704', NULL, 'an unknown level');
SELECT throws_ok($$SELECT flood_verify_events('simulated', series => 'unknown')$$, '42704', NULL,
                 'an unknown series');
SELECT throws_ok($$SELECT flood_verify_events('simulated', since => '2024-02-01', until => '2024-01-01')$$,
                 '22023', NULL, 'since after until');

-- Quality control, and the validation rows of a model that was trained on all rows.
CREATE TABLE spiked AS TABLE gauge;
SELECT FROM flood_train('spiked', 'TABLE spiked', 'flow_m3s', options => '{"members": 1, "epochs": 2}');
SELECT FROM flood_set_threshold('spiked', 'flood', 150);
UPDATE spiked SET flow_m3s = 3000 WHERE day = '2023-08-25';
SELECT is_empty($$SELECT * FROM flood_verify_events('spiked', since => '2023-08-20', until => '2023-09-10')
                  WHERE observed_peak > 150$$, 'an excluded spike is not an event');
SELECT is(bool_or(trained_on), false, 'without later rows, the validation model is verified')
FROM flood_verify_events('spiked');

-- The Severn at Haw Bridge, the Avon and the Teme.
TRUNCATE history, received;
INSERT INTO history
SELECT cells[1]::date, series, cells[column_index + 6]::float8, cells[column_index]::float8
FROM string_to_table(:'severn_csv', E'\n') AS line, string_to_array(line, ',', '') AS cells,
     (VALUES ('54057', 2), ('54002', 6), ('54029', 7)) AS gauge (series, column_index);
SELECT :'severn_csv' <> '' AS has_severn \gset
\if :has_severn
INSERT INTO received SELECT * FROM history WHERE day < '2007-06-01';
SELECT FROM flood_train('severn', 'TABLE received', 'flow', series_column => 'series',
                        options => '{"members": 1, "epochs": 6}');
CALL replay_issues('severn', '2007-06-01', '2007-08-15');
SELECT assert_events_match('severn', 'flood', '2007-06-01');
SELECT bag_eq($$SELECT series, observed_peak FROM flood_verify_events('severn')
                WHERE observed_peak_at BETWEEN '2007-07-20' AND '2007-07-25'$$,
              'SELECT series, max(flow) FROM history GROUP BY series',
              'severn: each gauge has its record flow in an event of July 2007');
\else
SELECT skip('the real river data is absent');
\endif
SELECT * FROM finish();
