-- Property-based tests on randomly generated tables. FLOOD_SEEDS=1,500 sets the range of seeds.
SET client_min_messages = error;
\set seeds 1,60
\getenv seeds FLOOD_SEEDS
SELECT count(*) AS seed_count FROM generate_series(:seeds) \gset
SELECT plan(:seed_count + 4);

CREATE FUNCTION choose_random(VARIADIC choices anycompatiblearray) RETURNS anycompatible LANGUAGE sql
AS 'SELECT choices[1 + floor(random() * cardinality(choices))]';

-- Returns a SQL expression for a column's value at step n of series s.
CREATE FUNCTION generate_column_sql() RETURNS text LANGUAGE sql AS $$
    SELECT format('CASE WHEN random() >= %s THEN %s END', choose_random(0, 0, 0, 0.1, 0.5), format(
        choose_random('%s', '%s', '%s', '-%s', '%s * 1e-30', '%s * 1e-100', '%s * 1e15', '%s + 1e12',
                      '%s * 10 ^ (3 * s)', '%s::real', '%s::numeric(12, 2)', '%s::int2', '%s::int8',
                      '%s > 1'),
        choose_random('(3 + sin(n / 5.0) + random())', '(3 + sin(n / 5.0) + random())',
                      'exp(6 * random() ^ 9)',
                      'greatest(9 * random() - 7, 0)', '(random() - 0.5)', '(n / 9.0)', '7', '0', '(n / 70)',
                      '(50 * (n = 17)::int)', '((s - 1) * random())')))
$$;

-- Returns a SQL expression for the time of step n, optionally with a long gap, month ends or jitter.
CREATE FUNCTION generate_time_sql(step interval, zone text, length int) RETURNS text LANGUAGE sql AS $$
    SELECT format(choose_random(CASE WHEN step >= '1 day' THEN '(%1$s + %2$s)::date' ELSE '%1$s + %2$s' END,
                                '%1$s + %2$s + %3$s',
                                CASE WHEN step >= '1 day' THEN '(%1$s + %2$s + %3$s) AT TIME ZONE %4$L'
                                     ELSE '(%1$s AT TIME ZONE %4$L) + %2$s + %3$s' END),
                  format('timestamp %L', choose_random('2023-10-01', '2000-03-01 09:00')),
                  format('(n - %s * (n < %s)::int) * interval %L - interval %L',
                         choose_random(0, 0, 50, floor(least(1e12, 1e9 / extract(epoch FROM step)))),
                         choose_random(1, length / 2, length - 3), step, choose_random('0', '1 day')),
                  format('hashint4(n) %% %s * interval ''1 s''',
                         choose_random(1, 1 + 3 * (step > '1 s')::int)),
                  zone)
$$;

CREATE FUNCTION generate_options(zone text) RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_strip_nulls(jsonb_build_object(
        'epochs', choose_random(1, 2), 'members', choose_random(1, 1, 2),
        'seed', choose_random(0, -5), 'time_zone', zone,
        'lookback', choose_random(NULL, NULL, 1, 2, 30, 500),
        'validation', choose_random(NULL, NULL, NULL, 0, 0.01, 0.9),
        'transform', choose_random(NULL, NULL, NULL, 'none', 'sqrt', 'log'),
        'pca', choose_random(NULL, NULL, NULL, 0.9, 2),
        'aggregate', choose_random('mean', 'mean', 'max', 'last'), 'missing', '[]'::jsonb)
        || CASE WHEN random() < 0.1 THEN '{"preset": "classic"}' ELSE jsonb_build_object(
        'hidden', choose_random('[]', '[1]', '[8]', '[5, 17, 3]')::jsonb,
        'batch_size', choose_random(NULL, NULL, 7, 1000),
        'activation', choose_random(NULL, 'relu', 'tanh', 'sigmoid'),
        'optimizer', choose_random(NULL, NULL, 'sgd')) END)
$$;

-- Creates table t, and returns the flood_train arguments for it.
CREATE FUNCTION create_random_table(OUT arguments text, OUT step interval, OUT binned boolean, OUT query text)
LANGUAGE plpgsql AS $$
DECLARE
    zone text := choose_random('UTC', 'Australia/Lord_Howe', 'America/Sao_Paulo');
    series int := choose_random(0, 0, 1, 2, 4);
    length int := choose_random(40, 90, 200, 200, 800);
    inputs int := choose_random(0, 1, 2, 4);
    known text[] := ARRAY(SELECT 'x' || i FROM generate_series(1, inputs) i WHERE random() < 0.4);
    weather text := choose_random(NULL, NULL, 'TABLE t', 'SELECT * FROM t, generate_series(1, 2) member');
    step_argument interval;
BEGIN
    step := choose_random('1 us', '1 s', '15 min', '1 hour', '7 hours', '1 day', '1 day', '1 day', '1 week',
                          '1 month', '3 months', '1 year');
    step_argument := step * choose_random(NULL, NULL, NULL, 1, 1, 2);
    query := format(
        'SELECT %s AS at, %s AS site, %s AS y %s FROM generate_series(1, %s) s, '
        'generate_series(%s * (s - 1), %s - %s * (s - 1)) n WHERE random() >= %s',
        generate_time_sql(step, zone, length),
        CASE series WHEN 0 THEN 'NULL' ELSE choose_random('s', 'chr(96 + s)') END,
        generate_column_sql(),
        (SELECT string_agg(format(', %s AS x%s', generate_column_sql(), i), '')
         FROM generate_series(1, inputs) i),
        greatest(series, 1), choose_random(0, length / 4), length, choose_random(0, 3),
        choose_random(0, 0, 0.05, 0.4));
    arguments := format(
        '''y'', %s, series_column => %L, known_ahead => %L, weather => %L, step => %L, options => %L',
        choose_random(1, 2, 3, 7, 20), CASE WHEN series > 0 THEN 'site' END, known,
        CASE WHEN known <> '{}' THEN weather END, step_argument, generate_options(zone));
    binned := coalesce(step_argument, step) > step;
    step := coalesce(step_argument, step);
    EXECUTE 'CREATE TABLE t AS ' || query;
    EXECUTE choose_random('', 'CREATE INDEX ON t (at)', 'CREATE INDEX ON t (site, at); ANALYZE t');
END $$;

CREATE FUNCTION are_finite(VARIADIC numbers float8[]) RETURNS boolean LANGUAGE sql
AS $$SELECT bool_and(x IS NULL OR abs(x) < 'Infinity') FROM unnest(numbers) x$$;

-- The tolerance is 0.001 of the width of h's prediction interval plus 0.00001 of the expected value.
CREATE FUNCTION is_close(actual float8, expected float8, h record) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN coalesce(abs(actual - expected) * 1000 <= h.upper_bound - h.lower_bound + abs(expected) / 100,
                    actual IS NULL AND expected IS NULL);
END $$;

CREATE FUNCTION query_boolean(query text, OUT result boolean) LANGUAGE plpgsql
AS 'BEGIN EXECUTE query INTO result; END';
CREATE FUNCTION query_boolean_with_other_settings(query text) RETURNS boolean LANGUAGE sql
SET TimeZone = 'Pacific/Marquesas' SET DateStyle = 'SQL, DMY' SET IntervalStyle = 'sql_standard'
SET extra_float_digits = -15 AS 'SELECT query_boolean(query)';

-- Each query must return true or raise an error that matches allowed_error. If may_be_empty, it may
-- also return NULL for no rows. The placeholders are the results of create_random_table:
-- %1 arguments, %2 step, %3 binned.
CREATE TABLE property (ordinal serial, name text, allowed_error text, query text,
                       may_be_empty boolean DEFAULT false);
INSERT INTO property (name, allowed_error, query) VALUES
('step', NULL, $$SELECT time_step = %2$L FROM flood.models$$),
('hindcast', NULL, $$
    CREATE TABLE h AS
    SELECT h.* FROM (SELECT avg(forecast) FROM flood_predict('m', since => '-infinity')) mean_forecast,
                    flood_predict('m', since => '-infinity', threshold => mean_forecast.avg) h;
    SELECT count(forecast) > 0
           AND bool_and(are_finite(forecast, lower_bound, upper_bound)
                        AND (forecast IS NOT NULL OR status ~ 'no target|no observations'))
    FROM h$$),
('order', NULL, $$
    SELECT bool_and(lower_bound <= upper_bound AND issued_at < valid_at AND 0 <= exceedance_probability
                    AND greatest(exceedance_probability, previous) <= flood_probability
                    AND flood_probability <= 1)
    FROM (SELECT *, lag(flood_probability) OVER (PARTITION BY series, issued_at ORDER BY lead) AS previous
          FROM h) h$$),
('magnitude', NULL, $$
    SELECT bool_and(abs(forecast - mean) <= coalesce(nullif(5 * value_range + abs(mean) / 100, 0), 1e-3)
                    OR status ~ 'untrained')
    FROM h JOIN (SELECT site::text, avg(v) AS mean, max(v) - min(v) AS value_range
                 FROM t, float8(replace(replace(y::text, 'true', '1'), 'false', '0')) v GROUP BY 1) r
           ON site IS NOT DISTINCT FROM series$$),
('latest', NULL, $$
    SELECT bool_and(is_close(p.forecast, h.forecast, h)) AND count(h.lead) = count(p.lead)
    FROM flood_predict('m') p
    LEFT JOIN h ON (h.issued_at, h.lead) = (p.issued_at, p.lead)
               AND h.series IS NOT DISTINCT FROM p.series$$),
('as of', NULL, $$
    SELECT bool_and(CASE WHEN p.issued_at = h.issued_at THEN is_close(p.forecast, h.forecast, h)
                         ELSE %3$L END) -- a bin with a gap is complete only once a later row exists
    FROM (SELECT * FROM h WHERE lead = 1 ORDER BY md5(issued_at::text) LIMIT 4) h,
         flood_predict('m', h.series, as_of => h.issued_at) p WHERE coalesce(p.lead, 1) = 1$$),
('window', NULL, $$
    SELECT bool_and(is_close(w.forecast, h.forecast, h) AND is_close(w.high, h.upper_bound, h))
    FROM (SELECT at, site::text, flood_predict('m', t) OVER w AS forecast,
                 flood_predict('m', t, 1, 0.95) OVER w AS high
          FROM t WHERE NOT %3$L AND %1$L ~ 'weather => NULL' WINDOW w AS (PARTITION BY site ORDER BY at)) w
    JOIN h ON h.lead = 1 AND h.series IS NOT DISTINCT FROM site AND h.issued_at = CASE
        WHEN %2$L > interval '1 s' THEN date_trunc('minute', at + interval '30 s') ELSE at END$$),
('scores', NULL, $$
    CREATE TABLE scores AS SELECT * FROM flood_score('m', threshold => 3);
    SELECT bool_and(are_finite(nse, kge, rmse, mae, bias, persistence_skill, crps, coverage, brier_skill,
                               flood_brier_skill, pod, far, csi, peak_error, peak_timing)
                    AND nse <= 1 AND mae <= rmse * 1.000001 AND crps >= 0) FROM scores$$),
('row order and settings', NULL, $$
    SELECT query_boolean_with_other_settings($q$
        SELECT flood_train('shuffled', 'SELECT * FROM t ORDER BY md5(t::text)', %1$s);
        SELECT flood_export('m') = flood_export('shuffled')
               AND ARRAY(SELECT (valid_local, forecast) FROM h)
                   = ARRAY(SELECT (valid_local, forecast) FROM flood_predict('m', since => '-infinity'))
               AND ARRAY(SELECT (n, rmse) FROM scores)
                   = ARRAY(SELECT (n, rmse) FROM flood_score('m'))$q$)$$),
('backtest', 'too few', $$SELECT bool_and(are_finite(nse, kge, rmse, crps)) FROM flood_backtest('m', 1)$$),
('explanation', NULL, $$
    SELECT bool_and(are_finite(contribution, share))
    FROM (SELECT * FROM flood_explain('m')
          UNION ALL SELECT * FROM flood_explain('m', as_of => 'infinity')) e$$),
('analogs', NULL, $$
    SELECT bool_and(are_finite(distance, peak) AND analog_at < issued_at)
    FROM flood_analogs('m')$$),
('return levels', NULL, $$
    SELECT bool_and(are_finite(value, lower_bound, upper_bound)
                    AND (reason IS NOT NULL OR value BETWEEN lower_bound AND upper_bound))
    FROM flood_return_levels('m', '{2, 100}')$$),
('archive', NULL, $$
    SELECT flood_set_threshold('m', 'flood', 3), flood_issue('m');
    SELECT query_boolean_with_other_settings($q$
        SELECT bool_and((l.issued_at, l.valid_at, l.valid_local) = (p.issued_at, p.valid_at, p.valid_local)
                        AND is_close(l.forecast, p.forecast, p))
               AND count(p.lead) = count(l.lead)
               AND (SELECT issued + revised + alerts = 0 FROM flood_issue('m'))
        FROM flood_predict('m') p
        LEFT JOIN flood.forecasts l ON l.lead = p.lead AND l.series IS NOT DISTINCT FROM p.series$q$)$$),
('plots', NULL, $$
    SELECT concat(flood_report('m'), flood_plot('m', 'event', (SELECT min(series) FROM h)))
           !~* '\m(nan|inf|infinity)\M'$$),
('retraining', 'too few rows', $$
    SELECT flood_train('m', 'TABLE t', %1$s,
                       until => (SELECT percentile_disc(0.8) WITHIN GROUP (ORDER BY at) FROM t));
    SELECT flood_retrain('m');
    SELECT bool_and(are_finite(forecast, lower_bound, upper_bound)) FROM flood_predict('m')$$);

UPDATE property SET may_be_empty = true WHERE name IN ('window', 'scores', 'analogs');

-- A row for each query that returned true, as opposed to NULL or an allowed error.
CREATE TABLE verified (name text);

CREATE FUNCTION find_violation(name text, query text, allowed_error text, may_be_empty boolean)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result boolean;
BEGIN
    result := query_boolean(query);
    IF result THEN
        INSERT INTO verified VALUES (name);
    END IF;
    RETURN CASE WHEN NOT coalesce(result, may_be_empty) THEN 'does not hold' END;
EXCEPTION WHEN OTHERS THEN
    RETURN CASE WHEN SQLERRM ~ allowed_error THEN NULL ELSE SQLSTATE || ' ' || SQLERRM END;
END $$;

CREATE FUNCTION test_seed(seed int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    test_case record;
    violations text;
BEGIN
    PERFORM flood_drop(model) FROM flood.models;
    DROP TABLE IF EXISTS t, h, scores;
    PERFORM setseed(sin(seed));
    test_case := create_random_table();
    violations := find_violation(
        'training',
        format('SELECT are_finite(nse, skill) FROM flood_train(''m'', ''TABLE t'', %s)',
               test_case.arguments),
        CASE WHEN (SELECT count(y) < 30 FROM t) THEN 'shorter than the sampling interval|is not on the time grid|' ELSE '' END
        || 'too few rows|"transform" cannot be applied to the negative', false);
    IF violations IS NULL AND NOT EXISTS (TABLE flood.models) THEN
        RETURN pass(format('seed %s is rejected with an expected error', seed));
    ELSIF violations IS NULL THEN
        SELECT string_agg(name || ': ' || find_violation(
            name, format(query, test_case.arguments, test_case.step, test_case.binned), allowed_error,
            may_be_empty), E'\n')
        INTO violations FROM (TABLE property ORDER BY ordinal) p;
    END IF;
    RETURN is(violations || E'\n' || test_case.query || E'\n' || test_case.arguments, NULL, 'seed ' || seed);
END $$;

SELECT format('SELECT test_seed(%s)', seed) FROM generate_series(:seeds) seed \gexec
SELECT test_seed(373); -- an input is constant in the training examples of some leads
SELECT test_seed(430);

-- A seed also passes if it is rejected or yields no rows, so enough of them must do neither.
SELECT :seed_count >= 60 AS has_enough_seeds \gset
\if :has_enough_seeds
SELECT cmp_ok(count(*)::int, '>', :seed_count / 2, 'most seeds train a model')
FROM verified WHERE name = 'training';
SELECT is_empty('SELECT name FROM property EXCEPT TABLE verified',
                'every property is verified on at least one seed');
\else
SELECT skip('coverage is checked only with at least 60 seeds', 2);
\endif
SELECT * FROM finish();
