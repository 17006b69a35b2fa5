-- The step is inferred from the time column, and forecast times continue the same grid.
SET client_min_messages = error;
SELECT plan(32);

-- Trains on time_expression for n = -149 to 0, with gaps. Returns the step and the next three times.
CREATE FUNCTION infer_time_grid(time_expression text, options jsonb DEFAULT '{}', step interval DEFAULT NULL)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    inferred_step interval;
BEGIN
    SELECT time_step INTO inferred_step
    FROM flood_train('m', format('SELECT %s AS at, 5 + sin(n) AS x FROM generate_series(-149, 0) AS n
                                  WHERE n %% 11 <> -3', time_expression),
                     'x', 3, step => step, options => '{"members": 1, "epochs": 1}' || options);
    RETURN inferred_step || ': ' || (SELECT string_agg(replace(valid_local::text, ' 00:00:00', ''), ', '
                                                       ORDER BY lead) FROM flood_predict('m'));
END
$$;

SELECT is(infer_time_grid(time_expression), expected, name)
FROM (VALUES
    ('leap day', $$date '2024-02-27' + n$$, '1 day: 2024-02-28, 2024-02-29, 2024-03-01'),
    ('weeks', $$date '2024-02-21' + 7 * n$$, '7 days: 2024-02-28, 2024-03-06, 2024-03-13'),
    ('30 days', $$date '2024-01-01' + 30 * n$$, '30 days: 2024-01-31, 2024-03-01, 2024-03-31'),
    ('months', $$date '2023-12-01' + n * interval '1 month'$$,
     '1 mon: 2024-01-01, 2024-02-01, 2024-03-01'),
    ('month ends', $$date '2024-01-01' + n * interval '1 month' - interval '1 day'$$,
     '1 mon: 2024-01-31, 2024-02-29, 2024-03-31'),
    ('the 30th', $$date '2023-12-30' + n * interval '1 month'$$,
     '1 mon: 2024-01-30, 2024-02-29, 2024-03-30'),
    ('quarter ends', $$date '2024-01-01' + n * interval '3 months' - interval '1 day'$$,
     '3 mons: 2024-03-31, 2024-06-30, 2024-09-30'),
    ('water years', $$make_date(2020 + n, 10, 1)$$, '1 year: 2021-10-01, 2022-10-01, 2023-10-01'),
    ('28 February', $$make_date(2022 + n, 2, 28)$$, '1 year: 2023-02-28, 2024-02-28, 2025-02-28'),
    ('29 February', $$date '2024-02-29' + n * interval '1 year'$$,
     '1 year: 2025-02-28, 2026-02-28, 2027-02-28'),
    ('the last second of a month', $$date '2024-02-01' + n * interval '1 month' - interval '1 s'$$,
     '1 mon: 2024-02-29 23:59:59, 2024-03-31 23:59:59, 2024-04-30 23:59:59'),
    ('working days', $$date '2024-02-26' + n + 2 * floor(n / 5.0)::int$$,
     '1 day: 2024-02-27, 2024-02-28, 2024-02-29'),
    ('days at 09:00 in 1890', $$timestamp '1890-01-01 09:00' + n * interval '1 day'$$,
     '1 day: 1890-01-02 09:00:00, 1890-01-03 09:00:00, 1890-01-04 09:00:00'),
    ('hours at half past', $$timestamp '2024-01-01 00:30' + n * interval '1 hour'$$,
     '01:00:00: 2024-01-01 01:30:00, 2024-01-01 02:30:00, 2024-01-01 03:30:00'),
    ('quarter seconds', $$timestamp '2024-01-01 01:00' + n * interval '0.25 s'$$,
     '00:00:00.25: 2024-01-01 01:00:00.25, 2024-01-01 01:00:00.5, 2024-01-01 01:00:00.75'),
    ('15 minutes with jitter', $$timestamptz '2024-01-01 01:00Z' + n * interval '15 min'
                         + hashint4(n) % 6 * interval '1 s'$$,
     '00:15:00: 2024-01-01 01:15:00, 2024-01-01 01:30:00, 2024-01-01 01:45:00'),
    ('hours with periodic time_expression drift', $$timestamp '2024-01-01 01:00' + n * interval '1 hour'
                                 + (n + 700) % 7 * interval '1 s'$$,
     '01:00:00: 2024-01-01 02:00:00, 2024-01-01 03:00:00, 2024-01-01 04:00:00'),
    ('months with jitter', $$date '2023-12-01' + n * interval '1 month'
                                 + hashint4(n) % 6 * interval '1 s'$$,
     '1 mon: 2024-01-01, 2024-02-01, 2024-03-01'),
    ('seconds, with a gap of a century',
     $$timestamp '2024-01-01 01:00' + n * interval '1 s' - (n < -99)::int * interval '100 years'$$,
     '00:00:01: 2024-01-01 01:00:01, 2024-01-01 01:00:02, 2024-01-01 01:00:03')
) AS cases (name, time_expression, expected);

SELECT is(infer_time_grid($$date '2024-02-21' + 7 * n$$, step => '1 week'),
          '7 days: 2024-02-28, 2024-03-06, 2024-03-13', 'an explicit step does not shift the grid');

\set bucharest '''{"time_zone": "Europe/Bucharest"}'''
SELECT is(infer_time_grid($$(date '2024-03-30' + n)::timestamp AT TIME ZONE 'Europe/Bucharest'$$, :bucharest),
          '1 day: 2024-03-31, 2024-04-01, 2024-04-02', 'local days');
SELECT results_eq('SELECT valid_at - issued_at FROM flood_predict(''m'')',
                  $$VALUES (interval '24 hours'), ('47 hours'), ('71 hours')$$,
                  'the day on which daylight saving time starts has 23 hours');
SELECT infer_time_grid($$(date '2024-10-26' + n)::timestamp AT TIME ZONE 'Europe/Bucharest'$$,
                       :bucharest) \gset
SELECT results_eq('SELECT valid_at - issued_at FROM flood_predict(''m'')',
                  $$VALUES (interval '24 hours'), ('49 hours'), ('73 hours')$$,
                  'the day on which daylight saving time ends has 25 hours');
SELECT is(infer_time_grid($$timestamptz '2024-10-26 23:00Z' + n * interval '1 hour'$$, :bucharest),
          '01:00:00: 2024-10-27 03:00:00, 2024-10-27 03:00:00, 2024-10-27 04:00:00',
          'hourly steps continue across the end of daylight saving time');
SELECT is(infer_time_grid($$timestamptz '2024-04-30 00:00Z' + n * interval '24 hours'$$, :bucharest),
          '24:00:00: 2024-05-01 03:00:00, 2024-05-02 03:00:00, 2024-05-03 03:00:00',
          '24-hour steps in a zone with daylight saving time');
SELECT is(infer_time_grid($$(date '2018-01-01' + n)::timestamp AT TIME ZONE 'America/Sao_Paulo'$$,
                          '{"time_zone": "America/Sao_Paulo"}'),
          '1 day: 2018-01-02, 2018-01-03, 2018-01-04', 'a day without a midnight');
SELECT is(infer_time_grid($$(date '2018-01-01' + n)::timestamp AT TIME ZONE 'America/Sao_Paulo'
                            + abs(n % 5 - 1) * interval '1 s'$$, '{"time_zone": "America/Sao_Paulo"}'),
          '1 day: 2018-01-02, 2018-01-03, 2018-01-04', 'a day without a midnight, with jitter');

SELECT throws_like(format('SELECT infer_time_grid(%L, %L)', 'now()', jsonb_build_object('time_zone', zone)),
                   '%could be east or west%', 'an ambiguous offset is rejected: ' || zone)
FROM unnest('{+02, -03:30, UTC+2}'::text[]) AS zone;
SELECT is(infer_time_grid($$timestamptz '2024-01-01 00:00+02' + n * interval '24 hours'$$,
                          '{"time_zone": "Etc/GMT-2"}'),
          '1 day: 2024-01-02, 2024-01-03, 2024-01-04', 'a zone without daylight saving time');

SELECT infer_time_grid($$date '2024-03-29' + n$$) \gset
SET TimeZone = 'Europe/Paris';
SELECT results_eq($$SELECT valid_at FROM flood_predict('m', as_of => '2024-03-20')$$,
                  $$SELECT (date '2024-03-20' + n)::timestamptz FROM generate_series(1, 3) AS n$$,
                  'a date column is local time in every session time zone');

SELECT * FROM finish();
