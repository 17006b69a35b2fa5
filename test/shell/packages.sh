#!/usr/bin/env bash
# The contents and the version of the PGXN archive and of the Debian package.
set -euo pipefail
source test/shell/tap.bash

version=$(run_sql "SELECT default_version FROM pg_available_extensions WHERE name = 'pg_flood'")
major=$(($(run_sql 'SHOW server_version_num') / 10000))

query_metadata() {
	run_sql "SELECT \$meta\$$(<META.json)\$meta\$::jsonb $1"
}

assert_equal 'META.json has what PGXN requires' \
	"$(query_metadata "?& '{name,abstract,version,maintainer,license,provides,meta-spec}'")" t
assert_equal 'META.json has the version' \
	"$(query_metadata "->> 'version'") $(query_metadata "#>> '{provides,pg_flood,version}'")" "$version $version"
assert_equal 'the version is recorded' "$(echo test/released/"$version"/dump.*)" \
	"test/released/$version/dump.sql"

if [[ -e .git ]]; then
	make -s dist
	unzip -q "build/pg_flood-$version.zip" -d "$temp_directory"
	unpacked=$temp_directory/pg_flood-$version
	assert_equal 'the archive has one top-level directory' "$(echo "$temp_directory"/*)" "$unpacked"
	provided_file=$unpacked/$(query_metadata "#>> '{provides,pg_flood,file}'")
	assert_equal 'the archive has the file that META.json names' \
		"$(find "$unpacked" -type f -path "$provided_file")" "$provided_file"
	assert_equal 'the archive has no build products' \
		"$(find "$unpacked" -name '*.[od]' -o -name '*.so' -o -name build)" ''
	assert_contains 'the archive has every build prerequisite' \
		"$(make -n -C "$unpacked" all 2>&1)" '-o pg_flood.so'
	mkdir "$temp_directory/objects"
	assert_contains 'an out-of-tree build finds every prerequisite' \
		"$(make -n -C "$temp_directory/objects" -f "$unpacked/Makefile" install 2>&1)" \
		"-o src/math/normal.o $unpacked/src/math/normal.c"
else
	echo 'ok # SKIP the archive is made from a git checkout'
fi

if [[ $("$PG_CONFIG" --bindir) == /usr/lib/postgresql/* ]]; then
	make -s deb
	package=build/postgresql-$major-pg-flood_$version-1_$(dpkg --print-architecture).deb
	assert_contains 'the package depends on the server that it was built for' \
		"$(dpkg-deb --field "$package" Depends)" \
		"postgresql-$major (>= $("$PG_CONFIG" --version | cut -d ' ' -f 2)), libc6"
	assert_equal 'the package installs the extension and nothing else' \
		"$(dpkg-deb --contents "$package" | awk '/^-/ && $6 !~ /\/doc\/|--.*--.*sql$/ { print $1, $2, $6 }')" \
		"$(printf -- '-rw-r--r-- root/root ./usr/%s\n' "lib/postgresql/$major/lib/pg_flood.so" \
			"share/postgresql/$major/extension/pg_flood"{"--$version.sql",.control})"
else
	echo 'ok # SKIP this server is not a Debian package'
fi
