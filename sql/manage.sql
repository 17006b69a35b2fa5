-- Versions, grants, flood_alter, export and import, retraining and flood_drop, with their errors.
\set SHOW_CONTEXT never
\set fast_options '{"members": 1, "epochs": 2}'
CREATE TABLE river AS SELECT * FROM gauge WHERE day < '2024-01-01';
SELECT version FROM flood_train('m', 'SELECT * FROM river', 'flow_m3s', options => :'fast_options');
CREATE TABLE initial_forecast AS SELECT * FROM flood_predict('m');
CREATE VIEW forecast_is_unchanged AS
SELECT count(*) = 7 AS same
FROM (SELECT * FROM flood_predict('m') INTERSECT TABLE initial_forecast) AS shared;
SELECT version FROM flood_train('m', 'SELECT day, flow_m3s FROM river', 'flow_m3s',
                                options => '{"members": 1, "epochs": 2, "validation": 0}');
SELECT model, version, is_live, origin, target, horizon, time_step, inputs, row_count, options
FROM flood.versions ORDER BY version;
SELECT DISTINCT version, min(epoch) FROM flood.training_log GROUP BY 1 ORDER BY 1;

-- Promoting a version restores its query.
SELECT flood_promote('m', 1);
SELECT version, query FROM flood.models;
TABLE forecast_is_unchanged;
SELECT flood_promote('m', 3);
SELECT flood_promote('m', NULL);
SELECT flood_promote('nothing', 1);
SELECT flood_promote(NULL, 1);
SELECT flood_promote('', 1);
SELECT flood_promote(repeat('m', 1000000), 1);

-- Changing the query updates every version that had the same query.
SELECT version FROM flood_train('m', 'SELECT * FROM river', 'flow_m3s', options => :'fast_options');
ALTER TABLE river RENAME TO stream;
SELECT flood_alter('m', query => 'SELECT * FROM stream', retention => '2 years');
SELECT flood_promote('m', 1);
SELECT version, query, retention FROM flood.models;
TABLE forecast_is_unchanged;
SELECT flood_alter('m', query => 'SELECT day, flow_m3s FROM stream');
SELECT flood_alter('m', query => 'DELETE FROM stream');
SELECT flood_alter('m', query => '');
SELECT flood_alter('m', weather => 'SELECT day, rain_mm FROM stream');
SELECT flood_alter('m', retention => '-1 day');
SELECT flood_alter('m', retention => '0');
SELECT flood_alter('m', retention => '1001 years');
SELECT flood_alter('m', owner => 'regress_nobody');
SELECT flood_alter('m', owner => 'public');
SELECT flood_grant('m', 'regress_nobody');
SELECT flood_revoke('m', NULL);

SELECT version FROM flood_train('wet', 'SELECT * FROM stream', 'flow_m3s', known_ahead => '{rain_mm}',
                                options => :'fast_options');
SELECT flood_alter('wet', weather => 'SELECT day, rain_mm FROM gauge');
SELECT weather FROM flood.models WHERE model = 'wet';
SELECT flood_alter('wet', weather => '');
SELECT weather IS NULL AS removed FROM flood.models WHERE model = 'wet';
SELECT flood_drop('wet');

-- Exported weights include the default threshold.
CREATE TABLE exported AS SELECT flood_export('m') AS weights;
SELECT flood_drop('m');
SELECT flood_drop('m');
SELECT flood_import('m', weights) FROM exported;
TABLE forecast_is_unchanged;
SELECT flood_import('m', weights, 'SELECT * FROM stream') FROM exported;
SELECT flood_import('m', weights) FROM exported;
TABLE forecast_is_unchanged;
SELECT flood_export('m') = weights AS same FROM exported;
SELECT flood_import('m', weights, 'SELECT day FROM stream') FROM exported;
SELECT flood_import('m', set_byte(weights, 100, get_byte(weights, 100) # 1)) FROM exported;
SELECT flood_import('m', '');
SELECT flood_import('m', NULL);
SELECT version, origin, is_live FROM flood.versions ORDER BY version;

-- Retraining runs only if rows were added or changed.
SELECT version FROM flood_train('m', 'SELECT * FROM stream', 'flow_m3s', options => :'fast_options');
PREPARE retrain AS SELECT model, version, outcome FROM flood_retrain('m');
EXECUTE retrain;
INSERT INTO stream SELECT * FROM gauge WHERE day BETWEEN '2024-01-01' AND '2024-01-05';
EXECUTE retrain;
EXECUTE retrain;
INSERT INTO stream (day, rain_mm) VALUES ('2024-01-06', 12), ('2019-01-01', NULL);
EXECUTE retrain;
UPDATE stream SET rain_mm = rain_mm + 1 WHERE day = '2021-01-01';
EXECUTE retrain;
SELECT outcome, from_version, new_version FROM flood.retrainings ORDER BY retrained_at;
UPDATE stream SET flow_m3s = NULL;
EXECUTE retrain;

BEGIN READ ONLY;
SELECT flood_drop('m');
ROLLBACK;
SELECT version FROM flood.models;
