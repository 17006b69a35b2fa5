/*
 * pca.h
 *		Principal components: the Karhunen-Loeve transform of centered inputs.
 */
#ifndef FLOOD_PCA_H
#define FLOOD_PCA_H

#include "learn/learner_options.h"
#include "learn/training_set.h"

typedef struct Pca
{
	int inputs;
	int components;
	double *means;
	double *eigenvalues; /* of the sample covariance, one per input, in descending order */
	double *axes;        /* components x inputs; unit vectors */
} Pca;

/*
 * Accepts up to MAX_PCA_INPUTS inputs, which are centered but not scaled. Keeps between 1 and
 * training_set->inputs components.
 */
extern Pca pca_fit(const Runtime *runtime, const TrainingSet *training_set,
				   const PcaOptions *options);

/* Returns the fraction of the variance that the components explain. */
extern double pca_get_explained_variance(const Pca *pca);

extern void pca_project(const Pca *pca, const double *input, double *projection);
extern void pca_reconstruct(const Pca *pca, const double *projection, double *input);

/* object is a Pca. */
extern void pca_serialize(Codec *codec, void *object);

#endif
