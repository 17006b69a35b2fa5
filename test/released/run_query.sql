-- Runs query, and returns its rows as a JSON array.
CREATE FUNCTION run_query(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    rows jsonb;
BEGIN
    EXECUTE format('WITH r AS (%s) SELECT jsonb_agg(r) FROM r', query) INTO rows;
    RETURN rows;
END
$$;
