-- The floor, the ceiling and the integer values of simulated targets, inferred or given as options.
BEGIN;
SELECT plan(27);
SET client_min_messages = error;

\set fast_options '{"members": 1, "epochs": 6}'
CREATE FUNCTION draw_uniform(stream text, index int) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN (('x' || left(md5(stream || index), 7))::bit(28)::int + 0.5::float8) / 2 ^ 28;
CREATE TABLE draws AS
SELECT date '2020-01-01' + index AS day, index, draw_uniform('a', index) AS a,
       draw_uniform('b', index) AS b, sin(2 * pi() * index / 90) AS wave
FROM generate_series(0, 1460) index;

-- Trains on the first three years of view "simulated", whose target y is the expression.
CREATE PROCEDURE train_on(expression text, options jsonb DEFAULT '{}') LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE OR REPLACE VIEW simulated AS SELECT day, (%s)::float8 AS y FROM draws',
                   expression);
    PERFORM flood_train('m', 'TABLE simulated', 'y', until => '2022-12-31',
                        options => '{"members": 1, "epochs": 6}' || options);
END $$;
CREATE VIEW hindcast AS SELECT * FROM flood_predict('m', since => '2023-01-01');
CREATE VIEW extremes AS
SELECT min(lower_bound), max(upper_bound)
FROM flood_predict('m', since => '2023-01-01', coverage => 0.99999);
CREATE FUNCTION get_probability_error(expression text, threshold float8, options jsonb)
RETURNS float8 LANGUAGE plpgsql AS $$
BEGIN
    CALL train_on(expression, options || '{"epochs": null}');
    RETURN (SELECT abs(avg(exceedance_probability - (y > p.threshold)::int))
            FROM flood_predict('m', since => '2022-01-01', threshold => threshold) p
                 JOIN simulated ON day = valid_at);
END $$;

SELECT cmp_ok(get_probability_error(expression, threshold, options::jsonb), '<', 0.06::float8,
              format('P(y > %s) is calibrated for %s with %s', threshold, expression, options))
FROM (VALUES ('(a < 0.14)::int * ceil(3 * b)', 0, '{}'),
             ('(a < 0.14)::int * ceil(3 * b)', 0, '{"transform": "none"}'),
             ('(a < 0.3)::int * 12 * ceil(3 * b)', 0, '{}'),
             ('(a < 0.2)::int * -7.5 * ln(b)', 0, '{}'),
             ('(a < 0.7)::int', 0, '{}'),
             ('floor(2 * a + 2 * b)', 2, '{}')) cases (expression, threshold, options);

-- Demand on 3% of the days has a mean of 0.06, and a 95th percentile of zero.
CREATE VIEW rare AS
SELECT item, day, (draw_uniform(item || ' a', index) < 0.03)::int * ceil(3 * b) AS y
FROM draws, generate_series(1, 12) AS item WHERE index < 700;
SELECT FROM flood_train('rare', 'TABLE rare', 'y', series_column => 'item', until => '2020-12-31');
SELECT unnest(ARRAY[
    ok(avg(forecast) BETWEEN 0.045 AND 0.075, 'rare demand keeps its mean'),
    ok(avg(exceedance_probability) BETWEEN 0.0225 AND 0.0375, 'rare demand keeps its probability'),
    ok(bool_and(forecast <= upper_bound), 'the mean of rare demand is within its interval')])
FROM flood_predict('rare', since => '2021-01-01', threshold => 0);
CALL train_on('(a < 0.3)::int * 12 * ceil(3 * b)', '{"epochs": null}');
SELECT cmp_ok(abs(avg(forecast) / 7.2 - 1), '<', 0.15::float8, 'intermittent demand keeps its mean') FROM hindcast;

CALL train_on('least(640.5, 600 + 150 * wave + 40 * a)');
SELECT is(max, 640.5::float8, 'a capacity that the series often reaches is its ceiling') FROM extremes;
SELECT ok(bool_and(lower_bound <= forecast AND forecast <= upper_bound),
          'the mean stays within the interval near a ceiling') FROM hindcast;
SELECT is(max(flood_probability), 0::float8, 'the ceiling cannot be exceeded')
FROM flood_predict('m', since => '2023-01-01', threshold => 640.5);
SELECT ok(max(upper_bound) > 650, 'an observation above an inferred ceiling lifts it')
FROM flood_predict('m', query => $$
    SELECT day, CASE WHEN day >= '2023-01-03' THEN y + 25 ELSE y END AS y
    FROM simulated WHERE day <= '2023-01-06' $$);

CALL train_on('600 + 150 * wave + 40 * a');
SELECT ok(max > (SELECT max(y) FROM simulated), 'the highest observation alone is no ceiling')
FROM extremes;

CALL train_on('0.1 + 30 * a * (1.2 + wave)', '{"transform": "none", "quality_control": false}');
SELECT is(min, 0::float8, 'a target that was always positive has a floor of zero') FROM extremes;
SELECT ok(min(lower_bound) < 0, 'a negative observation lifts the floor')
FROM flood_predict('m', coverage => 0.99999, query => $$
    SELECT day, CASE WHEN day = '2023-12-29' THEN -2 ELSE y END AS y FROM simulated $$);

CALL train_on('20 + 15 * wave + 4 * a', '{"minimum": 10, "maximum": 30}');
SELECT results_eq('TABLE extremes', 'VALUES (10::float8, 30::float8)',
                  'the options bound the quantiles, even if observations are beyond them');
SELECT ok(min(forecast) >= 10 AND max(forecast) <= 30, 'the options bound the mean') FROM hindcast;
SELECT is(min(exceedance_probability), 1::float8, 'a threshold below the minimum is always exceeded')
FROM flood_predict('m', since => '2023-01-01', threshold => 9.9);
SELECT FROM flood_retrain('m');
SELECT results_eq('TABLE extremes', 'VALUES (10::float8, 30::float8)', 'retraining keeps the options');

CALL train_on('(a < 0.5)::int * 10 * b', '{"minimum": -1, "transform": "none"}');
SELECT ok(min >= -1 AND min < 0, 'option minimum replaces an inferred floor') FROM extremes;

-- Series "low" never reaches 100, and the model is not trained on series "new".
CREATE TABLE percentages AS
SELECT name, day, least(100, level + 30 * a) AS y
FROM draws, (VALUES ('high', 80), ('low', 69.5), ('new', 69.5)) levels (name, level) WHERE index < 400;
SELECT FROM flood_train('pooled', $$SELECT * FROM percentages WHERE name <> 'new'$$, 'y',
                        series_column => 'name', options => :'fast_options');
SELECT is(array_agg(upper_bound), '{100,100,100}', 'all series of a model share a ceiling of 100')
FROM flood_predict('pooled', query => 'TABLE percentages', coverage => 0.99999) WHERE lead = 1;
SELECT is(max(upper_bound), 90::float8, 'an untrained series has the ceiling that its rows show')
FROM flood_predict('pooled', 'new', coverage => 0.99999, query =>
                   'SELECT name, day, least(y, 90) AS y FROM percentages');

SELECT FROM flood_train('river', 'SELECT day, rain_mm, least(flow_m3s, 30) AS y FROM gauge', 'y',
                        options => :'fast_options');
SELECT ok(max(upper_bound) > 30, 'a gauge that saturates does not cap the flow of a river')
FROM flood_predict('river', since => '2023-01-01');

SELECT throws_ok($$CALL train_on('a', '{"minimum": 1, "maximum": 1}')$$, '22023',
                 'option "minimum" must be less than option "maximum"');
SELECT throws_ok($$CALL train_on('a', '{"maximum": "100"}')$$, '22023',
                 'invalid value for option "maximum": "100"');

SELECT * FROM finish();
ROLLBACK;
