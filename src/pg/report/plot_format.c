/*
 * plot_format.c
 *		Formatting a model's titles, dates and values for plots.
 */
#include "postgres.h"

#include "pg/report/plot_format.h"

const char *
plot_get_target_name(const PlotContext *plot)
{
	return plot->model->forecaster->schema.columns[TARGET_COLUMN].name;
}

const char *
plot_get_series_name(const PlotContext *plot, const SeriesRows *rows)
{
	return schema_has_series(&plot->model->forecaster->schema) ? rows->series.name
															   : plot->model->name;
}

const char *
plot_get_future_inputs_name(const PlotContext *plot)
{
	return plot->is_river ? "the weather that was later observed"
						  : "the inputs that were later observed";
}

char *
plot_format_title(const PlotContext *plot, const char *kind, const char *series)
{
	if (series == NULL || series[0] == '\0')
		return psprintf("%s: %s", kind, plot->model->name);
	return psprintf("%s: %s (%s)", kind, series, plot->model->name);
}

char *
plot_format_date(const PlotContext *plot, int64 step_index)
{
	ShortText date = format_date(plot_get_x(plot, step_index), plot->source->timeline.step_days);

	return pstrdup(date.text);
}

char *
plot_format_short_date(const PlotContext *plot, int64 step_index)
{
	char *date = plot_format_date(plot, step_index);
	char *month = strchr(date, ' ');
	char *year = month != NULL ? strchr(month + 1, ' ') : NULL;

	if (year == NULL || plot->model->forecaster->schema.grid.unit == STEP_MONTHS)
		return date;
	return psprintf("%.*s%s", (int) (year - date), date, year + 1 + strcspn(year + 1, " "));
}

char *
plot_format_steps(const PlotContext *plot, int64 step_count)
{
	const Grid *grid = &plot->model->forecaster->schema.grid;

	return format_duration(grid_get_step_length(grid) * step_count);
}

double
plot_get_magnitude(const PlotContext *plot, double value)
{
	const ColumnSpec *target = &plot->model->forecaster->schema.columns[TARGET_COLUMN];
	double target_range = target->max - target->min;

	return target_range > 0 ? Min(Max(fabs(value), target_range / 1e5), target_range) : fabs(value);
}

char *
plot_format_value(const PlotContext *plot, double value, int digits)
{
	ShortText number = format_number(value, plot_get_magnitude(plot, value) * pow(10, 1 - digits));
	char *end = number.text + strlen(number.text);

	/* Strip trailing zeros, so that a threshold of 300 prints as 300, not 300.0. */
	while (strchr(number.text, '.') != NULL && strchr(number.text, 'e') == NULL &&
		   strchr("0.", end[-1]) != NULL)
		*--end = '\0';
	return pstrdup(isnan(value) ? "n/a" : number.text);
}

char *
plot_format_score(double score)
{
	if (isnan(score))
		return pstrdup("n/a");
	return psprintf(score > -1e4 ? "%.2f" : "%.0e", fabs(score) < 0.005 ? 0 : score);
}

char *
plot_format_level_color(const LevelRisk *level, double opacity)
{
	int rank = level != NULL ? level->rank - 1 : 0;
	int level_count = level != NULL ? level->rank_count : 0;

	/* Yellow, orange, red, wine and indigo: the lightness falls as the rank rises. */
	static const int ramp[] = {0xd4c21a, 0xe69f00, 0xd55e00, 0x882255, 0x332288};
	int last_stop = lengthof(ramp) - 1;
	int first_stop = level_count == 1 ? 2 : level_count < last_stop;
	double position = first_stop + rank * fmin(1, (double) last_stop / Max(level_count - 1, 1));
	int stop = Min((int) position, last_stop - 1);
	int color = 0;

	for (int shift = 0; shift < 24; shift += 8)
	{
		int low = ramp[stop] >> shift & 0xff;
		int high = ramp[stop + 1] >> shift & 0xff;
		double channel = level != NULL ? low + (position - stop) * (high - low) : 0x55;

		color |= (int) lround(0xff + opacity * (channel - 0xff)) << shift;
	}
	return psprintf("#%06x", color);
}
