/*
 * schedule.h
 *		Synchronizing pg_cron's jobs with a model. The caller holds LOCK_MODEL.
 */
#ifndef FLOOD_SCHEDULE_H
#define FLOOD_SCHEDULE_H

/* Neither function requires pg_cron, or the privilege to use it. */
extern void schedule_remove(const char *model);
extern void schedule_change_owner(const char *model, Oid owner);

#endif
