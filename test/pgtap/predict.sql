-- The table and window forms of flood_predict: agreement, causality, ordering, time zones and statuses.
BEGIN;
SELECT plan(33);

-- "gaps" has missing rows and NULLs, "failed_gauge" has no recent flow, and "ended" stops in 2022.
CREATE TABLE basin AS
SELECT site, day, rain_mm, temp_c,
       CASE WHEN site = 'gaps' AND extract(doy FROM day) % 17 = 0 THEN NULL
            WHEN site = 'failed_gauge' AND day > '2024-06-27' THEN NULL
            ELSE flow_m3s * scale END AS flow
FROM gauge, (VALUES ('ongoing', 1), ('gaps', 2), ('failed_gauge', 0.5), ('ended', 3)) AS sites (site, scale)
WHERE NOT (site = 'gaps' AND (extract(doy FROM day) % 11 = 0
                              OR day BETWEEN '2023-01-10' AND '2023-03-01'))
  AND NOT (site = 'ended' AND day > '2022-02-01');

SELECT FROM flood_train('past', 'SELECT * FROM basin', 'flow', series_column => 'site',
                        options => '{"members": 1, "epochs": 3}');
SELECT FROM flood_train('ahead', 'SELECT * FROM basin', 'flow', series_column => 'site',
                        known_ahead => '{rain_mm,temp_c}', options => '{"members": 1, "epochs": 3}');

INSERT INTO basin SELECT 'it''s "new", {x}', day, rain_mm, temp_c, flow_m3s * 7 FROM gauge
WHERE day > '2024-05-01';

CREATE FUNCTION is_close(a float8, b float8) RETURNS boolean
RETURN coalesce(abs(a - b) <= 1e-4 * (1 + abs(b)), a IS NULL AND b IS NULL);

CREATE TABLE hindcast AS
SELECT model, p.* FROM unnest('{past,ahead}'::text[]) AS model,
                       flood_predict(model, since => '-infinity', threshold => 50) p;

CREATE TABLE windowed AS
SELECT model, site, day, lead,
       flood_predict(model, b, lead) OVER w AS forecast,
       flood_predict(model, b, lead, 0.05) OVER w AS lower_bound,
       flood_predict(model, b, lead, 0.95) OVER w AS upper_bound,
       flood_probability(model, b, lead, 50) OVER w AS flood_probability
FROM (SELECT *, 1 + (day - '2020-01-01') % 7 AS lead FROM basin) b,
     unnest('{past,ahead}'::text[]) AS model
WINDOW w AS (PARTITION BY model, site ORDER BY day);

SELECT is(count(*) FILTER (WHERE is_close(w.forecast, h.forecast) AND is_close(w.lower_bound, h.lower_bound)
                             AND is_close(w.upper_bound, h.upper_bound)
                             AND is_close(w.flood_probability, h.flood_probability)),
          (SELECT count(*) FROM hindcast WHERE lead = 1),
          'the window and table forms agree at every issue time')
FROM windowed w
JOIN hindcast h ON (h.model, h.series, h.issued_at, h.lead) = (w.model, w.site, w.day, w.lead);

SELECT is(count(forecast), (SELECT count(*) FROM basin), 'a hindcast has every issue time')
FROM hindcast WHERE model = 'past' AND lead = 1;

SELECT ok(bool_and(is_close(by_name, by_weights) AND is_close(probability_by_name, probability_by_weights))
          AND count(probability_by_name) > 1000,
          'a weights argument gives the same results as the model name')
FROM (SELECT flood_predict('ahead', b, 2) OVER w AS by_name,
             flood_predict((SELECT flood_export('ahead')), b, 2) OVER w AS by_weights,
             flood_probability('ahead', b) OVER w AS probability_by_name,
             flood_probability((SELECT flood_export('ahead')), b) OVER w AS probability_by_weights
      FROM basin b WINDOW w AS (PARTITION BY site ORDER BY day)) forms;

-- Calls that differ in model, observation or plan node must not share a partition reader.
CREATE VIEW ongoing AS SELECT * FROM basin WHERE site = 'ongoing';
CREATE VIEW doubled AS SELECT site, day, rain_mm, temp_c, 2 * flow AS flow FROM ongoing;
SELECT results_eq(
    $$SELECT flood_predict('past', l) OVER w, flood_predict('ahead', l) OVER w,
             flood_predict('past', d) OVER w
      FROM ongoing l JOIN doubled d USING (day) WINDOW w AS (ORDER BY day) ORDER BY day$$,
    $$SELECT a, b, c
      FROM (SELECT day, flood_predict('past', l) OVER (ORDER BY day) AS a FROM ongoing l) a
      JOIN (SELECT day, flood_predict('ahead', l) OVER (ORDER BY day) AS b FROM ongoing l) b USING (day)
      JOIN (SELECT day, flood_predict('past', l) OVER (ORDER BY day) AS c FROM doubled l) c USING (day)
      ORDER BY day$$,
    'calls in one window equal the same calls in separate windows');

CREATE FUNCTION count_partition_readers(forecasts float8[]) RETURNS bigint VOLATILE
RETURN (SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'pg_flood window row');
SELECT is(count_partition_readers(ARRAY[flood_predict('past', l, 1) OVER w,
                                        flood_predict('past', l, 2, 0.9) OVER w,
                                        flood_probability('past', l) OVER w]),
          1::bigint, 'calls for different leads, quantiles and probabilities share one reader')
FROM ongoing l WINDOW w AS (ORDER BY day) LIMIT 1;

SELECT ok(bool_and(is_close(conditional, CASE WHEN day > '2023-09-01' AND wet THEN unconditional END)
                   AND is_close(separate_window, conditional))
          AND count(conditional) > 0,
          'a NULL model gives NULL, and its rows still count as history')
FROM (SELECT day, rain_mm > 0 AS wet,
             flood_predict(CASE WHEN day > '2023-09-01' AND rain_mm > 0 THEN 'past' END, l)
                 OVER (ORDER BY day) AS conditional,
             flood_predict('past', l) OVER (ORDER BY day) AS unconditional,
             flood_predict(CASE WHEN day > '2023-09-01' AND rain_mm > 0 THEN 'past' END, l)
                 OVER (ORDER BY day + 1) AS separate_window
      FROM ongoing l) calls;

SELECT ok(bool_and(is_close(w.forecast, h.forecast)) AND count(w.forecast) > 1000,
          'a NULL observation is an absent row')
FROM (SELECT g.day, flood_predict('past', b) OVER (ORDER BY g.day) AS forecast
      FROM gauge g LEFT JOIN basin b ON (b.site, b.day) = ('gaps', g.day)) w
LEFT JOIN hindcast h ON (h.model, h.series, h.issued_at, h.lead) = ('past', 'gaps', w.day, 1);

SELECT ok(bool_and(is_close(p.forecast, h.forecast) AND is_close(p.upper_bound, h.upper_bound)
                   AND p.last_observed_at = h.last_observed_at
                   AND CASE WHEN issued_at >= as_of_time - interval '1 day' THEN p.status = h.status
                            ELSE p.status LIKE '%stale target%' END)
          AND count(p.forecast) > 500,
          'a forecast from the look-back window equals the one from the full history')
FROM unnest('{past,ahead}'::text[]) AS m (model),
     generate_series(timestamptz '2020-07-05', '2024-07-30', '97 days') AS as_of_time,
     flood_predict(m.model, as_of => as_of_time) p
JOIN hindcast h USING (series, issued_at, lead)
WHERE h.model = m.model;

SELECT results_eq(
    $$SELECT * FROM flood_predict('past', as_of => '2023-05-05')$$,
    $$SELECT * FROM flood_predict('past', as_of => '2023-05-05', query => $q$
          SELECT site, day, rain_mm + 40 * late AS rain_mm, temp_c, flow + 99 * late AS flow
          FROM basin, LATERAL (SELECT (day > '2023-05-05')::int AS late) l $q$)$$,
    'rows after the issue time do not affect the forecast');
SELECT results_eq(
    $$SELECT * FROM flood_predict('ahead', 'ongoing', as_of => '2023-05-05')$$,
    $$SELECT * FROM flood_predict('ahead', as_of => '2023-05-05', query => $q$
          SELECT site, day, rain_mm, temp_c, CASE WHEN day <= '2023-05-05' THEN flow END AS flow
          FROM ongoing $q$)$$,
    'later target values do not affect a forecast with known-ahead inputs');
SELECT cmp_ok(wet.forecast, '>', 1.1 * baseline.forecast,
              'known-ahead rain after the issue time raises the forecast')
FROM flood_predict('ahead', 'ongoing', as_of => '2023-05-05') baseline
JOIN flood_predict('ahead', as_of => '2023-05-05', query => $$
         SELECT site, day, rain_mm + 20 * (day > '2023-05-05')::int AS rain_mm, temp_c, flow
         FROM ongoing $$) wet USING (lead)
WHERE lead = 5;
SELECT ok(bool_and(is_close(with_weather.forecast, baseline.forecast)) AND count(baseline.forecast) = 7,
          'the weather query is equivalent to later source rows')
FROM flood_predict('ahead', 'ongoing', as_of => '2023-05-05') baseline
JOIN flood_predict('ahead', query => $$SELECT * FROM ongoing WHERE day <= '2023-05-05'$$,
                   weather => 'SELECT site, day, rain_mm, temp_c FROM basin') with_weather USING (lead);

CREATE TABLE runs AS
SELECT site, day - ahead AS issued_at, day, rain_mm * (1 + ahead / 7.0) AS rain_mm, temp_c
FROM basin, generate_series(1, 7) AS ahead
WHERE site IN ('ongoing', 'ended') AND day BETWEEN '2022-01-01' AND '2022-05-01';
SELECT is(count(*) FILTER (WHERE is_close(latest.forecast, past.forecast)
                          AND (latest.status LIKE '%weather%') = (past.status LIKE '%weather%')),
          4 * 7::bigint, 'each series uses the weather run of its own issue time')
FROM flood_predict('ahead', as_of => '2022-04-01', weather => 'TABLE runs') latest
JOIN flood_predict('ahead', since => '2022-01-20', as_of => '2022-04-10', weather => 'TABLE runs') past
    USING (series, issued_at, lead);

SELECT ok(bool_and(lower_bound <= upper_bound AND lower_bound >= 0
                   AND exceedance_probability BETWEEN 0 AND flood_probability
                   AND flood_probability BETWEEN previous_probability AND 1),
          'bounds and probabilities are ordered and within range')
FROM (SELECT *, lag(flood_probability, 1, 0) OVER (PARTITION BY model, series, issued_at
                                                   ORDER BY lead) AS previous_probability
      FROM hindcast) leads;
SELECT ok(bool_and(is_close(at_bound.exceedance_probability, 0.1)),
          'the upper 80% bound has an exceedance probability of 0.1')
FROM flood_predict('past', 'ongoing', coverage => 0.8) p,
     flood_predict('past', 'ongoing', threshold => p.upper_bound) at_bound
WHERE at_bound.lead = p.lead;

SELECT results_eq(
    $$SELECT series, issued_at::date, last_observed_at::date FROM flood_predict('past') WHERE lead = 1$$,
    $$VALUES ('ended', date '2022-02-01', date '2022-02-01'), ('failed_gauge', '2024-06-30', '2024-06-27'),
             ('gaps', '2024-06-30', '2024-06-30'), ('it''s "new", {x}', '2024-06-30', '2024-06-30'),
             ('ongoing', '2024-06-30', '2024-06-30')$$,
    'each series has its own issue time');
SELECT is(issued_at::date, '2024-06-27', 'known-ahead values alone do not define an issue time')
FROM flood_predict('ahead', 'failed_gauge') WHERE lead = 1;
SELECT results_eq(
    $$SELECT * FROM flood_predict('past', 'ongoing', as_of => '2022-12-31')$$,
    $$SELECT * FROM flood_predict('past', query => $q$
          SELECT * FROM ongoing WHERE day <= '2022-12-31'
          UNION ALL SELECT site, day, 'NaN', 'NaN', 'NaN' FROM ongoing WHERE day > '2022-12-31' $q$)$$,
    'trailing NaN rows do not define an issue time');
SELECT FROM flood_train('sentinel', 'SELECT day, flow FROM ongoing', 'flow',
                        options => '{"members": 1, "epochs": 1, "lookback": 32, "missing": -999}');
SELECT results_eq(
    $$SELECT * FROM flood_predict('sentinel', as_of => '2022-12-31')$$,
    $$SELECT * FROM flood_predict('sentinel', query => $q$
          SELECT day, CASE WHEN day <= '2022-12-31' THEN flow ELSE -999 END AS flow FROM ongoing $q$)$$,
    'trailing missing-value sentinels do not define an issue time');

CREATE FUNCTION get_status(model text, query text) RETURNS text
RETURN (SELECT status FROM flood_predict(model, query => query) LIMIT 1);
SELECT is(get_status('past', 'TABLE ongoing'), 'ok', 'a complete series has status ok');
SELECT alike(get_status(model, query), '%' || expected_status || '%', expected_status)
FROM (VALUES ('past', $$SELECT * FROM basin WHERE site = 'failed_gauge'$$, 'stale target'),
             ('past', $$SELECT * FROM ongoing WHERE day NOT BETWEEN '2024-06-20' AND '2024-06-29'$$, 'gaps'),
             ('past', $$SELECT * FROM ongoing WHERE day > '2024-06-20'$$, 'short history'),
             ('ahead', 'TABLE ongoing', 'no future weather'),
             ('past', 'SELECT site, day, rain_mm, temp_c, 1000 * flow AS flow FROM ongoing',
              'beyond the training range'),
             ('past', $$SELECT * FROM basin WHERE site LIKE 'it%'$$, 'untrained series'),
             ('past', 'SELECT site, day, rain_mm, temp_c, NULL::float8 AS flow FROM ongoing',
              'no target in the look-back')) AS cases (model, query, expected_status);
SELECT results_eq(
    $$SELECT series, lead, status FROM flood_predict('past', since => '2024-06-30') WHERE forecast IS NULL$$,
    $$VALUES ('ended', NULL::int, 'no observations')$$,
    'a series without an issue time gets a status');

CREATE FUNCTION count_joined_days(zone text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('TimeZone', zone, true);
    RETURN (SELECT count(*)
            FROM flood_predict('past', 'ongoing', since => date '2022-01-01', as_of => date '2022-12-31') p
            JOIN gauge g ON p.valid_at = g.day AND p.valid_local = g.day
                            AND p.issued_at = g.day - p.lead);
END $$;
SELECT is(count_joined_days(zone), 365 * 7::bigint, 'valid_at = day in ' || zone)
FROM unnest('{UTC,Europe/Bucharest,America/Santiago,Pacific/Kiritimati,Asia/Kathmandu}'::text[]) AS zone;

SELECT * FROM finish();
ROLLBACK;
