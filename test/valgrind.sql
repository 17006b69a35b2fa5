-- Disables statement_timeout when VALGRIND is set, because memcheck slows the server about 30-fold.
\set valgrind ''
\getenv valgrind VALGRIND
SELECT :'valgrind' <> '' AS under_valgrind \gset
\if :under_valgrind
RESET statement_timeout;
\endif
