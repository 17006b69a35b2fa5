-- Training summarizes all of its corrections in one NOTICE, and clean rows raise none.
SET DateStyle = ISO;
SET TimeZone = 'UTC';
CREATE TABLE readings AS SELECT * FROM gauge;
SELECT version FROM flood_train('river', 'TABLE readings', 'flow_m3s', options => '{"members": 1}');

UPDATE readings SET flow_m3s = -999 WHERE day IN ('2021-03-01', '2022-03-01');
UPDATE readings SET flow_m3s = 5000 WHERE day = '2022-10-01';
UPDATE readings SET temp_c = 12.5 WHERE day BETWEEN '2023-05-01' AND '2023-05-20';
UPDATE readings r SET rain_mm = (SELECT sum(rain_mm) FROM gauge g
                                 WHERE g.day BETWEEN date_trunc('year', r.day) AND r.day);
SELECT inputs FROM flood_train('river', 'TABLE readings', 'flow_m3s', options => '{"members": 1}');

SELECT input, reason, is_excluded, count(*), min(observed_at)::date AS first_day
FROM flood_detect_anomalies('river') WHERE reason <> 'outside interval'
GROUP BY 1, 2, 3 ORDER BY 1, 2;
