-- Prints one line per plpgsql_check error or warning in the extension's PL/pgSQL functions.
CREATE EXTENSION pg_flood;
CREATE EXTENSION plpgsql_check;

SELECT format('%s line %s: %s: %s', p.oid::regprocedure, finding.lineno, finding.level, finding.message)
FROM pg_proc p
JOIN pg_language l ON l.oid = p.prolang AND l.lanname = 'plpgsql'
JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_proc'::regclass, p.oid, 'e')
JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'pg_flood'
LEFT JOIN pg_trigger t ON t.tgfoid = p.oid,
     plpgsql_check_function_tb(p.oid, coalesce(t.tgrelid, 0), fatal_errors => false,
                               security_warnings => true) AS finding;
