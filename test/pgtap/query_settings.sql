-- A stored query runs as the model's owner, and no setting of the caller changes its rows.
BEGIN;
SELECT plan(17);
SET client_min_messages = error;
\set fast_options '''{"members": 1, "epochs": 1, "lookback": 8}'''

CREATE ROLE tenant_a;
CREATE ROLE reader;
CREATE TABLE secret AS TABLE gauge;
CREATE TABLE shared AS
SELECT tenant, gauge.* FROM gauge, unnest('{a, b}'::text[]) AS tenant WHERE day >= '2024-01-01';
ALTER TABLE shared ENABLE ROW LEVEL SECURITY;
CREATE POLICY by_tenant ON shared USING (tenant = current_setting('app.tenant', true));
GRANT SELECT ON shared, gauge TO tenant_a;
CREATE FUNCTION list_series(model text) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(DISTINCT series, ',') FROM flood_predict(model) WHERE forecast IS NOT NULL);

SET ROLE tenant_a;
SET app.tenant = 'a';
SET app.password = 'unrelated';
SELECT FROM flood_train('m', 'TABLE shared', 'flow_m3s', series_column => 'tenant', options => :fast_options);
SELECT flood_grant('m', 'reader');
SELECT is((SELECT query_settings FROM flood.models), 'app.tenant=a',
          'only the custom settings that a policy or function reads are stored');

SET ROLE reader;
SET app.tenant = 'b';
SELECT is(list_series('m'), 'a', 'a grantee''s custom setting does not select the rows');
SELECT is(current_setting('app.tenant'), 'b', 'the caller''s custom setting is restored');
SET row_security = off;
SELECT is(list_series('m'), 'a', 'the caller''s row_security does not apply');
RESET row_security;

SET ROLE tenant_a;
SET app.tenant = '';
SELECT is((SELECT issued FROM flood_issue('m')), 1,
          'flood_issue works in a session without the setting');

-- Release 0.1.0 stored no settings.
RESET ROLE;
UPDATE flood.model_query SET settings = '{}';
SET app.tenant = 'b';
SELECT is(list_series('m'), NULL, 'a setting that was not stored is reset');
SELECT throws_ok($$SELECT flood_issue('m')$$, 'P0002',
                 'the stored query of model "m" returned no observations to issue from',
                 'an issue without rows is an error');
ALTER ROLE tenant_a SET app.tenant = 'a';
SELECT is(list_series('m'), 'a', 'the owner''s default applies');

SET app.tenant = 'a';
SELECT is((SELECT series_count FROM flood_train('m', 'TABLE shared', 'flow_m3s', series_column => 'tenant',
                                                options => :fast_options)), 1,
          'a superuser trains under the owner''s row-level security');
SELECT throws_ok($$SELECT flood_train('m', 'TABLE secret', 'flow_m3s')$$, '42501', NULL,
                 'a superuser trains with the owner''s privileges');
SELECT throws_ok($$SELECT flood_import('m', flood_export('m'), 'SELECT ''a'' AS tenant, * FROM secret')$$,
                 '42501', NULL, 'a superuser imports with the owner''s privileges');

-- IST is UTC+2 in the default abbreviations, and UTC+5:30 in India's.
SELECT FROM flood_train('zoned', $$SELECT * FROM gauge
    WHERE day <= ('2024-06-20 03:00 IST'::text::timestamptz AT TIME ZONE 'UTC')$$,
    'flow_m3s', options => :fast_options);
CREATE VIEW issue_day AS SELECT max(issued_at)::date::text AS day FROM flood_predict('zoned');
SET timezone_abbreviations = 'India';
SELECT is((TABLE issue_day), '2024-06-20', 'the caller''s timezone_abbreviations do not apply');
SELECT flood_alter('zoned', query) FROM flood.models WHERE model = 'zoned';
RESET timezone_abbreviations;
SELECT is((TABLE issue_day), '2024-06-19', 'the timezone_abbreviations of the query''s author apply');

SELECT FROM flood_train('probe', format('SELECT * FROM gauge WHERE %s',
    (SELECT string_agg(format('current_setting(%L) = %L', name, current_setting(name)), ' AND ')
     FROM unnest('{lc_numeric, lc_time, lc_monetary, bytea_output, xmlbinary, xmloption,
                   default_text_search_config, application_name}'::text[]) AS name)),
    'flow_m3s', options => :fast_options);
SET lc_numeric = 'POSIX';
SET lc_time = 'POSIX';
SET lc_monetary = 'POSIX';
SET bytea_output = 'escape';
SET xmlbinary = 'hex';
SET xmloption = 'document';
SET default_text_search_config = 'german';
SET application_name = 'other';
SELECT is((SELECT count(forecast) FROM flood_predict('probe')), 7::bigint,
          'the caller''s locale and output settings do not apply');
SELECT is((SELECT application_name FROM pg_stat_activity WHERE pid = pg_backend_pid()), 'other',
          'the session keeps its application_name');

ALTER TABLE gauge RENAME TO moved;
SELECT throws_ok($$SELECT flood_predict('probe')$$, '42P01',
                 'could not read the stored query of model "probe": relation "gauge" does not exist',
                 'the error for a missing source table names the model');
SELECT throws_ok($$SELECT flood_predict('m', level => 'flod', threshold => 1)$$, '42704', NULL,
                 'an unknown level is an error even if threshold is given');

SELECT * FROM finish();
ROLLBACK;
