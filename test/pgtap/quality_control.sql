-- Sensor faults in simulated rivers: each must give the forecast of the rows without it.
BEGIN;
SELECT plan(41);
SET LOCAL client_min_messages = error;
SET LOCAL TimeZone = 'UTC';

CREATE TABLE clean AS
SELECT station, day, rain_mm, temp_c, scale * flow_m3s AS flow
FROM gauge, (VALUES ('a', 1), ('b', 3)) AS stations (station, scale) WHERE day <= '2024-06-20';
CREATE TABLE readings AS TABLE clean;
SELECT flood_train('river', 'TABLE readings', 'flow', 3, series_column => 'station',
                   until => '2023-06-30', options => '{"members": 1, "epochs": 4}');

-- Restores table readings, and sets a column of station a in a range of days.
CREATE PROCEDURE inject(column_name text, expression text, first_day date, last_day date)
LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM readings;
    INSERT INTO readings TABLE clean;
    EXECUTE format('UPDATE readings r SET %I = %s WHERE station = ''a'' AND day BETWEEN %L AND %L',
                   column_name, expression, first_day, last_day);
END
$$;
CREATE FUNCTION get_forecasts(series text, as_of date DEFAULT NULL, model text DEFAULT 'river')
RETURNS float8[]
RETURN (SELECT array_agg(forecast ORDER BY lead) FROM flood_predict(model, series, as_of));
CREATE FUNCTION get_status(series text, model text DEFAULT 'river') RETURNS text
RETURN (SELECT min(status) FROM flood_predict(model, series));
CREATE FUNCTION get_max_difference(actual float8[], expected float8[]) RETURNS float8
RETURN (SELECT max(coalesce(abs(a / e - 1), 'infinity')) FROM unnest(actual, expected) pairs (a, e));
CREATE FUNCTION list_faults(model text DEFAULT 'river') RETURNS text
RETURN (SELECT string_agg(DISTINCT concat_ws(' ', series, input, reason), ', ')
        FROM flood_detect_anomalies(model) WHERE reason <> 'outside interval');

SELECT is(list_faults(), NULL, 'the clean rows have no fault');
CREATE TABLE expected AS SELECT get_forecasts('a') AS a, get_forecasts('b') AS b;

-- Faults that are excluded.
CREATE FUNCTION check_exclusion(name text, column_name text, expression text, first_day date,
                                last_day date, reason text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    with_nulls float8[];
BEGIN
    CALL inject(column_name, 'NULL', first_day, last_day);
    with_nulls := get_forecasts('a', '2024-06-20');
    CALL inject(column_name, expression, first_day, last_day);
    RETURN NEXT is(
        ROW(get_forecasts('a', '2024-06-20'), get_status('a') LIKE '%suspect observation%',
            list_faults(), get_forecasts('b'), get_status('b')),
        ROW(with_nulls, true, concat_ws(' ', 'a', column_name, reason), (SELECT b FROM expected), 'ok'::text),
        name || ' is listed, flagged and treated as NULL, in its own series only');
END
$$;
SELECT check_exclusion(name, column_name, expression, first_day::date, last_day::date, reason)
FROM (VALUES
    ('a missing-value code', 'flow', '-999', '2024-06-18', '2024-06-18', 'missing-value code'),
    ('a code in the newest input', 'temp_c', '-9999', '2024-06-20', '2024-06-20', 'missing-value code'),
    ('negative rain', 'rain_mm', '-0.1', '2024-06-18', '2024-06-18', 'missing-value code'),
    ('an old spike', 'flow', '5000', '2024-06-06', '2024-06-06', 'spike'),
    ('a spike in the newest row', 'flow', '50000', '2024-06-20', '2024-06-20', 'spike'),
    ('a burst of spikes', 'flow', 'flow + 3000', '2024-06-10', '2024-06-14', 'spike'),
    ('a dropout', 'flow', '0', '2024-06-15', '2024-06-15', 'spike'),
    ('a rain spike', 'rain_mm', '900', '2024-06-20', '2024-06-20', 'spike'),
    ('a temperature spike', 'temp_c', '85', '2024-06-19', '2024-06-19', 'spike'),
    ('a stuck flow', 'flow', $$(SELECT flow FROM clean WHERE (station, day) = ('a', '2024-05-30'))$$,
     '2024-05-31', '2024-06-20', 'stuck'),
    ('a stuck temperature', 'temp_c', $$(SELECT min(temp_c) FROM clean WHERE day = '2024-05-30')$$,
     '2024-05-31', '2024-06-20', 'stuck')
) AS faults (name, column_name, expression, first_day, last_day, reason);

CALL inject('rain_mm', '4.2', '2024-06-01', '2024-06-20');
SELECT is(list_faults(), 'a rain_mm stuck', 'rain that repeats one amount is stuck');
CALL inject('rain_mm', '0', '2024-05-15', '2024-06-20');
SELECT is(list_faults(), 'a rain_mm stuck', 'zero rain is stuck if the river rises');

CALL inject('flow', 'NULL', '2024-06-18', '2024-06-18');
CREATE TABLE with_null AS SELECT get_forecasts('a') AS a;
CALL inject('flow', 'flow', '2024-06-18', '2024-06-18');
INSERT INTO readings VALUES ('a', '2024-06-18', NULL, NULL, 1);
SELECT is(ROW(get_forecasts('a'), get_status('a'), get_status('b')),
          ROW((TABLE with_null), 'gaps, invalid rows'::text, 'ok'::text),
          'conflicting values are treated as NULL');

-- Faults that are corrected.
CALL inject('flow', 'flow + 2000', '2023-12-01', '2024-06-20');
SELECT is(list_faults(), 'a flow level shift', 'a change of datum is listed');
SELECT cmp_ok(get_max_difference(ARRAY(SELECT unnest(get_forecasts('a')) - 2000), a), '<', 0.05::float8,
              'forecasts follow the new datum') FROM expected;
CALL inject('flow', $$2000 + CASE WHEN day = '2024-06-20' THEN 4.9 ELSE 5 END$$, '2024-06-18', '2024-06-20');
SELECT is(list_faults(), 'a flow level shift', 'a repeated value counts toward the three that confirm a datum');
CALL inject('rain_mm', $$(SELECT sum(rain_mm) FROM gauge g
                          WHERE g.day BETWEEN date_trunc('quarter', r.day) AND r.day)$$,
            '2023-11-10', '2024-06-20');
SELECT is(list_faults(), 'a rain_mm counter reset', 'rain that becomes a running total is listed');
SELECT cmp_ok(get_max_difference(get_forecasts('a'), a), '<', 0.02::float8,
              'the running total is differenced') FROM expected;

-- All forms of prediction, with every fault at once.
UPDATE readings
SET flow = CASE WHEN day = '2024-01-10' THEN -999 WHEN day = '2024-02-01' THEN 4000
                WHEN day BETWEEN '2024-03-10' AND '2024-04-05' THEN 7.7
                WHEN day >= '2024-05-01' THEN flow + 2000 ELSE flow END
WHERE station = 'a';
CREATE TABLE hindcast AS
SELECT issued_at::date AS day, forecast, status
FROM flood_predict('river', 'a', since => '2023-11-01') WHERE lead = 1;
SELECT is((SELECT count(*) FROM hindcast), 233::bigint, 'the hindcast has each day with a flow');
SELECT is_empty($$
    SELECT day FROM hindcast h,
         flood_predict('river', 'a', day, query => format('SELECT * FROM readings WHERE day <= %L', day)) p
    WHERE lead = 1 AND (p.forecast, p.status) IS DISTINCT FROM (h.forecast, h.status) $$,
    'a hindcast equals the forecasts made without the later rows');
SELECT is_empty($$
    SELECT day FROM hindcast LEFT JOIN (
        SELECT day, flood_predict('river', r) OVER (ORDER BY day) AS window_forecast
        FROM readings r WHERE station = 'a') w USING (day)
    WHERE forecast IS DISTINCT FROM window_forecast $$,
    'the window function equals the hindcast');
SELECT flood_issue('river');
SELECT is(ARRAY(SELECT forecast FROM flood.latest WHERE series = 'a' ORDER BY lead), get_forecasts('a'),
          'flood_issue equals flood_predict');

-- A grantee.
CREATE ROLE quality_grantee;
SELECT flood_grant('river', 'quality_grantee');
SET LOCAL ROLE quality_grantee;
SELECT is((SELECT string_agg(DISTINCT input, ', ') FROM flood_detect_anomalies('river')), 'flow',
          'a grantee sees the anomalies of the target only');
RESET ROLE;

-- Alerts and health. Station a is dry and low on the last day.
CREATE FUNCTION issue_with_flow(newest_flow text) RETURNS text LANGUAGE sql AS $$
    CALL inject('flow', newest_flow, '2023-10-04', '2023-10-04');
    DELETE FROM readings WHERE day > '2023-10-04';
    SELECT flood_issue('alerts');
    SELECT string_agg(event || coalesce(' ' || substring(status FROM 'suspect'), ''), ', ' ORDER BY id)
    FROM flood.alerts WHERE (model, series) = ('alerts', 'a')
$$;
CREATE FUNCTION get_health(model_name text, series_name text) RETURNS text
RETURN (SELECT replace(status, 'stale data, stale forecast', 'old') FROM flood.health
        WHERE (model, series) = (model_name, series_name));
SELECT flood_import('alerts', flood_export('river'), 'TABLE readings');
SELECT flood_set_threshold('alerts', 'flood', 100);
SELECT is(issue_with_flow('1e6'), NULL, 'an impossible newest value raises no alert');
SELECT is(get_health('alerts', 'a'), 'old, suspect observation', 'health reports the suspect value');
SELECT is(issue_with_flow('900'), 'start suspect', 'an unexplained value that could be real raises an alert');
SELECT is(issue_with_flow('flow'), 'start suspect, end', 'its correction ends the alert');
INSERT INTO readings VALUES ('b', '2023-10-03', NULL, NULL, 1);
SELECT flood_issue('alerts');
SELECT is(ARRAY[get_health('alerts', 'a'), get_health('alerts', 'b')], '{old,"old, invalid rows"}',
          'health reports conflicting rows in their series only');

CREATE TABLE short AS SELECT day, rain_mm, flow_m3s FROM gauge WHERE day BETWEEN '2024-04-01' AND '2024-06-20';
SELECT flood_train('short', $$SELECT 'a' AS station, * FROM short$$, 'flow_m3s', 3, 'station',
                   known_ahead => '{rain_mm}', weather => 'SELECT day, rain_mm FROM short WHERE false');
SELECT flood_issue('short');
SELECT is(get_health('short', 'a'), 'old, no future weather, no alert level',
          'health reports an empty weather query and a series without a level');

-- Training.
CALL inject('rain_mm', $$(SELECT sum(rain_mm) FROM gauge g
                          WHERE g.day BETWEEN date_trunc('year', r.day) AND r.day)$$,
            '2022-01-01', '2024-06-20');
UPDATE readings SET flow = flow - 500 WHERE station = 'a' AND day < '2021-12-01';
UPDATE readings SET rain_mm = -extract(month FROM day)
WHERE station = 'b' AND day IN ('2021-01-05', '2021-03-05', '2021-05-05', '2021-09-05');
SELECT alike((SELECT inputs FROM flood_train('faulty', 'TABLE readings', 'flow', 3, 'station',
                                              until => '2023-06-30', options => '{"members": 1, "epochs": 4}')),
             '%rain_mm (past only) as rain%', 'faults do not change the classification of rain');
SELECT is(list_faults('faulty'), 'a flow level shift, a rain_mm counter reset, b rain_mm missing-value code',
          'faults in the training rows are listed');
CREATE FUNCTION get_squared_error(model text) RETURNS float8
RETURN (SELECT sum(rmse ^ 2) FROM flood_score(model, 'TABLE clean', '2023-07-01'));
SELECT cmp_ok(get_squared_error('faulty'), '<', 1.1 * get_squared_error('river'),
              'they raise the squared error by less than 10%');

CALL inject('rain_mm', '20', '2024-06-10', '2024-06-20');
SELECT flood_train('ahead', $$SELECT * FROM readings WHERE station = 'a'
                               UNION ALL VALUES ('a', date '2021-06-19', NULL::float8, NULL::float8, 1000.5)$$,
                   'flow', 7, 'station', until => '2023-06-30', known_ahead => '{rain_mm}',
                   options => '{"members": 1, "epochs": 1}');
SELECT is(list_faults('ahead'), 'a flow conflicting rows, a rain_mm stuck',
          'one conflicting row does not stop the training of a single series');

-- Future rain.
SELECT unalike((SELECT min(status) FROM flood_predict('ahead', 'a', as_of => '2024-06-09')), '%suspect%',
               'a scenario of steady rain is used');
SELECT alike((SELECT min(status) FROM flood_predict('ahead', 'a', as_of => '2024-06-11')), '%suspect%',
             'future rows confirm an observed repeat as stuck');

-- Real values that resemble faults.
CREATE TABLE lookalikes AS
SELECT station, day, rain_mm, temp_c, flow FROM gauge, LATERAL (VALUES
    ('dry', greatest(0, flow_m3s - (SELECT percentile_cont(0.4) WITHIN GROUP (ORDER BY flow_m3s) FROM gauge))),
    ('frozen', CASE WHEN day BETWEEN '2024-01-05' AND '2024-02-10' THEN 3.3 ELSE flow_m3s END),
    ('regulated', CASE WHEN extract(month FROM day) IN (8, 9) THEN 6 ELSE flow_m3s END),
    ('flooded', flow_m3s + CASE WHEN day >= '2024-06-10' THEN 400 * 0.6 ^ (day - '2024-06-10') ELSE 0 END)
) AS rivers (station, flow);
UPDATE lookalikes SET temp_c = least(temp_c, -1 - 0.1 * extract(day FROM day))
WHERE station = 'frozen' AND flow = 3.3;
UPDATE lookalikes SET rain_mm = 140 WHERE (station, day) = ('flooded', '2024-06-10');
SELECT flood_train('lookalikes', 'TABLE lookalikes', 'flow', 1, 'station', until => '2023-06-30',
                   options => '{"members": 1, "epochs": 1, "validation": 0}');
SELECT is(list_faults('lookalikes'), NULL, 'dry, frozen, regulated and flooded rivers have no fault');
SELECT is((SELECT last_observed_at::date FROM flood_predict('lookalikes', 'flooded', as_of => '2024-06-10')),
          '2024-06-10', 'a record flood after record rain is used as the newest row');

CREATE TABLE sales AS
SELECT day, round((50 + 10 * extract(dow FROM day) + temp_c)
                  * CASE WHEN day = '2024-06-10' THEN 12 WHEN extract(doy FROM day) % 97 = 0 THEN 5 ELSE 1 END) AS units
FROM gauge;
SELECT flood_train('sales', 'TABLE sales', 'units', 1, until => '2023-06-30', options => '{"members": 1, "epochs": 1}');
SELECT is(list_faults('sales'), NULL, 'promotions are not spikes');

CALL inject('flow', '5000', '2024-06-06', '2024-06-06');
SELECT flood_train('unchecked', 'TABLE readings', 'flow', 1, 'station', until => '2021-06-30',
                   options => '{"members": 1, "epochs": 1, "quality_control": false}');
SELECT is(list_faults('unchecked'), NULL, 'option quality_control turns the tests off');

SELECT * FROM finish();
ROLLBACK;
