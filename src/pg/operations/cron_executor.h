/*
 * cron_executor.h
 *		Executing the extension's SQL in pg_cron's database, which may not be the current one.
 */
#ifndef FLOOD_CRON_EXECUTOR_H
#define FLOOD_CRON_EXECUTOR_H

/* Flags of cron_execute. */
#define CRON_COMMIT 1   /* in another database, commit instead of rolling back */
#define CRON_OPTIONAL 2 /* return NULL instead of an error if no worker slot becomes free */

/* Returns the name of pg_cron's database; NULL if pg_cron is not loaded or it does not exist. */
extern const char *cron_get_database(void);

/* Whether pg_cron's database exists and differs from the current one. */
extern bool cron_is_in_other_database(void);

/*
 * Executes sql as a superuser, and returns the text that its last statement selects, or NULL if
 * pg_cron is not installed. In the current database, sql is part of the current transaction. In
 * another, it has its own transaction, and the result is not converted to this database's encoding.
 */
extern char *cron_execute(const char *sql, int flags);

#endif
