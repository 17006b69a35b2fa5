/*
 * forecaster.h
 *		A trained forecaster: the contents of its stored weights.
 */
#ifndef FLOOD_FORECASTER_H
#define FLOOD_FORECASTER_H

#include "forecast/config/format_constants.h"
#include "forecast/distribution/lead_copula.h"
#include "forecast/distribution/tail_shape.h"
#include "forecast/features/series_parameters.h"
#include "forecast/model/linear_baseline.h"
#include "forecast/model/quantile_head.h"
#include "learn/mlp.h"

/* retraining_count wraps at this value, which is a multiple of RUNOFF_SET_COUNT. */
#define MAX_RETRAINING_COUNT (1 << 30)

/* Random number streams. Member i uses stream i, and later runs are numbered in the higher bits. */
enum
{
	STREAM_EXAMPLES = MAX_MEMBERS,
	STREAM_SEARCH,
	STREAM_BASELINE,
	STREAM_EVALUATION,
	STREAM_RIVER,
	STREAM_WINDOW /* and one more for each further window network */
};

/* Prediction intervals are calibrated separately for each of these cases. */
typedef enum DataAvailability
{
	AVAILABILITY_COMPLETE,
	AVAILABILITY_STALE_TARGET,
	AVAILABILITY_NO_FUTURE,
	AVAILABILITY_WEATHER_RUN,    /* future covariates from a run with one member; not in format 1 */
	AVAILABILITY_NO_TEMPERATURE, /* in the past max_lag steps; not in format 1 */
	AVAILABILITY_COUNT
} DataAvailability;

/* The values of this enum are stored in weights. */
typedef enum ComponentKind
{
	COMPONENT_LOCAL, /* reads the FeatureSpec, and corrects the linear baseline */
	COMPONENT_RIVER, /* reads the river inputs and, if it has more inputs, the local ones */

	/* These read the History of a general model. */
	COMPONENT_WINDOW,          /* reads the latest values */
	COMPONENT_ADJUSTED_WINDOW, /* reads them without their season, and corrects the smoothing */
	COMPONENT_SMOOTHING,       /* this and the following kinds have no networks */
	COMPONENT_PERSISTENCE,
	COMPONENT_SEASONAL_NAIVE
} ComponentKind;

#define MAX_COMPONENTS 8

/* An ensemble of networks with the same inputs. A forecast blends the components' distributions. */
typedef struct Component
{
	int kind; /* a ComponentKind */
	float weight;
	int member_count;
	Mlp *members[MAX_MEMBERS]; /* all of the same shape */
} Component;

static inline bool
component_is_general(const Component *component)
{
	return component->kind >= COMPONENT_WINDOW;
}

static inline bool
component_has_networks(const Component *component)
{
	return component->kind < COMPONENT_SMOOTHING;
}

#define FOR_EACH_COMPONENT(component, model)                                                       \
	for (__typeof__ (&(model)->components[0])(component) = (model)->components;                    \
		 (component) < (model)->components + (model)->component_count; (component)++)

typedef struct Forecaster
{
	Schema schema;
	const char *name_encoding; /* PostgreSQL encoding of all names; "" if unknown */
	int horizon;
	int lookback;            /* issue step t reads no row before t - lookback + 1 */
	ForecastOptions options; /* as specified by the user */
	FeatureSpec spec;
	LinearBaseline *baselines;
	Head head;        /* of the local component */
	Head window_head; /* also describes a general model's blend */
	Head normal_head;
	float *interval_scales; /* one row of leads for each DataAvailability */
	DomainRules domain_rules;
	LeadCopula copula;
	TailShape tail_shape;
	int series_count;
	SeriesParameters *trained_series; /* in strcmp order of name */
	int retraining_count;             /* also selects the next runoff parameter set to refit */
	int64_t epoch_examples;           /* in the last epoch of training */

	/* The data of the last training from scratch. All are 0 in format 1. */
	int64_t last_scratch_step;
	int64_t origin_count;
	int64_t archived_run_count;

	int component_count;
	Component components[MAX_COMPONENTS]; /* the first is COMPONENT_LOCAL */
} Forecaster;

/* Returns NULL for a series that the model was not trained on. */
extern const SeriesParameters *forecaster_find_series(const Forecaster *model, const char *name);
extern SeriesParameters *forecaster_edit_series(Forecaster *model, const char *name);

/*
 * Returns the steps to estimate an untrained series' parameters from. They are in the past, and
 * within the look-back, for a block of issue times that ends one look-back after their start. A
 * trained series gets an empty range.
 */
extern StepRange forecaster_choose_fit_steps(const Runtime *runtime, const Forecaster *model,
											 const Series *series, int64_t issue_step);

/* Whether some trained series stores the column as a running total. */
extern bool forecaster_has_counter(const Forecaster *model, int column);

/* Whether the target behaves like the flow of a river. */
extern bool forecaster_has_flow_target(const Forecaster *model);

/* Sets horizon and head from spec and options, except head.activation. */
extern void forecaster_derive_head(Forecaster *model);

extern const Head *forecaster_get_head(const Forecaster *model, const Component *component);
extern int forecaster_get_film_index(const Forecaster *model, const Component *component,
									 const SeriesParameters *parameters);

/* Writes each component's share of the forecasts of the series with the highest local_weight. */
extern void forecaster_get_shares(const Forecaster *model, double *shares);

/* Returns the origins that a series needs to be trained. */
extern size_t forecaster_get_min_origins(const Forecaster *model);

/* Returns the last training step over all series. */
extern int64_t forecaster_get_last_step(const Forecaster *model);

extern size_t forecaster_count_parameters(const Forecaster *model);

/*
 * Copies trained_series and the members. The other arrays are shared with model, so they must be
 * replaced and never modified in place.
 */
extern Forecaster *forecaster_copy(const Runtime *runtime, const Forecaster *model);

/* Resizes the members to series_count + 1 FiLM indexes. Index i copies old_film_indexes[i]. */
extern void forecaster_remap_film(const Runtime *runtime, Forecaster *model, int series_count,
								  const int *old_film_indexes);

/* Restores strcmp order after series were renamed. Each series keeps its FiLM parameters. */
extern void forecaster_sort_series(const Runtime *runtime, Forecaster *model);

/* The Serializer for weights of kind WEIGHTS_FORECASTER; object is a Forecaster. */
extern void forecaster_serialize(Codec *codec, void *object);

#endif
