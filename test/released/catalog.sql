-- Lists the definition, comment and privileges of every object of the extension, without OIDs.
WITH member AS (
    SELECT classid, objid FROM pg_depend JOIN pg_extension e ON refobjid = e.oid
    WHERE extname = 'pg_flood' AND deptype = 'e'
), relation AS (
    SELECT * FROM pg_class WHERE relnamespace = 'flood'::regnamespace
), line (text) AS (
    SELECT concat_ws(' ', pg_describe_object(classid, objid, 0),
                     obj_description(objid, classid::regclass::name))
    FROM member
    UNION ALL
    SELECT concat_ws(' ', CASE prokind WHEN 'a' THEN oid::regprocedure::text
                                       ELSE pg_get_functiondef(oid) END, proparallel, proacl)
    FROM pg_proc JOIN member ON objid = oid
    UNION ALL
    SELECT a::text FROM pg_aggregate a JOIN member ON objid = aggfnoid
    UNION ALL
    SELECT concat_ws(' ', relname, relkind, reloptions, relacl, pg_get_viewdef(oid),
                     pg_get_indexdef(oid),
                     oid IN (SELECT unnest(extconfig) FROM pg_extension))
    FROM relation
    UNION ALL
    SELECT concat_ws(' ', relname, row_number() OVER (PARTITION BY relname ORDER BY attnum), attname,
                     format_type(atttypid, atttypmod), attcollation::regcollation, attnotnull,
                     attstorage, pg_get_expr(adbin, adrelid), col_description(attrelid, attnum))
    FROM relation r JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    UNION ALL
    SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE connamespace = 'flood'::regnamespace
    UNION ALL
    SELECT concat_ws(' ', pg_get_triggerdef(t.oid), tgenabled)
    FROM pg_trigger t JOIN relation r ON r.oid = tgrelid
    UNION ALL
    SELECT concat_ws(' ', evtname, evtevent, evtfoid::regproc, evtenabled, evttags)
    FROM pg_event_trigger
    UNION ALL
    SELECT concat_ws(' ', typname, typinput, typoutput, typreceive, typsend, typacl)
    FROM pg_type WHERE typnamespace = 'flood'::regnamespace
    UNION ALL
    SELECT nspacl::text FROM pg_namespace WHERE nspname = 'flood'
)
SELECT text FROM line ORDER BY text COLLATE "C";
