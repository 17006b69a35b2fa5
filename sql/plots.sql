-- The text labels of plots, and the errors for invalid arguments.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = error;
SELECT version FROM flood_train('trained', 'TABLE gauge', 'flow_m3s',
                                options => '{"members": 1, "epochs": 1}');
SELECT flood_import('imported', flood_export('trained')) IS NOT NULL;
SELECT flood_set_threshold('trained', 'flood', 100000);

CREATE FUNCTION pg_temp.extract_labels(svg text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT CASE WHEN label[1] ~ '^(peak|maximum) ' THEN split_part(label[1], ' ', 1) ELSE label[1] END
    FROM regexp_matches(svg, '<text[^>]*>([^<]*[a-z][^<]*)<', 'g') AS label
$$;
SELECT pg_temp.extract_labels(flood_plot('trained'));
SELECT flood_plot('trained', NULL, NULL, NULL, NULL, NULL, NULL) = flood_plot('trained');
SELECT pg_temp.extract_labels(flood_plot('trained', 'fit', since => '2030-01-01'));

SELECT pg_temp.extract_labels(flood_plot('imported', 'training'));
SELECT flood_plot('imported');

SELECT flood_plot(NULL);
SELECT flood_report('absent');
SELECT flood_plot('trained', 'pie');
SELECT flood_plot('trained', series => 'a');
SELECT flood_plot('trained', since => '2024-02-01', until => '2024-01-01');
SELECT flood_plot('trained', 'fit', lead => 8);
SELECT flood_plot('trained', 'regimes', level => 'danger');

SELECT flood_drop('trained'), flood_drop('imported');
