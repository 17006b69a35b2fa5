-- Compares every score with its definition in plain SQL, and checks the evaluation period.
BEGIN;
SELECT plan(34);

CREATE TABLE river AS
SELECT day, rain_mm, temp_c, CASE WHEN extract(doy FROM day) % 23 <> 0 THEN flow_m3s END AS flow
FROM gauge;
CREATE INDEX ON river (day);
ANALYZE river;
SELECT FROM flood_train('early', 'TABLE river', 'flow', horizon => 3, until => '2022-06-30',
                        options => '{"members": 1, "epochs": 10}');
SELECT FROM flood_train('full', 'TABLE river', 'flow', horizon => 3, known_ahead => '{rain_mm}',
                        options => '{"members": 1, "epochs": 3}');
SELECT flood_set_threshold('early', 'high', 50, probability => 0.3);

CREATE TABLE scored AS SELECT * FROM flood_score('early', level => 'high');
CREATE TABLE pairs AS
SELECT p.*, r.day, r.flow AS o, p.forecast AS f, last_observed.flow AS persistence, r.flow > 50 AS event,
       p.exceedance_probability >= 0.3 AS alert,
       (SELECT CASE WHEN count(flow) = p.lead THEN max(flow) > 50 END
        FROM river WHERE day > p.issued_at AND day <= p.valid_at) AS flooded
FROM flood_predict('early', since => '2022-07-01', level => 'high') p
JOIN river r ON r.day = p.valid_at AND r.flow IS NOT NULL
JOIN river last_observed ON last_observed.day = p.last_observed_at;

CREATE TABLE expected AS
WITH point AS (
    SELECT lead, count(*) AS n, 1 - avg((f - o) ^ 2) / var_pop(o) AS nse,
           1 - sqrt((corr(f, o) - 1) ^ 2 + (stddev(f) / stddev(o) - 1) ^ 2
                    + (avg(f) / avg(o) - 1) ^ 2) AS kge,
           sqrt(avg((f - o) ^ 2)) AS rmse, avg(abs(f - o)) AS mae, avg(f - o) AS bias,
           1 - sum((f - o) ^ 2) / sum((persistence - o) ^ 2) AS persistence_skill,
           avg((o BETWEEN lower_bound AND upper_bound)::int) AS coverage,
           sum(event::int) AS events,
           1 - avg((exceedance_probability - event::int) ^ 2) / var_pop(event::int) AS brier_skill,
           1 - avg((flood_probability - flooded::int) ^ 2) / var_pop(flooded::int) AS flood_brier_skill,
           avg(alert::int) FILTER (WHERE event) AS pod,
           avg((NOT event)::int) FILTER (WHERE alert) AS far,
           avg((event AND alert)::int) FILTER (WHERE event OR alert) AS csi
    FROM pairs GROUP BY lead),
distribution AS (
    SELECT p.lead, 2 * avg(greatest(level * (flow - q), (level - 1) * (flow - q))) AS crps
    FROM generate_series(0.05, 0.95, 0.1) AS band,
         flood_predict('early', since => '2022-07-01', coverage => band) p
         JOIN river ON day = valid_at,
         LATERAL (VALUES ((1 - band) / 2, lower_bound), ((1 + band) / 2, upper_bound)) v (level, q)
    GROUP BY p.lead),
exceedances AS (
    SELECT day, flow, coalesce(day - lag(day) OVER (ORDER BY day) > 6, true) AS starts
    FROM river WHERE flow > 50 AND day > '2022-07-01'),
peaks AS (
    SELECT DISTINCT ON (flood) day, flow
    FROM (SELECT *, sum(starts::int) OVER (ORDER BY day) AS flood FROM exceedances) floods
    ORDER BY flood, flow DESC, day),
peak_errors AS (
    SELECT at_peak.lead, avg(forecast_peak.f - peaks.flow) AS peak_error,
           avg(forecast_peak.day - peaks.day) AS peak_timing
    FROM peaks JOIN pairs at_peak USING (day),
         LATERAL (SELECT f, day FROM pairs WHERE lead = at_peak.lead AND abs(day - peaks.day) <= 3
                  ORDER BY f DESC LIMIT 1) forecast_peak
    GROUP BY at_peak.lead)
SELECT * FROM point JOIN distribution USING (lead) JOIN peak_errors USING (lead);

SELECT is(count(*) FILTER (WHERE abs(value::float8 - (to_jsonb(s) ->> key)::float8) < 1e-5),
          3::bigint, key || ' matches its definition')
FROM expected e JOIN scored s USING (lead), jsonb_each_text(to_jsonb(e) - 'lead')
GROUP BY key ORDER BY key;

SELECT is(count(*) FILTER (WHERE abs(a.nse - e.nse) < 1e-9 AND abs(a.kge - e.kge) < 1e-9
                             AND abs(a.brier - a.plain) < 1e-9 AND a.brier = a.from_numbers),
          3::bigint, 'the aggregates match their definitions')
FROM (SELECT lead, flood_nse(o, f) AS nse, flood_kge(o, f) AS kge,
             flood_brier(event, exceedance_probability) AS brier,
             flood_brier(event::int, exceedance_probability) AS from_numbers,
             avg((exceedance_probability - event::int) ^ 2) AS plain
      FROM pairs GROUP BY lead) a JOIN expected e USING (lead);

CREATE FUNCTION get_period_summary(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    summary text;
BEGIN
    EXECUTE format($q$SELECT concat_ws(' ', period, trained_on, observed_weather, last_valid_at::date)
                      FROM %s WHERE lead = 1$q$, call) INTO summary;
    RETURN summary;
END $$;
SELECT is(get_period_summary(call), summary, call)
FROM (VALUES ($$flood_score('early')$$, 'after training f f 2024-06-30'),
             ($$flood_score('early', until => '2023-01-05')$$, 'after training f f 2023-01-05'),
             ($$flood_score('early', until => '2022-07-05')$$, 'validation f f 2022-07-05'),
             ($$flood_score('early', until => '2021-01-05')$$, 'all t f 2021-01-05'),
             ($$flood_score('early', since => '2022-06-29')$$, 'requested t f 2024-06-30'),
             ($$flood_score('early', since => '2022-06-30')$$, 'requested f f 2024-06-30'),
             ($$flood_score('early', since => '2030-01-01')$$, 'requested f f'),
             ($$flood_score('full')$$, 'validation f t 2024-06-30'),
             ($$flood_backtest('full', 2)$$, 'backtest f t 2024-06-30')) AS cases (call, summary);

SELECT isnt(held_out.rmse, live.rmse, 'validation rows are not forecast by the live weights')
FROM flood_score('full') held_out,
     flood_score('full', since => held_out.first_valid_at - interval '1 day') live
WHERE held_out.lead = 1 AND live.lead = 1 AND held_out.n = live.n;

SELECT ok(bool_and(events = 0 AND num_nonnulls(brier_skill, flood_brier_skill, pod, far, csi,
                                               peak_error, peak_timing) = 0),
          'event scores are NULL without events')
FROM flood_score('early', threshold => 1e6);

-- A backtest with one fold trains on the first half of the rows and scores the second half.
SELECT FROM flood_train('half', 'TABLE river', 'flow', horizon => 3,
                        options => '{"members": 1, "epochs": 10}',
                        until => (SELECT day FROM river WHERE flow IS NOT NULL ORDER BY day
                                  OFFSET (SELECT count(flow) / 2 - 1 FROM river) LIMIT 1));
SELECT is(count(rmse + crps), 3::bigint, 'the reference model has scores') FROM flood_score('half');
SELECT results_eq($$SELECT lead, n, rmse, crps FROM flood_backtest('early', folds => 1)$$,
                  $$SELECT lead, n, rmse, crps FROM flood_score('half')$$,
                  'a backtest does not train on the rows that it scores');
SELECT results_eq($$SELECT lead, n FROM flood_backtest('early', folds => 3)$$,
                  $$SELECT lead, n FROM flood_score('half')$$,
                  'the folds of a backtest cover each pair exactly once');

CREATE TABLE large_offset AS
SELECT 1e9 + sin(i) AS o, 1e9 + sin(i + 0.3) AS f FROM generate_series(1, 100000) i;
CREATE TABLE serial AS SELECT 1 - avg((f - o) ^ 2) / var_pop(o - 1e9) AS nse FROM large_offset;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
CREATE FUNCTION get_plan(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN plan;
END $$;
SELECT alike(get_plan('SELECT flood_nse(o, f), flood_kge(o, f), flood_brier(o > f, 0.5) FROM large_offset'),
             '%"Partial"%', 'the aggregates run in parallel');
CREATE TABLE parallel AS SELECT flood_nse(o, f) AS nse FROM large_offset;
SELECT cmp_ok(abs(parallel.nse - serial.nse), '<', 1e-6::float8,
              'parallel aggregation keeps its precision at a large offset')
FROM parallel, serial;

SELECT * FROM finish();
ROLLBACK;
