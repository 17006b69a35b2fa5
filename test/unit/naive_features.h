/*
 * naive_features.h
 *		A reference implementation of every feature kind, for comparison with extract_features.
 *
 * It loops over the rows of a daily series in double precision, without dense windows or prefix
 * sums. It shares only runoff_simulate with the feature code, and runs it once from the restart.
 * Forward filling is not implemented, and all inputs must be future covariates.
 */
#ifndef FLOOD_TEST_NAIVE_FEATURES_H
#define FLOOD_TEST_NAIVE_FEATURES_H

#include "forecast/features/feature_context.h"

typedef struct NaiveContext
{
	const FeatureSpec *spec;
	const SeriesParameters *parameters;
	const Series *series;
	int64_t issue_step;
	InputMask mask; /* covariate_column must be 0 */

	/* The runoff simulation, with one row per step from simulation_start to the last lead. */
	int64_t simulation_start;
	float *root_flows;
	float *reservoirs;
} NaiveContext;

/* Sets the simulation fields of context from the others. Requires spec->has_runoff_model. */
extern void naive_simulate_runoff(NaiveContext *context);

/* Returns the value of feature before center and gain. Fails the test for an unknown kind. */
extern double naive_compute_feature(const NaiveContext *context, const Feature *feature);

#endif
