-- Sixty simulated months, with default options.
CREATE TABLE months AS
SELECT n, (date '2019-01-01' + n * interval '1 month')::date AS month,
       100 + 30 * sin(2 * pi() * n / 12) AS season,
       hashint4(n) / 2147483648.0 AS noise,
       hashint4(n % 12) / 2147483648.0 AS pattern
FROM generate_series(0, 66) n;

-- The error on a noisy seasonal series is below a fifth of its range, and the intervals cover it.
-- Skill on so few validation rows is near 0, so the warning about negative skill is suppressed.
SET client_min_messages = error;
SELECT time_step, nse > 0.8 AS fits
FROM flood_train('noisy', 'SELECT month, season + 8 * noise AS sales FROM months WHERE n < 60', 'sales');
SELECT count(*), every(abs(forecast - season) < 12) AS is_accurate,
       every(season BETWEEN lower_bound AND upper_bound) AS is_covered
FROM flood_predict('noisy') JOIN months ON month = valid_at;
RESET client_min_messages;

-- If each year almost repeats the previous one, so does the forecast.
SELECT max(abs(forecast - pattern)) < 0.01 * stddev(pattern) AS repeats_the_pattern
FROM flood_forecast('SELECT month, pattern + noise / 1e4 AS sales FROM months WHERE n < 60', 'sales')
JOIN months ON n = 47 + lead;

SELECT flood_drop('noisy');
DROP TABLE months;
