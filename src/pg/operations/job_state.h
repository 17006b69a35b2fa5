/*
 * job_state.h
 *		The last run of each job, from pg_cron's tables.
 */
#ifndef FLOOD_JOB_STATE_H
#define FLOOD_JOB_STATE_H

/*
 * Creates an index on cron.job_run_details by job if it is missing, since pg_cron never purges the
 * table.
 */
extern void job_state_create_index(void);

#endif
