/*
 * differential_evolution.c
 *		Differential evolution of the rainfall-runoff parameters, one candidate per vector lane.
 *
 * A forecast starts from the last observation, so the objective emphasizes changes in flow over the
 * flow itself. Each parameter set is fitted from its own random start to its own objective, and the
 * mean of the sets is more accurate than any one of them.
 */
#include "forecast/config/defaults.h"
#include "forecast/hydrology/differential_evolution.h"
#include "math/min_max.h"

/*
 * The minimum cost of a candidate in simulated steps, since mutation and crossover take time too.
 */
#define MIN_SIMULATION_COST 150

/* The objective compares the changes value[step] - lag_coefficient * value[step - lag]. */
typedef struct Objective
{
	int step_count;
	int lag;
	float lag_coefficient;
	float *weights; /* sum to 1; 0 where the observed change is missing */
	float *changes; /* observed changes minus mean_change */
	double mean_change;
} Objective;

#define SIMD_TEMPLATE "forecast/hydrology/differential_evolution_kernels.h"
#include "math/simd_compile.h"

typedef struct Candidate
{
	float genes[RUNOFF_PARAMETER_COUNT]; /* the parameters, normalized to [0, 1] */
	float fitness;                       /* explained variance of the observed changes */
	float offset;
	float gain;
} Candidate;

typedef struct Search
{
	const RunoffHistory *history;
	Objective objective;
	float *sqrt_flows;
	Random *random;
} Search;

/* The variant selects the emphasis on absolute flow and on peaks, so that the searches differ. */
static void
initialize_objective(Search *search, int variant)
{
	static const float lag_coefficients[] = {0.7F, 0.3F, 0.85F, 0.5F};
	static const float peak_weights[] = {1, 2, 0};
	const RunoffHistory *history = search->history;
	Objective *objective = &search->objective;
	int block_steps =
		(int) fmin(BOOTSTRAP_BLOCK_DAYS / history->step_days, history->step_count / 20.0 + 1);
	float block_weight = 1;
	double total_weight = 0;

	objective->lag_coefficient = lag_coefficients[variant % 4];
	objective->mean_change = 0;
	for (int step = int_max(history->warm_up_steps, objective->lag); step < history->step_count;
		 step++)
	{
		float change = history->target[step] -
					   objective->lag_coefficient * history->target[step - objective->lag];

		if (step % block_steps == 0 && variant > 0)
			block_weight = 0.01F - logf(1 - (float) random_uniform(search->random) * 0.999F);
		objective->changes[step] = isnan(change) ? 0 : change;
		objective->weights[step] =
			isnan(change)
				? 0
				: block_weight * (1 + peak_weights[variant % 3] * fmaxf(0, history->target[step]));
		total_weight += objective->weights[step];
	}
	for (int step = 0; step < history->step_count && total_weight > 0; step++)
	{
		objective->weights[step] /= (float) total_weight;
		objective->mean_change += objective->weights[step] * objective->changes[step];
	}
	for (int step = 0; step < history->step_count; step++)
		objective->changes[step] -= (float) objective->mean_change;
}

/*
 * Sets each candidate's fitness, offset and gain. Regression gives the last two without a search.
 */
static void
evaluate_population(const Search *search, Candidate *candidates)
{
	float parameters[RUNOFF_PARAMETER_COUNT][EVOLUTION_POPULATION];
	float sums[3][EVOLUTION_POPULATION];

	for (int i = 0; i < RUNOFF_PARAMETER_COUNT; i++)
		for (int lane = 0; lane < EVOLUTION_POPULATION; lane++)
			parameters[i][lane] = runoff_decode_parameter(i, candidates[lane].genes[i]);
	runoff_simulate(&(RunoffSimulation){.lane_count = EVOLUTION_POPULATION,
										.step_days = search->history->step_days,
										.parameters = parameters[0],
										.forcing = search->history->forcing,
										.step_count = search->history->step_count,
										.sqrt_flows = search->sqrt_flows});
	SIMD_CALL(sum_changes)(&search->objective, search->sqrt_flows, sums);

	for (int lane = 0; lane < EVOLUTION_POPULATION; lane++)
	{
		Candidate *candidate = &candidates[lane];

		/*
		 * The 0.1% margin keeps rounding error in a nearly constant flow from counting as fitness.
		 */
		float variance = 1.001F * sums[1][lane] - sums[0][lane] * sums[0][lane] + 1e-6F;

		candidate->gain = fmaxf(0, sums[2][lane] / variance);
		candidate->fitness = candidate->gain * sums[2][lane];
		candidate->offset =
			((float) search->objective.mean_change - candidate->gain * sums[0][lane]) /
			(1 - search->objective.lag_coefficient);
	}
}

/* Moves the EVOLUTION_ELITE_COUNT fittest candidates to the front, in descending fitness. */
static void
rank_elite(Candidate *population)
{
	for (int rank = 0; rank < EVOLUTION_ELITE_COUNT; rank++)
	{
		int best = rank;

		for (int i = rank + 1; i < EVOLUTION_POPULATION; i++)
			best = population[i].fitness > population[best].fitness ? i : best;
		Candidate displaced = population[rank];
		population[rank] = population[best];
		population[best] = displaced;
	}
}

/*
 * Current-to-pbest mutation with binomial crossover: a step toward an elite candidate, plus the
 * difference between two random ones.
 */
static Candidate
mutate_and_cross(const Candidate *population, const Candidate *parent, Random *random)
{
	const Candidate *elite = &population[random_index(random, EVOLUTION_ELITE_COUNT)];
	const Candidate *from = &population[random_index(random, EVOLUTION_POPULATION)];
	const Candidate *to = &population[random_index(random, EVOLUTION_POPULATION)];
	float mutation_factor = (float) (0.4 + 0.5 * random_uniform(random));
	Candidate child = *parent;

	for (int i = 0; i < RUNOFF_PARAMETER_COUNT; i++)
	{
		float gene = parent->genes[i];
		float mutant =
			gene + mutation_factor * (elite->genes[i] - gene + to->genes[i] - from->genes[i]);

		if (random_uniform(random) < EVOLUTION_CROSSOVER_RATE)
			child.genes[i] = mutant < 0 ? gene / 2 : mutant > 1 ? (gene + 1) / 2 : mutant;
	}
	return child;
}

static void
evolve_population(const Runtime *runtime, const Search *search, int generation_count,
				  Candidate *population)
{
	Candidate children[EVOLUTION_POPULATION];

	for (int lane = 0; lane < EVOLUTION_POPULATION; lane++)
		for (int i = 0; i < RUNOFF_PARAMETER_COUNT; i++)
			population[lane].genes[i] = (float) random_uniform(search->random);
	evaluate_population(search, population);
	rank_elite(population);
	for (int generation = 1; generation < generation_count; generation++)
	{
		runtime->check_interrupt();
		for (int lane = 0; lane < EVOLUTION_POPULATION; lane++)
			children[lane] = mutate_and_cross(population, &population[lane], search->random);
		evaluate_population(search, children);
		for (int lane = 0; lane < EVOLUTION_POPULATION; lane++)
			if (children[lane].fitness > population[lane].fitness)
				population[lane] = children[lane];
		rank_elite(population);
	}
}

static double
count_budgeted_generations(const EvolutionTask *task, int step_count)
{
	return task->compute_budget /
		   ((double) int_max(step_count, MIN_SIMULATION_COST) * EVOLUTION_POPULATION);
}

/* On a small budget, a few converged searches are more accurate than many short ones. */
int
evolution_count_searches(const EvolutionTask *task, int step_count)
{
	double budgeted_generations = count_budgeted_generations(task, step_count);

	return (int) fmax(1,
					  fmin(task->set_count, budgeted_generations / EVOLUTION_TARGET_GENERATIONS));
}

void
evolution_run_search(const Runtime *runtime, const RunoffHistory *history,
					 const EvolutionTask *task, int search_index, Random random,
					 RunoffModel *runoff_model)
{
	Search search = {
		.history = history,
		.objective = {.step_count = history->step_count,
					  .lag = (int) fmin(OBJECTIVE_LAG_DAYS / history->step_days, 24),
					  .weights = runtime->allocate(history->step_count, sizeof(float)),
					  .changes = runtime->allocate(history->step_count, sizeof(float))},
		.sqrt_flows =
			runtime->allocate((size_t) history->step_count * EVOLUTION_POPULATION, sizeof(float)),
		.random = &random};
	double budgeted_generations =
		count_budgeted_generations(task, history->step_count) / task->search_count;
	Candidate population[EVOLUTION_POPULATION];

	initialize_objective(&search, task->first_set + search_index);
	evolve_population(runtime, &search,
					  (int) fmax(EVOLUTION_MIN_GENERATIONS,
								 fmin(EVOLUTION_MAX_GENERATIONS, budgeted_generations)),
					  population);
	for (int set_offset = search_index; set_offset < task->set_count;
		 set_offset += task->search_count)
	{
		const Candidate *chosen = &population[set_offset / task->search_count];
		int set = task->first_set + set_offset;

		for (int i = 0; i < RUNOFF_PARAMETER_COUNT; i++)
			runoff_model->parameters[i][set] = runoff_decode_parameter(i, chosen->genes[i]);
		runoff_model->offset[set] = chosen->offset;
		runoff_model->gain[set] = chosen->gain;
	}
	runtime->release(search.sqrt_flows);
	runtime->release(search.objective.weights);
	runtime->release(search.objective.changes);
}

void
evolution_serialize_result(Codec *codec, const EvolutionTask *task, int search_index,
						   RunoffModel *runoff_model)
{
	for (int set_offset = search_index; set_offset < task->set_count;
		 set_offset += task->search_count)
	{
		int set = task->first_set + set_offset;

		for (int i = 0; i < RUNOFF_PARAMETER_COUNT; i++)
			codec_raw(codec, &runoff_model->parameters[i][set], sizeof(float));
		codec_raw(codec, &runoff_model->offset[set], sizeof(float));
		codec_raw(codec, &runoff_model->gain[set], sizeof(float));
	}
	codec_raw(codec, runoff_model->climatology, sizeof(runoff_model->climatology));
}
