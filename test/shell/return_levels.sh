#!/usr/bin/env bash
# flood_return_levels on real 55-year series, compared with the definitions implemented in SQL.
set -euo pipefail
# shellcheck source=test/shell/tap.bash
source test/shell/tap.bash

files=("${FLOOD_DATA:-../shared/data}"/daily/mopex_*.csv)
if [[ ! -e ${files[0]} ]]; then
	echo "ok # SKIP the real river data is absent"
	exit
fi

psql -Xq -f test/fresh.sql
run_sql 'CREATE TABLE rivers (day date, rain_mm float8, temp_c float8, flow_m3s float8, river text)'
for file in "${files[@]}"; do
	run_sql 'COPY rivers (day, rain_mm, temp_c, flow_m3s) FROM STDIN (FORMAT csv, HEADER)' <"$file"
	run_sql "UPDATE rivers SET river = '$(basename "$file" .csv)' WHERE river IS NULL"
done

# The reference shares no formula with the extension: it computes sample L-moments from all pairs
# and triples, the shape by grid search, and the GEV L-moments by integrating the quantile function.
run_sql "
SELECT FROM flood_train('m', 'SELECT river, day, flow_m3s FROM rivers', 'flow_m3s',
	series_column => 'river', options => '{\"members\": 1, \"epochs\": 1, \"hidden\": []}');

CREATE TABLE lowest_month AS
SELECT DISTINCT ON (river) river, extract(month FROM day)::int AS month
FROM rivers GROUP BY 1, 2 ORDER BY river, avg(flow_m3s);

CREATE TABLE maxima AS
SELECT river, max(flow_m3s) AS x, row_number() OVER (PARTITION BY river ORDER BY max(flow_m3s)) AS i
FROM rivers JOIN lowest_month USING (river)
GROUP BY river, extract(year FROM day - make_interval(months => month - 1))
HAVING count(flow_m3s) >= 0.8 * 365.2425;

CREATE TABLE sample AS
SELECT * FROM (SELECT river, count(*) AS n, avg(x) AS l1 FROM maxima GROUP BY 1) singles
JOIN (SELECT river, avg(b.x - a.x) / 2 AS l2
	  FROM maxima a JOIN maxima b USING (river) WHERE a.i < b.i GROUP BY 1) pairs USING (river)
JOIN (SELECT river, avg(c.x - 2 * b.x + a.x) / 3 AS l3
	  FROM maxima a JOIN maxima b USING (river) JOIN maxima c USING (river)
	  WHERE a.i < b.i AND b.i < c.i GROUP BY 1) triples USING (river);

CREATE TABLE standard AS
SELECT k, sum(x * dp) AS m1, sum(x * (2 * p - 1) * dp) AS m2,
	   sum(x * (6 * p * p - 6 * p + 1) * dp) AS m3
FROM (SELECT (step + 0.5)::float8 / 2000 AS k FROM generate_series(-1400, 600) step) shapes,
	 (SELECT step::float8 / 4 AS y FROM generate_series(-16, 200) step) reduced,
	 LATERAL (SELECT exp(-exp(-y)) AS p, exp(-y - exp(-y)) / 4 AS dp, (1 - exp(-k * y)) / k AS x) at
GROUP BY k;

CREATE TABLE compared AS
SELECT actual.*, n, l1 + l2 / m2 * ((1 - (-ln(1 - 1 / years)) ^ k) / k - m1) AS expected
FROM flood_return_levels('m') actual JOIN sample ON river = series,
	 LATERAL (SELECT * FROM standard ORDER BY abs(m3 / m2 - l3 / l2) LIMIT 1) best" >/dev/null

echo "# largest difference: $(run_sql 'SELECT max(abs(value / expected - 1)) FROM compared')"
assert_equal 'six levels of each river agree within 0.3%' \
	"$(run_sql 'SELECT count(*) FROM compared WHERE abs(value / expected - 1) < 0.003')" \
	$((6 * ${#files[@]}))
assert_equal 'the complete years are counted, and the bounds surround the level' \
	"$(run_sql 'SELECT bool_and(record_years = n AND lower_bound < value AND value < upper_bound)
		FROM compared')" t
assert_equal 'the default level is the 2-year one' \
	"$(run_sql 'SELECT count(*) FROM flood.thresholds JOIN compared USING (series, value)
		WHERE years = 2')" ${#files[@]}

# Compares each four-year period of each river, as a separate series, with the river's full history.
run_sql 'TRUNCATE rivers'
for file in "${FLOOD_DATA:-../shared/data}"/daily/*.csv; do
	sed "1d; s/\$/,$(basename "$file" .csv)/" "$file"
done | run_sql 'COPY rivers FROM STDIN (FORMAT csv)'
run_sql "
SELECT flood_alter('m', query => 'SELECT river, day, flow_m3s FROM rivers');
CREATE TABLE full_history AS SELECT series AS river, value FROM flood_return_levels('m', '{2}');
SELECT flood_alter('m', query => \$\$
	SELECT river || ' ' || extract(year FROM day)::int / 4 AS river, day, flow_m3s FROM rivers\$\$);
CREATE TABLE errors AS
SELECT river, avg(ln(subperiod.value / full_history.value)) AS bias
FROM flood_return_levels('m', '{2}') subperiod JOIN full_history ON river = split_part(series, ' ', 1)
WHERE record_years > 3.8 GROUP BY 1" >/dev/null

echo "# mean, minimum and maximum bias per river: $(run_sql 'SELECT avg(bias), min(bias), max(bias) FROM errors')"
assert_equal 'four years give the 2-year level without bias' \
	"$(run_sql 'SELECT abs(avg(bias)) < 0.03 FROM errors')" t
