/*
 * markup.c
 *		A growable SVG or HTML buffer, with escaping for all untrusted text.
 */
#include "plot/markup.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define ELLIPSIS 0x2026
#define REPLACEMENT_CHARACTER 0xFFFD

static void
reserve_capacity(Markup *markup, size_t extra_bytes)
{
	if (markup->length + extra_bytes < markup->capacity)
		return;

	size_t capacity = 2 * (markup->length + extra_bytes);
	char *bytes = markup->runtime->allocate(capacity, 1);

	if (markup->length > 0)
		memcpy(bytes, markup->bytes, markup->length);
	markup->runtime->release(markup->bytes);
	markup->bytes = bytes;
	markup->capacity = capacity;
}

void
markup_add(Markup *markup, const char *format, ...)
{
	size_t needed = 64;

	do
	{
		va_list arguments;

		reserve_capacity(markup, needed);
		va_start(arguments, format);
		needed = (size_t) vsnprintf(markup->bytes + markup->length,
									markup->capacity - markup->length, format, arguments);
		va_end(arguments);
	} while (markup->length + needed >= markup->capacity);
	markup->length += needed;
}

/* Decodes one UTF-8 character and advances *text past it. Malformed input yields U+FFFD. */
static uint32_t
decode_utf8_character(const char **text)
{
	uint32_t lead_byte = (unsigned char) *(*text)++;
	int continuation_count = (lead_byte >= 0xC0) + (lead_byte >= 0xE0) + (lead_byte >= 0xF0);
	uint32_t code_point = lead_byte & (0x3FU >> continuation_count);

	if (continuation_count == 0)
		return lead_byte < 0x80 ? lead_byte : REPLACEMENT_CHARACTER;
	for (; continuation_count > 0 && ((unsigned char) **text & 0xC0) == 0x80; continuation_count--)
		code_point = code_point << 6 | ((unsigned char) *(*text)++ & 0x3F);
	return continuation_count == 0 ? code_point : REPLACEMENT_CHARACTER;
}

/* XML forbids most control characters even as references, and HTML misinterprets the rest. */
static bool
is_printable(uint32_t code_point)
{
	return (code_point >= 0x20 && code_point < 0x7F) ||
		   (code_point >= 0xA0 && code_point < 0xD800) ||
		   (code_point >= 0xE000 && code_point <= REPLACEMENT_CHARACTER) ||
		   (code_point >= 0x10000 && code_point <= 0x10FFFF);
}

static void
add_character(Markup *markup, uint32_t code_point)
{
	static const char special[] = "&<>\"";
	static const char *const entity_names[] = {"amp", "lt", "gt", "quot"};

	if (!is_printable(code_point))
		code_point = REPLACEMENT_CHARACTER;

	const char *found = code_point < 0x80 ? strchr(special, (int) code_point) : NULL;

	if (found != NULL)
		markup_add(markup, "&%s;", entity_names[found - special]);
	else if (code_point >= 0x80 || code_point == '\'' || code_point == '\\')
		markup_add(markup, "&#%u;", code_point);
	else
	{
		reserve_capacity(markup, 1);
		markup->bytes[markup->length++] = (char) code_point;
	}
}

void
markup_add_text(Markup *markup, const char *text, size_t max_characters)
{
	if (markup->to_utf8 != NULL)
		text = markup->to_utf8(text);
	for (size_t count = 0; *text != '\0' && count < max_characters; count++)
	{
		runtime_poll_interrupt(markup->runtime, count);
		add_character(markup, decode_utf8_character(&text));
	}
	if (*text != '\0')
		add_character(markup, ELLIPSIS);
}

void
markup_add_element(Markup *markup, const char *tag, const char *text)
{
	markup_add(markup, "<%s>", tag);
	markup_add_text(markup, text, SIZE_MAX);
	markup_add(markup, "</%s>", tag);
}

void
markup_open_table(Markup *markup, const char *css_class, const char *headings)
{
	markup_add(markup, "<div class=\"table\"><table class=\"%s\"><tr><th>%s</th></tr>", css_class,
			   headings);
}

void
markup_add_table_row(Markup *markup, const char *const *cells, size_t cell_count)
{
	markup_add(markup, "<tr>");
	for (size_t i = 0; i < cell_count; i++)
		markup_add_element(markup, "td", cells[i]);
	markup_add(markup, "</tr>");
}

void
markup_close_table(Markup *markup)
{
	markup_add(markup, "</table></div>");
}
