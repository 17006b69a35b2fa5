/*
 * feature_templates.h
 *		The features that are generated for each column kind, each season and the runoff model.
 */
#ifndef FLOOD_FEATURE_TEMPLATES_H
#define FLOOD_FEATURE_TEMPLATES_H

#include "forecast/config/preset.h"
#include "forecast/features/column_classification.h"

typedef struct FeatureSpecBuilder
{
	const Schema *schema;
	const ColumnClassification *classification;
	double step_days;
	FeatureSpec spec;
	FeatureSet feature_set;
	float gain_multiplier; /* multiplies the gains of the column being added */
	bool is_baseline_only; /* whether this pass adds the features that the network does not get */
} FeatureSpecBuilder;

/* Both functions append to builder->spec, whose window lengths must be set. */
extern void add_column_features(FeatureSpecBuilder *builder, int column);
extern void add_shared_features(FeatureSpecBuilder *builder);

#endif
