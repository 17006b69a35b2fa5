-- The pretrained river network on simulated rivers: short records, units, new gauges and retraining.
BEGIN;
SELECT plan(20);
SET client_min_messages = error;

CREATE FUNCTION get_error(model text, query text DEFAULT 'TABLE gauge') RETURNS float8
RETURN (SELECT avg(rmse ^ 2) FROM flood_score(model, query, since => '2023-07-01'));
CREATE FUNCTION get_components(model text) RETURNS text
RETURN (SELECT string_agg(kind, ', ' ORDER BY kind)
        FROM jsonb_object_keys(flood_describe(flood_export(model)) -> 'components') AS kind);

-- 90 days of record, with no earlier weather.
CREATE TABLE record AS SELECT * FROM gauge WHERE day BETWEEN '2023-03-01' AND '2023-05-29';
SELECT FROM (VALUES ('short', '{}'::jsonb), ('local', '{"pretrained": false}')) AS m (name, options),
     flood_train(name, 'TABLE record', 'flow_m3s', known_ahead => '{rain_mm, temp_c}', options => options);
SELECT is(get_components('short'), 'local, river', 'a daily river gets the pretrained network');
SELECT is(get_components('local'), 'local', 'option "pretrained" disables it');
SELECT cmp_ok(get_error('short'), '<', 0.85 * get_error('local'), 'it lowers the error of a short record');
SELECT cmp_ok(avg(coverage), '>', 0.8::float8, 'the intervals of a short record cover')
FROM flood_score('short', 'TABLE gauge', since => '2023-07-01');

SELECT is(last_observed_at::date, '2023-05-30', 'a short record does not rule out a flood of 50 times its maximum')
FROM flood_predict('short', query => $$TABLE record UNION ALL
                                       SELECT '2023-05-30', 0, 15, 50 * max(flow_m3s) FROM record$$)
WHERE lead = 1;

SELECT FROM flood_train('flow_only', 'SELECT day, flow_m3s FROM gauge', 'flow_m3s', 30,
                        options => '{"epochs": 1, "members": 1}');
SELECT is(get_components('flow_only'), 'local, river', 'a river without weather gets it too');
SELECT FROM flood_train('weekly', $$SELECT day, rain_mm, 100 + 20 * extract(dow FROM day) + temp_c AS sales
                                    FROM record$$, 'sales');
SELECT isnt(get_components('weekly'), 'local, river', 'sales with a rain column are not a river');

-- Units.
CREATE FUNCTION forecast_in_units(rain text, temperature text, options jsonb DEFAULT '{}') RETURNS float8[]
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM flood_train('units', format('SELECT day, %s AS rain, %s AS temperature, flow_m3s FROM gauge',
                                        rain, temperature),
                        'flow_m3s', until => '2021-08-31', options => options || '{"epochs": 1, "members": 1}');
    RETURN array_agg(forecast ORDER BY lead) FROM flood_predict('units', as_of => '2022-04-01');
END $$;
CREATE TABLE expected AS SELECT forecast_in_units('rain_mm', 'temp_c') AS forecasts;
SELECT cmp_ok((SELECT max(abs(a / b - 1)) FROM unnest(forecast_in_units(rain, temperature), forecasts) AS u (a, b)),
              '<', 0.005::float8, format('%s and %s give the same forecast', rain, temperature))
FROM expected, (VALUES ('rain_mm / 25.4', 'temp_c * 1.8 + 32'), ('rain_mm / 1000', 'temp_c + 273.15'))
               AS units (rain, temperature);
SELECT is(inputs, 'flow_m3s (target) as flow or stage, rain (past only) as rain in m, '
                  'temperature (past only) as temperature in K', 'the inferred units are reported')
FROM flood.models WHERE model = 'units';

SELECT FROM forecast_in_units('rain_mm * 30', 'temp_c');
SELECT alike(inputs, '%as rain in an unknown unit%', 'an implausible unit is not guessed')
FROM flood.models WHERE model = 'units';
SELECT FROM forecast_in_units('rain_mm * 30', 'temp_c', '{"units": {"rain": "mm"}}');
SELECT alike(inputs, '%as rain in mm%', 'option "units" declares it') FROM flood.models WHERE model = 'units';
SELECT throws_like(format('SELECT forecast_in_units(''rain_mm'', ''temp_c'', %L)', options), message, message)
FROM (VALUES ('{"units": {"rain": "cm"}}', '%"units"%'), ('{"units": {"snow": "mm"}}', '%"snow"%'),
             ('{"units": {"flow_m3s": "mm"}}', '%"flow_m3s"%')) AS cases (options, message);

-- A gauge that the model has not seen, 1,000 times as large, with 10 rows.
CREATE TABLE network AS
SELECT station, area, g.* FROM gauge g, (VALUES ('a', 10), ('b', 20)) AS s (station, area);
SELECT alike(inputs, '%area (past only) as unused%', 'a column that is constant per series is reported')
FROM flood_train('pooled', 'TABLE network', 'flow_m3s', series_column => 'station', until => '2022-06-30',
                 known_ahead => '{rain_mm, temp_c}', options => '{"epochs": 3, "members": 1}');
SELECT cmp_ok(sum((forecast / 1000 - later.flow_m3s) ^ 2), '<', 0.5 * sum((now.flow_m3s - later.flow_m3s) ^ 2),
              'an untrained gauge with 10 rows beats persistence')
FROM gauge now,
     flood_predict('pooled', as_of => now.day, query => format($$
         SELECT 'new' AS station, 1 AS area, day, rain_mm, temp_c, 1000 * flow_m3s AS flow_m3s
         FROM gauge WHERE day > date %L - 10$$, now.day)) AS f
JOIN gauge later ON later.day = f.valid_at::date
WHERE now.day > '2023-01-01' AND extract(day FROM now.day) IN (1, 11, 21);

-- Retraining follows the record.
CREATE FUNCTION extend_and_retrain(last_day date) RETURNS text LANGUAGE sql AS $$
    INSERT INTO record SELECT * FROM gauge WHERE day > (SELECT max(day) FROM record) AND day <= last_day;
    SELECT outcome FROM flood_retrain('short')
$$;
SELECT is(extend_and_retrain(last_day), 'accepted', 'retraining up to ' || last_day || ' is accepted')
FROM unnest('{2023-06-30, 2024-01-31}'::date[]) AS last_day;
SELECT FROM flood_train('fresh', 'TABLE record', 'flow_m3s', known_ahead => '{rain_mm, temp_c}');
SELECT results_eq($$SELECT forecast, upper_bound FROM flood_predict('short')$$,
                  $$SELECT forecast, upper_bound FROM flood_predict('fresh')$$,
                  'a record that has grown gives the forecasts of a fresh training');

SELECT * FROM finish();
ROLLBACK;
