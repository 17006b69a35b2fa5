/*
 * issue.c
 *		The entry point of flood_issue.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "pg/operations/issue_rows.h"
#include "pg/operations/parallel_issue.h"

PG_FUNCTION_INFO_V1(flood_issue);

static ArchiveCounts
issue_model(const Model *model)
{
	const ForecastSource *source = forecast_source_open(model, NULL, NULL);
	LoadPlan plan = load_plan_create(source, issue_create_request(source));
	Archive *archive = archive_open(model, NULL);
	int forecast_count;

	if (!parallel_issue_try(&plan, archive, &forecast_count))
		forecast_count = issue_add_rows(&plan, archive);
	if (forecast_count == 0)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("the stored query of model \"%s\" returned no observations to issue from",
					   model->name),
				errhint("Check its source, and any row-level security policy on it. The query runs "
						"as the model's owner, with the settings that flood.models shows."));
	return archive_close(archive);
}

Datum
flood_issue(PG_FUNCTION_ARGS)
{
	char *name = access_get_name_argument(fcinfo, 0);

	/*
	 * Take the snapshot after the lock. An earlier one could overwrite the previous lock holder's
	 * rows with older data.
	 */
	access_lock(name, LOCK_ARCHIVE);
	PushActiveSnapshot(GetTransactionSnapshot());

	const Model *model = model_open(name, ACCESS_OWNER);
	ArchiveCounts counts = issue_model(model);
	DatumList row = datum_list_create_with_text(name);

	PopActiveSnapshot();
	datum_list_add_int(&row, model->version);
	datum_list_add_int(&row, counts.issued_count);
	datum_list_add_int(&row, counts.revised_count);
	datum_list_add_int(&row, counts.alert_count);
	return datum_list_return_row(fcinfo, &row);
}
