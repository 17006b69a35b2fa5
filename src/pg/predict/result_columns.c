/*
 * result_columns.c
 *		Columns that the results of the forecasting functions share.
 */
#include "postgres.h"

#include "forecast/config/status_flags.h"
#include "pg/predict/result_columns.h"

static const struct
{
	StatusFlag flag;
	const char *label;
} status_labels[] = {
	{FLAG_NO_TARGET, "no target in the look-back"},
	{FLAG_STALE_TARGET, "stale target"},
	{FLAG_GAPS, "gaps"},
	{FLAG_SHORT_HISTORY, "short history"},
	{FLAG_NO_FUTURE_WEATHER, "no future weather"},
	{FLAG_BEYOND_RANGE, "inputs beyond the training range"},
	{FLAG_UNTRAINED_SERIES, "untrained series"},
	{FLAG_SUSPECT_OBSERVATION, "suspect observation"},
	{FLAG_INVALID_ROWS, "invalid rows"},
};

char *
format_status(int status_flags)
{
	StringInfoData status;

	if (status_flags == 0)
		return pstrdup("ok");
	initStringInfo(&status);
	for (size_t i = 0; i < lengthof(status_labels); i++)
		if (status_flags & status_labels[i].flag)
			appendStringInfo(&status, "%s%s", status.len > 0 ? ", " : "", status_labels[i].label);
	return status.data;
}

void
row_add_series(DatumList *row, const Model *model, const char *series)
{
	datum_list_add_text(row, schema_has_series(&model->forecaster->schema) ? series : NULL);
}

void
row_add_step_time(DatumList *row, const TimeGrid *time_grid, int64 step_index)
{
	datum_list_add_timestamptz(row, step_to_timestamptz(time_grid, step_index), false);
}
