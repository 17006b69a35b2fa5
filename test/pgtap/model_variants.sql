-- Forecaster variants: PCA compression of the inputs, and preset classic.
SET client_min_messages = error;
SELECT plan(6);

-- Fifty simulated rain gauges measure the same rain with independent errors.
DO 'BEGIN PERFORM setseed(0.5); END';
SELECT format('CREATE TABLE rain_gauges AS SELECT day, flow_m3s, %s FROM gauge',
              string_agg(format('rain_mm * (0.5 + random()) AS rain_%s', n), ', '))
FROM generate_series(1, 50) n \gexec

\set fast_options '"members": 1, "epochs": 8, "pretrained": false'
SELECT parameters, nse FROM flood_train('all', 'TABLE rain_gauges', 'flow_m3s',
    options => format('{%s}', :'fast_options')::jsonb) \gset all_
SELECT parameters, nse FROM flood_train('two', 'TABLE rain_gauges', 'flow_m3s',
    options => format('{%s, "pca": 2}', :'fast_options')::jsonb) \gset two_

SELECT cmp_ok(4 * :two_parameters, '<', :all_parameters,
              'two components need less than a quarter of the parameters');
SELECT cmp_ok(:two_nse, '>', :all_nse - 0.02, 'two components lose less than 0.02 of NSE');
SELECT ok(parameters < :two_parameters, 'one component explains 80% of the variance')
FROM flood_train('energy', 'TABLE rain_gauges', 'flow_m3s',
                 options => '{"epochs": 1, "members": 1, "pca": 0.8, "pretrained": false}');

-- Seven lags of three columns, five hidden units and two leads.
SELECT is(parameters::int, (21 + 1) * 5 + (5 + 1) * 2, 'the classic network has plain lags and one layer')
FROM flood_train('classic', 'TABLE gauge', 'flow_m3s', horizon => 2,
                 options => '{"preset": "classic", "hidden": [5], "epochs": 40}');
SELECT is(count(*)::int, 40, 'each epoch is logged') FROM flood.training_log WHERE model = 'classic';
SELECT ok(flood_nse(tomorrow, forecast) > 0.5, 'the classic network has an NSE above 0.5')
FROM (SELECT lead(flow_m3s) OVER w AS tomorrow, flood_predict('classic', g) OVER w AS forecast
      FROM gauge g WINDOW w AS (ORDER BY day)) pairs;

SELECT * FROM finish();
