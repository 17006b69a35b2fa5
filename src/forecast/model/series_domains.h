/*
 * series_domains.h
 *		The domain of each series' target, from the options, the model and the latest rows.
 */
#ifndef FLOOD_SERIES_DOMAINS_H
#define FLOOD_SERIES_DOMAINS_H

#include "forecast/model/forecaster.h"
#include "forecast/model/predictive_distribution.h"

/*
 * Infers the domains of the model and of its series. is_new_model is
 * false for fine-tuning, which keeps the decision whether to infer them.
 */
extern void forecaster_fit_domains(const Runtime *runtime, Forecaster *model, const Dataset *data,
								   bool is_new_model);

/* Returns the domain that the rows in a range of steps show, under the model's rules. */
extern TargetDomain forecaster_infer_domain(const Runtime *runtime, const Forecaster *model,
											const Series *series, StepRange steps);

/*
 * Sets the domain of a forecast. Options "minimum" and "maximum" take precedence. An inferred
 * bound holds unless the datum has changed, or one of the forecast's latest rows is beyond it.
 */
extern void forecaster_resolve_domain(const Forecaster *model, Forecast *forecast,
									  TargetDomain series_domain, bool has_new_datum);

#endif
