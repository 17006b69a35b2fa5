/*
 * series_names.h
 *		Choosing one name for a series whose key has several text forms that compare equal, such as
 *		'Olt' and 'OLT' in a citext column or under a case-insensitive collation.
 */
#ifndef FLOOD_SERIES_NAMES_H
#define FLOOD_SERIES_NAMES_H

#include "forecast/model/forecaster.h"
#include "pg/common/series_key.h"
#include "pg/ingest/row_buffer.h"

typedef struct SeriesNames SeriesNames;

/*
 * Creates the set of names for one call. In order of preference, a series gets its name in
 * forecaster, its name in the thresholds or the archive of model, or the first variant that is
 * read. Either argument may be NULL.
 */
extern SeriesNames *series_names_create(const Forecaster *forecaster, const char *model);

/* Adds a name that another process has chosen. It takes precedence over other variants. */
extern void series_names_add(SeriesNames *names, const char *text);

/*
 * Makes series_key_read return these names for series_key. Does nothing for a type whose equal
 * values have the same text.
 */
extern void series_names_attach(SeriesNames *names, SeriesKey *series_key);

/*
 * Renames each new series to the first of its variants in strcmp order, so that the name does not
 * depend on the row order. No row may be added to row_buffer afterward.
 */
extern void series_names_rename_new(const SeriesNames *names, RowBuffer *row_buffer);

#endif
