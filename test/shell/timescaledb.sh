#!/usr/bin/env bash
# The TimescaleDB recipe of docs/recipes.md gives the same forecasts as a plain table.
set -euo pipefail
# shellcheck source=test/shell/tap.bash
source test/shell/tap.bash

if [[ $(run_sql "SELECT count(*) FROM pg_available_extensions WHERE name = 'timescaledb'") == 0 ]]; then
	echo "ok # SKIP TimescaleDB is not installed"
	exit
fi

printf '%s\n' "shared_preload_libraries = 'timescaledb'" "timescaledb.telemetry_level = off" \
	>>"$FLOOD_CLUSTERS/main/data/postgresql.conf"
scripts/cluster ctl main restart
psql -Xq --file test/fresh.sql >/dev/null
awk '/^```/ { is_recipe = /pgsql/; next } is_recipe' docs/recipes.md |
	psql -Xq --set ON_ERROR_STOP=on >/dev/null

run_sql 'CREATE TABLE plain AS TABLE readings'
forecasts="SELECT series, valid_at, forecast FROM flood_predict('hypertable'"
assert_equal "both series have forecasts" "$(run_sql "SELECT count(forecast) FROM ($forecasts)) f")" 14
for arguments in "" ", series => 'lower'" ", since => '2024-06-01'"; do
	assert_equal "flood_predict(model$arguments) equals that of a plain table" \
		"$(run_sql "$forecasts$arguments)")" "$(run_sql "$forecasts$arguments, query => 'TABLE plain')")"
done
