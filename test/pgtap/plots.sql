-- Plots and the report: well-formed markup, agreement with the forecasts, and access control.
BEGIN;
SELECT plan(136);

CREATE TABLE kinds AS
SELECT unnest('{forecast,fit,training,skill,reliability,regimes,event}'::text[]) AS kind;

CREATE FUNCTION query_xpath(svg text, path text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT unnest(xpath(path, xmlparse(DOCUMENT svg), '{{s,http://www.w3.org/2000/svg}}'))::text
$$;

CREATE FUNCTION is_valid_markup(document text) RETURNS boolean LANGUAGE sql AS $$
    SELECT xml_is_well_formed_document(document) AND document ~ '^[ -~]+$'
           AND document !~* '\\|\m[MLHV]?(nan|inf)(\M|[MLHVz])|<(script|img|link)|url\(|href="[^#]'
$$;

CREATE FUNCTION get_svg_paths(svg text, color text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT query_xpath(svg, format('/s:svg/s:svg/s:path[@stroke="%s"]/@d', color))
$$;

-- Converts a line's vertices to data values using the y-axis labels. The plot must have no rain panel.
CREATE FUNCTION read_line_values(svg text, color text)
    RETURNS TABLE (ordinal bigint, value float8, pixel_size float8) LANGUAGE sql AS $$
    SELECT ordinal, intercept + slope * vertex[1]::float8, abs(slope)
    FROM (SELECT regr_slope(label::float8, y::float8 - 4) AS slope,
                 regr_intercept(label::float8, y::float8 - 4) AS intercept
          FROM ROWS FROM (query_xpath(svg, '//s:text[@text-anchor="end"]/text()'),
                          query_xpath(svg, '//s:text[@text-anchor="end"]/@y')) AS tick (label, y)) axis,
         get_svg_paths(svg, color) AS path,
         regexp_matches(path, '[ML][\d.]+ ([\d.]+)', 'g') WITH ORDINALITY AS v (vertex, ordinal)
$$;

\set fast_options '{"members": 1, "epochs": 2}'
\set observed '#222'
\set forecast '#0072b2'

CREATE TABLE observations AS SELECT * FROM gauge WHERE day <= '2024-05-19';
SELECT FROM flood_train('river', 'TABLE observations', 'flow_m3s', options => :'fast_options');
SELECT ok(is_valid_markup(flood_plot('river', kind)) AND flood_plot('river', kind) ~ '<path',
          kind || ' is drawn')
FROM kinds;
SELECT ok(is_valid_markup(flood_plot('river', kind, since => since, until => until)),
          format('%s from %s to %s is valid markup', kind, since, until))
FROM kinds, (VALUES ('2100-01-01'::timestamptz, 'infinity'::timestamptz), ('-infinity', '1900-01-01'),
                    ('2022-05-02', '2022-05-02'), ('2022-05-02 01:00', '2022-05-02 02:00'),
                    ('infinity', NULL), (NULL, '-infinity'), (NULL, '2020-07-01'),
                    ('4000-01-01 BC', '290000-01-01')) AS period (since, until);

SELECT matches(flood_plot('river'), '>rain_mm<', 'the owner sees rain');
SELECT matches(flood_plot('river', 'fit'), 'held out of training', 'fit marks the held-out rows');
SELECT matches(flood_plot('river', 'fit', lead => 3),
               format('3 days ahead. Held-out rows: NSE %s\.', round(nse::numeric, 2)),
               'fit shows the NSE of flood_score')
FROM flood_score('river') WHERE lead = 3;
SELECT doesnt_match(flood_plot('river', 'fit', until => '2021-07-01'), 'eld.out',
                    'training rows are not marked as held out');
SELECT results_eq(
    format($$SELECT abs(value - nse) < pixel_size
             FROM read_line_values(flood_plot('river', 'skill'), %L)
             JOIN flood_score('river') ON lead = ordinal
             GROUP BY 1$$, :'forecast'),
    'VALUES (true)', 'skill draws the NSE of flood_score');

SELECT FROM flood_set_threshold('river', 'flood', 40);
SELECT results_eq(
    $$SELECT sum(counts[1]::int), sum(counts[2]::int)
      FROM regexp_matches(flood_plot('river', 'reliability', since => '2023-01-01'),
                          '>(\d+) of (\d+)<', 'g') AS counts$$,
    $$SELECT count(*) FILTER (WHERE peak > 40), count(*)
      FROM (SELECT day, max(flow_m3s) OVER (ORDER BY day ROWS BETWEEN 1 FOLLOWING AND 7 FOLLOWING) AS peak
            FROM observations) ahead
      WHERE day BETWEEN '2023-01-01' AND date '2024-05-19' - 7$$,
    'reliability counts all forecasts and all that were followed by a flood');

SELECT ok(is_valid_markup(page) AND page ~ 'Current risk.*<svg.*Hits.*persistence.*Regimes.*relies on.*rain_mm',
          'the report has its sections in order')
FROM flood_report('river') AS page;

-- The peak's range is that of the running maximum, whose tails flood_predict gives independently.
SELECT regexp_match(flood_plot('river'), '>peak ([\d.]+), (\d+ \w+)<.*>maximum ([\d.]+) to ([\d.]+) ')
       AS peak_label \gset
SELECT ok(abs(label[1]::float8 / forecast - 1) < 0.005 AND label[2] = to_char(valid_at, 'FMDD Mon'),
          'the peak label has the highest mean and its date')
FROM flood_predict('river'), CAST(:'peak_label' AS text[]) AS label ORDER BY forecast DESC LIMIT 1;
SELECT ok(expected BETWEEN min(flood_probability) AND max(flood_probability),
          'within its rounding, a bound of the peak range has tail probability ' || expected)
FROM (VALUES (3, 0.95), (4, 0.05)) AS bound (index, expected), unnest('{0.995, 1.005}'::float8[]) AS factor,
     flood_predict('river', threshold => factor * (:'peak_label'::text[])[index]::float8)
WHERE lead = 7 GROUP BY expected;

SELECT doesnt_match(flood_plot('river'), 'observed later', 'the latest forecast has no outcome');

SELECT matches(flood_report('river'),
               format('Hits: %s\. Misses: %s\. False alarms: %s\.', count(*) FILTER (WHERE outcome = 'hit'),
                      count(*) FILTER (WHERE outcome = 'miss'), count(*) FILTER (WHERE outcome = 'false alarm')),
               'the report counts the events of flood_verify_events')
FROM flood_verify_events('river');
SELECT matches(flood_plot('river', 'event', since => '2021-07-01', until => '2021-08-01'),
               '>flood alert</text><text[^>]*>' || to_char(coalesce(first_warned_at, started_at), 'FMDD Mon<'),
               'event marks the start of a replayed alert')
FROM flood_verify_events('river', since => '2021-07-01', until => '2021-08-01')
ORDER BY observed_peak DESC LIMIT 1;

-- Archived forecasts.
SELECT matches(flood_plot('river', 'event'), 'These are hindcasts',
               'without an archive, event shows hindcasts');
SELECT FROM flood_issue('river');
CREATE TABLE issued AS SELECT lead, forecast FROM flood_predict('river');
UPDATE observations SET flow_m3s = 3 * flow_m3s WHERE day = '2024-05-19';
SELECT FROM flood_issue('river');
UPDATE observations SET flow_m3s = flow_m3s / 3 WHERE day = '2024-05-19';
INSERT INTO observations SELECT * FROM gauge WHERE day > '2024-05-19';
SELECT matches(flood_plot('river', 'event'), 'as they were first issued.*>\d+ May<',
               'with an archive, event shows the highest archived flow');
SELECT matches(flood_plot('river', 'event'), 'r="3" fill="#0072b2"/><text[^>]*>19 May<',
               'event labels a trace with its issue date');
SELECT matches(flood_plot('river', 'event', since => '2021-07-01', until => '2021-08-01'),
               'hindcasts, by weights that were trained on these rows',
               'outside the archived period, event shows hindcasts');

-- A grantee.
CREATE ROLE reader;
CREATE ROLE unprivileged;
GRANT SELECT ON kinds, issued, gauge TO PUBLIC;
SELECT FROM flood_grant('river', 'reader');
SET ROLE reader;
SELECT results_eq(
    format($$SELECT count(*) FROM read_line_values(flood_plot('river'), %L)
             JOIN flood_predict('river') ON lead = ordinal - 1 AND abs(value - forecast) < pixel_size$$,
           :'forecast'),
    'VALUES (7::bigint)', 'the forecast line matches flood_predict');
SELECT matches(flood_plot('river', until => '2024-06-20'),
               CASE WHEN flood_probability > 0.99 THEN '&gt;99' WHEN flood_probability < 0.01 THEN '&lt;1'
                    ELSE round(100 * flood_probability)::text END || '% chance of flood \(40\)',
               'the threshold label shows the flood probability')
FROM flood_predict('river', as_of => '2024-06-20') WHERE lead = 7;
SELECT results_eq(
    $$SELECT count(*) FROM (SELECT row_number() OVER (ORDER BY day) AS ordinal, flow_m3s FROM gauge
                            WHERE day >= '2024-05-01') later
      JOIN read_line_values(flood_plot('river', until => '2024-05-01'), '#555') USING (ordinal)
      WHERE abs(value - flow_m3s) < pixel_size$$,
    'VALUES (8::bigint)', 'a past forecast shows the observations of its horizon');
SELECT is(count(*), 7::bigint, 'event shows the first revision of a forecast')
FROM read_line_values(flood_plot('river', 'event'), :'forecast')
JOIN issued ON lead = ordinal - 1 AND abs(value - forecast) < pixel_size;

CREATE TEMPORARY TABLE grantee_documents AS SELECT kind, flood_plot('river', kind) AS document FROM kinds
UNION ALL SELECT 'report', flood_report('river');
SELECT ok(is_valid_markup(document) AND document !~ '\mrain|temp_c|relies on|#009e73',
          'a grantee''s ' || kind || ' shows no input column')
FROM grantee_documents;
RESET ROLE;
UPDATE observations SET rain_mm = 5 * temp_c ^ 2, temp_c = rain_mm;
SET ROLE reader;
SELECT is(flood_plot('river', kind), document,
          'a grantee''s regime map does not depend on the input columns')
FROM grantee_documents WHERE kind = 'regimes';

SET ROLE unprivileged;
SELECT throws_ok(format('SELECT flood_plot(''river'', %L)', kind), '42501', NULL,
                 'an unprivileged role cannot plot ' || kind)
FROM kinds;
SELECT throws_ok($$SELECT flood_report('river')$$, '42501', NULL,
                 'an unprivileged role cannot get the report');
RESET ROLE;

-- Gaps.
TRUNCATE observations;
INSERT INTO observations TABLE gauge;
SELECT FROM flood_train('river', 'TABLE observations', 'flow_m3s', options => :'fast_options');
DELETE FROM observations WHERE day BETWEEN '2024-06-10' AND '2024-06-12';
UPDATE observations SET flow_m3s = NULL WHERE day = '2024-06-20';
SELECT is(regexp_count(path, 'M'), 3, 'absent rows and NULLs both break the line')
FROM get_svg_paths(flood_plot('river'), :'observed') AS path;
SELECT is(regexp_count(path, 'M'), 1, 'missing rain is shaded')
FROM get_svg_paths(flood_plot('river'), '#ccc') AS path;

SELECT FROM flood_train('river', 'TABLE observations', 'temp_c', options => :'fast_options');
SELECT matches(flood_plot('river', 'event'), 'hindcasts',
               'event omits forecasts issued for another target');

-- Levels, and archived alerts.
SELECT FROM flood_import('levels', flood_export('river'), 'TABLE observations');
SELECT count(flood_set_threshold('levels', 'level ' || rank, 14 + rank)) FROM generate_series(1, 7) AS rank \gset
SELECT is(count(DISTINCT color), 7::bigint, 'each of seven levels has its own color')
FROM query_xpath(flood_plot('levels'), '//s:path[@stroke-dasharray="7 4"]/@stroke') AS color;
SELECT is(regexp_count(flood_plot('levels', 'fit'), '>level \d \('), 7, 'a crowded plot names every level');
SELECT FROM flood_issue('levels');
SELECT matches(flood_plot('levels', 'event', since => '2024-06-21'),
               format('>%s alert</text><text[^>]*>30 Jun<', level), 'event marks an archived alert')
FROM flood.alerts WHERE model = 'levels';

-- Simulated sales, with a sporadic input that is not rain.
CREATE TABLE sales AS
SELECT day, (day_index % 17 = 0)::int * (1 + day_index % 3) AS visits,
       100 + 0.05 * day_index + 15 * (day_index % 7 > 4)::int + 5 * sin(day_index ^ 2) AS units
FROM generate_series(0, 800) AS day_index, LATERAL (SELECT date '2022-01-01' + day_index AS day) calendar;
SELECT FROM flood_train('sales', 'TABLE sales', 'units', known_ahead => '{visits}', options => :'fast_options');
\set river_words '(?i)flood|\\mrain|catchment|the weather'
SELECT doesnt_match(flood_plot('sales', kind), :'river_words', kind || ' of sales has no river words') FROM kinds;
SELECT doesnt_match(flood_report('sales'), :'river_words', 'nor has the report');
SELECT FROM flood_set_threshold('sales', 'capacity', 150);
SELECT ok(page !~ :'river_words' AND page ~ 'Alerts at level capacity', 'the report verifies the only level')
FROM flood_report('sales') AS page;

-- Names that require escaping.
\set unsafe_name '</text><script>"''&amp;\\%s\001\n]]>ă'
SELECT format('SELECT day, name AS gauge, rain_mm AS %I, flow_m3s AS %I
               FROM gauge, unnest(%L::text[]) AS name WHERE day > ''2023-01-01''',
              :'unsafe_name' || 'r', :'unsafe_name',
              ARRAY[:'unsafe_name', 'b', 'c', :'unsafe_name' || 'd']) AS query \gset
SELECT FROM flood_train(:'unsafe_name', :'query', :'unsafe_name', series_column => 'gauge',
                        options => :'fast_options');
SELECT FROM flood_set_threshold(:'unsafe_name', :'unsafe_name', 20);
SELECT ok(is_valid_markup(svg) AND strpos(svg, '&lt;script&gt;&quot;&#39;&amp;amp;&#92;%s') > 0,
          'names are escaped in ' || kind)
FROM kinds, flood_plot(:'unsafe_name', kind, :'unsafe_name', level => :'unsafe_name') AS svg;
SELECT ok(is_valid_markup(flood_report(:'unsafe_name')), 'names are escaped in the report');

-- Many series.
CREATE TABLE network AS
SELECT 'g' || number AS gauge, day, flow_m3s * (1 + (number = 17)::int * 9) AS flow
FROM gauge, generate_series(1, 40) AS number WHERE day > '2024-01-01';
SELECT FROM flood_train('network', 'TABLE network', 'flow', series_column => 'gauge',
                        options => :'fast_options');
SELECT FROM flood_set_threshold('network', 'flood', 200);
DELETE FROM network WHERE gauge = 'g5' OR gauge = 'g6' AND day > '2024-04-01';
SELECT matches(flood_plot('network'), '<title>Forecast: g17 ',
               'the default series is the one with the highest risk');
SELECT ok(is_valid_markup(flood_plot('network', kind, 'g5')),
          kind || ' of a series without rows is valid markup')
FROM kinds;
SELECT results_eq(
    $$SELECT is_valid_markup(page), substring(page, '<tr class="alert"><td><a href="#s0">(\w+)'),
             regexp_count(page, 'href="#s'), regexp_count(page, 'id="s'),
             page ~ '1 of 40 series is on alert.*risk of 2 series is unknown',
             regexp_count(page, 'out of date')
      FROM flood_report('network') AS page$$,
    $$VALUES (true, 'g17', 40, 40, true, 1)$$,
    'the report lists every series by severity, and counts those with unknown risk');

-- In daily bins, a series that is sampled every second day has no gaps.
DELETE FROM network WHERE gauge = 'g1' AND extract(doy FROM day) % 2 = 1;
SELECT FROM flood_train('network',
                        $$SELECT gauge, day + time '09:00' AS at, flow FROM network WHERE gauge < 'g13'
                          UNION ALL SELECT 'g10', day + time '21:00', flow_m3s FROM observations$$,
                        'flow', series_column => 'gauge', step => '1 day', options => :'fast_options');
SELECT is(regexp_count(path, 'M'), 1, 'observations at the series'' sampling interval are connected')
FROM get_svg_paths(flood_plot('network', series => 'g1'), :'observed') AS path;

-- Downsampling.
CREATE TABLE hourly AS
SELECT timestamp '1990-01-01' + hour * interval '1 hour' AS at,
       CASE WHEN hour % 30011 = 30000 THEN 100 * (1 + hour / 30011) ELSE 10 + sin(hour / 9.0) END AS flow
FROM generate_series(1, 300000) AS hour;
SELECT FROM flood_train('hourly', 'TABLE hourly', 'flow', 1, until => '1990-03-01',
                        options => '{"members": 1, "epochs": 1, "hidden": [], "lookback": 4,
                                     "quality_control": false}');
SELECT flood_plot('hourly', 'fit') AS svg \gset
SELECT cmp_ok(length(:'svg'), '<', 60000, 'a plot of 300,000 rows is smaller than 60 kB');
SELECT is(array_agg(round(value / 100) * 100 ORDER BY ordinal),
          ARRAY(SELECT flow FROM hourly WHERE flow > 50 ORDER BY at), 'downsampling keeps every peak')
FROM read_line_values(:'svg', :'observed') WHERE value > 50;

SELECT * FROM finish();
ROLLBACK;
