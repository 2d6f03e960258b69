// SPDX-License-Identifier: GPL-2.0-only
/* Finding the nearest name by edit distance. */
#include "config/suggest.h"

#include <ctype.h>

#include "config/schema.h"

#define MAX_NAME 40

/* Levenshtein's distance, a row at a time. */
static size_t distance(const char *typed, const char *name)
{
	const size_t length = strnlen(name, MAX_NAME);
	size_t row[MAX_NAME + 1];

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; typed[i] && i < MAX_NAME; i++) {
		const int letter = tolower((unsigned char)typed[i]);
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			const size_t swap = diagonal + (letter != name[j - 1]);

			diagonal = row[j];
			row[j] = MIN(row[j], row[j - 1]) + 1;
			row[j] = MIN(row[j], swap);
		}
	}
	return row[length];
}

void suggestion_consider(struct suggestion *suggestion, const char *name)
{
	const size_t apart = distance(suggestion->typed, name);

	if (!suggestion->nearest || apart < suggestion->distance) {
		suggestion->nearest = name;
		suggestion->distance = apart;
	}
}

const char *nearest_setting(const char *typed)
{
	struct suggestion suggestion = { .typed = typed };

	for (const struct setting *s = setting_table; s->name; s++)
		suggestion_consider(&suggestion, s->name);
	return suggestion.nearest;
}
