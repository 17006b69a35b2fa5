-- The start of the installation script and of every upgrade script.
\echo Use CREATE EXTENSION or ALTER EXTENSION to load this file. \quit

-- The script runs as a superuser, and other roles may be able to create operators in the
-- extension's schema. The setting lasts until the script ends.
SET LOCAL search_path = pg_catalog, pg_temp;
