/*
 * model_cache.h
 *		A per-backend cache of decoded weights.
 */
#ifndef FLOOD_MODEL_CACHE_H
#define FLOOD_MODEL_CACHE_H

#include "forecast/model/forecaster.h"
#include "pg/common/weights_names.h"
#include "pg/storage/table_access.h"

/*
 * Returns the forecaster in the current row of version_scan, a scan of flood.model_version, or its
 * validation model if is_holdout. It stays valid until the current memory context is reset. Returns
 * NULL if the row has no such weights.
 */
extern const Forecaster *cache_get_forecaster(const char *model, const TableScan *version_scan,
											  bool is_holdout, EncodingHints evidence);

#endif
