-- The alert log during a day-by-day replay of a flood, with a gauge outage after the peak and
-- late data. Uses the simulated river, and a real one if $FLOOD_DATA contains it.
\set river `cat "${FLOOD_DATA:-../shared/data}/daily/fr_B222001001.csv" 2>/dev/null`
SELECT plan(17 + CASE :'river' WHEN '' THEN 1 ELSE 7 END);
SET client_min_messages = error;

CREATE TABLE observations (LIKE gauge);
-- Appends one day, calls flood_issue, and returns the number of alert events.
CREATE FUNCTION append_and_issue(rain float8, flow float8) RETURNS integer LANGUAGE sql AS $$
    INSERT INTO observations SELECT max(day) + 1, rain, 15, flow FROM observations;
    SELECT alerts FROM flood_issue('m')
$$;
CREATE FUNCTION get_alert_level() RETURNS text LANGUAGE sql
    AS 'SELECT level FROM flood.risk WHERE alerting';

-- Replays the highest flood in the last year of table river. Runs 7 assertions.
CREATE FUNCTION replay_flood(river regclass) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    peak gauge;
    today gauge;
    alert_count_at_peak bigint;
BEGIN
    EXECUTE format('CREATE TEMP VIEW history AS TABLE %s', river);
    SELECT * INTO peak FROM history WHERE day > (SELECT max(day) - 365 FROM history)
    ORDER BY flow_m3s DESC NULLS LAST LIMIT 1;
    TRUNCATE observations;
    INSERT INTO observations SELECT * FROM history WHERE day < peak.day - 10;
    PERFORM flood_train('m', 'TABLE observations', 'flow_m3s', options => '{"members": 1}'),
            flood_set_threshold('m', 'flood', 0.6 * peak.flow_m3s),
            flood_set_threshold('m', 'danger', 0.9 * peak.flow_m3s);

    FOR today IN SELECT * FROM history WHERE day BETWEEN peak.day - 10 AND peak.day + 39 ORDER BY day
    LOOP
        IF today.day - peak.day BETWEEN 1 AND 20 THEN
            today.flow_m3s := NULL;
        END IF;
        INSERT INTO observations VALUES (today.*);
        PERFORM flood_issue('m');
        IF today.day = peak.day THEN
            RETURN NEXT is(get_alert_level(), 'danger',
                           river || ': the peak alerts at the highest level');
            alert_count_at_peak := (SELECT count(*) FROM flood.alerts);
        ELSIF today.day = peak.day + 20 THEN
            RETURN NEXT is(count(*), alert_count_at_peak,
                           river || ': a gauge outage adds no alert event')
                FROM flood.alerts;
            RETURN NEXT ok(bool_and(issued_at = today.day AND last_observed_at = peak.day
                                    AND status LIKE '%stale target%'),
                           river || ': forecasts continue with status stale target')
                FROM flood.latest;
            UPDATE observations r SET flow_m3s = late.flow_m3s FROM history late
            WHERE r.day = late.day AND r.flow_m3s IS NULL;
            RETURN NEXT is(revised, 1, river || ': late data adds a revision') FROM flood_issue('m');
        END IF;
    END LOOP;

    RETURN NEXT matches(string_agg(event || ' ' || level, ', ' ORDER BY id),
                        '^start (danger|flood, change danger)(, change flood)?, end \w+$',
                        river || ': exactly one alert starts, escalates and ends')
        FROM flood.alerts;
    RETURN NEXT cmp_ok(min(issued_at)::date, '<=',
                       (SELECT min(day) FROM history
                        WHERE day >= peak.day - 10 AND flow_m3s > 0.6 * peak.flow_m3s),
                       river || ': the alert starts no later than the flood')
        FROM flood.alerts;
    RETURN NEXT is_empty('SELECT FROM flood.forecasts LEFT JOIN observations ON day = valid_at
                          WHERE observed IS DISTINCT FROM flow_m3s',
                         river || ': late observations are joined to the forecasts of the outage');
    PERFORM flood_drop('m');
    DROP VIEW history;
END $$;

SELECT replay_flood('gauge');

CREATE TABLE meuse (LIKE gauge);
INSERT INTO meuse
SELECT cells[1]::date, cells[2]::float8, cells[3]::float8, cells[4]::float8
FROM string_to_table(:'river', E'\n') AS line, string_to_array(line, ',', '') AS cells
WHERE line ~ '^\d' AND line < '2002-04';
SELECT replay_flood('meuse') WHERE :'river' <> '';
SELECT skip('the real river data is absent') WHERE :'river' = '';

-- The individual alert rules. Quality control would exclude these jumps in dry weather as spikes.
TRUNCATE observations;
INSERT INTO observations SELECT * FROM gauge WHERE day < '2023-08-20';
SELECT version FROM flood_train('m', 'TABLE observations', 'flow_m3s',
                                options => '{"members": 1, "quality_control": false}');
SELECT flood_set_threshold('m', 'flood', 150, probability => 0.9);
SELECT is(append_and_issue(0, 10), 0, 'a low flow starts no alert');
SELECT is(append_and_issue(0, 151), 1,
          'an observation above the threshold starts an alert regardless of the forecast');
SELECT is(sum(append_and_issue(0, CASE n % 3 WHEN 0 THEN 151 ELSE 10 END)), 0::bigint,
          'repeated threshold crossings do not make the alert flap')
FROM generate_series(1, 12) n;
SELECT is(append_and_issue(0, 10) + sum(append_and_issue(0, NULL)), 0::bigint,
          'one low observation followed by rows without a target does not end the alert')
FROM generate_series(1, 10);
INSERT INTO observations SELECT max(day) + 2000, 0, 15, NULL FROM observations;
SELECT is(alerts, 0, 'an outage longer than the look-back does not end the alert')
FROM flood_issue('m');
SELECT is(get_alert_level(), 'flood', 'the alert is still active after the outage');
DELETE FROM observations WHERE day > '2024-01-01';
SELECT is(sum(append_and_issue(0, 10)), 1::bigint,
          'consecutive low observations end the alert')
FROM generate_series(1, 5);

SELECT append_and_issue(0, 200);
SELECT is(sum(append_and_issue(NULL, 10)), 0::bigint,
          'without rain data, 6 low observations do not end the alert')
FROM generate_series(1, 6);
SELECT is(sum(append_and_issue(NULL, 10)), 1::bigint,
          'without rain data, a full horizon of low observations ends the alert')
FROM generate_series(1, 3);

SELECT flood_set_threshold('m', 'wet', 1), flood_issue('m');
SELECT flood_set_threshold('m', 'wet', 5000), flood_issue('m');
SELECT flood_set_threshold('m', 'wet', 1), flood_issue('m');
SELECT flood_drop_threshold('m', 'wet'), flood_issue('m');
SELECT results_eq($$SELECT event FROM flood.alerts WHERE level = 'wet' ORDER BY id$$,
                  '{start, end, start, end}'::text[],
                  'changing or dropping a threshold takes effect at the next issue');
SELECT * FROM finish();
