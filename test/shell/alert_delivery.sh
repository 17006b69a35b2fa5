#!/usr/bin/env bash
# The recipe and the caveats of docs/alert-delivery.md, and the pg_dump options of docs/install.md.
# shellcheck disable=SC2016
set -euo pipefail
source test/shell/tap.bash

# print_code_blocks LANGUAGE
print_code_blocks() {
	awk -v fence='```'"$1" '/^```/ { inside = $0 == fence; next } inside' docs/alert-delivery.md
}

# set_handler SCRIPT
set_handler() {
	echo "$1" >"$temp_directory/handler"
}

# Runs the documented script as a grantee, and prints its outcome and the ids that it sent.
deliver_alerts() {
	local outcome=succeeded
	: >"$temp_directory/requests"
	no_proxy=127.0.0.1 PGUSER=courier sh "$temp_directory/deliver-alerts" river floods@example.org \
		"http://127.0.0.1:$(<"$temp_directory/port")/cap" 2>/dev/null || outcome=failed
	echo "$outcome:$(sed -E 's|.*\.([0-9]+)</identifier>.*| \1|' "$temp_directory/requests" | tr -d '\n')"
}

print_code_blocks sh >"$temp_directory/deliver-alerts"
psql -Xq -f test/fresh.sql
run_sql "$(print_code_blocks sql)" >/dev/null
run_sql "CREATE ROLE courier LOGIN; SELECT flood_grant('river', 'courier');
	GRANT SELECT ON pending_alert TO courier; GRANT INSERT ON delivered_alert TO courier" >/dev/null
run_sql 'ALTER SYSTEM SET max_prepared_transactions = 1'

test/mock-webhook "$temp_directory" &
mock_pid=$!
trap 'kill "$mock_pid"' EXIT
until [[ -s $temp_directory/port ]]; do
	kill -0 "$mock_pid"
	sleep 0.05
done

set_handler 'echo 204'
assert_equal 'a new alert is delivered' "$(deliver_alerts)" 'succeeded: 1'
assert_equal 'the request body is the CAP message' "$(<"$temp_directory/requests")" \
	"$(run_sql "SELECT flood_format_cap('river', 1, 'floods@example.org')")"
assert_equal 'a delivered alert is not sent again' "$(deliver_alerts)" 'succeeded:'

run_sql "SELECT flood_set_threshold('river', 'danger', 121); SELECT flood_issue('river');
	SELECT flood_drop_threshold('river', 'danger'); SELECT flood_issue('river')" >/dev/null
for status in 503 302; do
	set_handler "echo $status"
	assert_equal "status $status stops the run" "$(deliver_alerts)" 'failed: 2'
done

set_handler 'scripts/cluster ctl main stop --mode immediate; echo 200'
assert_equal 'the server crashes between sending and recording' "$(deliver_alerts)" 'failed: 2'
first_message=$(<"$temp_directory/requests")
assert_equal 'a run fails while the server is down' "$(deliver_alerts)" 'failed:'
scripts/cluster ctl main start
set_handler 'echo 200'
assert_equal 'after the restart, the pending alerts are delivered in order' \
	"$(deliver_alerts)" 'succeeded: 2 3'
assert_equal 'the repeated message is identical' "$(head -1 "$temp_directory/requests")" "$first_message"

assert_equal 'an issue without an alert can be prepared' "$(run_sql "BEGIN;
	SELECT alerts FROM flood_issue('river'); PREPARE TRANSACTION 'issue'")" 0
run_sql "COMMIT PREPARED 'issue'"
run_sql "SELECT flood_set_threshold('river', 'danger', 121)" >/dev/null
assert_contains 'an issue with an alert cannot be prepared' \
	"$(run_sql "BEGIN; SELECT flood_issue('river'); PREPARE TRANSACTION 'issue'" 2>&1)" \
	'cannot PREPARE a transaction that has executed LISTEN, UNLISTEN, or NOTIFY'

scripts/cluster standby replica main
assert_equal 'a standby formats the same message, and verifies events' \
	"$(PGHOST=$FLOOD_CLUSTERS/replica run_sql "SELECT flood_format_cap('river', 2, 'floods@example.org')
		FROM flood_verify_events('river', since => '-infinity') LIMIT 1")" "$first_message"

run_sql "CREATE TABLE exported AS SELECT flood_export('river') AS weights; SELECT flood_drop('river');
	SELECT flood_import('river', weights, 'TABLE readings') FROM exported;
	SELECT flood_set_threshold('river', 'flood', 1), flood_grant('river', 'courier');
	SELECT flood_issue('river')" >/dev/null
assert_equal 'a recreated model reuses an id, and its alert is delivered' "$(deliver_alerts)" 'succeeded: 1'

# count_dumped PG_DUMP_OPTION... prints the numbers of CREATE EXTENSION and model table statements.
count_dumped() {
	pg_dump "$@" | awk '/^CREATE EXTENSION .*pg_flood/ { extension_count++ }
		/^COPY flood.model / { table_count++ } END { print extension_count + 0, table_count + 0 }'
}

assert_equal 'pg_dump -n omits the models' "$(count_dumped -n public)" '0 0'
assert_equal 'pg_dump -n -e includes them' "$(count_dumped -n public -e pg_flood)" '1 1'
