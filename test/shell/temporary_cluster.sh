#!/usr/bin/env bash
# A temporary cluster leaves no file or process behind, regardless of how its command exits.
set -uo pipefail
source test/shell/tap.bash

# check_cleanup NAME COMMAND EXPECTED_STATUS
check_cleanup() {
	local directory server_pid
	scripts/cluster run sh -c \
		"echo \$FLOOD_CLUSTERS \$(head -n 1 \$PGHOST/data/postmaster.pid) >$temp_directory/cluster_info; $2"
	assert_equal "$1: the status" $? "$3"
	read -r directory server_pid <"$temp_directory/cluster_info"
	assert_equal "$1: no directory is left" \
		"$([[ -n $directory && ! -e $directory ]] && echo gone)" gone
	assert_equal "$1: no server is left" "$(tr -d '\0' 2>/dev/null <"/proc/$server_pid/cmdline")" ''
}

check_cleanup 'success' true 0
check_cleanup 'failure' 'exit 7' 7
check_cleanup 'an interrupt' "kill -INT \$PPID" 130
check_cleanup 'termination' "kill -TERM \$PPID" 143

assert_equal "the caller's settings are ignored" \
	"$(PGDATABASE=absent PGOPTIONS=--work_mem=77kB scripts/cluster run psql -XAtc 'SHOW work_mem')" 4MB
assert_contains 'make explains a missing pg_config' \
	"$(make PG_CONFIG="$temp_directory/absent" 2>&1)" 'set PG_CONFIG'
