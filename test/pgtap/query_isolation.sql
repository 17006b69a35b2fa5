-- A stored query neither exposes the calling session nor takes its privileges.
BEGIN;
SELECT plan(9);
SET client_min_messages = error;
\set quick '''{"members": 1, "epochs": 1, "lookback": 8}'''
CREATE EXTENSION citext;
CREATE ROLE model_owner;
CREATE ROLE reader;
GRANT CREATE ON SCHEMA public TO model_owner;
GRANT SELECT ON gauge TO model_owner;
CREATE FUNCTION sign_token() RETURNS text LANGUAGE sql RETURN md5(current_setting('app.secret'));
CREATE TABLE by_role AS
SELECT name, gauge.* FROM gauge, unnest('{model_owner, reader}'::text[]) AS name WHERE day >= '2024-01-01';
ALTER TABLE by_role ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_rows ON by_role USING (name = current_setting('role'));
GRANT SELECT ON by_role TO model_owner;

SET ROLE model_owner;
CREATE FUNCTION get_site() RETURNS text LANGUAGE plpgsql AS $$BEGIN RETURN current_setting('app.site'); END$$;
CREATE FUNCTION is_visible() RETURNS boolean LANGUAGE sql RETURN get_site() = 'north';
CREATE VIEW site AS SELECT * FROM gauge WHERE is_visible();
SET app.site = 'north';
SET app.secret = 'hidden';
SELECT FROM flood_train('m', 'TABLE site', 'flow_m3s', options => :quick);
SELECT is((SELECT query_settings FROM flood.models), 'app.site=north',
          'a setting is stored only if the query reaches the code that reads it');

CREATE FUNCTION require_owner(int) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    ASSERT current_user = 'model_owner';
    RETURN true;
END $$;
CREATE DOMAIN shop AS int CHECK (require_owner(VALUE));
CREATE TYPE product AS (shop shop, item citext);
CREATE TABLE sales AS SELECT (1, 'tea')::product AS key, day, flow_m3s FROM gauge WHERE day >= '2024-01-01';
SELECT flood_train('sales', 'TABLE sales', 'flow_m3s', series_column => 'key', options => :quick),
       flood_train('by_role', 'TABLE by_role', 'flow_m3s', series_column => 'name', options => :quick),
       flood_grant('by_role', 'reader') \gset
INSERT INTO sales SELECT (2, 'tea')::product, day, flow_m3s FROM sales;

SET ROLE reader;
SELECT is((SELECT string_agg(DISTINCT series, ',') FROM flood_predict('by_role')), 'model_owner',
          'the caller''s role setting does not choose the rows');
SELECT is(current_setting('role'), 'reader', 'and is shown again afterwards');

RESET ROLE;
SET app.site = 'south';
SELECT flood_alter('m', query => $$SELECT * FROM site WHERE sign_token() IS NOT NULL$$);
SELECT is((SELECT query_settings FROM flood.models WHERE model = 'm'), 'app.site=north',
          'the custom settings of another role''s session are not stored');
SELECT is((SELECT count(forecast) FROM flood_predict('sales', '(2,TEA)')), 7::bigint,
          'the constraints of a series argument run as the owner');
SELECT flood_set_threshold('sales', 'flood', 0, series => '(2,TEA)');
SELECT is((SELECT alerts FROM flood_issue('sales')), 1, 'a level of an untrained series follows its rows');
SELECT lives_ok($$SELECT flood_drop_threshold('sales', 'flood', '(2,Tea)')$$, 'any spelling drops it');

UPDATE flood.model_version SET weights = '\x00', trained_at = now() WHERE model = 'by_role';
SELECT is(flood_import('by_role', flood_export('m'), 'TABLE gauge'), 2, 'an import replaces corrupt weights');

CREATE EXTENSION pg_trgm;
SELECT FROM flood_train('fuzzy', $$SELECT * FROM gauge WHERE 'Olt river' % 'Olt'$$, 'flow_m3s', options => :quick);
COMMIT;

-- In a new session the setting is a placeholder until the library loads. pgTAP's state is gone.
\connect
SET pg_trgm.similarity_threshold = 0.9;
SELECT CASE count(forecast) WHEN 7 THEN 'ok' ELSE 'not ok' END || ' 9 - an extension''s setting is isolated too'
FROM flood_predict('fuzzy');
