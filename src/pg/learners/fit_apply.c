/*
 * fit_apply.c
 *		flood_fit, flood_apply and flood_reconstruct.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "pg/common/arguments.h"
#include "pg/common/options.h"
#include "pg/common/server_runtime.h"
#include "pg/common/weights_io.h"
#include "pg/learners/array_loader.h"
#include "pg/learners/fit_apply.h"
#include "pg/parallel/parallel_training.h"

PG_FUNCTION_INFO_V1(flood_fit);
PG_FUNCTION_INFO_V1(flood_apply);
PG_FUNCTION_INFO_V1(flood_reconstruct);

typedef struct FitJob
{
	const char *query;
	LearnerOptions options;
	Learner learner;
} FitJob;

/* The most recently decoded weights of one call site. */
typedef struct LearnerCache
{
	MemoryContext context;
	struct varlena *key; /* the raw argument, so that a cache hit needs no detoasting */
	Learner learner;
	MlpPass *pass;
} LearnerCache;

static bool
is_network(WeightsKind kind)
{
	return kind != WEIGHTS_PCA && kind != WEIGHTS_SOM;
}

static Serializer
get_serializer(WeightsKind kind)
{
	if (is_network(kind))
		return network_serialize;
	return kind == WEIGHTS_PCA ? pca_serialize : som_serialize;
}

Learner
learner_decode(const bytea *weights)
{
	Learner learner;

	memset(&learner, 0, sizeof(learner));
	learner.kind = weights_get_kind(weights);
	if (learner.kind == WEIGHTS_FORECASTER)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("wrong kind of weights: \"forecaster\" is not a learner of flood_fit"),
				errhint("A forecaster's weights are used with flood_predict."));
	weights_decode(weights, get_serializer(learner.kind), &learner.as);
	return learner;
}

static WeightsKind
parse_learner_kind(const char *name)
{
	for (WeightsKind kind = WEIGHTS_MLP; kind <= WEIGHTS_SOM; kind++)
		if (strcmp(name, weights_get_kind_name(kind)) == 0)
			return kind;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown kind of learner \"%s\"", name),
			errhint("The kinds are mlp, perceptron, adaline, pca and som."));
}

static void
report_outcome(FitOutcome outcome, const MlpModel *network)
{
	if (outcome == FIT_TOO_LARGE)
		weights_reject_size();
	if (outcome == FIT_DIVERGED)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("training diverged by epoch %d", network->epochs),
				errhint("Lower option \"learning_rate\"."));
	if (outcome == FIT_INVALID_LABELS)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("a perceptron's outputs must be 0 and 1, or -1 and 1"),
			errhint(
				"Use a boolean expression as the output, or fit an adaline to numeric outputs."));
	if (network->is_threshold_unit && !network_has_converged(network))
		ereport(WARNING,
				errmsg_plural("the perceptron did not converge in %d epoch",
							  "the perceptron did not converge in %d epochs", network->epochs,
							  network->epochs),
				errhint("If the classes are linearly separable, raise option \"epochs\". "
						"Otherwise, fit an mlp."));
}

static void
check_sizes(WeightsKind kind, const TrainingSet *examples, const LearnerOptions *options)
{
	if ((kind == WEIGHTS_PCA || kind == WEIGHTS_ADALINE) && examples->inputs > MAX_PCA_INPUTS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("input has length %d, but the limit for %s is %d", examples->inputs,
					   weights_get_kind_name(kind), MAX_PCA_INPUTS));
	if (options->pca.components > examples->inputs)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"components\" is %d, but the input has length %d",
					   options->pca.components, examples->inputs));

	SomOptions som_options = som_choose_options(options->som, examples->count);

	if (kind == WEIGHTS_SOM &&
		sizeof(float) * som_options.rows * som_options.columns * examples->inputs >
			MAX_WEIGHTS_SIZE)
		weights_reject_size();
}

static FitOutcome
fit_network(const TrainingSet *examples, const LearnerOptions *options, Learner *learner)
{
	MlpModel *network = &learner->as.network;

	if (learner->kind == WEIGHTS_PERCEPTRON)
		return network_fit_perceptron(&server_runtime, examples, options->network, network);
	if (learner->kind == WEIGHTS_ADALINE)
		return network_fit_adaline(&server_runtime, examples, options->network, network);
	return parallel_fit_mlp(examples, options->network, options->members, network);
}

static void
run_fit(void *argument)
{
	FitJob *job = argument;
	Learner *learner = &job->learner;
	TrainingSet examples = load_training_set(job->query, is_network(learner->kind));

	check_sizes(learner->kind, &examples, &job->options);
	if (learner->kind == WEIGHTS_PCA)
		learner->as.pca = pca_fit(&server_runtime, &examples, &job->options.pca);
	else if (learner->kind == WEIGHTS_SOM)
		learner->as.som = som_fit(&server_runtime, &examples, &job->options.som);
	else
		report_outcome(fit_network(&examples, &job->options, learner), &learner->as.network);
}

Datum
flood_fit(PG_FUNCTION_ARGS)
{
	argument_reject_null(PG_ARGISNULL(0), "kind");
	argument_reject_null(PG_ARGISNULL(1), "query");

	WeightsKind kind = parse_learner_kind(argument_get_text(fcinfo, 0));
	FitJob job = {.query = argument_get_text(fcinfo, 1),
				  .options =
					  options_parse_learner(kind, PG_ARGISNULL(2) ? NULL : PG_GETARG_JSONB_P(2)),
				  .learner.kind = kind};

	/* Free the rows before returning: one statement may fit many learners. */
	MemoryContext fit_context =
		AllocSetContextCreate(CurrentMemoryContext, "flood_fit", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller_context = MemoryContextSwitchTo(fit_context);

	progress_run(psprintf("fitting %s", weights_get_kind_name(kind)), run_fit, &job);
	MemoryContextSwitchTo(caller_context);

	bytea *weights = weights_encode(kind, get_serializer(kind), &job.learner.as);

	MemoryContextDelete(fit_context);
	PG_RETURN_BYTEA_P(weights);
}

static const LearnerCache *
get_cached_learner(FunctionCallInfo fcinfo)
{
	LearnerCache *cache = fcinfo->flinfo->fn_extra;
	struct varlena *key = PG_GETARG_RAW_VARLENA_P(0);

	if (cache == NULL)
	{
		cache = MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(LearnerCache));
		cache->context =
			AllocSetContextCreate(fcinfo->flinfo->fn_mcxt, "flood_apply", ALLOCSET_DEFAULT_SIZES);
		fcinfo->flinfo->fn_extra = cache;
	}

	/* An in-memory TOAST pointer does not identify its contents, so it cannot be the key. */
	if (VARATT_IS_EXTERNAL(key) && !VARATT_IS_EXTERNAL_ONDISK(key))
		key = pg_detoast_datum(key);
	if (cache->key != NULL &&
		datumIsEqual(PointerGetDatum(cache->key), PointerGetDatum(key), false, -1))
		return cache;

	const bytea *weights = pg_detoast_datum_packed(key);

	cache->key = NULL;
	MemoryContextReset(cache->context);

	MemoryContext caller_context = MemoryContextSwitchTo(cache->context);

	cache->learner = learner_decode(weights);
	if (is_network(cache->learner.kind))
		cache->pass =
			mlp_pass_create(&server_runtime, cache->learner.as.network.members[0], 1, false);
	cache->key = (struct varlena *) DatumGetPointer(datumCopy(PointerGetDatum(key), false, -1));
	MemoryContextSwitchTo(caller_context);
	return cache;
}

static const double *
get_array_argument(FunctionCallInfo fcinfo, int count, const char *name)
{
	return get_array_values(PG_GETARG_ARRAYTYPE_P(1), &count, name, 0);
}

static Datum
build_result_array(const double *values, int count)
{
	Datum *elements = palloc(count * sizeof(Datum));

	for (int i = 0; i < count; i++)
	{
		if (!isfinite(values[i]))
			ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
					errmsg("the result overflows"),
					errdetail("The input is far outside the rows that were fitted."));
		elements[i] = Float8GetDatum(values[i]);
	}
	return PointerGetDatum(construct_array(elements, count, FLOAT8OID, sizeof(float8),
										   FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

static Datum
apply_network(FunctionCallInfo fcinfo, const MlpModel *network, MlpPass *pass)
{
	double *output = palloc(network->output.count * sizeof(double));

	network_apply(network, pass, get_array_argument(fcinfo, network->input.count, "input"), output);
	return build_result_array(output, network->output.count);
}

static Datum
apply_pca(FunctionCallInfo fcinfo, const Pca *pca)
{
	double *projection = palloc(pca->components * sizeof(double));

	pca_project(pca, get_array_argument(fcinfo, pca->inputs, "input"), projection);
	return build_result_array(projection, pca->components);
}

static Datum
apply_som(FunctionCallInfo fcinfo, const Som *som)
{
	const double *input = get_array_argument(fcinfo, som->scaling.count, "input");
	double distance;
	div_t unit_position =
		div(som_find_best_unit(&server_runtime, som, input, &distance), som->columns);
	double result[] = {unit_position.quot + 1, unit_position.rem + 1, distance};

	return build_result_array(result, lengthof(result));
}

Datum
flood_apply(PG_FUNCTION_ARGS)
{
	const LearnerCache *cache = get_cached_learner(fcinfo);
	const Learner *learner = &cache->learner;

	if (learner->kind == WEIGHTS_PCA)
		return apply_pca(fcinfo, &learner->as.pca);
	if (learner->kind == WEIGHTS_SOM)
		return apply_som(fcinfo, &learner->as.som);
	return apply_network(fcinfo, &learner->as.network, cache->pass);
}

Datum
flood_reconstruct(PG_FUNCTION_ARGS)
{
	const Learner *learner = &get_cached_learner(fcinfo)->learner;

	if (learner->kind != WEIGHTS_PCA)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("wrong kind of weights: \"%s\" is not \"pca\"",
					   weights_get_kind_name(learner->kind)));

	const Pca *pca = &learner->as.pca;
	double *input = palloc(pca->inputs * sizeof(double));

	pca_reconstruct(pca, get_array_argument(fcinfo, pca->components, "projection"), input);
	return build_result_array(input, pca->inputs);
}
