#!/usr/bin/env bash
# These table functions give the same results on a hot standby as on its primary.
set -euo pipefail
# shellcheck source=test/shell/tap.bash
source test/shell/tap.bash

options='{"members": 2, "epochs": 1}'
psql -Xq --file test/fresh.sql >/dev/null
run_sql "SELECT flood_train('river', 'TABLE gauge', 'flow_m3s', options => '$options')" >/dev/null
scripts/cluster standby standby main

assert_equal "the second cluster is a standby" \
	"$(PGHOST=$FLOOD_CLUSTERS/standby run_sql 'SELECT pg_is_in_recovery()')" t
for call in "flood_forecast('TABLE gauge', 'flow_m3s', options => '$options')" \
	"flood_predict_quantiles('river')" "flood_sample_paths('river', 3)" "flood_predict_summary('river')" \
	"flood_compare_baselines('river')"; do
	expected=$(run_sql "SELECT * FROM $call")
	assert_equal "${call%%(*} on a standby" \
		"$(PGHOST=$FLOOD_CLUSTERS/standby run_sql "SELECT * FROM $call")" "${expected:-no rows}"
done
