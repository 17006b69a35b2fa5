#!/usr/bin/env bash
# Models, privileges, thresholds and the archive migrate from the older server in $UPGRADE_FROM to
# this one, both by dump and restore and by pg_upgrade.
set -euo pipefail
# shellcheck source=test/shell/tap.bash
source test/shell/tap.bash

if [[ -z ${UPGRADE_FROM:-} ]]; then
	echo "ok # SKIP UPGRADE_FROM names no older server"
	exit
fi

# run_sql_as CLUSTER ROLE SQL
run_sql_as() {
	PGHOST=$FLOOD_CLUSTERS/$1 PGUSER=$2 run_sql "$3"
}

build_training_sql() {
	echo "SELECT version FROM flood_train('$1', 'TABLE gauge', 'flow_m3s', until => '2024-06-01',
		options => '{\"members\": 1, \"epochs\": 2}');"
}

PG_CONFIG=$UPGRADE_FROM scripts/cluster create old
psql -Xq --host "$FLOOD_CLUSTERS/old" -f test/fresh.sql
run_sql_as old postgres "
CREATE ROLE ana LOGIN; CREATE ROLE reader LOGIN; CREATE ROLE unprivileged LOGIN; CREATE ROLE dropped_role;
GRANT SELECT ON gauge TO ana;
CREATE TABLE later AS SELECT * FROM gauge WHERE day > '2024-06-20';
DELETE FROM gauge WHERE day > '2024-06-20';
$(build_training_sql open) SELECT flood_grant('open', 'public');
SET ROLE ana; $(build_training_sql m) $(build_training_sql m)
SELECT flood_promote('m', 1), flood_grant('m', 'reader'), flood_grant('m', 'dropped_role'),
	flood_set_threshold('m', 'ten years', return_period => 10), flood_set_threshold('m', 'wet', 1),
	flood_alter('m', retention => '100 years'), flood_issue('m');
RESET ROLE; INSERT INTO gauge TABLE later; SELECT flood_issue('m');
DROP ROLE dropped_role; ALTER ROLE ana RENAME TO \"Ana Pop\"" >/dev/null

# Hashes every table in schema flood, so that a new table is compared automatically.
tables="SELECT relname, md5(query_to_xml(format('SELECT t::text FROM flood.%I t ORDER BY 1', relname),
	false, false, '')::text)
	FROM pg_class WHERE relnamespace = 'flood'::regnamespace AND relkind = 'r' ORDER BY 1"
dumped="SELECT unnest(extconfig)::regclass::text FROM pg_extension ORDER BY 1"
archive="SELECT * FROM flood.forecasts WHERE model = 'm' ORDER BY issued_at, lead"
forecasts="SELECT * FROM flood_predict('m', since => '2024-06-01', level => 'ten years')"
old_tables=$(run_sql_as old postgres "$tables")
old_dumped=$(run_sql_as old postgres "$dumped")
old_archive=$(run_sql_as old reader "$archive")
old_forecasts=$(run_sql_as old reader "$forecasts")
assert_contains 'the weights table is registered for pg_dump' "$old_dumped" flood.model_version
assert_equal 'the archive holds two issues' "$(wc -l <<<"$old_archive")" 14
assert_equal 'the hindcast covers a month' "$(wc -l <<<"$old_forecasts")" 210

# check_migration CLUSTER METHOD
check_migration() {
	assert_equal "$2: the server is newer" \
		$(($(run_sql_as "$1" postgres 'SHOW server_version_num') > old_version)) 1
	assert_equal "$2: every table has its rows" "$(run_sql_as "$1" postgres "$tables")" "$old_tables"
	assert_equal "$2: the same tables are registered for pg_dump" \
		"$(run_sql_as "$1" postgres "$dumped")" "$old_dumped"
	assert_equal "$2: a grantee reads the archive" "$(run_sql_as "$1" reader "$archive")" "$old_archive"
	assert_equal "$2: a grantee gets the same forecasts" \
		"$(run_sql_as "$1" reader "$forecasts")" "$old_forecasts"
	assert_equal "$2: an unprivileged role sees only the public model" \
		"$(run_sql_as "$1" unprivileged 'SELECT model FROM flood.models')" open
	assert_contains "$2: an unprivileged role cannot read weights" \
		"$(run_sql_as "$1" unprivileged 'TABLE flood.model_version' 2>&1)" \
		'permission denied'
	assert_equal "$2: the owner finds nothing new to issue, and trains" \
		"$(run_sql_as "$1" 'Ana Pop' "SELECT flood_issue('m'); $(build_training_sql m)")" $'(m,1,0,0,0)\n3'
}

old_version=$(run_sql_as old postgres 'SHOW server_version_num')
"$("$UPGRADE_FROM" --bindir)/pg_dumpall" --host "$FLOOD_CLUSTERS/old" |
	grep -vx 'CREATE ROLE postgres;' | psql -Xq --set ON_ERROR_STOP=on >/dev/null
check_migration main 'a dump'

# PostgreSQL 15.20 gives every column of every table an option that 18.6 does not yet accept.
run_sql_as old postgres "UPDATE pg_attribute SET attoptions = NULL WHERE attoptions::text ~ '^{pg_attver=[0-9]+}$'"
scripts/cluster upgrade new old
check_migration new pg_upgrade
