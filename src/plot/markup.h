/*
 * markup.h
 *		A growable SVG or HTML buffer, with escaping for all untrusted text.
 *
 * The document is a single line of ASCII without backslashes, so neither a client encoding nor COPY
 * alters it.
 */
#ifndef FLOOD_MARKUP_H
#define FLOOD_MARKUP_H

#include "math/runtime.h"

/* Set runtime and to_utf8, and zero the other fields. */
typedef struct Markup
{
	const Runtime *runtime;
	const char *(*to_utf8)(const char *text); /* NULL if all text is already UTF-8 */
	char *bytes;
	size_t length;
	size_t capacity;
} Markup;

/* Appends trusted markup without escaping. Never pass it user-supplied text. */
extern void markup_add(Markup *markup, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/*
 * Appends text, escaped for an element or attribute. Text beyond max_characters is replaced by an
 * ellipsis.
 */
extern void markup_add_text(Markup *markup, const char *text, size_t max_characters);

/* Appends <tag>text</tag>, with text escaped and not truncated. */
extern void markup_add_element(Markup *markup, const char *tag, const char *text);

/* These write an HTML table. css_class and headings are trusted markup, and cells are escaped. */
extern void markup_open_table(Markup *markup, const char *css_class, const char *headings);
extern void markup_add_table_row(Markup *markup, const char *const *cells, size_t cell_count);
extern void markup_close_table(Markup *markup);

#endif
