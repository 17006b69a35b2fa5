/*
 * parallel_training.c
 *		The worker entry points, and the serialization of their input, for each kind of training.
 */
#include "postgres.h"

#include "fmgr.h"

#include "pg/common/server_runtime.h"
#include "pg/parallel/parallel_executor.h"
#include "pg/parallel/parallel_training.h"
#include "pg/time/time_grid.h"

extern PGDLLEXPORT void flood_train_worker(dsm_segment *segment, shm_toc *toc);
extern PGDLLEXPORT void flood_fit_worker(dsm_segment *segment, shm_toc *toc);

typedef struct TrainCall
{
	Schema schema;
	Dataset data;
	int horizon;
	const ForecastOptions *options;
	TrainingResult training;
} TrainCall;

typedef struct FitCall
{
	TrainingSet examples;
	const NetworkOptions *options;
	int members;
	MlpModel network;
	FitOutcome outcome;
} FitCall;

static void
serialize_train_call(Codec *codec, void *object)
{
	TrainCall *call = object;
	Dataset *data = &call->data;

	schema_serialize(codec, &call->schema);
	codec_int(codec, &call->horizon, 1, MAX_HORIZON);
	call->options = parallel_share_bytes(codec, call->options, sizeof(ForecastOptions));
	codec_raw(codec, &data->sample_limit, sizeof(size_t));
	codec_raw(codec, &data->allows_full_example_buffer, sizeof(bool));
	data->series =
		codec_list(codec, data->series, &data->series_count, 1, PG_INT32_MAX, sizeof(Series), 1);
	for (Series *series = data->series; series < data->series + data->series_count; series++)
	{
		int64_t row_count = (int64_t) series->row_count;

		codec_text(codec, &series->name);
		codec_int(codec, &series->column_count, 0, MAX_COLUMNS);
		codec_int64(codec, &row_count, 0, MAX_STEP_INDEX);
		series->row_count = (size_t) row_count;
		series->rows = parallel_share_bytes(codec, series->rows,
											series->row_count * get_row_size(series->column_count));
		codec_raw(codec, &series->archive.run_count, sizeof(size_t));
		codec_bool(codec, &series->archive.is_dense);
		series->archive.rows = parallel_share_bytes(codec, series->archive.rows,
													series->archive.run_count * call->horizon *
														get_row_size(series->column_count));
	}
	if (codec->is_reading && codec_is_valid(codec))
		data->timeline = time_grid_get_timeline(time_grid_create(&call->schema));
}

static void
run_train_call(const Runtime *runtime, void *object)
{
	TrainCall *call = object;

	call->training =
		forecaster_train(runtime, &call->schema, &call->data, call->horizon, call->options);
}

static const ParallelTask train_task = {"flood_train_worker", serialize_train_call, run_train_call};

void
flood_train_worker(dsm_segment *segment, shm_toc *toc)
{
	parallel_run_worker(&train_task, &(TrainCall){0}, segment, toc);
}

TrainingResult
parallel_train(const Runtime *runtime, const Schema *schema, const Dataset *data, int horizon,
			   const ForecastOptions *options)
{
	TrainCall call = {.schema = *schema, .data = *data, .horizon = horizon, .options = options};

	parallel_run_leader(&train_task, &call);
	return call.training;
}

static void
serialize_fit_call(Codec *codec, void *object)
{
	FitCall *call = object;
	TrainingSet *examples = &call->examples;
	int64_t count = (int64_t) examples->count;
	bool has_order = examples->order != NULL;

	call->options = parallel_share_bytes(codec, call->options, sizeof(NetworkOptions));
	codec_int(codec, &call->members, AUTOMATIC, MAX_MEMBERS);
	codec_int(codec, &examples->inputs, 1, MAX_EXAMPLE_WIDTH);
	codec_int(codec, &examples->outputs, 1, MAX_EXAMPLE_WIDTH);
	codec_int64(codec, &count, 1, UINT32_MAX);
	codec_bool(codec, &has_order);
	examples->count = (size_t) count;
	examples->values = parallel_share_bytes(
		codec, examples->values, sizeof(double) * count * (examples->inputs + examples->outputs));
	if (has_order)
		examples->order = parallel_share_bytes(codec, examples->order, sizeof(uint32_t) * count);
}

static void
run_fit_call(const Runtime *runtime, void *object)
{
	FitCall *call = object;

	call->network = (MlpModel){0};
	call->outcome =
		network_fit_mlp(runtime, &call->examples, *call->options, call->members, &call->network);
}

static const ParallelTask fit_task = {"flood_fit_worker", serialize_fit_call, run_fit_call};

void
flood_fit_worker(dsm_segment *segment, shm_toc *toc)
{
	parallel_run_worker(&fit_task, &(FitCall){0}, segment, toc);
}

FitOutcome
parallel_fit_mlp(const TrainingSet *examples, NetworkOptions options, int members,
				 MlpModel *network)
{
	FitCall call = {.examples = *examples, .options = &options, .members = members};

	parallel_run_leader(&fit_task, &call);
	*network = call.network;
	return call.outcome;
}
