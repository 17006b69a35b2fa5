/*
 * differential_evolution.h
 *		Calibrating the parameters of a rainfall-runoff model against a history.
 */
#ifndef FLOOD_DIFFERENTIAL_EVOLUTION_H
#define FLOOD_DIFFERENTIAL_EVOLUTION_H

#include "forecast/hydrology/runoff_model.h"
#include "math/random.h"

typedef struct RunoffHistory
{
	float step_days;
	int step_count;
	int warm_up_steps; /* initial steps that only fill the reservoirs */
	const Forcing *forcing;
	const float *target; /* transformed and mean-centered; NaN for missing */
} RunoffHistory;

/* Recalibrates set_count parameter sets from first_set on, by independent searches. */
typedef struct EvolutionTask
{
	/* approximate limit on simulated steps, over all candidates and searches */
	double compute_budget;

	int first_set;
	int set_count;
	int search_count;
} EvolutionTask;

/* Returns the number of searches that the task's budget covers for step_count steps of history. */
extern int evolution_count_searches(const EvolutionTask *task, int step_count);

/* Runs one search, which replaces every search_count-th set of the task from search_index on. */
extern void evolution_run_search(const Runtime *runtime, const RunoffHistory *history,
								 const EvolutionTask *task, int search_index, Random random,
								 RunoffModel *runoff_model);

/* Serializes the sets that one search replaced, and the climatology, for another process. */
extern void evolution_serialize_result(Codec *codec, const EvolutionTask *task, int search_index,
									   RunoffModel *runoff_model);

#endif
