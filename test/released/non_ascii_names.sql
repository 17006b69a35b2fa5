-- Simulated rows whose column and series names are not ASCII. In ISO 8859-2 the two accented series
-- sort in the opposite order to that in UTF-8.
SET client_encoding = 'UTF8';
CREATE VIEW network AS
SELECT day AS "dátum", name, rain_mm AS "srážky", scale * flow_m3s AS flow_m3s
FROM gauge, (VALUES ('Olt', 1), ('Žitava', 3), ('Úpa', 9)) AS station (name, scale)
WHERE day >= '2024-01-01';
