-- The checks of rivers.sh, for the CSV file on standard input.
SET client_min_messages = error;
TRUNCATE gauge;
\copy gauge FROM pstdin (FORMAT csv, HEADER)

-- The validation NSE is positive: the model is better than the mean flow.
SELECT nse > 0 AND nse < 1 FROM flood_train('river', $$TABLE gauge$$,
    until => (SELECT min(day) + 1500 FROM gauge WHERE flow_m3s IS NOT NULL), target => 'flow_m3s');

-- Seven leads, with finite, ordered bounds and ordered probabilities.
SELECT count(*),
       every(valid_at = (SELECT max(day) FROM gauge) + lead),
       every((forecast >= 0 AND forecast < 'Infinity' AND lower_bound >= 0
              AND lower_bound <= upper_bound AND upper_bound < 'Infinity') IS TRUE),
       every((flood_probability BETWEEN greatest(exceedance_probability, earlier) AND 1) IS TRUE)
FROM (SELECT *, lag(flood_probability, 1, 0) OVER (ORDER BY lead) AS earlier
      FROM flood_predict('river')) AS week;

-- The window function gives the same forecast for the last day.
SELECT abs(flood_predict('river', g, lead => 3) OVER (ORDER BY day) - forecast) <= 1e-4 * (1 + forecast)
FROM gauge g, (SELECT forecast FROM flood_predict('river') WHERE lead = 3) AS latest
ORDER BY day DESC LIMIT 1;
