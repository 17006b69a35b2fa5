-- Closed steps in probabilities, alerts, health, scores, explanations and plots.
BEGIN;
SELECT plan(15);
SET LOCAL client_min_messages = error;

-- The shop is open on two days a week, last five days ago, so it has been closed since then.
CREATE TABLE shop AS
SELECT current_date - 5 - age AS day, 100 + abs(hashint4(age)) % 20 AS units
FROM generate_series(0, 700) AS age WHERE age % 7 < 2;
SELECT flood_train('week', 'TABLE shop', 'units', 7, step => '1 day', options => '{"members": 1, "epochs": 2}'),
       flood_train('short', 'TABLE shop', 'units', 3, step => '1 day', options => '{"members": 1, "epochs": 2}') \g /dev/null
CREATE TABLE unset_plots AS
SELECT flood_report('week') AS markup
UNION ALL SELECT flood_plot('week', kind) FROM unnest('{forecast, fit, event, skill, reliability, regimes}'::text[]) AS kind;
SELECT is_empty($$SELECT regexp_matches(markup, '.{0,30}\m(?:flood|rain|weather|catchment)(?!_).{0,30}', 'gi')
                  FROM unset_plots$$, 'plots and the report of a shop do not mention floods or rain');

-- The next sales exceed this level for certain, but the last ones do not.
UPDATE shop SET units = 90 WHERE day = current_date - 5;
SELECT flood_set_threshold(model, 'flood', 95), flood_issue(model) FROM unnest('{week, short}'::text[]) AS model \g /dev/null
SELECT is(array_agg(flood_probability > 0 ORDER BY lead), '{f, f, f, f, f, t, t}',
          'the archived probability rises at the first open step')
FROM flood.latest WHERE model = 'week';
SELECT results_eq($$SELECT (array_agg(p ORDER BY day DESC))[1]
                    FROM (SELECT day, within, flood_probability('week', s, within) OVER (PARTITION BY within ORDER BY day) AS p
                          FROM shop s, generate_series(1, 7) AS within) w GROUP BY within ORDER BY within$$,
                  $$SELECT flood_probability FROM flood.latest WHERE model = 'week' ORDER BY lead$$,
                  'flood_probability agrees');
SELECT is(ROW(first_crossing::date, peak, peak_at), ROW(current_date + 1, forecast, valid_at),
          'the crossing and the peak of an alert are at open steps')
FROM flood.alerts, (SELECT * FROM flood.latest WHERE model = 'week' ORDER BY forecast DESC NULLS LAST LIMIT 1) highest
WHERE alerts.model = 'week';
SELECT is(ROW(probability, alerting, num_nonnulls(first_crossing, peak, peak_at)), ROW(0::float8, false, 0),
          'a horizon of closed steps has no alert and no peak')
FROM flood.risk WHERE model = 'short';

SELECT is(status, 'ok', 'closed steps do not make a series unhealthy') FROM flood.health WHERE model = 'week';
SELECT flood_import('late', flood_export('week'), 'SELECT * FROM shop WHERE day < current_date - 14'),
       flood_issue('late') \g /dev/null
SELECT is(status, 'stale data, stale forecast', 'open steps without rows do') FROM flood.health WHERE model = 'late';

SELECT is(array_agg(DISTINCT lead), '{6, 7}', 'flood_explain omits the closed leads of a forecast')
FROM flood_explain('week', as_of => now());
SELECT is(array_agg(DISTINCT lead), '{1, 6, 7}', 'and the leads that are closed at every issue time')
FROM flood_explain('week');
SELECT cmp_ok(max(abs(total - forecast)), '<', 1e-3::float8, 'the other contributions sum to the forecast')
FROM (SELECT lead, sum(contribution) AS total FROM flood_explain('week', as_of => now()) GROUP BY lead) e
JOIN flood_predict('week') USING (lead);

SELECT isnt(flood_brier_skill, NULL, 'a closed step is no gap in the score of the flood probability')
FROM flood_score('week', threshold => 115) WHERE lead = 7;

-- The path of the forecast's mean is the only one of this width.
CREATE FUNCTION count_mean_points(model text) RETURNS bigint
RETURN (SELECT count(*) FROM regexp_matches(flood_plot(model), 'stroke-width="2.2"[^>]* d="([^"]*)"', 'g') AS path,
                             regexp_matches(path[1], '[ML]', 'g'));
SELECT is(count_mean_points('week'), 3::bigint, 'the plot has the observation and the two open leads');
SELECT matches(flood_plot('week'), 'peak [0-9.]+, ' || to_char(peak_at, 'FMDD Mon'), 'its peak is that of the alert')
FROM flood.risk WHERE model = 'week';
SELECT doesnt_match(flood_plot('short'), 'peak', 'a plot of closed steps has no peak');
SELECT doesnt_match(flood_report('short'), '\mnan\M|n/a to', 'nor does its report have a range');

SELECT * FROM finish();
ROLLBACK;
