-- Thresholds: precedence, ranks, sources and errors.
\set SHOW_CONTEXT never
\set fast_options '{"members": 1, "epochs": 2}'
CREATE TABLE network AS
SELECT 'long' AS station, * FROM gauge UNION ALL
SELECT 'short', * FROM gauge WHERE day >= '2023-07-01';
SELECT version FROM flood_train('m', 'SELECT * FROM network', 'flow_m3s', series_column => 'station',
                                options => :'fast_options');
PREPARE levels AS
SELECT series, level, round(value) AS value, rank, probability, source, return_period,
       round(record_years) AS record_years, reason
FROM flood.thresholds ORDER BY series, rank, level;
PREPARE effective_thresholds (text) AS
SELECT DISTINCT series, round(threshold) AS threshold FROM flood_predict('m', level => $1) ORDER BY 1;
EXECUTE levels;
EXECUTE effective_thresholds('flood');
EXECUTE effective_thresholds('danger');

-- A per-series value overrides the model-wide value, whichever was set first.
SELECT flood_set_threshold('m', 'attention', 30, series => 'short', probability => 0.2);
SELECT flood_set_threshold('m', 'attention', 40);
SELECT flood_set_threshold('m', 'danger', return_period => 10);
SELECT flood_set_threshold('m', 'flood', 90, series => 'short');
EXECUTE levels;

-- An untrained series uses the model-wide value, and can be given its own.
INSERT INTO network SELECT 'new', * FROM gauge;
EXECUTE effective_thresholds('attention');
SELECT flood_set_threshold('m', 'attention', 45, series => 'new');
EXECUTE effective_thresholds('attention');
SELECT flood_set_threshold('m', 'attention', 45, series => 'misspelled');

-- Retraining estimates the thresholds of the new series. A changed observation does not alter the others.
UPDATE network SET flow_m3s = 400 WHERE station = 'long' AND day = '2021-02-01';
SELECT version FROM flood_retrain('m');
EXECUTE levels;

SELECT flood_drop_threshold('m', 'attention', 'short');
EXECUTE effective_thresholds('attention');
SELECT flood_drop_threshold('m', 'attention', 'short');
SELECT flood_drop_threshold('m', 'attention'), flood_drop_threshold('m', 'flood'),
       flood_drop_threshold('m', 'danger'), flood_promote('m', 1);
EXECUTE levels;
SELECT flood_drop_threshold('m', 'flood');
EXECUTE levels;
SELECT flood_drop_threshold('m', 'flood');
SELECT flood_drop_threshold('m', NULL);

SELECT series, years, value IS NOT NULL AS known, lower_bound < value AND value < upper_bound AS ordered,
       method, reason
FROM flood_return_levels('m', '{2,20,100}') WHERE series <> 'new';
SELECT count(*) FROM flood_return_levels('m', '{}');
SELECT * FROM flood_return_levels('m', '{1}');
SELECT * FROM flood_return_levels('m', '{2,NULL}');
SELECT * FROM flood_return_levels('m', NULL);
SELECT * FROM flood_return_levels('m', array_fill(2::float8, '{1001}'));

SELECT flood_set_threshold('m', 'x');
SELECT flood_set_threshold('m', 'x', 1, 2);
SELECT flood_set_threshold('m', 'x', 'NaN');
SELECT flood_set_threshold('m', 'x', return_period => 'Infinity');
SELECT flood_set_threshold('m', 'x', 1, probability => 0);
SELECT flood_set_threshold('m', 'x', 1, probability => NULL);
SELECT flood_set_threshold('m', NULL, 1);
SELECT flood_set_threshold('m', '', 1);

-- A model without a series column. Rows after "until" do not affect the default threshold, and a
-- threshold applies only to the target for which it was set.
SELECT flood_drop('m');
SELECT version FROM flood_train('m', 'SELECT * FROM gauge', 'flow_m3s', until => '2023-06-30',
                                options => :'fast_options');
SELECT flood_set_threshold('m', 'low', -5);
EXECUTE levels;
SELECT length(flood_export('m')) > 0 AS exported;
SELECT flood_set_threshold('m', 'low', 5, series => 'long');
SELECT version FROM flood_train('m', 'SELECT day, flow_m3s * 1000 AS liters, rain_mm FROM gauge',
                                'liters', options => :'fast_options');
SELECT level, value, reason FROM flood.thresholds WHERE level = 'low';
SELECT flood_set_threshold('m', 'flood', 90000), flood_set_threshold('m', 'rare', return_period => 5);
SELECT flood_promote('m', 1);
EXECUTE levels;
SELECT flood_promote('m', 2);
SELECT level, value > 1000 AS in_liters, source FROM flood.thresholds ORDER BY level;
