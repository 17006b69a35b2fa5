-- Trains on table gauge, and prints the forecast.
\echo
\pset title 'The latest observations'
SELECT * FROM (SELECT * FROM gauge ORDER BY day DESC LIMIT 5) AS latest ORDER BY day;

CREATE EXTENSION pg_flood;

\pset title 'Training summary, with metrics on held-out days'
SELECT row_count AS days, parameters, round(seconds::numeric, 1) AS seconds,
       round(nse::numeric, 2) AS nse, round(skill::numeric, 2) AS skill
FROM flood_train('river', $$SELECT * FROM gauge$$, target => 'flow_m3s');

\pset title 'Forecast in m³/s, 90% prediction interval and cumulative flood probability'
SELECT valid_local::date AS day,
       round(forecast::numeric, 2) AS flow,
       round(lower_bound::numeric, 2) AS lower_bound,
       round(upper_bound::numeric, 2) AS upper_bound,
       round(threshold::numeric, 2) AS threshold,
       to_char(100 * flood_probability, '990.0%') AS flood_probability,
       status
FROM flood_predict('river')
ORDER BY lead;
