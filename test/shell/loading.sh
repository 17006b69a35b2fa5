#!/usr/bin/env bash
# The SQL examples of docs/loading.md load the rows that awk parses from each file, and train on them.
# shellcheck disable=SC2016
set -uo pipefail
source test/shell/tap.bash
export LC_ALL=C

awk '/^```/ { inside = /pgsql/; next } inside' docs/loading.md |
	sed "/flood_train/s/);$/, options => '{\"members\": 1, \"epochs\": 1, \"lookback\": 30}');/" \
		>"$temp_directory/examples.sql"
raw=${FLOOD_DATA:-../shared/data}/raw
if ! cd "$raw" 2>/dev/null; then
	echo "ok # SKIP there are no files in $raw"
	exit
fi

# These settings misparse any date or time whose parsing depends on the session.
run_sql 'CREATE EXTENSION pg_flood'
PGDATESTYLE='SQL, MDY' PGTZ=America/New_York \
	psql -Xq --set ON_ERROR_STOP=on --file "$temp_directory/examples.sql" >/dev/null || exit

# assert_loaded TABLE ROW_COUNT TIME_COLUMN NUMERIC_COLUMN...
# Standard input has the expected rows, one per line, with an empty field for NULL.
assert_loaded() {
	local table=$1 rows=$2 time_column=$3 columns=$3 number
	shift 3
	for number; do
		columns+=", round($number::numeric, 6)::float8"
	done
	PGTZ=Etc/GMT+5 run_sql "SELECT $columns FROM $table ORDER BY 1" >"$temp_directory/actual"
	assert_equal "$table has every row" "$(wc -l <"$temp_directory/actual")" "$rows"
	assert_equal "$table has the file's times and values" \
		"$(paste -d '|' "$temp_directory/actual" - | awk -F '|' '
		{ half = NF / 2; wrong = half != int(half) || $1 "" != $(half + 1) "" }
		{ for (i = 2; i <= half; i++)
			wrong += ($i == "") != ($(half + i) == "") || ($i - $(half + i)) ^ 2 > 1e-12 }
		wrong { print; exit }')" ''
	assert_equal "$table forecasts" \
		"$(run_sql "SELECT bool_and(lower_bound <= upper_bound) AND count(*) >= 7
		FROM flood_predict('$table', as_of => (SELECT max($time_column) FROM $table WHERE flow_m3s >= 0))
		WHERE forecast >= 0")" t
}

parse_with_awk() {
	awk -F "$1" -v OFS='|' -v OFMT=%.8f -v cubic_foot=0.028316846592 "$2" "$3"
}

parse_with_awk '\t' '/^USGS/ { print $3, ($4 ~ /[0-9]/ ? $4 * cubic_foot : "") }' \
	usgs_daily_03335000.rdb | assert_loaded wildcat 9321 day flow_m3s

parse_with_awk '\t' '$4 == "EST" { print $3 ":00-05", $5 * cubic_foot }' usgs_15min_03335500.rdb |
	assert_loaded wabash 6960 at flow_m3s

parse_with_awk '[. ;]+' 'values { sub(/,/, ".", $5); print $3 "-" $2 "-" $1, ($5 ~ /^[0-9]/ ? $5 : "") }
	/^Werte:/ { values = 1 }' ehyd_Q-Tagesmittel-207373.csv | assert_loaded danube 6211 day flow_m3s

parse_with_awk '[;,]' 'values { print $1, $2 "." $3, $4 "." $5 } /^Datum;/ { values = 1 }' \
	gkd_bayern_15325004.csv | assert_loaded pfatter 8417 day flow_m3s peak_m3s

parse_with_awk '[,/]' '$1 == "04JD005" { print $3 "-" $4 "-" $5, $6 }' hydat_04JD005_daily.csv |
	assert_loaded hydat 10479 day flow_m3s

parse_with_awk ' ' '{
	day = sprintf("%d-%02d-%02d", substr($0, 1, 4), substr($0, 5, 2), substr($0, 7, 2))
	split(substr($0, 9), v, " ")
	print day, v[1], (v[4] + v[5]) / 2, (v[3] < 0 ? "" : v[3] / 1000 * 249e6 / 86400) }' \
	mopex_11224500.dly | assert_loaded los_gatos 4916 day rain_mm temp_c flow_m3s

assert_equal 'the parsing pitfalls behave as documented' "$(run_sql "SET TimeZone = 'Europe/Berlin';
	SELECT '05.01.1996'::date, to_number('0,574', '9999D999'),
	       timestamptz '2024-03-31 02:00' = '2024-03-31 03:00'")" '1996-05-01|574|t'
