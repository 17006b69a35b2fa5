#!/usr/bin/env bash
# The demo forecasts seven days, and gives the same forecast from a CSV file of its simulated river.
set -uo pipefail
source test/shell/tap.bash

# Prints the forecast rows of the demo's output: a day of July 2024 and a probability in percent.
get_forecast_rows() {
	grep -E '^ 2024-07-0[1-7] .*[0-9]%' <<<"$1"
}

simulated=$(CSV='' demo/run)
assert_contains 'the river is labeled as simulated' "$simulated" SIMULATED
assert_equal 'seven days are forecast' "$(get_forecast_rows "$simulated" | wc -l)" 7
assert_contains 'the report is at the printed path' "$(cat "${simulated##*: }")" 'Current risk'

run_sql 'COPY (TABLE gauge ORDER BY day DESC) TO STDOUT (FORMAT csv, HEADER)' >"$temp_directory/river.csv"
run_sql 'CREATE DATABASE from_file'
from_file=$(CSV=$temp_directory/river.csv PGDATABASE=from_file demo/run)
assert_equal 'a file gives the same forecast' \
	"$(get_forecast_rows "$from_file")" "$(get_forecast_rows "$simulated")"
