-- Levels with direction "below", against complementary probabilities, a negated target and plain SQL.
BEGIN;
SELECT plan(35);
SET LOCAL client_min_messages = error;
SET LOCAL TimeZone = 'UTC';

CREATE TABLE readings AS TABLE gauge;
SELECT flood_train('river', 'TABLE readings', 'flow_m3s', 7, until => '2022-12-31', known_ahead => '{rain_mm}',
                   options => '{"members": 1, "epochs": 3}') \g /dev/null
SELECT percentile_disc(0.15) WITHIN GROUP (ORDER BY flow_m3s) AS low,
       percentile_disc(0.03) WITHIN GROUP (ORDER BY flow_m3s) AS very_low
FROM gauge WHERE day >= '2023-01-01' \gset
SELECT flood_set_threshold('river', 'drought', :very_low, direction => 'below'),
       flood_set_threshold('river', 'low', :low, direction => 'below'),
       flood_set_threshold('river', 'high', 60) \g /dev/null

SELECT is(array_agg(concat_ws(' ', direction, rank, level) ORDER BY value),
          '{below 2 drought, below 1 low, above 1 high, above 2 flood}', 'each direction has its own ranks')
FROM flood.thresholds;
SELECT throws_ok($$SELECT flood_set_threshold('river', 'x', 1, direction => 'down')$$, '22023',
                 'unrecognized direction "down"', 'an unknown direction is rejected');
SELECT throws_ok($$SELECT flood_set_threshold('river', 'x', 1, direction => NULL)$$, '22004', NULL, 'and so is NULL');

-- Probabilities.
CREATE TABLE hindcast AS
SELECT p.*, flow_m3s AS observed, min(flow_m3s) OVER (PARTITION BY issued_at ORDER BY lead) AS running_min
FROM flood_predict('river', since => '2023-01-01', level => 'low') p JOIN gauge ON day = valid_local;
SELECT cmp_ok(max(abs(h.exceedance_probability + above.exceedance_probability - 1)), '<', 1e-9::float8,
              'the probabilities below and above a threshold sum to 1')
FROM hindcast h JOIN flood_predict('river', since => '2023-01-01', threshold => :low) above USING (issued_at, lead);
SELECT cmp_ok(abs(below.exceedance_probability - 0.05), '<', 1e-4::float8, 'argument threshold keeps the direction')
FROM flood_predict('river', as_of => '2024-03-01') p,
     flood_predict('river', as_of => '2024-03-01', level => 'low', threshold => p.lower_bound) below
WHERE p.lead = 2 AND below.lead = 2;

-- Scores.
SELECT results_eq(
    $$SELECT events, pod::float4, brier_skill::float4, flood_brier_skill::float4
      FROM flood_score('river', since => '2023-01-01', level => 'low') ORDER BY lead$$,
    $$SELECT count(*) FILTER (WHERE observed < threshold),
             (avg((exceedance_probability >= 0.5)::int) FILTER (WHERE observed < threshold))::float4,
             flood_nse((observed < threshold)::int, exceedance_probability)::float4,
             flood_nse((running_min < threshold)::int, flood_probability)::float4
      FROM hindcast GROUP BY lead ORDER BY lead$$, 'scores count the values below the threshold');
SELECT cmp_ok(min(flood_brier_skill), '>', 0.4::float8, 'the probability of a low flow has skill')
FROM flood_score('river', since => '2023-01-01', level => 'low');

-- Alerts, issued day by day through a dry season.
CREATE FUNCTION issue_until(last_day date, model text DEFAULT 'river') RETURNS void LANGUAGE sql AS $$
    INSERT INTO readings SELECT day, rain_mm, NULL, NULL FROM gauge WHERE day = last_day + 7;
    UPDATE readings r SET (temp_c, flow_m3s) = (g.temp_c, g.flow_m3s) FROM gauge g WHERE g.day = last_day AND r.day = g.day;
    SELECT flood_issue(model);
$$;
CREATE TABLE events AS
SELECT * FROM flood_verify_events('river', 'low', since => '2023-10-28', until => '2024-01-05');
DELETE FROM readings WHERE day >= '2023-11-04';
UPDATE readings SET (temp_c, flow_m3s) = (NULL, NULL) WHERE day >= '2023-10-28';
SELECT issue_until(day) FROM (SELECT day FROM gauge WHERE day BETWEEN '2023-10-28' AND '2024-01-05' ORDER BY day) days \g /dev/null
SELECT set_eq($$SELECT level, direction FROM flood.alerts WHERE level IN ('low', 'drought')$$,
              $$VALUES ('low', 'below'), ('drought', 'below')$$, 'both levels below raise alerts');
SELECT set_eq($$SELECT first_warned_at FROM events WHERE outcome <> 'miss'$$,
              $$SELECT issued_at FROM flood.alerts WHERE direction = 'below'
                AND (event = 'start' OR event = 'change' AND previous_level IN ('high', 'flood'))$$,
              'flood_verify_events has the alerts of flood_issue');
SELECT is(ROW(bool_and(observed_peak = trough AND first_value < :low), count(*) > 0), ROW(true, true),
          'an event starts below the threshold, and its peak is the lowest flow')
FROM events, LATERAL (SELECT min(flow_m3s) AS trough, (array_agg(flow_m3s ORDER BY day))[1] AS first_value FROM gauge
                      WHERE day BETWEEN started_at AND coalesce(ended_at, '2024-01-05')) observed
WHERE outcome <> 'false alarm';
SELECT results_eq(
    $$SELECT issued_at, peak, peak_at, probability, first_crossing FROM flood.risk_history
      WHERE level = 'low' AND direction = 'below' ORDER BY issued_at$$,
    $$SELECT issued_at, min(forecast), (array_agg(valid_at ORDER BY forecast, lead))[1], max(flood_probability),
             min(valid_at) FILTER (WHERE flood_probability >= 0.5)
      FROM hindcast WHERE issued_at BETWEEN '2023-10-28' AND '2024-01-05' GROUP BY issued_at ORDER BY issued_at$$,
    'the archived risk has the trough, the probability and the crossing time');
SELECT results_eq($$SELECT peak FROM flood.risk WHERE level = 'high'$$, 'SELECT max(forecast) FROM flood.latest',
                  'a level above keeps the peak');
SELECT is_empty($$
    SELECT issued_at FROM flood.risk_history r
    WHERE level = 'drought' AND probability >= 0.5
      AND (SELECT event = 'end' OR level = 'low' FROM flood.alerts a WHERE a.issued_at <= r.issued_at
           ORDER BY id DESC LIMIT 1) IS NOT FALSE$$, 'the lower threshold is the more severe alert');
SELECT matches(flood_format_cap('river', min(id), 'test@example.org'),
               '<event>Low flow</event>.*Probability of falling below [0-9.]+: .*Forecast trough: ', 'the CAP message')
FROM flood.alerts WHERE direction = 'below';

-- Plots.
SELECT min(issued_at) AS drought_at FROM flood.alerts WHERE level = 'drought' \gset
SELECT matches(flood_plot('river', until => :'drought_at'), pattern, 'the forecast plot has ' || pattern)
FROM unnest('{"chance of drought \\(below [0-9.]+\\)", "trough [0-9.]+,", "minimum [0-9.]+ to"}'::text[]) AS pattern;
SELECT matches(flood_plot('river', 'event', level => 'low'), 'drought alert', 'the event plot shows the lowest flow');
SELECT matches(flood_plot('river', 'regimes', level => 'low'), 'Below within 7 days', 'the regime map');

-- Stock, whose level "flood" is below.
CREATE VIEW all_stock AS
SELECT n, date '2022-01-01' + n AS day, 100 + 90 * cos(pi() * n / 12) + hashint4(n) % 3 AS units
FROM generate_series(0, 800) AS n;
CREATE TABLE stock AS SELECT day, units FROM all_stock WHERE n <= 724;
SELECT flood_train('stock', 'TABLE stock', 'units', 4, options => '{"members": 1, "epochs": 15}') \g /dev/null
SELECT flood_set_threshold('stock', 'flood', 65, direction => 'below'),
       flood_set_threshold('stock', 'reorder', 85, direction => 'below'),
       flood_set_threshold('stock', 'empty', 18, direction => 'below') \g /dev/null
CREATE FUNCTION issue_stock(last_n int) RETURNS text LANGUAGE sql AS $$
    INSERT INTO stock SELECT day, units FROM all_stock WHERE n BETWEEN (SELECT count(*) FROM stock) AND last_n;
    SELECT flood_issue('stock');
    SELECT concat_ws(' ', event, level, direction,
                     substring(flood_format_cap(model, id, 'a@example.org') FROM '<severity>(\w+)'))
    FROM flood.alerts WHERE model = 'stock' ORDER BY id DESC LIMIT 1
$$;
SELECT is(issue_stock(724), 'start flood below Moderate', 'falling stock raises an alert ahead');
SELECT results_eq($$SELECT flood_probability('stock', s) OVER (ORDER BY day) FROM stock s ORDER BY day DESC LIMIT 1$$,
                  $$SELECT flood_probability FROM flood.latest WHERE model = 'stock' AND lead = 4$$,
                  'flood_probability has the direction of level "flood"');
SELECT is(array_agg(flooded), array_agg(peak < 65 AND peak = (SELECT min(value) FROM unnest(followed) AS value)),
          'and so have analogs') FROM flood_analogs('stock') HAVING bool_or(flooded);
SELECT matches(flood_report('stock'), 'on alert.*<td>trough .*Observed trough.*Brier skill for shortfalls', 'the report');
SELECT is(issue_stock(728), 'change empty below Severe', 'a lower level escalates it');
SELECT flood_set_threshold('stock', 'full', 110) \g /dev/null
SELECT is(issue_stock(735), 'change full above Unknown', 'a level above takes precedence');
SELECT results_eq($$SELECT sum(events)::bigint FROM flood.skill WHERE model = 'stock'$$,
                  $$SELECT count(*) FROM flood.forecasts WHERE model = 'stock' AND observed < 65$$,
                  'flood.skill counts the observations below level "flood"');
SELECT flood_set_threshold('stock', 'full', 1000) \g /dev/null
SELECT is(issue_stock(735), 'change flood below Moderate', 'the alert returns to the other direction');
SELECT flood_drop_threshold('stock', level) FROM unnest('{empty, flood, reorder}'::text[]) AS level \g /dev/null
SELECT is(issue_stock(735), 'end flood below Unknown', 'the end of a dropped level keeps its direction');

-- Return levels. Series "long" has annual minima, and series "short" has too few years for them.
CREATE TABLE seasons AS
SELECT name, date '2000-01-01' + n AS day,
       mean - 30 * cos(2 * pi() * n / 365.25) * (1 + 0.3 * sin(n / 300.0)) + hashint4(n) % 100 / 20.0 AS value
FROM (VALUES ('long', 15, 100), ('short', 5, 0)) AS histories (name, years, mean), generate_series(0, years * 365) AS n;
SELECT flood_train(model, query, 'value', 1, 'name', until => '2000-12-31',
                   options => '{"members": 1, "epochs": 1, "validation": 0, "quality_control": false}')
FROM (VALUES ('seasons', 'TABLE seasons'), ('negated', 'SELECT name, day, -value AS value FROM seasons'),
             ('positive', $$SELECT name, day, exp(value / 20) AS value FROM seasons WHERE name = 'short'$$)) AS m (model, query) \g /dev/null
SELECT results_eq($$SELECT series, years, value, lower_bound, upper_bound, record_years FROM flood_low_return_levels('seasons')$$,
                  $$SELECT series, years, -value, -upper_bound, -lower_bound, record_years FROM flood_return_levels('negated')$$,
                  'low return levels mirror those of the negated target');
SELECT set_eq($$SELECT method FROM flood_low_return_levels('seasons')$$, ARRAY['annual minima', 'troughs under a threshold'],
              'by both methods');
SELECT cmp_ok(max(abs(20 * ln(p.value) - s.value) + abs(20 * ln(p.lower_bound) - s.lower_bound)), '<', 1e-6::float8,
              'positive troughs are fitted by their logarithms')
FROM flood_low_return_levels('positive') p JOIN flood_low_return_levels('seasons') s USING (series, years);
SELECT cmp_ok(abs(value - median_minimum), '<', 2::float8, 'the 2-year level is the median minimum of years from July')
FROM flood_low_return_levels('seasons', '{2}'),
     (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY minimum) AS median_minimum
      FROM (SELECT min(value) AS minimum FROM seasons WHERE name = 'long'
            GROUP BY extract(year FROM day - interval '6 months') HAVING count(*) > 360) years) sample
WHERE series = 'long';
SELECT flood_set_threshold('seasons', 'dry', return_period => 10, direction => 'below'),
       flood_set_threshold('seasons', 'wet', return_period => 10) \g /dev/null
PREPARE expected_levels AS
SELECT series, 'dry', value FROM flood_low_return_levels('seasons', '{10}')
UNION ALL SELECT series, 'wet', value FROM flood_return_levels('seasons', '{10}');
PREPARE actual_levels AS SELECT series, level, value FROM flood.thresholds WHERE model = 'seasons' AND level <> 'flood';
SELECT set_eq('actual_levels', 'expected_levels', 'one return period gives a level in each direction');
UPDATE seasons SET value = value + 7;
SELECT flood_train('seasons', 'TABLE seasons', 'value', 1, 'name',
                   options => '{"members": 1, "epochs": 1, "validation": 0, "quality_control": false}') \g /dev/null
SELECT set_eq('actual_levels', 'expected_levels', 'training estimates both again');
UPDATE seasons SET value = greatest(0, value - 70);
SELECT flood_set_threshold('seasons', 'dry', return_period => 20, direction => 'below', series => 'long') \g /dev/null
SELECT is(ROW(t.value, t.reason, l.value, l.lower_bound),
          ROW(NULL::float8, 'the estimate is zero, and the record is never below zero'::text, 0::float8, 0::float8),
          'a river that dries up has no negative level, and no threshold that cannot alert')
FROM flood.thresholds t JOIN flood_low_return_levels('seasons', '{20}') l USING (series)
WHERE (model, series, level) = ('seasons', 'long', 'dry');

SELECT * FROM finish();
ROLLBACK;
