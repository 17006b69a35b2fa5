-- The peak and crossing time in flood.alerts, and flood_format_cap against the rules of CAP 1.2.
BEGIN;
SELECT plan(27);
SET LOCAL client_min_messages = error;

CREATE FUNCTION list_cap_nodes(message text, path text) RETURNS xml[] LANGUAGE sql
    RETURN xpath(path, xmlparse(DOCUMENT message), '{{c,urn:oasis:names:tc:emergency:cap:1.2}}');
CREATE FUNCTION get_cap_text(message text, path text) RETURNS text LANGUAGE sql AS $$
    SELECT NULLIF(value, '')
    FROM xmltable(XMLNAMESPACES ('urn:oasis:names:tc:emergency:cap:1.2' AS c),
                  '/c:alert' PASSING xmlparse(DOCUMENT message) COLUMNS value text PATH './/c:' || path)
$$;
CREATE FUNCTION list_child_names(message text, path text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(substring(node::text, '^<(\w+)'), ' ') FROM unnest(list_cap_nodes(message, path || '/c:*')) node
$$;

\set unsafe_name '</areaDesc>"''&amp;\\%s]]>ă'
CREATE TABLE history AS
SELECT series, gauge.* FROM gauge, unnest(ARRAY['a', :'unsafe_name']) AS series;
CREATE TABLE received AS SELECT * FROM history WHERE day < '2024-05-20';
SET LOCAL TimeZone = 'Europe/Berlin';
SELECT FROM flood_train('m', 'TABLE received', 'flow_m3s', series_column => 'series',
                        options => '{"members": 1, "epochs": 8}');
RESET TimeZone;
SELECT FROM flood_set_threshold('m', 'watch', 60);
SELECT FROM flood_set_threshold('m', 'flood', 100);
SELECT FROM flood_set_threshold('m', :'unsafe_name', 235, probability => 1);
DO $$
BEGIN
    FOR day_index IN 0..24 LOOP
        INSERT INTO received SELECT * FROM history WHERE day = date '2024-05-20' + day_index;
        PERFORM flood_issue('m');
    END LOOP;
END $$;

CREATE VIEW messages AS
SELECT *, flood_format_cap(model, id, 'floods@example.org') COLLATE "default" AS message,
       count(*) FILTER (WHERE event = 'start') OVER (PARTITION BY series ORDER BY id) AS alert_index
FROM flood.alerts;
CREATE TABLE saved_messages AS TABLE messages;

SELECT bag_eq('SELECT id, first_crossing, peak, peak_at FROM flood.alerts',
              'SELECT id, r.first_crossing, r.peak, r.peak_at
               FROM flood.alerts JOIN flood.risk_history r USING (model, series, issued_at, revision, level)',
              'each alert has the crossing time and the peak of its forecast');
SELECT results_eq('SELECT first_crossing::date, peak > 100 FROM flood.alerts WHERE id = 1',
                  $$VALUES (date '2024-05-21', true)$$, 'the first alert expects the flood on the next day');

-- The element order and the value formats are those of the schema in section 3.4 of the standard.
SELECT is(bool_and(list_child_names(message, '/c:alert')
                   ~ '^identifier sender sent status msgType scope (references )?info$'
                   AND list_child_names(message, '/c:alert/c:info')
                   ~ '^category event urgency severity certainty (onset )?headline description (parameter )+area$'),
          true, 'the elements are in the order of the schema')
FROM messages;
SELECT is(bool_and(message ~ '^[ -~]+$'), true, 'a message is one line of ASCII') FROM messages;
SELECT is(count(DISTINCT identifier) FILTER (WHERE identifier !~ '[\s,<&]'), count(*),
          'identifiers are unique, without restricted characters')
FROM messages, get_cap_text(message, 'identifier') AS identifier;
SELECT is(bool_and(sent ~ '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d-00:00$'
                   AND sent::timestamptz = date_trunc('second', logged_at)), true, 'sent is logged_at in UTC')
FROM messages, get_cap_text(message, 'sent') AS sent;
SELECT set_eq($$SELECT event, get_cap_text(message, 'msgType') FROM messages$$,
              $$VALUES ('start', 'Alert'), ('change', 'Update'), ('end', 'Cancel')$$, 'message types');
SELECT bag_eq(
    $$SELECT id, get_cap_text(message, 'references') FROM saved_messages$$,
    $$SELECT id, string_agg(format('floods@example.org,%s,%s', get_cap_text(message, 'identifier'),
                                   get_cap_text(message, 'sent')), ' ')
                 OVER (PARTITION BY series, alert_index ORDER BY id
                       ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
      FROM saved_messages$$,
    'references lists the earlier messages of the same alert and series');
SELECT cmp_ok(max(alert_index), '>', 1::bigint, 'the replay has several alerts in one series') FROM messages;
SELECT set_eq($$SELECT level, get_cap_text(message, 'severity') FROM messages$$,
              format($$VALUES ('watch', 'Minor'), ('flood', 'Moderate'), (%L, 'Severe')$$, :'unsafe_name'),
              'severity is relative to level flood');
SELECT set_eq($$SELECT event = 'end' AS is_end, last_value > threshold AS is_exceeded,
                       get_cap_text(message, 'urgency') AS urgency, get_cap_text(message, 'certainty')
                FROM messages WHERE event = 'end' OR last_value > threshold OR id = 1$$,
              $$VALUES (false, false, 'Expected', 'Likely'), (false, true, 'Immediate', 'Observed'),
                       (true, false, 'Past', 'Unknown')$$, 'urgency and certainty');
SELECT is(get_cap_text(message, 'onset'), '2024-05-20T22:00:00-00:00',
          'onset is the crossing time in the time zone of the stored query')
FROM messages WHERE id = 1;
SELECT matches(get_cap_text(message, 'description'),
               '^Forecast of flow_m3s issued 2024-05-20\. Latest observation: 44\.79\. Probability of '
               'exceeding 100: \d+%\. Expected by 2024-05-21\. Forecast peak: [\d.]+ on 2024-05-2\d\.',
               'the description')
FROM messages WHERE id = 1;
SELECT bag_eq($$SELECT get_cap_text(message, 'areaDesc') AS area,
                       get_cap_text(message, 'parameter[c:valueName="level"]/c:value') AS level,
                       get_cap_text(message, 'parameter[c:valueName="peak"]/c:value')::float8 FROM messages$$,
              'SELECT series, level, peak FROM messages', 'names and numbers survive a round trip');
SELECT results_eq($$SELECT get_cap_text(message, 'areaDesc'), get_cap_text(message, 'status')
                    FROM flood_format_cap('m', 1, 's', E'A\001 & B', 'Test') AS message$$,
                  $$VALUES (U&'A\FFFD & B', 'Test')$$, 'area and status; a control character is replaced');

SELECT FROM flood_alter('m', retention => '1 day');
SELECT FROM flood_set_threshold('m', 'flood', 5000);
SELECT FROM flood_issue('m');
SET LOCAL TimeZone = 'Asia/Tokyo';
SET LOCAL DateStyle = 'German';
SET LOCAL client_encoding = 'LATIN2';
SET LOCAL extra_float_digits = -5;
SELECT is_empty('SELECT id, message FROM saved_messages EXCEPT SELECT id, message FROM messages',
                'a message is independent of retention, later thresholds and session settings');
RESET ALL;

-- A future crossing, in a timestamptz model that is not a river.
CREATE TABLE load AS
SELECT date_trunc('hour', now()) - hour_index * interval '1 hour' AS at, 1000.0 - hour_index AS load
FROM generate_series(0, 400) AS hour_index;
SELECT FROM flood_train('load', 'TABLE load', 'load', 12, options => '{"members": 1, "epochs": 2}');
SELECT FROM flood_set_threshold('load', 'high', 1005);
SELECT FROM flood_issue('load');
SELECT results_eq(
    $$SELECT get_cap_text(message, 'category'), get_cap_text(message, 'urgency'),
             get_cap_text(message, 'severity'), get_cap_text(message, 'areaDesc'),
             get_cap_text(message, 'onset')::timestamptz = first_crossing
      FROM messages WHERE model = 'load'$$,
    $$VALUES ('Other', 'Future', 'Unknown', 'load', true)$$, 'a message about another kind of series');

SELECT throws_ok(format($$SELECT flood_format_cap('m', %s)$$, arguments), sqlstate, NULL, arguments)
FROM (VALUES ($$1, 'a b'$$, '22023'), ($$1, 'a,b'$$, '22023'), ($$1, 'a&b'$$, '22023'), ($$1, ''$$, '22023'),
             ($$1, 's', status => 'actual'$$, '22023'), ($$0, 's'$$, '42704'), ($$NULL, 's'$$, '22004'),
             ($$1, NULL$$, '22004'), ($$1, 's', status => NULL$$, '22004')) AS call (arguments, sqlstate);

CREATE ROLE unprivileged;
SET LOCAL ROLE unprivileged;
SELECT throws_ok($$SELECT flood_format_cap('m', 1, 's')$$, '42501', NULL, 'a role without a grant');
SELECT * FROM finish();
ROLLBACK;
