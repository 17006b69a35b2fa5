-- The notices and warnings about ignored columns, categories and in-sample scores.
\set SHOW_CONTEXT never
\set fast_options '''{"members": 1, "epochs": 1, "validation": 0}'''
SET client_min_messages = notice;
CREATE TABLE sales AS
SELECT date '2023-01-01' + n AS day, 100 + n % 7 AS units, CASE WHEN n % 3 = 0 THEN 'tv' ELSE 'none' END AS promotion,
       '{}'::jsonb AS attributes
FROM generate_series(0, 99) AS n;

SELECT version FROM flood_train('m', 'TABLE sales', 'units', options => :fast_options);
SELECT count(*) FROM flood_forecast('TABLE sales', 'units', known_ahead => '{promotion}', options => :fast_options);
SELECT version FROM flood_train('m', $$SELECT day, units, NULLIF(promotion, 'none') AS promotion FROM sales$$,
                                'units', known_ahead => '{promotion}', options => :fast_options);
SELECT version FROM flood_train('m', 'SELECT day, units, promotion FROM sales', 'units',
                                known_ahead => '{promotion}', options => :fast_options);
SELECT count(*) FROM flood_compare_baselines('m');
INSERT INTO sales VALUES ('2023-04-11', NULL, 'radio'), ('2023-04-12', NULL, 'web');
SELECT count(forecast) FROM flood_predict('m');

-- The stored query of a grantee's call reveals no category.
CREATE ROLE regress_notices_reader;
SELECT flood_grant('m', 'regress_notices_reader');
SET ROLE regress_notices_reader;
SELECT count(forecast) FROM flood_predict('m');
RESET ROLE;
SELECT flood_drop('m');
DROP ROLE regress_notices_reader;
