/*
 * mlp.h
 *		A multilayer perceptron: its parameters, and batched forward and backward passes.
 */
#ifndef FLOOD_MLP_H
#define FLOOD_MLP_H

#include "learn/codec.h"
#include "learn/network_options.h"
#include "math/random.h"

#define MAX_MLP_INPUTS (1 << 20)
#define MAX_MLP_OUTPUTS (1 << 16)
#define MAX_FILM_COUNT 10001

typedef struct MlpShape
{
	int inputs;
	int outputs;
	int depth; /* hidden layers */
	int hidden[MAX_HIDDEN_LAYERS];
	int activation;           /* an Activation */
	int output_activation;    /* note that 0 is not ACTIVATION_IDENTITY */
	bool has_skip_connection; /* input-to-output matrix; ignored at depth 0 */
	int film_count;           /* FiLM sets (a scale and shift per hidden unit); may be 0 */

	/*
	 * Hidden layer 0 is linear and alone has FiLM. Each following pair of layers is a residual
	 * block, h + W2 * glu(W1 * h + b), where glu(a, g) = a * sigmoid(g). activation is ignored.
	 */
	bool is_residual;
} MlpShape;

/* Returns the shape of a residual network. width must be a multiple of SIMD_MAX_LANES. */
extern MlpShape mlp_create_residual_shape(int inputs, int outputs, int width, int block_count);

static inline bool
mlp_is_gated_layer(const MlpShape *shape, int layer)
{
	return shape->is_residual && layer % 2 == 1 && layer < shape->depth;
}

/* Whether the layer ends a residual block. Such a layer has no biases. */
static inline bool
mlp_is_block_output(const MlpShape *shape, int layer)
{
	return mlp_is_gated_layer(shape, layer - 1);
}

static inline int
mlp_count_film_layers(const MlpShape *shape)
{
	return shape->is_residual ? 1 : shape->depth;
}

/* Offsets are into the parameters. A matrix has a row of stride floats for each input. */
typedef struct MlpLayer
{
	int inputs;
	int units; /* of a gated layer: its values, and then as many gates */
	int stride;
	size_t weights;
	size_t biases;
	size_t film_offset; /* within one FiLM set: stride scales, then stride shifts */
} MlpLayer;

typedef struct Mlp
{
	MlpShape shape;
	MlpLayer layers[MAX_HIDDEN_LAYERS + 1]; /* the output layer is at shape.depth */
	size_t skip_connection;                 /* the offset of its matrix */

	/*
	 * Weights, then biases, then the FiLM sets. Rows are padded; padding never affects an output.
	 */
	float *parameters;
	size_t biases_start;
	size_t film_start;
	size_t film_size;
	size_t size;
} Mlp;

static inline size_t
mlp_get_film_offset(const Mlp *mlp, int film_index)
{
	return mlp->film_start + film_index * mlp->film_size;
}

/* Weights are drawn from N(0, 1 / fan_in); biases, scales and shifts are zero. */
extern Mlp *mlp_create(const Runtime *runtime, const MlpShape *shape, Random *random);

/* Zeroes the output layer's weights and the skip connection. */
extern void mlp_zero_output(Mlp *mlp);

extern Mlp *mlp_copy(const Runtime *runtime, const Mlp *mlp);

/* Returns a copy whose FiLM set i is the original's set sources[i], or zero if that is -1. */
extern Mlp *mlp_copy_remapping_film(const Runtime *runtime, const Mlp *mlp, int film_count,
									const int *sources);

/* Returns a copy with more inputs or FiLM sets. Their parameters are zero, so no output changes. */
extern Mlp *mlp_copy_extended(const Runtime *runtime, const Mlp *mlp, int inputs, int film_count);

extern void mlp_release(const Runtime *runtime, Mlp *mlp);

/* Excludes padding. Each parameter takes 4 bytes of the stored weights. */
extern size_t mlp_count_parameters(const MlpShape *shape);

/* Networks with the same shape can share an MlpPass. */
extern bool mlp_has_same_shape(const Mlp *a, const Mlp *b);

extern bool mlp_is_finite(const Runtime *runtime, const Mlp *mlp);

/* Reading sets *mlp to a new network, or to NULL on error. */
extern void mlp_serialize(Codec *codec, Mlp **mlp);

/* One layer's buffers in a pass. */
typedef struct MlpLayerPass
{
	int stride;
	float *sums; /* pre-activations before FiLM; aliases values without FiLM */
	float *values;
	float *derivatives;
	float *gradient; /* aliases values in a hidden layer */
} MlpLayerPass;

/*
 * The workspace for batches of up to capacity rows, for any network of one shape. Row r of the
 * input starts at input + r * input_stride. Strides are multiples of SIMD_MAX_LANES, and the
 * contents of the padding have no effect.
 */
typedef struct MlpPass
{
	const Runtime *runtime;
	int capacity;

	float *input; /* set by the caller; never modified by a pass */
	int input_stride;
	int *film_indexes; /* set by the caller: one per row, below film_count; initially 0 */
	float *output;
	float *output_gradient; /* set by the caller; mlp_backward may overwrite it */
	int output_stride;

	/* Same layout as the parameters. Of the FiLM sets, only those active in the batch are valid. */
	float *gradient;
	int active_film_count;
	int *active_film_indexes;
	bool *is_film_active;

	MlpLayerPass layers[MAX_HIDDEN_LAYERS + 1];
} MlpPass;

/* Unless is_training, the pass has no gradient buffers and uses less memory. */
extern MlpPass *mlp_pass_create(const Runtime *runtime, const Mlp *mlp, int capacity,
								bool is_training);
extern void mlp_pass_release(MlpPass *pass);

/* Computes output from input and film_indexes. A row's output is independent of the other rows. */
extern void mlp_forward(const Mlp *mlp, MlpPass *pass, int rows);

/*
 * Overwrites gradient by backpropagating output_gradient. Call it at most once per mlp_forward. The
 * rows' gradients are summed, so for a mean loss the caller divides output_gradient by rows.
 */
extern void mlp_backward(const Mlp *mlp, MlpPass *pass, int rows);

/*
 * Returns the sum of squared errors. For a training pass, also sets output_gradient to the gradient
 * of that sum / (2 * rows). targets has rows of output_stride floats.
 */
extern double mlp_compute_squared_loss(const Mlp *mlp, MlpPass *pass, const float *targets,
									   int rows);

#endif
