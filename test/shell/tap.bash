# shellcheck shell=bash
# Assertions and helpers for the shell tests, which report in TAP format.

# shellcheck disable=SC2034
temp_directory=$(mktemp -d "$FLOOD_CLUSTERS/temp.XXXXXX")

# assert_equal NAME ACTUAL EXPECTED
assert_equal() {
	if [[ $2 == "$3" ]]; then
		echo "ok - $1"
	else
		printf 'not ok - %s\n# got:      %s\n# expected: %s\n' "$1" "$2" "$3"
	fi
}

# assert_contains NAME TEXT PART
assert_contains() {
	[[ $2 != *"$3"* ]] || set -- "$1" "$3" "$3"
	assert_equal "$@"
}

run_sql() {
	psql -XqAt --set ON_ERROR_STOP=on --command 'SET client_min_messages = error' --command "$1"
}
