-- Alerts as messages of the OASIS Common Alerting Protocol (CAP), version 1.2.

CREATE FUNCTION flood.format_xml_element(name text, content text) RETURNS text
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_format_xml_element';
COMMENT ON FUNCTION flood.format_xml_element(text, text) IS
    'An XML element whose name is trusted and whose content is escaped to ASCII';

-- CAP forbids fractions of a second and "Z", and writes UTC as -00:00.
CREATE FUNCTION flood.format_cap_time(instant timestamptz) RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN to_char(instant AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"-00:00"');
COMMENT ON FUNCTION flood.format_cap_time(timestamptz) IS 'A time in CAP''s DateTime format';

-- The hash distinguishes models, including a dropped one of the same name, whose ids also began at 1.
CREATE FUNCTION flood.format_cap_identifier(model_name text, id bigint, logged_at timestamptz)
    RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
    RETURN 'pg_flood.' || left(encode(sha256(timestamptz_send(logged_at) || convert_to(model_name, 'UTF8')),
                                      'hex'), 16)
           || '.' || id::text;
COMMENT ON FUNCTION flood.format_cap_identifier(text, bigint, timestamptz) IS
    'The CAP identifier of an alert event';

CREATE FUNCTION flood.format_alert_time(stored timestamptz, on_wall boolean) RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN to_char(stored AT TIME ZONE 'UTC',
                   CASE WHEN NOT on_wall THEN 'YYYY-MM-DD HH24:MI "UTC"'
                        WHEN (stored AT TIME ZONE 'UTC')::time = '00:00' THEN 'YYYY-MM-DD'
                        ELSE 'YYYY-MM-DD HH24:MI' END);
COMMENT ON FUNCTION flood.format_alert_time(timestamptz, boolean) IS
    'An archived time for a message: a local date, a local time, or a time in UTC';

-- A sentence whose value is NULL is omitted. Numbers have six significant digits.
CREATE FUNCTION flood.describe_alert(alert flood.alert) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET extra_float_digits = -9 AS $$
    SELECT concat_ws(' ',
        format('Forecast of %s issued %s.', coalesce(alert.target, flood.get_live_target(alert.model)),
               flood.format_alert_time(alert.issued, alert.on_wall)),
        'Latest observation: ' || alert.last_value || '.',
        'Probability of ' || CASE WHEN alert.is_below THEN 'falling below ' ELSE 'exceeding ' END
            || alert.threshold || ': ' || round(100 * alert.probability) || '%.',
        CASE WHEN NOT alert.is_observed
             THEN 'Expected by ' || flood.format_alert_time(alert.first_crossing, alert.on_wall) || '.' END,
        'Forecast ' || CASE WHEN alert.is_below THEN 'trough: ' ELSE 'peak: ' END || alert.peak
            || ' on ' || flood.format_alert_time(alert.peak_at, alert.on_wall) || '.',
        'Caution: ' || NULLIF(alert.status, 'ok') || '.')
$$;
COMMENT ON FUNCTION flood.describe_alert(flood.alert) IS 'The forecast of an alert event, as text';

CREATE FUNCTION flood.format_cap_info(alert flood.alert, area text) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET extra_float_digits = 1 AS $$
    SELECT concat(
        '<info>',
        flood.format_xml_element('category', CASE WHEN v.is_river THEN 'Met' ELSE 'Other' END),
        flood.format_xml_element('event', CASE
            WHEN v.is_river THEN CASE WHEN alert.is_below THEN 'Low flow' ELSE 'Flood' END
            WHEN alert.is_below THEN 'Threshold shortfall'
            ELSE 'Threshold exceedance' END),
        flood.format_xml_element('urgency', CASE
            WHEN alert.level IS NULL THEN 'Past'
            WHEN is_observed THEN 'Immediate'
            WHEN crossing_at <= alert.logged_at + interval '1 hour' THEN 'Expected'
            ELSE 'Future' END),
        flood.format_xml_element('severity', coalesce(alert.severity, 'Unknown')),
        flood.format_xml_element('certainty', CASE
            WHEN alert.level IS NULL THEN 'Unknown'
            WHEN is_observed THEN 'Observed'
            WHEN alert.probability > 0.5 THEN 'Likely'
            ELSE 'Possible' END),
        flood.format_xml_element('onset', flood.format_cap_time(
            CASE WHEN alert.level IS NOT NULL AND NOT is_observed THEN crossing_at END)),
        flood.format_xml_element('headline', format(
            CASE WHEN alert.level IS NULL THEN '%s: alert at level %s has ended'
                 WHEN alert.previous_level IS NULL THEN '%s: alert at level %s'
                 ELSE '%s: alert changed to level %s from %s' END,
            area_name, level_name, alert.previous_level)),
        flood.format_xml_element('description', flood.describe_alert(alert)),
        (SELECT string_agg('<parameter>' || flood.format_xml_element('valueName', name)
                           || flood.format_xml_element('value', value) || '</parameter>', ''
                           ORDER BY name)
         FROM (VALUES ('model', alert.model), ('series', NULLIF(alert.series, '')),
                      ('level', level_name), ('threshold', alert.threshold::text),
                      ('probability', alert.probability::text), ('peak', alert.peak::text),
                      ('peak_at', flood.format_cap_time(peak_at))) AS parameter (name, value)),
        '<area>', flood.format_xml_element('areaDesc', area_name), '</area></info>')
    FROM flood.model m
    JOIN flood.model_version v ON (v.model, v.version) = (m.model, m.live_version)
    LEFT JOIN flood.model_query q ON (q.model, q.version, q.purpose) = (v.model, v.version, 'query'),
    coalesce(CASE WHEN alert.on_wall THEN q.time_zone END, 'UTC') AS stored_zone,
    LATERAL (SELECT alert.first_crossing AT TIME ZONE 'UTC' AT TIME ZONE stored_zone AS crossing_at,
                    alert.peak_at AT TIME ZONE 'UTC' AT TIME ZONE stored_zone AS peak_at,
                    coalesce(alert.is_observed, false) AS is_observed,
                    coalesce(alert.level, alert.previous_level) AS level_name,
                    coalesce(area, NULLIF(alert.series, ''), alert.model) AS area_name) derived
    WHERE m.model = alert.model
$$;
COMMENT ON FUNCTION flood.format_cap_info(flood.alert, text) IS 'The info element of a CAP message';

CREATE FUNCTION flood.format_cap(
    model_name text, alert_id bigint, sender text, area text, cap_status text) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    logged flood.alert := (SELECT a FROM flood.alert a WHERE model = model_name AND id = alert_id);
    start_id bigint := (SELECT max(id) FROM flood.alert
                        WHERE model = model_name AND id <= alert_id AND series = logged.series
                          AND previous_level IS NULL);
BEGIN
    IF sender !~ '^[^\s[:cntrl:],<&]+$' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid CAP sender "%s"', sender),
            DETAIL = 'A sender must not be empty, and must not contain white space, ",", "<" or "&".',
            HINT = 'Use a globally unique name, such as floods@example.org.';
    END IF;
    IF cap_status <> ALL ('{Actual, Exercise, System, Test, Draft}') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('unrecognized CAP status "%s"', cap_status),
            HINT = 'Valid statuses are Actual, Exercise, System, Test and Draft.';
    END IF;
    IF logged.id IS NULL THEN
        RAISE undefined_object USING
            MESSAGE = format('model "%s" has no alert with id %s', model_name, alert_id),
            HINT = 'View flood.alerts lists the alerts.';
    END IF;
    RETURN concat(
        '<?xml version="1.0" encoding="UTF-8"?><alert xmlns="urn:oasis:names:tc:emergency:cap:1.2">',
        flood.format_xml_element(
            'identifier', flood.format_cap_identifier(model_name, alert_id, logged.logged_at)),
        flood.format_xml_element('sender', sender),
        flood.format_xml_element('sent', flood.format_cap_time(logged.logged_at)),
        flood.format_xml_element('status', cap_status),
        flood.format_xml_element('msgType', CASE WHEN logged.previous_level IS NULL THEN 'Alert'
                                                 WHEN logged.level IS NULL THEN 'Cancel'
                                                 ELSE 'Update' END),
        flood.format_xml_element('scope', 'Public'),
        flood.format_xml_element('references', (
            SELECT string_agg(concat_ws(',', sender, flood.format_cap_identifier(model, id, logged_at),
                                        flood.format_cap_time(logged_at)), ' ' ORDER BY id)
            FROM flood.alert
            WHERE model = model_name AND id >= start_id AND id < alert_id AND series = logged.series)),
        flood.format_cap_info(logged, area),
        '</alert>');
END
$$;
COMMENT ON FUNCTION flood.format_cap(text, bigint, text, text, text) IS
    'Implements flood_format_cap';

CREATE FUNCTION @extschema@.flood_format_cap(
    model text, alert_id bigint, sender text, area text DEFAULT NULL, status text DEFAULT 'Actual')
    RETURNS text LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'flood_format_cap';
COMMENT ON FUNCTION @extschema@.flood_format_cap(text, bigint, text, text, text) IS
    'An alert event as a Common Alerting Protocol 1.2 message';
