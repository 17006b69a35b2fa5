#!/usr/bin/env bash
# In a pooled model of format 1, faulty rows of one series do not affect the others.
set -euo pipefail
source test/shell/tap.bash

createdb released
psql -Xq --set ON_ERROR_STOP=on --file test/released/0.1.0/dump.sql released >/dev/null
psql -XqAt --set ON_ERROR_STOP=on released <<'SQL'
SET client_min_messages = error;
CREATE TABLE readings AS TABLE network;
SELECT FROM exported, flood_import('pooled', weights, 'TABLE readings') WHERE name = 'pooled';
CREATE TABLE expected AS SELECT * FROM flood_predict('pooled');
CREATE VIEW faulty_row AS
SELECT station, read_at FROM network ORDER BY station, read_at DESC OFFSET 1 LIMIT 1;

CREATE FUNCTION check_isolation(fault text, expected_status text) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN bool_and(CASE WHEN series = (SELECT station::text FROM faulty_row)
                                   THEN actual.forecast IS NOT NULL AND actual.status ~ expected_status
                                   ELSE (actual.forecast, actual.status) = (expected.forecast, expected.status)
                              END IS TRUE)
                THEN 'ok' ELSE 'not ok' END || ' - ' || fault || ' affects one series'
    FROM expected LEFT JOIN flood_predict('pooled') AS actual USING (series, lead)
$$;

BEGIN;
UPDATE readings SET flow_m3s = -999 WHERE (station, read_at) = (TABLE faulty_row);
SELECT check_isolation('a missing-value code', 'suspect observation');
ROLLBACK;

INSERT INTO readings (station, read_at, flow_m3s) SELECT station, read_at, 0.123 FROM faulty_row;
SELECT check_isolation('a conflicting row', 'invalid rows');
SQL
