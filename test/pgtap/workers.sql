-- Training with parallel workers from each SQL calling context.
BEGIN;
SELECT plan(7);
SET client_min_messages = error;

\set options '{"epochs": 8}'
\set rows 'SELECT ARRAY[rain_mm, temp_c], flow_m3s FROM gauge'

SET max_parallel_maintenance_workers = 0;
CREATE TEMPORARY TABLE serial AS
SELECT * FROM flood_train('serial', 'TABLE gauge', 'flow_m3s', options => :'options');

SET max_parallel_maintenance_workers = 2;
CREATE TEMPORARY TABLE parallel AS
SELECT * FROM flood_train('parallel', 'TABLE gauge', 'flow_m3s', options => :'options');

SELECT ok(flood_export('parallel') = flood_export('serial'), 'workers do not change the weights');
SELECT ok(to_jsonb(parallel) - '{model,seconds}'::text[] = to_jsonb(serial) - '{model,seconds}'::text[],
          'workers do not change the scores')
FROM parallel, serial;

SELECT ok(flood_weights(g, 'flow_m3s', :'options') = flood_export('serial'),
          'flood_weights gives the same weights with workers')
FROM gauge g;

SELECT throws_ok(format('SELECT flood_fit(%L, %L, %L)', 'mlp', :'rows',
                        '{"members": 3, "epochs": 100, "optimizer": "sgd", "learning_rate": 10}'),
                 '22003', NULL, 'divergence is reported');

-- About 70 MB of training examples, which fit in memory at once under 1 GB but not under 64 MB.
CREATE FUNCTION pg_temp.hash_pooled_weights(memory_limit text, worker_count text) RETURNS text AS $$
	SELECT set_config('pg_flood.max_memory', memory_limit, true),
	       set_config('max_parallel_maintenance_workers', worker_count, true);
	SELECT md5(flood_weights(g, 'flow_m3s', '{"series_column": "name", "horizon": 40, "hidden": [4],
	                                          "members": 2, "epochs": 1, "validation": 0}'))
	FROM (SELECT name::text, gauge.*
	      FROM gauge, generate_series(1, 50000 / (SELECT count(*) FROM gauge)) name) g
$$ LANGUAGE sql;
SELECT ok(pg_temp.hash_pooled_weights('64MB', '0') IS NOT NULL,
          'a low memory limit processes the examples in chunks');
SELECT ok(pg_temp.hash_pooled_weights('1GB', '1') = pg_temp.hash_pooled_weights('1GB', '0'),
          'workers use the same example buffer size as the leader');

SELECT set_config(name, 'on', true) AS forced FROM pg_settings
WHERE name IN ('force_parallel_mode', 'debug_parallel_query') \gset
SELECT md5(flood_weights(g, 'flow_m3s', :'options')) AS within_query FROM gauge g \gset
SELECT is(:'within_query', md5(flood_export('serial')),
          'training runs serially within a parallel query');

SELECT * FROM finish();
ROLLBACK;
