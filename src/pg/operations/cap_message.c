/*
 * cap_message.c
 *		flood_format_cap: the privilege check and the XML escaping of CAP messages.
 *
 * control/routines/74_cap.sql builds the message. It cannot use xmlelement, because a server may be
 * built without libxml, and xmlelement passes on control characters that XML forbids.
 */
#include "postgres.h"

#include "pg/common/arguments.h"
#include "pg/operations/server_markup.h"
#include "pg/storage/model_acl.h"
#include "pg/storage/table_access.h"

enum
{
	ARG_MODEL,
	ARG_ALERT_ID,
	ARG_SENDER,
	ARG_AREA,
	ARG_STATUS
};

PG_FUNCTION_INFO_V1(flood_format_xml_element);
Datum
flood_format_xml_element(PG_FUNCTION_ARGS)
{
	Markup *markup = server_markup_create();

	markup_add_element(markup, argument_get_text(fcinfo, 0), argument_get_text(fcinfo, 1));
	return server_markup_to_text(markup);
}

PG_FUNCTION_INFO_V1(flood_format_cap);
Datum
flood_format_cap(PG_FUNCTION_ARGS)
{
	const char *name = access_get_name_argument(fcinfo, ARG_MODEL);
	DatumList parameters = datum_list_create_with_text(name);

	(void) access_check(name, ACCESS_FORECAST);
	argument_reject_null(PG_ARGISNULL(ARG_ALERT_ID), "alert_id");
	argument_reject_null(PG_ARGISNULL(ARG_SENDER), "sender");
	argument_reject_null(PG_ARGISNULL(ARG_STATUS), "status");
	datum_list_add_bigint(&parameters, PG_GETARG_INT64(ARG_ALERT_ID));
	for (int argument = ARG_SENDER; argument <= ARG_STATUS; argument++)
		datum_list_add_text(&parameters, argument_get_text(fcinfo, argument));
	return tables_execute("SELECT flood.format_cap($1, $2, $3, $4, $5)", &parameters).value;
}
