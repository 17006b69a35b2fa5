#!/usr/bin/env bash
# ALTER EXTENSION UPDATE on a database of each earlier release, with user views that depend on it.
set -euo pipefail
source test/shell/tap.bash

user_views="
CREATE VIEW my_forecasts AS SELECT * FROM flood_predict('river');
CREATE VIEW my_scores AS SELECT * FROM flood_score('river');
CREATE VIEW my_risk AS SELECT * FROM flood.risk"
read_views="TABLE my_forecasts; TABLE my_scores; TABLE my_risk"

createdb new_installation
PGDATABASE=new_installation run_sql 'CREATE EXTENSION pg_flood'
expected_catalog=$(psql -XqAt --set ON_ERROR_STOP=on --file test/released/catalog.sql new_installation)
assert_contains 'the catalog listing has definitions' "$expected_catalog" 'CREATE OR REPLACE FUNCTION'

for script in test/released/*/pg_flood--*.sql; do
	release=$(dirname "$script")
	version=$(basename "$release")
	cp "$script" "$FLOOD_STAGE$("$PG_CONFIG" --sharedir)/extension/"
	export PGDATABASE=$version
	createdb "$version"
	run_sql "CREATE EXTENSION pg_flood VERSION '$version'"
	psql -Xq --set ON_ERROR_STOP=on --command 'SET client_min_messages = error' \
		--file "$release/dump.sql" >/dev/null
	run_sql "$user_views"
	before=$(run_sql "$read_views")
	assert_equal "$version: the views have rows before the update" "$(wc -l <<<"$before")" 8
	assert_contains "$version: a write fails with a hint to update" \
		"$(run_sql "SELECT flood_issue('river')" 2>&1)" \
		'ALTER EXTENSION pg_flood UPDATE'

	createdb --template "$version" restricted
	run_sql 'ALTER EXTENSION pg_flood UPDATE'
	assert_equal "$version: the views give the same rows" "$(run_sql "$read_views")" "$before"
	assert_equal "$version: the catalog equals a new installation's" \
		"$(psql -XqAt --file test/released/catalog.sql | diff - <(echo "$expected_catalog"))" ''

	[[ $version != 0.1.0 ]] || assert_equal "$version: no model has a limit on its versions" \
		"$(run_sql 'SELECT DISTINCT keep_versions IS NULL FROM flood.models')" t

	# The recorded results include forecasts, an issue and a retraining.
	psql -XqAt --file test/released/check.sql <"$release/answers.tsv"

	assert_equal "$version: a revoked privilege stays revoked" "$(PGDATABASE=restricted run_sql "
		REVOKE SELECT ON flood.risk FROM PUBLIC; ALTER EXTENSION pg_flood UPDATE;
		SELECT has_table_privilege('public', 'flood.risk', 'SELECT')")" f
	dropdb restricted
done
