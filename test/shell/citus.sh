#!/usr/bin/env bash
# A table that Citus distributes by gauge over two workers gives the same results as a local table.
set -euo pipefail
# shellcheck source=test/shell/tap.bash
source test/shell/tap.bash

if [[ $(run_sql "SELECT count(*) FROM pg_available_extensions WHERE name = 'citus'") == 0 ]]; then
	echo "ok # SKIP Citus is not installed"
	exit
fi

# Any local user can connect to a TCP port, so the nodes require a password. They inherit it from
# the environment for their connections to each other.
PGPASSWORD=$(od -An -N16 -tx8 /dev/urandom | tr -d ' ')
export PGPASSWORD
declare -A ports

# restart_with_citus NODE: restarts the cluster with Citus, on a free port of 127.0.0.1.
restart_with_citus() {
	local data=$FLOOD_CLUSTERS/$1/data
	psql -Xq --host "$FLOOD_CLUSTERS/$1" <<<"ALTER ROLE postgres PASSWORD '$PGPASSWORD'"
	printf '%s\n' 'local all all trust' 'host all all 127.0.0.1/32 scram-sha-256' >"$data/pg_hba.conf"
	scripts/cluster ctl "$1" stop
	for _ in {1..10}; do
		ports[$1]=$((20000 + RANDOM % 10000))
		cat >>"$data/postgresql.conf" <<-CONF
			listen_addresses = '127.0.0.1'
			port = ${ports[$1]}
			shared_preload_libraries = 'citus'
			citus.enable_statistics_collection = off
			citus.local_hostname = '127.0.0.1'
			citus.shard_count = 4
		CONF
		scripts/cluster ctl "$1" start && return
	done
	return 1
}

for node in main north south; do
	[[ $node == main ]] || scripts/cluster create $node
	restart_with_citus $node
	PGHOST=$FLOOD_CLUSTERS/$node PGPORT=${ports[$node]} run_sql 'CREATE EXTENSION citus'
done

PGPORT=${ports[main]}
run_sql "SELECT FROM citus_set_coordinator_host('127.0.0.1', $PGPORT)"
for node in north south; do
	run_sql "SELECT FROM citus_add_node('127.0.0.1', ${ports[$node]})"
done
assert_contains 'a node rejects a client without the password' \
	"$(PGPASSWORD='' psql -Xw --host 127.0.0.1 --command '' 2>&1)" 'no password supplied'

psql -Xq --set ON_ERROR_STOP=on -c 'CREATE EXTENSION pg_flood' -f demo/river.sql
run_sql "
CREATE TABLE unsharded AS
SELECT 'gauge ' || scale AS name, day, rain_mm::float8 AS rain, flow_m3s::float8 * scale AS flow
FROM gauge, generate_series(1, 6) AS scale;
CREATE TABLE sharded AS TABLE unsharded;
CREATE TABLE unsharded_weights (name text PRIMARY KEY, weights bytea);
CREATE TABLE sharded_weights (name text PRIMARY KEY, weights bytea);
SELECT FROM create_distributed_table('sharded', 'name');
SELECT FROM create_distributed_table('sharded_weights', 'name')"
assert_equal 'both workers hold shards' \
	"$(run_sql 'SELECT count(DISTINCT nodeport) FROM citus_shards')" 2

# assert_matches_local NAME QUERY, in which @ is a placeholder for the table name.
assert_matches_local() {
	local expected
	expected=$(run_sql "${2//@/unsharded}")
	assert_equal "$1" "$(run_sql "${2//@/sharded}")" "${expected:-some rows}"
}

# assert_runs_on_workers NAME QUERY NODE: plan node NODE appears only within the distributed task.
assert_runs_on_workers() {
	local plan
	plan=$(run_sql "EXPLAIN (COSTS off) ${2//@/sharded}")
	assert_equal "$1" "$([[ ${plan#*Task Count: 4} == *"$3"* && ${plan%%Task Count*} != *"$3"* ]] &&
		echo yes || echo "$plan")" yes
}

fast_options="'{\"members\": 1, \"epochs\": 1, \"lookback\": 30}'"
training="SELECT name, flood_weights(r, 'flow', $fast_options) FROM @ r GROUP BY name"
assert_runs_on_workers 'flood_weights runs on the workers' "$training" Aggregate
assert_matches_local 'flood_weights gives the same weights' \
	"INSERT INTO @_weights $training; SELECT name, md5(weights) FROM @_weights ORDER BY name"

weights='(SELECT weights FROM @_weights w WHERE w.name = r.name)'
for call in "flood_predict($weights, r, lead => 3)" "flood_probability($weights, r, threshold => 50)"; do
	forecasts="SELECT name, day, $call OVER (PARTITION BY name ORDER BY day) FROM @ r"
	assert_runs_on_workers "${call%%(*} runs on the workers" "$forecasts" WindowAgg
	assert_matches_local "${call%%(*} gives the same forecasts" \
		"$forecasts ORDER BY day DESC, name LIMIT 60"
done

assert_matches_local 'pooled training gives the same weights' "
	SELECT FROM flood_train('@', 'TABLE @', 'flow', series_column => 'name', options => $fast_options);
	SELECT md5(flood_export('@'))"
assert_matches_local 'the pooled model gives the same forecasts' "SELECT * FROM flood_predict('@')"
assert_matches_local 'the pooled model gives the same hindcast' \
	"SELECT * FROM flood_predict('@', 'gauge 2', since => '2024-06-01')"
