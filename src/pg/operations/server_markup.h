/*
 * server_markup.h
 *		Markup buffers that take text in the server's encoding, and return it as type text.
 */
#ifndef FLOOD_SERVER_MARKUP_H
#define FLOOD_SERVER_MARKUP_H

#include "plot/markup.h"

extern Markup *server_markup_create(void);
extern Datum server_markup_to_text(const Markup *markup);

#endif
