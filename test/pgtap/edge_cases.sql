-- Edge cases of imports, scores, reports and retraining.
BEGIN;
SELECT plan(14);
SET client_min_messages = error;
\set fast_options '''{"members": 1, "epochs": 2}'''

CREATE TABLE observations AS SELECT * FROM gauge WHERE day BETWEEN '2023-01-01' AND '2024-05-31';
SELECT FROM flood_train('m', 'TABLE observations', 'flow_m3s', 2, options => :fast_options);

SELECT flood_grant('m', 'pg_monitor');
SELECT is((SELECT flood.role_send(grantees[1]) FROM flood.model), 'pg_monitor'::bytea,
          'the binary output of a role is its name');

SELECT FROM flood_train('renamed', 'SELECT day, flow_m3s AS discharge FROM observations', 'discharge',
                        options => :fast_options);
SELECT throws_ok($$SELECT flood_import('m', flood_export('renamed'))$$, '42703', NULL,
                 'imported weights must match the columns of the stored query');
SELECT flood_train('rain', 'TABLE observations', 'flow_m3s', known_ahead => '{rain_mm}',
                        weather => 'SELECT day, rain_mm FROM gauge', options => :fast_options),
            flood_train('temp', 'TABLE observations', 'flow_m3s', known_ahead => '{temp_c}',
                        options => :fast_options);
SELECT throws_ok($$SELECT flood_import('rain', flood_export('temp'), 'TABLE observations')$$, '42703', NULL,
                 'imported weights must match the columns of the stored weather query');
SELECT FROM flood_import('rain', flood_export('m'));
SELECT is((SELECT count(forecast) FROM flood_predict('rain')), 2::bigint,
          'weights without known-ahead columns inherit no weather query');

-- The threshold is above every observation, and alerts at any probability above zero.
SELECT flood_set_threshold('m', 'unreached', max(flow_m3s) + 1, probability => 1e-12) FROM observations;
SELECT results_eq($$SELECT events, pod, far, csi
                    FROM flood_score('m', since => '2023-01-01', level => 'unreached')
                    WHERE lead = 1$$,
                  'VALUES (0::bigint, NULL::float8, 1::float8, 0::float8)',
                  'without events, every alert is a false alarm');
SELECT flood_drop_threshold('m', 'unreached');

CREATE VIEW alert_state AS
SELECT bool_or(alerting) AS is_alerting, flood_report('m') ~ 'The series is on alert' AS is_reported,
       flood_report('m') ~ 'above a level now' AS is_above
FROM flood.risk WHERE model = 'm';
UPDATE observations SET flow_m3s = 40 WHERE day = '2024-05-31';
SELECT flood_set_threshold('m', 'flood', 39.9, probability => 1);
SELECT FROM flood_issue('m');
SELECT results_eq('TABLE alert_state', 'VALUES (true, true, true)',
                  'the report shows a threshold that is currently exceeded');
INSERT INTO observations VALUES ('2024-06-01', 0, 15, 10);
SELECT FROM flood_issue('m');
SELECT results_eq('TABLE alert_state', 'VALUES (true, true, false)',
                  'the report shows an alert that has not ended');
INSERT INTO observations SELECT date '2024-06-01' + n, 0, 15, 10 - n / 10.0 FROM generate_series(1, 3) n;
SELECT FROM flood_issue('m');
SELECT results_eq('TABLE alert_state', 'VALUES (false, false, false)',
                  'the report shows no alert after it ends');

TRUNCATE observations;
INSERT INTO observations SELECT * FROM gauge WHERE day < '2024-01-01';
SELECT FROM flood_train('grown', 'TABLE observations', 'flow_m3s', 2,
                        options => '{"members": 1, "hidden": []}');
CREATE FUNCTION add_days(day_count int) RETURNS text LANGUAGE sql AS $$
    INSERT INTO observations SELECT * FROM gauge WHERE day > (SELECT max(day) FROM observations)
    ORDER BY day LIMIT day_count;
    SELECT outcome FROM flood_retrain('grown')
$$;
SELECT is(add_days(65), 'accepted', 'a retraining with enough new rows to evaluate is accepted');
SELECT is((flood_describe(flood_export('grown')) ->> 'retrainings')::int, 1,
          'the retraining count, which selects the runoff parameter set to refit, increases by 1');
SELECT is(add_days(2), 'accepted', 'a retraining with 2 new rows is accepted');
SELECT is((SELECT count(*) FROM flood.versions v, flood.models m
           WHERE (v.model, v.version, m.model, m.nse, m.skill) = ('grown', 2, 'grown', v.nse, v.skill)),
          1::bigint, 'a retraining with 2 new rows keeps the previous validation scores');

CREATE TABLE network AS SELECT 'old' AS name, * FROM gauge WHERE day < '2021-07-01';
SELECT FROM flood_train('pooled', 'TABLE network', 'flow_m3s', series_column => 'name',
                        options => :fast_options);
TRUNCATE network;
INSERT INTO network
SELECT 'brief ' || n, gauge.* FROM gauge, generate_series(1, 10) n
WHERE day BETWEEN '2022-01-01' AND '2022-01-10'
UNION ALL SELECT 'later', * FROM gauge WHERE day BETWEEN '2022-02-01' AND '2022-03-02';
SELECT lives_ok($$SELECT flood_retrain('pooled')$$,
                'retraining succeeds when no series has enough rows before the validation split');
SELECT is((SELECT count(forecast) FROM flood_predict('pooled', 'later')), 7::bigint,
          'the model forecasts after that retraining');

SELECT * FROM finish();
ROLLBACK;
