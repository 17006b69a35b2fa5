#!/usr/bin/env bash
# The demo's CSV loader accepts common file variants, and identifies the error in an invalid file.
set -uo pipefail
source test/shell/tap.bash

# load_csv CONTENT: loads CONTENT, given with printf escapes, and prints the table or the error.
load_csv() {
	run_sql 'DROP TABLE IF EXISTS gauge'
	printf '%b' "$1" >"$temp_directory/a file's name.csv"
	demo/load-csv "$temp_directory/a file's name.csv" 2>&1 &&
		run_sql "SELECT string_agg(g::text, ' ' ORDER BY day) FROM gauge g"
}

header='day,rain_mm,temp_c,flow_m3s'
semicolons=${header//,/;}
rows='2024-01-02,0.5,,1234.5\n2024-01-13,0,-3,7\n'
expected_table='(2024-01-02,0.5,,1234.5) (2024-01-13,0,-3,7)'

assert_loads() {
	assert_equal "$1" "$(load_csv "$2")" "$expected_table"
}

assert_rejects() {
	assert_contains "$1" "$(load_csv "$2")" "$3"
}

assert_loads 'a plain file' "$header\n$rows"
assert_loads 'a byte-order mark and CRLF' "\xEF\xBB\xBF$header\r\n${rows//\\n/\\r\\n}"
assert_loads 'a title, comments and blank lines' "Buzău, daily\n\n$header\n# checked\n$rows\n"
assert_loads "COPY's end marker" "$header\n\\\\.\n$rows"
assert_loads 'semicolons, decimal commas and days first' \
	"$semicolons\n02.01.2024;0,5;NA;1234,5\n13.01.2024;0;-3;7"
assert_loads 'months first' "$header\n1/2/2024,0.5,,1234.5\n1/13/2024,0,-3,7"
assert_loads 'quotes, another order and another column' \
	'"Flow_m3s",note,Day,temp_c,rain_mm\n1234.5,"a, b",2 Jan 2024,,0.5\n7,,13 Jan 2024,-3,0'
assert_loads 'Windows-1252' \
	"D\xE9bit\n$header,note\n2024-01-02,0.5,,1234.5,\x96\n2024-01-13,0,-3,7\xA0,"
assert_loads 'descriptive column headers' "Day,Rain (mm),Temp °C,Flow (m3/s)\n$rows"
assert_loads 'rows of empty cells' "$header\n,,,\n$rows,,,\n"
for thousands in '1,234.5;0.5' '1.234,5;0,5' '1 234,5;0,5' '1\xC2\xA0234.5;0.5'; do
	assert_loads "thousands as in $thousands" \
		"day;flow_m3s;rain_mm;temp_c\n2024-01-02;$thousands;\n2024-01-13;7;0;-3"
done
assert_equal 'thousands separators with and without decimals' \
	"$(load_csv "$semicolons\n2024-01-02;0;0;1.234\n2024-01-03;0;0;1.234,5")" \
	'(2024-01-02,0,0,1234) (2024-01-03,0,0,1234.5)'
for row in '0,0;4,0;1.100' '0.0;4.0;1,100' '0;4;1 100'; do
	assert_equal "a whole number with grouped thousands in $row" \
		"$(load_csv "$semicolons\n2024-01-01;$row")" '(2024-01-01,0,4,1100)'
done
assert_equal 'two thousands separators' "$(load_csv "$semicolons\n2024-01-01;0;4;1.100.000")" \
	'(2024-01-01,0,4,1100000)'
assert_loads 'a row of units' "$header\nyyyy-mm-dd,mm,°C,m3/s\n$rows"
assert_loads 'a row of units without one for the day' "$header\n,[mm],[°C],[m³/s]\n$rows"
assert_loads 'a Unicode minus sign' "$header\n${rows/,-3/,−3}"
assert_equal 'three decimals in a comma-separated file' \
	"$(load_csv "$header\n2024-01-02,0,0,1.234")" '(2024-01-02,0,0,1.234)'

assert_rejects 'ambiguous day and month order' "$header\n01/02/2024,0,0,1\n01/03/2024,0,0,1" \
	'day "01/02/2024" on line 2 has an ambiguous day and month order'
assert_rejects 'a two-digit year' "$header\n13.01.24,0,0,1" 'day "13.01.24" on line 2 is not a date'
assert_rejects 'an impossible date' "$header\n${rows}2024-02-30,0,0,1" 'day "2024-02-30" on line 4'
assert_rejects 'an ambiguous comma separator' "$semicolons\n2024-01-02;0;0;1,234" \
	'flow_m3s "1,234" on line 2 has an ambiguous decimal or thousands separator'
assert_rejects 'an ambiguous point separator' \
	"$semicolons\n2024-01-02;0;0;1.234" '"1.234" on line 2 has an ambiguous'
assert_rejects 'a unit in a cell' \
	"$header\n2024-01-02,0,3 °C,1" 'temp_c "3 °C" on line 2 is not a plain'
assert_rejects 'a short row' \
	"$header\n${rows}Source: gauge" $'fewer fields than the header\nDETAIL:  See line 4'
assert_rejects 'decimal commas in a comma-separated file' \
	"$header\n2024-01-02,0,5,0,1" 'more fields than the header'
assert_rejects 'mixed decimal points and commas' "$semicolons\n2024-01-02;0,5;0;1.2" \
	'flow_m3s "1.2" on line 2 does not use the file'
assert_rejects 'a missing column' 'day,flow_m3s\n2024-01-02,1' 'name column "rain_mm" exactly once'
assert_rejects 'a repeated column' "$header,day\n2024-01-02,0,0,1,2024-01-03" \
	'name column "day" exactly once'
assert_rejects 'no header' "$rows" 'no line is a header'
assert_rejects 'no rows' "$header\n" 'no rows below its header'
assert_rejects 'UTF-16' '\xFF\xFEd\0a\0y\0' 'it is UTF-16'
