#!/usr/bin/env bash
# The dump of each release restores, and its models and archive reproduce the recorded query results.
set -euo pipefail
source test/shell/tap.bash

for release in test/released/*/; do
	database=$(basename "$release")
	createdb "$database"
	psql -Xq --set ON_ERROR_STOP=on --file "$release/dump.sql" "$database" >/dev/null
	psql -XqAt --file test/released/check.sql "$database" <"$release/answers.tsv"
done
