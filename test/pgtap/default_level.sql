-- The default flood level: which models get it, how retraining moves it, and dropping it.
SELECT plan(23);
SET client_min_messages = error;
\set fast_options '{"members": 1, "epochs": 4, "quality_control": false}'

CREATE VIEW levels AS SELECT series, level, value, source FROM flood.thresholds WHERE model = 'm';
CREATE FUNCTION list_default_series() RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(series, ' ' ORDER BY series) FROM levels WHERE source = 'default');

CREATE TABLE history AS
SELECT series, gauge.* FROM gauge, unnest('{default, value, period, faulty}'::text[]) AS series;
CREATE TABLE received AS SELECT * FROM history WHERE day < '2022-09-01';
SELECT FROM flood_train('m', 'TABLE received', 'flow_m3s', series_column => 'series', options => :'fast_options');
SELECT FROM flood_set_threshold('m', 'flood', 100, series => 'value');
SELECT FROM flood_set_threshold('m', 'flood', return_period => 2, series => 'period');
CREATE TABLE first_levels AS TABLE levels;

-- Series "faulty" is stuck at a high value.
INSERT INTO received
SELECT series, day, rain_mm, temp_c, CASE series WHEN 'faulty' THEN 5000 ELSE flow_m3s END
FROM history WHERE day BETWEEN '2022-09-01' AND '2024-05-31';
SELECT is(outcome || ' ' || worse_series, 'accepted faulty', 'retraining excludes the faulty series')
FROM flood_retrain('m');
SELECT results_eq($$SELECT value FROM levels WHERE series = 'default'$$,
                  $$SELECT value FROM flood_return_levels('m', '{2}') WHERE series = 'default'$$,
                  'the default is the 2-year level of the longer history');
SELECT bag_eq('SELECT series FROM (TABLE levels EXCEPT TABLE first_levels) changed', '{default}'::text[],
              'the levels that were set and that of the faulty series do not move');
SELECT bag_eq($$SELECT series, previous_value, value, source FROM flood.threshold_changes WHERE version = 2$$,
              $$SELECT series, f.value AS previous_value, l.value, l.source
                FROM first_levels f JOIN levels l USING (series) WHERE series = 'default'$$,
              'the change is recorded');
SELECT results_eq($$SELECT value = 100, source FROM flood.threshold_changes WHERE series = 'value'
                    ORDER BY changed_at$$,
                  $$VALUES (false, 'default'), (true, 'value')$$, 'so are the first value and a setting');
SELECT FROM flood_promote('m', 1);
SELECT bag_eq('TABLE levels', 'TABLE first_levels', 'a rollback restores the default');
SELECT FROM flood_promote('m', 2);

SELECT FROM flood_drop_threshold('m', 'flood', 'faulty');
SELECT is(list_default_series(), 'default', 'the default of one series can be dropped');
SELECT throws_ok($$SELECT flood_drop_threshold('m', 'flood', 'misspelled')$$, '42704', NULL,
                 'an unknown series is an error');
SELECT FROM flood_set_threshold('m', 'flood', 120);
SELECT is(value, 120::float8, 'a value for all series applies to that series') FROM levels WHERE series = 'faulty';
SELECT FROM flood_drop_threshold('m', 'flood');
SELECT is(list_default_series(), 'default period value', 'dropping the settings restores the other defaults');
SELECT FROM flood_drop_threshold('m', 'flood');
SELECT is_empty('TABLE levels', 'dropping again removes the default');
SELECT is(count(*), 4::bigint, 'each removal is recorded')
FROM (SELECT DISTINCT ON (series) value FROM flood.threshold_changes ORDER BY series, changed_at DESC) latest
WHERE value IS NULL;
SELECT is(count(threshold), 0::bigint, 'forecasts have no threshold') FROM flood_predict('m');
SELECT is(alerts, 0, 'an issue raises no alert') FROM flood_issue('m');
SELECT is(count(*), 4::bigint, 'health reports a river without a level')
FROM flood.health WHERE status LIKE '%no alert level%';

DELETE FROM received WHERE series = 'faulty' AND day >= '2022-09-01';
INSERT INTO received SELECT 'new', * FROM gauge;
SELECT is(outcome, 'accepted', 'retraining adds a series') FROM flood_retrain('m');
SELECT is_empty('TABLE levels', 'retraining does not restore the default');
SELECT FROM flood_train('m', 'TABLE received', 'flow_m3s', series_column => 'series', options => :'fast_options');
SELECT is_empty('TABLE levels', 'nor does training');
SELECT FROM flood_set_threshold('m', 'flood', 1);
SELECT FROM flood_drop_threshold('m', 'flood');
SELECT is(list_default_series(), 'default new period value', 'setting and dropping the level restores it');

-- Simulated monthly sales with a trend.
CREATE TABLE sales AS
SELECT (date '2016-01-01' + make_interval(months => index))::date AS month,
       100 + 3 * index + 10 * sin(2 * pi() * index / 12) + 3 * sin(index ^ 2) AS units
FROM generate_series(0, 95) AS index;
SELECT FROM flood_train('sales', 'TABLE sales', 'units', 6, options => :'fast_options');
SELECT is_empty($$SELECT FROM flood.thresholds WHERE model = 'sales'$$, 'sales have no default level');
SELECT is(alerts, 0, 'sales raise no alert') FROM flood_issue('sales');
SELECT unalike(status, '%no alert level%', 'health does not ask for a level') FROM flood.health WHERE model = 'sales';
SELECT FROM flood_set_threshold('sales', 'capacity', 300);
SELECT is(alerts, 1, 'a level that is set raises an alert') FROM flood_issue('sales');
SELECT * FROM finish();
