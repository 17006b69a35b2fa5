-- Validation of the strings in weights that were mutated and given a matching checksum.
BEGIN;
SELECT plan(7);
SET client_min_messages = error;

CREATE VIEW observations AS
SELECT day::timestamptz AS read_at, 'Nehoiu' AS station, flow_m3s FROM gauge WHERE day > '2024-01-01';
SELECT FROM flood_train('m', 'SELECT * FROM observations', 'flow_m3s', 1, 'station',
    options => '{"preset": "classic", "hidden": [1], "epochs": 1, "time_zone": "UTC"}');

-- Overwrites the first bytes of name in the weights with replacement, and recomputes the CRC-32C.
CREATE FUNCTION mutate_name(name bytea, replacement bytea) RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    body bytea := (SELECT overlay(substr(weights, 1, length(weights) - 4) PLACING replacement
                                  FROM position(name IN weights))
                   FROM flood_export('m') weights);
    crc bigint := x'FFFFFFFF'::bigint;
BEGIN
    FOR i IN 0 .. 8 * length(body) - 1 LOOP
        crc := (crc >> 1) # (((crc # get_bit(body, i)) & 1) * x'82F63B78'::bigint);
    END LOOP;
    FOR i IN 0 .. 3 LOOP
        body := body || set_byte('\x00', 0, (~crc >> 8 * i & 255)::int);
    END LOOP;
    RETURN body;
END
$$;

SELECT is(flood_describe(mutate_name('read_at', '"<'))->>'time_column', '"<ad_at',
          'a mutated name is decoded');

SELECT throws_ok(format($$SELECT flood_describe(mutate_name(%L, '\xff'))$$, name), '22P03',
                 'invalid weights: a name is not valid in the recorded encoding',
                 'an invalid byte sequence is rejected in ' || name)
FROM unnest('{read_at, station, UTC, flow_m3s, Nehoiu}'::text[]) name;

SELECT throws_ok($$SELECT flood_import('m', mutate_name('UTC', '../'))$$, '22023',
                 'time zone "../" not recognized', 'an unknown time zone is rejected on import');

SELECT * FROM finish();
ROLLBACK;
