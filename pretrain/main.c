/*
 * main.c
 *		Pretrains the river network with the extension's own trainer.
 *
 * Usage: pretrain OUTPUT_FILE MILLIONS_OF_EXAMPLES < the output of pretrain/select-rows
 */
#include <err.h>
#include <stdlib.h>

#include "examples.h"
#include "forecast/model/river_network.h"

#define BATCH_SIZE 512
#define BUFFER_EXAMPLES (256 * BATCH_SIZE)
#define LEARNING_RATE 0.0012
#define WEIGHT_DECAY 0.08
#define MEAN_LOSS_WEIGHT 2.5F
#define SEED 0

static void *
allocate_memory(size_t count, size_t size)
{
	void *memory;

	if (posix_memalign(&memory, RUNTIME_ALIGNMENT, count * size) != 0)
		errx(EXIT_FAILURE, "cannot allocate %zu items of %zu bytes", count, size);
	return memset(memory, 0, count * size);
}

static void
ignore_interrupts(void)
{
}

static const Runtime runtime = {
	.allocate = allocate_memory, .release = free, .check_interrupt = ignore_interrupts};

static Mlp *
train_network(const CatchmentList *catchments, int fill_count)
{
	Random random = random_create(SEED, 0);
	Mlp *network =
		river_network_create(&runtime, 0, PRETRAINED_WIDTH, PRETRAINED_BLOCK_COUNT, 0, &random);
	NetworkTrainer trainer = {.mlp = network,
							  .pass = mlp_pass_create(&runtime, network, BATCH_SIZE, true),
							  .optimizer = optimizer_create(&runtime, OPTIMIZER_ADAMW, network),
							  .random = random_create(SEED, 1),
							  .schedule = SCHEDULE_WARMUP_DECAY,
							  .learning_rate = LEARNING_RATE,
							  .weight_decay = WEIGHT_DECAY,
							  .step_count = (int64_t) fill_count * (BUFFER_EXAMPLES / BATCH_SIZE)};
	Head head = river_head;

	head.mean_loss_weight = MEAN_LOSS_WEIGHT;

	ExampleArray examples =
		example_array_create(&runtime, &head, RIVER_INPUT_COUNT, BUFFER_EXAMPLES);

	for (int fill = 1; fill <= fill_count; fill++)
	{
		draw_examples(&runtime, catchments, &random, &examples);

		double loss = example_array_train(&examples, &trainer);

		if (!isfinite(loss))
			errx(EXIT_FAILURE, "training diverged in buffer %d", fill);
		printf("buffer %d of %d: loss %.4f\n", fill, fill_count, loss);
		(void) fflush(stdout);
	}
	return network;
}

static void
write_network(Mlp *network, const char *path)
{
	Codec codec = {.runtime = &runtime, .size = MAX_WEIGHTS_SIZE};

	mlp_serialize(&codec, &network);
	codec = (Codec){
		.runtime = &runtime, .bytes = allocate_memory(codec.position, 1), .size = codec.position};
	mlp_serialize(&codec, &network);

	FILE *file = codec_is_valid(&codec) ? fopen(path, "wb") : NULL;

	if (file == NULL || fwrite(codec.bytes, codec.size, 1, file) != 1 || fclose(file) != 0)
		err(EXIT_FAILURE, "cannot write the weights to %s", path);
	free(codec.bytes);
}

int
main(int argument_count, char **arguments)
{
	double millions = argument_count == 3 ? strtod(arguments[2], NULL) : 0;

	if (!(millions > 0 && millions <= 1e4))
		errx(EXIT_FAILURE, "usage: pretrain OUTPUT_FILE MILLIONS_OF_EXAMPLES < rows");

	CatchmentList catchments = read_catchments(stdin);

	write_network(train_network(&catchments, (int) ceil(1e6 * millions / BUFFER_EXAMPLES)),
				  arguments[1]);
	return EXIT_SUCCESS;
}
