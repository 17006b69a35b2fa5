#!/usr/bin/env bash
# Every real river in $FLOOD_DATA/daily trains on 1,500 days and forecasts, with the default options.
set -uo pipefail
shopt -s nullglob
source test/shell/tap.bash

data=${FLOOD_DATA:-../shared/data}
files=("$data"/daily/*.csv)
if ((${#files[@]} == 0)); then
	echo "ok # SKIP there are no rivers in $data/daily"
	exit
fi

run_sql 'CREATE EXTENSION pg_flood'
run_sql 'CREATE TABLE gauge (day date PRIMARY KEY, rain_mm float8, temp_c float8, flow_m3s float8)'
for file in "${files[@]}"; do
	assert_equal "${file##*/}" \
		"$(psql -XqAt --set ON_ERROR_STOP=on -f test/shell/rivers.sql <"$file")" \
		$'t\n7|t|t|t\nt'
done
