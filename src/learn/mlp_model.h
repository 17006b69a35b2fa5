/*
 * mlp_model.h
 *		A trained mlp, perceptron or adaline: an ensemble with input and output scaling.
 */
#ifndef FLOOD_MLP_MODEL_H
#define FLOOD_MLP_MODEL_H

#include "learn/mlp.h"
#include "learn/training_set.h"

typedef struct MlpModel
{
	Scaling input;
	Scaling output;
	int member_count;
	Mlp **members;          /* all of one shape; their outputs are averaged */
	bool is_threshold_unit; /* the scaled output is 1 if the raw output is positive, else 0 */
	bool is_classic;

	int64_t example_count; /* training rows, excluding validation rows */
	int epochs;

	/* Per epoch: the MSE of the scaled outputs, or a threshold unit's misclassification count. */
	double *training_errors;
	double *validation_errors; /* NULL when no rows were held out */
} MlpModel;

typedef enum FitOutcome
{
	FIT_DONE,
	FIT_DIVERGED,
	FIT_TOO_LARGE,     /* the weights would exceed MAX_WEIGHTS_SIZE */
	FIT_INVALID_LABELS /* a perceptron's labels are neither {0, 1} nor {-1, 1} */
} FitOutcome;

/* Each fills in network, which must be zeroed. An adaline accepts up to MAX_PCA_INPUTS inputs. */
extern FitOutcome network_fit_mlp(const Runtime *runtime, const TrainingSet *training_set,
								  NetworkOptions options, int members, MlpModel *network);
extern FitOutcome network_fit_perceptron(const Runtime *runtime, const TrainingSet *training_set,
										 NetworkOptions options, MlpModel *network);
extern FitOutcome network_fit_adaline(const Runtime *runtime, const TrainingSet *training_set,
									  NetworkOptions options, MlpModel *network);

/* Whether a perceptron's last epoch had no misclassification. */
extern bool network_has_converged(const MlpModel *network);

/* Predicts one row. pass must have the members' shape and a capacity of at least 1. */
extern void network_apply(const MlpModel *network, MlpPass *pass, const double *input,
						  double *output);

/*
 * Sets weights to the coefficients of one output in unscaled units, and returns its bias. Requires
 * a single member without hidden layers.
 */
extern double network_get_linear_weights(const MlpModel *network, int output, double *weights);

/* Counts the multiplications in one epoch of textbook backpropagation with one hidden layer. */
extern double count_classic_multiplications(const MlpShape *shape, int64_t example_count);

/* object is a Network. */
extern void network_serialize(Codec *codec, void *object);

#endif
