-- The database that is dumped for a release, and the queries whose results are recorded with it.
-- All rows are simulated.
DELETE FROM gauge WHERE day < '2023-01-01';
CREATE TABLE later AS SELECT * FROM gauge WHERE day > '2024-06-20' ORDER BY day;
DELETE FROM gauge WHERE day > '2024-06-20';

SELECT flood_train('river', 'SELECT * FROM gauge', 'flow_m3s', horizon => 3,
                   options => '{"hidden": [3, 3], "members": 2}');
SELECT flood_set_threshold('river', 'high', 28), flood_grant('river', 'public');

DO $$
BEGIN
    FOR i IN 1..8 LOOP
        INSERT INTO gauge SELECT * FROM later WHERE day = date '2024-06-20' + i;
        PERFORM flood_issue('river');
    END LOOP;
END
$$;

-- Together, these forecasters use every optional section of the weights format.
CREATE VIEW network AS
SELECT (day + time '06:00') AT TIME ZONE 'Europe/Bucharest' AS read_at, station, rain_mm, temp_c,
       rain_mm * (2 + extract(doy FROM day) % 3) AS upstream_mm, station * flow_m3s AS flow_m3s
FROM gauge, generate_series(1, 2) station;
CREATE VIEW demand AS
SELECT day, temp_c, 100 + 10 * extract(dow FROM day) - temp_c AS load FROM gauge;
CREATE VIEW sales AS
SELECT day, item, (ARRAY['none', 'flyer', 'radio'])[1 + (extract(doy FROM day) % 11 = 0)::int
                                                      + 2 * (extract(doy FROM day) % 11 = 5)::int] AS promotion,
       CASE item WHEN 1 THEN 20 + extract(dow FROM day) + round(rain_mm)
                             + 30 * (extract(doy FROM day) % 11 = 0)::int
                 WHEN 2 THEN least(round(rain_mm), 9) ELSE (rain_mm > 18)::int END AS units
FROM gauge, generate_series(1, 3) item WHERE extract(dow FROM day) > 0;
CREATE VIEW orders AS
SELECT day + hour * interval '1 hour' AS ordered_at, round(rain_mm) + hour AS amount
FROM gauge, unnest('{9, 9, 15}'::int[]) hour WHERE rain_mm > 0.5;
CREATE VIEW rain_runs AS
SELECT day - lead AS issued_at, day, 0.7 * rain_mm + lead AS rain_mm
FROM gauge, generate_series(1, 9) lead;
CREATE VIEW examples AS
SELECT ARRAY[rain_mm, temp_c] AS input, ARRAY[(rain_mm > 0)::int] AS output FROM gauge
WHERE rain_mm NOT BETWEEN 0.01 AND 5 ORDER BY day;

CREATE TABLE exported (name text PRIMARY KEY, query text, weights bytea);
INSERT INTO exported
VALUES ('pooled', 'SELECT * FROM network'), ('weekly', 'SELECT * FROM demand'),
       ('classic', 'SELECT * FROM gauge'), ('pretrained', 'SELECT * FROM gauge'),
       ('general', 'SELECT * FROM sales'), ('transactions', 'SELECT * FROM orders');
SELECT flood_train('pooled', 'SELECT * FROM network', 'flow_m3s', 2, 'station',
                   known_ahead => '{rain_mm, upstream_mm}',
                   options => '{"hidden": [2], "members": 1, "pca": 1, "missing": [-1],
                                "time_zone": "Europe/Bucharest"}'),
       flood_train('weekly', 'SELECT * FROM demand', 'load', 2, known_ahead => '{temp_c}',
                   options => '{"hidden": [], "members": 1}'),
       flood_train('classic', 'SELECT * FROM gauge', 'flow_m3s', 2, step => '1 week',
                   options => '{"preset": "classic", "hidden": [2]}'),
       flood_train('pretrained', 'SELECT * FROM gauge', 'flow_m3s', 9, known_ahead => '{rain_mm}',
                   weather => 'SELECT * FROM rain_runs',
                   options => '{"hidden": [2], "members": 1, "pretrained": true}'),
       flood_train('general', 'SELECT * FROM sales', 'units', 2, 'item', known_ahead => '{promotion}',
                   options => '{"members": 1, "maximum": 200}'),
       flood_train('transactions', 'SELECT * FROM orders', 'amount', 2, step => '1 week',
                   options => '{"members": 1, "aggregate": "sum"}');
UPDATE exported SET weights = flood_export(name);
SELECT flood_drop(name) FROM exported;

INSERT INTO exported
SELECT kind, NULL, flood_fit(kind, format('SELECT %s FROM examples', columns), options::jsonb)
FROM (VALUES ('mlp', '*', '{"hidden": [3]}'), ('perceptron', '*', '{}'), ('adaline', '*', '{}'),
             ('pca', 'input', '{"components": 2}'), ('som', 'input', '{"rows": 2, "columns": 3}'))
     AS learner (kind, columns, options);

-- The queries run in this order, and some of them write.
CREATE TABLE recorded_query (query) AS VALUES
    ('SELECT * FROM flood.versions'),
    ('SELECT * FROM flood.grants'),
    ('SELECT model, level, value, probability FROM flood.thresholds ORDER BY level'),
    ('SELECT * FROM flood.forecasts ORDER BY issued_at, lead'),
    ('SELECT * FROM flood.risk ORDER BY level'),
    ('SELECT * FROM flood.alerts ORDER BY id'),
    ('SELECT valid_at, forecast, lower_bound, upper_bound, flood_probability '
     'FROM flood_predict(''river'', since => ''2024-06-25'', level => ''high'')'),
    ('SELECT lead, n, rmse FROM flood_score(''river'')'),
    ('SELECT name, flood_import(name, weights, query) FROM exported WHERE query IS NOT NULL '
     'ORDER BY name'),
    ('SELECT name, series, valid_at, forecast, lower_bound, upper_bound, flood_probability '
     'FROM exported, unnest(''{2024-02-01, 2024-05-15}''::timestamptz[]) t, '
     'flood_predict(name, as_of => t, threshold => 60) WHERE query IS NOT NULL ORDER BY 1, 2, 3'),
    ('SELECT name, series, peak, peak_upper, total, total_upper FROM exported, '
     'flood_predict_summary(name, as_of => ''2024-03-09'') WHERE query IS NOT NULL ORDER BY 1, 2'),
    ('SELECT name, output FROM exported, (VALUES (0, 4), (12, 9)) v (rain, temp), '
     'unnest(flood_apply(weights, ARRAY[rain, temp])) WITH ORDINALITY o (output, i) '
     'WHERE query IS NULL ORDER BY name, rain, i'),
    ('INSERT INTO gauge SELECT * FROM later WHERE day = ''2024-06-29'' RETURNING day'),
    ('SELECT * FROM flood_issue(''river'')'),
    ('SELECT valid_at, forecast FROM flood.latest ORDER BY lead'),
    ('SELECT outcome IS NOT NULL AS ran FROM flood_retrain(''river'')');
