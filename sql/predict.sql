-- Errors of flood_predict, flood_probability and the score functions for invalid arguments.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = error;
CREATE VIEW pair AS SELECT site, gauge.* FROM gauge, unnest('{a,b}'::text[]) AS site;
SELECT version FROM flood_train('one', 'TABLE gauge', 'flow_m3s', horizon => 2,
                                options => '{"members": 1, "epochs": 1}');
SELECT version FROM flood_train('two', 'TABLE pair', 'flow_m3s', horizon => 2,
                                series_column => 'site', options => '{"members": 1, "epochs": 1}');

-- The table function. A NULL argument selects its default.
SELECT series, issued_at, valid_at, valid_local, lead, status
FROM flood_predict('one', series => NULL, level => NULL, coverage => NULL);
SELECT series, lead, forecast, status FROM flood_predict('two', as_of => '-infinity');
SELECT series, lead, forecast, status FROM flood_predict('one', since => 'infinity');
SELECT count(*) FROM flood_predict('two', as_of => '294276-01-01', since => '4713-01-01 BC');
SELECT * FROM flood_predict(NULL);
SELECT * FROM flood_predict('three');
SELECT * FROM flood_predict('one', 'a');
SELECT * FROM flood_predict('two', 'c');
SELECT * FROM flood_predict('one', coverage => 90);
SELECT * FROM flood_predict('one', coverage => 'NaN');
SELECT * FROM flood_predict('one', threshold => 'NaN');
SELECT * FROM flood_predict('one', level => 'deluge');
SELECT * FROM flood_predict('one', since => '2024-01-02', as_of => '2024-01-01');
SELECT * FROM flood_predict('two', query => 'SELECT * FROM pair WHERE false');
SELECT * FROM flood_predict('two', query => 'TABLE gauge');
SELECT * FROM flood_predict('one', query => 'SELECT day, flow_m3s FROM gauge');
SELECT * FROM flood_predict('one', query => 'SELECT rain_mm, temp_c, flow_m3s FROM gauge');
SELECT * FROM flood_predict('one', query => 'SELECT day, rain_mm, temp_c, flow_m3s::text FROM gauge');

-- The window functions.
SELECT count(a) AS no_model, count(b) AS no_row, count(c) AS no_lead, count(d) AS defaults
FROM (SELECT flood_predict(NULL::text, g) OVER w AS a, flood_predict('one', NULL::gauge) OVER w AS b,
             flood_predict('one', g, NULL) OVER w AS c, flood_probability('one', g, NULL, NULL) OVER w AS d
      FROM gauge g WINDOW w AS (ORDER BY day)) nulls;
SELECT flood_predict('one', g, lead => 0) OVER (ORDER BY day) FROM gauge g;
SELECT flood_probability('one', g, within => 3) OVER (ORDER BY day) FROM gauge g;
SELECT flood_predict('one', g, quantile => 1) OVER (ORDER BY day) FROM gauge g;
SELECT flood_probability('one', g, threshold => 'Infinity') OVER (ORDER BY day) FROM gauge g;
SELECT flood_predict('one', g) OVER (ORDER BY day DESC) FROM gauge g;
SELECT flood_predict('one', p) OVER (ORDER BY day) FROM pair p;
SELECT flood_predict('two', p) OVER (ORDER BY site, day) FROM pair p;
SELECT flood_predict('two', g) OVER (ORDER BY day) FROM gauge g;
SELECT flood_predict('one', h) OVER (ORDER BY day)
FROM (SELECT day + make_interval(hours => hour) AS day, rain_mm, temp_c, flow_m3s
      FROM gauge, generate_series(0, 23) AS hour) h;
SELECT flood_predict('one', ROW(day, flow_m3s)) OVER (ORDER BY day) FROM gauge;
SELECT flood_predict(CASE WHEN day < '2021-01-01' THEN 'one' ELSE 'two' END, p)
           OVER (PARTITION BY site ORDER BY day) FROM pair p;
SELECT flood_predict('\x00'::bytea, g) OVER (ORDER BY day) FROM gauge g;

-- Scores.
SELECT * FROM flood_score('one', since => '2024-01-02', until => '2024-01-01');
SELECT * FROM flood_backtest('one', folds => 0);
SELECT flood_nse(o, f), round(flood_kge(o, f)::numeric, 6) AS kge, flood_brier(o > 1, f / 4)
FROM (VALUES (1::float8, 2::float8), (3, 2), (NULL, 1), (2, 'NaN')) AS pairs (o, f);
SELECT flood_nse(1, 2), flood_kge(1, 2), flood_brier(true, NULL);
SELECT flood_nse(1, 'Infinity');
SELECT flood_nse(1e200, 0);
SELECT flood_brier(true, 50);
SELECT flood_brier(0.3, 1);

-- The table functions in a select list.
SELECT (p).lead, (s).period
FROM (SELECT flood_predict('one') AS p, flood_score('one') AS s) calls;
