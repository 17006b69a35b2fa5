-- Four years of a SIMULATED mountain river, loosely like the Buzău in the Carpathians: low in
-- winter, high with the spring thaw, and flashy after summer storms. None of it was measured.
CREATE TABLE gauge (day date PRIMARY KEY, rain_mm float8, temp_c float8, flow_m3s float8);
COMMENT ON TABLE gauge IS 'A simulated mountain river; no value in it was measured.';

INSERT INTO gauge
WITH RECURSIVE
-- Seasonal cycles, and seven uniform variates u per day. The variates come from MD5 hashes, so that
-- every server and session generates the same data.
drivers AS MATERIALIZED (
    SELECT day,
           cos(2 * pi() * (extract(doy FROM day)::float8 - 200) / 365.25) AS temp_cycle,
           cos(2 * pi() * (extract(doy FROM day)::float8 - 170) / 365.25) AS storm_cycle,
           ARRAY(SELECT (('x' || left(md5('buzau ' || n || ' ' || draw), 7))::bit(28)::int
                         + 0.5)::float8 / 2 ^ 28
                 FROM generate_series(1, 7) AS draw ORDER BY draw) AS u
    FROM generate_series(0, 1825) AS n, LATERAL (SELECT date '2019-07-02' + n AS day) AS calendar
),
-- The recursive queries index arrays by day, because a join would scan all days in each iteration.
driver_array AS MATERIALIZED (
    SELECT array_agg(u || temp_cycle || storm_cycle ORDER BY day) AS days FROM drivers
),
-- Weather generator: wet days are a Markov chain and the temperature anomaly is AR(1). In the storm
-- season, a wet day may have heavy rain.
weather (day, is_wet, temp_anomaly, rain, temp) AS (
    SELECT date '2019-07-01', false, 0::float8, 0::float8, 17::float8
    UNION ALL
    SELECT day + 1, today.is_wet, today.temp_anomaly,
           CASE WHEN NOT today.is_wet THEN 0
                WHEN u[2] < 0.07 * storm_cycle THEN 18 - 14 * ln(u[3])
                ELSE 0.2 - (5 + 1.8 * storm_cycle) * ln(u[3]) END,
           6.5 + 10.5 * temp_cycle + today.temp_anomaly
               - CASE WHEN today.is_wet THEN 1.5 * temp_cycle ELSE 0 END
    FROM weather, driver_array,
         LATERAL (SELECT day - date '2019-06-30' AS n) AS next,
         LATERAL (SELECT ARRAY(SELECT unnest(days[n:n])) AS u,
                         days[n][8] AS temp_cycle, days[n][9] AS storm_cycle) AS driver,
         LATERAL (SELECT u[1] < CASE WHEN weather.is_wet THEN 0.6 ELSE 0.25 END + 0.06 * storm_cycle
                             AS is_wet,
                         0.75 * weather.temp_anomaly
                             + 2.2 * sqrt(-2 * ln(u[4])) * cos(2 * pi() * u[5])
                             AS temp_anomaly) AS today
    WHERE n <= array_length(days, 1)
),
weather_array AS MATERIALIZED (
    SELECT array_agg(ARRAY[rain, temp] ORDER BY day) AS days FROM weather
),
-- Rainfall-runoff model, with reservoir levels in mm. Snowmelt follows the degree-day method, and
-- the runoff fraction increases with soil moisture. Runoff passes through the hillslope and channel
-- reservoirs within days, or through the groundwater reservoir within months.
catchment (day, snow, soil, hillslope, channel, groundwater) AS (
    SELECT date '2019-07-01', 0::float8, 90::float8, 0::float8, 0::float8, 25::float8
    UNION ALL
    SELECT day + 1,
           snow + snowfall - melt,
           soil + water - runoff - 0.24 * greatest(temp, 0) * least(soil / 130, 1),
           0.55 * hillslope + 0.65 * runoff,
           0.35 * channel + 0.45 * hillslope + 0.05 * runoff,
           0.975 * groundwater + 0.3 * runoff
    FROM catchment, weather_array,
         LATERAL (SELECT day - date '2019-06-29' AS n) AS next,
         LATERAL (SELECT days[n][1] AS rain, days[n][2] AS temp) AS today,
         LATERAL (SELECT rain * least(greatest((2 - temp) / 3, 0), 1) AS snowfall,
                         least(snow, 1.8 * greatest(temp - 1, 0)) AS melt) AS snow_flux,
         LATERAL (SELECT rain - snowfall + melt AS water) AS liquid,
         LATERAL (SELECT water * least(((soil + water / 2) / 190) ^ 2.5, 1) AS runoff) AS soil_flux
    WHERE n <= array_length(days, 1)
)
-- 1 mm per day over 2,000 square km is 23 m3/s. Rain and flow get multiplicative measurement noise.
-- The first year is the warm-up period of the reservoirs, and is omitted.
SELECT day,
       round((rain * (0.8 + 0.4 * u[6]))::numeric, 1),
       round(temp::numeric, 1),
       round((23 * (0.65 * channel + 0.025 * groundwater + 0.1) * (0.97 + 0.06 * u[7]))::numeric, 2)
FROM catchment JOIN weather USING (day) JOIN drivers USING (day)
WHERE day >= date '2020-07-01'
ORDER BY day;

ANALYZE gauge;
