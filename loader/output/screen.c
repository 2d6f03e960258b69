// SPDX-License-Identifier: GPL-2.0-only
/* Dropping rows until the rest fit on one screen. */
#include "output/screen.h"

#include <stdarg.h>

#include "output/text.h"

/* The last of a terminal's 24 is for the next prompt. */
#define MAX_LINES 23
#define INDENT 5

static size_t print_row(FILE *to, const struct row *row)
{
	const struct paragraph form = {
		.indent = row->indented ? INDENT : 0,
		.hanging = INDENT + 2,
	};

	return row->text ? paragraph_print(to, form, row->text) : 0;
}

static void leave_out(struct screen *screen, struct row *row)
{
	screen->left_out[row->subject] += 1 + row->similar;
	free(row->text);
	row->text = NULL;
}

void screen_add(struct screen *screen, struct row row, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&row.text, format, arguments) < 0)
		row.text = NULL;
	va_end(arguments);
	if (row.text && VECTOR_PUSH(screen->rows, row))
		screen->lines += print_row(NULL, &row);
	else
		leave_out(screen, &row);
}

static size_t print_omissions(FILE *to, const struct screen *screen)
{
	static const char *const nouns[SUBJECTS] = { "interface", "port",
						     "note" };
	struct word list = {};

	for (int i = 0; i < SUBJECTS; i++) {
		const size_t count = screen->left_out[i];

		if (count)
			word_add(&list, "%s %zu %s%s",
				 *list.text ? "," : "not shown:", count,
				 nouns[i], count == 1 ? "" : "s");
	}
	if (*list.text)
		word_add(&list, "; 'xnat status -j' has all");
	return print_row(to, &(struct row){ .text = list.text });
}

static bool overflows(const struct screen *screen)
{
	return screen->lines + print_omissions(NULL, screen) > MAX_LINES;
}

static void trim(struct screen *screen, enum rank rank)
{
	for (size_t i = screen->rows.count; i-- && overflows(screen);) {
		struct row *row = &screen->rows.items[i];

		if (row->rank != rank)
			continue;
		screen->lines -= print_row(NULL, row);
		leave_out(screen, row);
	}
}

void screen_print(struct screen *screen)
{
	for (enum rank rank = RANK_HINT; rank > RANK_ALWAYS; rank--)
		trim(screen, rank);
	for_each_item(row, screen->rows) {
		print_row(stdout, row);
		free(row->text);
	}
	print_omissions(stdout, screen);
	VECTOR_FREE(screen->rows);
}
