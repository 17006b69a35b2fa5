#!/usr/bin/env bash
# Column and series names in weights survive a restore or an import into another encoding.
set -euo pipefail
source test/shell/tap.bash
export PGCLIENTENCODING=UTF8

forecasts="SELECT series, lead, forecast, status FROM flood_predict('m') ORDER BY forecast, lead, length(series)"

# create_database NAME ENCODING
create_database() {
	createdb --encoding "$2" --template template0 "$1"
	psql -Xq -f test/fresh.sql -f test/released/non_ascii_names.sql "$1"
}

# run_sql_in DATABASE SQL
run_sql_in() {
	PGDATABASE=$1 run_sql "$2"
}

# check_conversion FORMAT SOURCE_ENCODING TARGET_ENCODING
check_conversion() {
	local source=source_$1_$2 target=target_$1_$2 title="format $1 from $2 to $3" weights expected
	create_database "$source" "$2"
	if (($1 == 1)); then
		weights="decode('$(<"test/released/0.1.0/weights_$2.base64")', 'base64')"
		run_sql_in "$source" "SELECT flood_import('m', $weights, 'TABLE network');
			UPDATE flood.model_version SET weights = $weights" >/dev/null
	else
		run_sql_in "$source" "SELECT flood_train('m', 'TABLE network', 'flow_m3s', 2, 'name',
			options => '{\"hidden\": [4], \"members\": 1}')" >/dev/null
	fi
	weights="'$(run_sql_in "$source" "SELECT flood_export('m')")'"
	expected=$(run_sql_in "$source" "$forecasts")
	assert_equal "$title: every series is trained" "$(grep -c '|ok$' <<<"$expected")" 6

	createdb --encoding "$3" --template template0 "$target"
	pg_dump "$source" | psql -Xq --set ON_ERROR_STOP=on "$target" >/dev/null
	assert_equal "$title: a restore keeps the forecasts" \
		"$(run_sql_in "$target" "$forecasts")" "$expected"
	assert_equal "$title: a restored model issues" \
		"$(run_sql_in "$target" "SELECT issued FROM flood_issue('m')")" 3
	run_sql_in "$target" "SELECT flood_drop('m'); SELECT flood_import('m', $weights, 'TABLE network')" >/dev/null
	assert_equal "$title: an import keeps the forecasts" \
		"$(run_sql_in "$target" "$forecasts")" "$expected"
}

for format in 1 2; do
	check_conversion "$format" LATIN2 UTF8
	check_conversion "$format" UTF8 LATIN2
done

# The two names have opposite byte orders in LATIN2 and UTF8.
create_database labels_source LATIN2
run_sql_in labels_source "CREATE TABLE sales AS
	SELECT names[shop] AS name, date '2023-01-02' + n AS day, names[1 + n % 2] AS promotion,
		CASE WHEN n < 98 THEN 100 + 20 * (n % 2) + n % 3 END AS units
	FROM CAST('{Úpa, Žitava, Olt}' AS text[]) AS names, generate_series(1, 3) AS shop,
		generate_series(0, 104) AS n
	WHERE n % 7 < 4 + shop;
	SELECT flood_train('m', 'TABLE sales', 'units', 7, 'name', known_ahead => '{promotion}',
		options => '{\"epochs\": 1, \"members\": 1}')" >/dev/null
createdb --encoding UTF8 --template template0 labels_target
pg_dump labels_source | psql -Xq --set ON_ERROR_STOP=on labels_target >/dev/null
assert_equal 'a restore converts categories and the names in schedules' \
	"$(run_sql_in labels_target "$forecasts")" "$(run_sql_in labels_source "$forecasts")"

createdb empty
run_sql_in empty 'CREATE EXTENSION pg_flood'
output=$(psql -XqAt empty 2>&1 --command "SELECT flood_import('m',
	decode('$(<test/released/0.1.0/weights_LATIN2.base64)', 'base64'))" \
	--command "SELECT string_agg(series, ' ' ORDER BY series) FROM flood.thresholds")
assert_contains 'without a query to infer from, a warning names the cause' \
	"$output" 'do not record the encoding'
assert_contains 'without a query to infer from, every series is kept' "$output" 'Olt \xAEitava \xDApa'
