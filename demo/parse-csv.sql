-- Parses the text that load-csv staged in table file, and creates table gauge. An ambiguous or
-- invalid value raises an error that gives its line number.
\set SHOW_CONTEXT never

CREATE TEMP TABLE cell AS
SELECT line, name, btrim(value, E' \t') AS value, :'delimiter' = ',' AS is_comma_separated
FROM file
CROSS JOIN unnest((SELECT ARRAY[:fields] FROM file WHERE line = :header_line), ARRAY[:fields])
    AS field (heading, value)
LEFT JOIN unnest('{day,rain_mm,temp_c,flow_m3s}'::text[]) AS name
    ON replace(name, '_', '') = regexp_replace(lower(heading), '[^a-z0-9]', '', 'g')
WHERE line > :header_line AND btrim(concat(:fields)) <> '';

DELETE FROM cell WHERE name IS NULL;
UPDATE cell SET value = NULL WHERE lower(value) IN ('', 'na', 'n/a', '#n/a', 'nan', 'null');

-- A row of units, directly under the header, has no value that starts like a number or a date.
DELETE FROM cell
WHERE line = (SELECT min(line) FROM cell)
  AND NOT EXISTS (SELECT FROM cell WHERE line = (SELECT min(line) FROM cell)
                                     AND (value ~ '^[-+.,]?\d' OR name = 'day' AND value ~ '\d'));

CREATE PROCEDURE pg_temp.reject_cell(line int, name text, value text, reason text, hint_text text)
LANGUAGE plpgsql AS $$
BEGIN
    RAISE '% "%" on line % %', name, value, line, reason USING HINT = hint_text;
END $$;

DO $$
DECLARE
    year_first_pattern CONSTANT text :=
        '^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8})([ T]0?0:00(:00(\.0+)?)?Z?)?$';
    year_last_pattern CONSTANT text := '^(\d\d?)[-/.](\d\d?)[-/.](\d{4})( 0?0:00(:00)?)?$';
    month_name_pattern CONSTANT text := '^(\d\d?[- ][a-z]{3,9}|[a-z]{3,9} \d\d?,?)[- ]\d{4}$';
    ambiguous_pattern CONSTANT text := '^-?[1-9]\d{0,2}[.,]\d{3}$';
    expected_column text;
    decimal_separator text;
    thousands_separator text;
    candidate record;
    is_day_first boolean;
    is_month_first boolean;
BEGIN
    IF NOT EXISTS (SELECT FROM cell) THEN
        RAISE 'the file has no rows below its header';
    END IF;
    FOREACH expected_column IN ARRAY ARRAY['day', 'rain_mm', 'temp_c', 'flow_m3s'] LOOP
        IF (SELECT count(*) FROM cell WHERE name = expected_column)
           <> (SELECT count(DISTINCT line) FROM cell)
        THEN
            RAISE 'the header must name column "%" exactly once', expected_column
                USING HINT = 'The columns are day, rain_mm, temp_c and flow_m3s. Cells may be empty.';
        END IF;
    END LOOP;

    -- A component greater than 12 must be the day, which determines the field order.
    SELECT bool_or(part[1]::int > 12), bool_or(part[2]::int > 12)
    INTO is_day_first, is_month_first
    FROM cell, regexp_match(value, year_last_pattern) AS part WHERE name = 'day';
    PERFORM set_config('DateStyle', CASE WHEN is_day_first THEN 'DMY' ELSE 'MDY' END, false);

    FOR candidate IN SELECT * FROM cell WHERE name = 'day' ORDER BY line LOOP
        IF candidate.value ~ year_last_pattern AND is_day_first = is_month_first THEN
            CALL pg_temp.reject_cell(candidate.line, candidate.name, candidate.value,
                                     'has an ambiguous day and month order',
                                     'Write dates as 2024-06-30.');
        END IF;
        BEGIN
            CONTINUE WHEN CASE WHEN candidate.value ~* ANY (ARRAY[year_first_pattern,
                                                                  year_last_pattern,
                                                                  month_name_pattern])
                               THEN isfinite(candidate.value::date) END;
        EXCEPTION WHEN data_exception THEN
            NULL;
        END;
        CALL pg_temp.reject_cell(candidate.line, candidate.name, coalesce(candidate.value, ''),
                                 'is not a date with a four-digit year',
                                 'Write dates as 2024-06-30.');
    END LOOP;

    UPDATE cell SET value = replace(value, ' ', '')
    WHERE name <> 'day' AND value ~ '^-?[1-9]\d{0,2}( \d{3})+([.,]\d+)?$';

    -- The first number that can be read in only one way determines the file's decimal separator.
    SELECT CASE WHEN value ~ '(\..*){2}' THEN ',' WHEN value ~ '(,.*){2}' THEN '.'
                ELSE substring(value FROM '([.,])[^.,]*$') END
    INTO decimal_separator FROM cell
    WHERE name <> 'day' AND value ~ '[.,]' AND value !~ ambiguous_pattern ORDER BY line LIMIT 1;
    IF NOT FOUND THEN
        decimal_separator := '.';
        SELECT * INTO candidate FROM cell
        WHERE name <> 'day' AND value ~ ambiguous_pattern AND NOT (is_comma_separated AND value ~ '\.')
        ORDER BY line LIMIT 1;
        IF FOUND THEN
            CALL pg_temp.reject_cell(candidate.line, candidate.name, candidate.value,
                                     'has an ambiguous decimal or thousands separator',
                                     'Write numbers as 1234.5, with commas between the fields.');
        END IF;
    END IF;
    thousands_separator := translate(decimal_separator, '.,', ',.');
    UPDATE cell SET value = replace(value, thousands_separator, '')
    WHERE name <> 'day' AND value ~ format('^-?[1-9]\d{0,2}([%s]\d{3})+([%s]\d+)?$',
                                           thousands_separator, decimal_separator);
    SELECT * INTO candidate FROM cell
    WHERE name <> 'day' AND strpos(value, thousands_separator) > 0 ORDER BY line LIMIT 1;
    IF FOUND THEN
        CALL pg_temp.reject_cell(candidate.line, candidate.name, candidate.value,
                                 format('does not use the file''s decimal separator "%s"', decimal_separator),
                                 'Write numbers as 1234.5, with commas between the fields.');
    END IF;
    UPDATE cell SET value = replace(value, ',', '.') WHERE name <> 'day';
    SELECT * INTO candidate FROM cell
    WHERE name <> 'day' AND value !~* '^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$' ORDER BY line LIMIT 1;
    IF FOUND THEN
        CALL pg_temp.reject_cell(candidate.line, candidate.name, candidate.value,
                                 'is not a plain number',
                                 'Write numbers as 1234.5, and leave a missing value empty.');
    END IF;
END $$;

CREATE TABLE gauge AS
SELECT (max(value) FILTER (WHERE name = 'day'))::date AS day,
       (max(value) FILTER (WHERE name = 'rain_mm'))::float8 AS rain_mm,
       (max(value) FILTER (WHERE name = 'temp_c'))::float8 AS temp_c,
       (max(value) FILTER (WHERE name = 'flow_m3s'))::float8 AS flow_m3s
FROM cell
GROUP BY line;
