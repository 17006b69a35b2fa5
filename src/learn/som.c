/*
 * som.c
 *		Online training of a self-organizing map, and best-matching unit search.
 */
#include "learn/som.h"

#include "math/eigen.h"
#include "math/min_max.h"
#include "math/random.h"
#include "math/simd.h"

#define DEFAULT_SIDE 10
#define DEFAULT_LEARNING_RATE 0.5
#define FINAL_RATE_FRACTION 0.02
#define FINAL_RADIUS 0.6
#define STEPS_PER_UNIT 500
#define BLOCK_UNITS ((size_t) SIMD_MAX_LANES)

/* The Gaussian neighborhood is truncated below this weight, which is at 4.3 radii. */
#define MIN_NEIGHBORHOOD_WEIGHT 1e-4F

typedef struct NearestUnit
{
	int unit;
	float squared_distance;
} NearestUnit;

typedef struct SomTrainer
{
	const Runtime *runtime;
	Som *som;
	size_t count;
	float *examples;
	float *x; /* grid coordinates of each unit */
	float *y;

	/* The learning rate and the radius are multiplied by their decay after each example. */
	double learning_rate;
	double radius;
	double learning_rate_decay;
	double radius_decay;
} SomTrainer;

static inline int
count_units(const Som *som)
{
	return som->rows * som->columns;
}

/*
 * Units are interleaved in blocks of BLOCK_UNITS, so that kernels read the codebook sequentially.
 */
static inline size_t
get_codebook_index(const Som *som, size_t unit, size_t input)
{
	return (unit / BLOCK_UNITS * som->scaling.count + input) * BLOCK_UNITS + unit % BLOCK_UNITS;
}

#define SIMD_TEMPLATE "learn/som_kernels.h"
#include "math/simd_compile.h"

static size_t
get_codebook_size(const Som *som)
{
	return (size_t) simd_pad_count(count_units(som)) * som->scaling.count;
}

static double
unscale_distance(const Som *som, double squared_distance)
{
	return sqrt(squared_distance) * som->scaling.scales[0];
}

double
som_get_weight(const Som *som, int unit, int input)
{
	return som->scaling.means[input] +
		   som->scaling.scales[input] * som->codebook[get_codebook_index(som, unit, input)];
}

void
som_get_position(const Som *som, int unit, double *x, double *y)
{
	int row = unit / som->columns;
	bool is_hexagonal = som->topology == TOPOLOGY_HEXAGONAL;

	*x = unit % som->columns + (is_hexagonal && row % 2 == 1 ? 0.5 : 0);
	*y = row * (is_hexagonal ? sqrt(0.75) : 1);
}

int
som_find_best_unit(const Runtime *runtime, const Som *som, const double *input, double *distance)
{
	float *scaled = runtime->allocate(som->scaling.count, sizeof(float));

	scaling_apply(&som->scaling, input, scaled);
	NearestUnit best = SIMD_CALL(find_nearest_unit)(som, scaled, -1);

	runtime->release(scaled);
	*distance = unscale_distance(som, best.squared_distance);
	return best.unit;
}

SomOptions
som_choose_options(SomOptions options, size_t example_count)
{
	options.rows = (int) resolve_option(options.rows, DEFAULT_SIDE);
	options.columns = (int) resolve_option(options.columns, DEFAULT_SIDE);
	options.epochs = (int) resolve_option(
		options.epochs, fmin(1000, 9 + ceil(STEPS_PER_UNIT * options.rows * options.columns /
											(double) example_count)));
	options.learning_rate = resolve_option(options.learning_rate, DEFAULT_LEARNING_RATE);
	options.radius = resolve_option(options.radius, int_max(options.rows, options.columns) / 2.0);
	return options;
}

static Scaling
fit_isotropic_scaling(const Runtime *runtime, const TrainingSet *training_set)
{
	Scaling scaling = scaling_fit(runtime, training_set, 0, training_set->inputs);
	double scale = sqrt(dot_product(scaling.scales, scaling.scales, scaling.count));

	for (int i = 0; i < scaling.count; i++)
		scaling.scales[i] = scale > 0 ? scale : 1;
	return scaling;
}

static const float *
get_example(const SomTrainer *trainer, size_t index)
{
	return trainer->examples + index * trainer->som->scaling.count;
}

/* Computes each unit's grid position, and initializes its weights to an example. */
static void
initialize_units(SomTrainer *trainer, const uint32_t *order)
{
	const Runtime *runtime = trainer->runtime;
	Som *som = trainer->som;

	som->codebook = runtime->allocate(get_codebook_size(som), sizeof(float));
	trainer->x = runtime->allocate(simd_pad_count(count_units(som)), sizeof(float));
	trainer->y = runtime->allocate(simd_pad_count(count_units(som)), sizeof(float));
	for (int unit = 0; unit < count_units(som); unit++)
	{
		const float *example = get_example(trainer, order[unit % trainer->count]);
		double x;
		double y;

		som_get_position(som, unit, &x, &y);
		trainer->x[unit] = (float) x;
		trainer->y[unit] = (float) y;
		for (int i = 0; i < som->scaling.count; i++)
			som->codebook[get_codebook_index(som, unit, i)] = example[i];
		runtime->check_interrupt();
	}
}

static void
run_epoch(SomTrainer *trainer, const uint32_t *order)
{
	for (size_t index = 0; index < trainer->count; index++)
	{
		const float *input = get_example(trainer, order[index]);
		uint64_t saved_fp_control = simd_flush_denormals();
		NearestUnit winner = SIMD_CALL(find_nearest_unit)(trainer->som, input, -1);

		SIMD_CALL(update_units)(trainer, input, winner.unit);
		simd_restore_denormals(saved_fp_control);
		trainer->learning_rate *= trainer->learning_rate_decay;
		trainer->radius *= trainer->radius_decay;
		trainer->runtime->check_interrupt();
	}
}

/* Sets the quantization and topographic errors, and returns the former. */
static double
measure_errors(const SomTrainer *trainer)
{
	Som *som = trainer->som;
	double distance_sum = 0;
	double non_adjacent_count = 0;

	for (size_t index = 0; index < trainer->count; index++)
	{
		NearestUnit first = SIMD_CALL(find_nearest_unit)(som, get_example(trainer, index), -1);
		NearestUnit second =
			SIMD_CALL(find_nearest_unit)(som, get_example(trainer, index), first.unit);

		/* Diagonal neighbors are 1.41 apart, and non-adjacent units at least 1.73. */
		non_adjacent_count += hypotf(trainer->x[first.unit] - trainer->x[second.unit],
									 trainer->y[first.unit] - trainer->y[second.unit]) > 1.5F;
		distance_sum += unscale_distance(som, first.squared_distance);
		trainer->runtime->check_interrupt();
	}
	som->topographic_error = non_adjacent_count / (double) trainer->count;
	som->quantization_error = distance_sum / (double) trainer->count;
	return som->quantization_error;
}

/* Returns the maximum distance of a unit from previous_codebook, and updates that copy. */
static double
measure_max_displacement(const SomTrainer *trainer, float *previous_codebook)
{
	const Som *som = trainer->som;
	double max_squared_distance = 0;

	for (int unit = 0; unit < count_units(som); unit++)
	{
		double squared_distance = 0;

		for (int i = 0; i < som->scaling.count; i++)
		{
			size_t index = get_codebook_index(som, unit, i);
			double displacement = som->codebook[index] - previous_codebook[index];

			squared_distance += displacement * displacement;
			previous_codebook[index] = som->codebook[index];
		}
		max_squared_distance = fmax(max_squared_distance, squared_distance);
		trainer->runtime->check_interrupt();
	}
	return unscale_distance(som, max_squared_distance);
}

static void
train_map(SomTrainer *trainer, const SomOptions *options)
{
	const Runtime *runtime = trainer->runtime;
	Som *som = trainer->som;
	Random random = random_create(options->seed, 0);
	uint32_t *order = create_random_permutation(runtime, &random, trainer->count);
	float *previous_codebook = NULL;

	initialize_units(trainer, order);
	if (options->min_change > 0)
	{
		previous_codebook = runtime->allocate(get_codebook_size(som), sizeof(float));
		measure_max_displacement(trainer, previous_codebook);
	}
	while (som->epochs < options->epochs && som->stop == SOM_STOP_EPOCHS)
	{
		random_shuffle(runtime, &random, order, trainer->count);
		run_epoch(trainer, order);
		som->epochs++;
		if (options->target_error > 0 && measure_errors(trainer) <= options->target_error)
			som->stop = SOM_STOP_ERROR;
		else if (previous_codebook != NULL &&
				 measure_max_displacement(trainer, previous_codebook) <= options->min_change)
			som->stop = SOM_STOP_CHANGE;
		runtime->report_progress((double) som->epochs / options->epochs);
	}
	measure_errors(trainer);
	runtime->release(previous_codebook);
	runtime->release(order);
}

Som
som_fit(const Runtime *runtime, const TrainingSet *training_set, const SomOptions *options)
{
	SomOptions resolved = som_choose_options(*options, training_set->count);
	double step_fraction = 1 / ((double) resolved.epochs * (double) training_set->count);
	Som som = {.rows = resolved.rows,
			   .columns = resolved.columns,
			   .topology = resolved.topology,
			   .scaling = fit_isotropic_scaling(runtime, training_set)};
	SomTrainer trainer = {.runtime = runtime,
						  .som = &som,
						  .count = training_set->count,
						  .examples = scaling_apply_all(runtime, &som.scaling, training_set, 0),
						  .learning_rate = resolved.learning_rate,
						  .radius = resolved.radius,
						  .learning_rate_decay = pow(FINAL_RATE_FRACTION, step_fraction),
						  .radius_decay =
							  pow(fmin(1, FINAL_RADIUS / resolved.radius), step_fraction)};

	train_map(&trainer, &resolved);
	runtime->release(trainer.examples);
	runtime->release(trainer.x);
	runtime->release(trainer.y);
	return som;
}

void
som_serialize(Codec *codec, void *object)
{
	Som *som = object;
	int inputs = som->scaling.count;

	codec_int(codec, &som->rows, 1, MAX_SOM_SIDE);
	codec_int(codec, &som->columns, 1, MAX_SOM_SIDE);
	codec_int(codec, &som->topology, 0, TOPOLOGY_HEXAGONAL);
	codec_int(codec, &som->epochs, 1, MAX_EPOCHS);
	codec_int(codec, &som->stop, 0, SOM_STOP_CHANGE);
	codec_double(codec, &som->quantization_error);
	codec_double(codec, &som->topographic_error);
	codec_int(codec, &inputs, 1, MAX_EXAMPLE_WIDTH);
	scaling_serialize(codec, &som->scaling, inputs);

	size_t units = count_units(som);

	if (codec_check_remaining(codec, units * inputs, sizeof(float)) && codec->is_reading)
		som->codebook = codec->runtime->allocate(get_codebook_size(som), sizeof(float));
	for (int i = 0; i < inputs && codec_is_valid(codec); i++)
		for (size_t first = 0; first < units; first += BLOCK_UNITS)
			codec_floats(codec, som->codebook + get_codebook_index(som, first, i),
						 size_min(BLOCK_UNITS, units - first));
}
