/*
 * dataset_subsample.h
 *		Subsampling a dataset that does not fit in memory together with the training state.
 */
#ifndef FLOOD_DATASET_SUBSAMPLE_H
#define FLOOD_DATASET_SUBSAMPLE_H

#include "forecast/data/series.h"

/*
 * Returns the maximum number of rows to hold in memory during training. For a given column_count it
 * depends only on pg_flood.max_memory, not on current usage, so the weights are reproducible.
 */
extern size_t subsample_get_row_limit(int column_count);

/*
 * Returns the series of data in memory: complete if they fit, or else segments of each, with a
 * NOTICE.
 */
extern const Dataset *subsample_dataset(const Dataset *data);

#endif
