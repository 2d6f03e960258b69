// SPDX-License-Identifier: GPL-2.0-only
/*
 * A libFuzzer target for the config file. Any text is refused with a cause and
 * a line that it has, or gives settings whose printed form reads back the same.
 */
#include "config/file.h"
#include "fuzz.h"

static int count_lines(const char *text, size_t size)
{
	int lines = 1;

	for (size_t i = 0; i < size; i++)
		lines += text[i] == '\n' || text[i] == '\r';
	return lines;
}

static bool parse(struct settings *settings, const char *text, size_t size,
		  struct problem *problem)
{
	int line = -1;

	*problem = (struct problem){};
	settings_init(settings);
	if (settings_parse(settings, text, size, &line, problem))
		return true;
	require(problem->text[0], "a refusal has a cause", "");
	require(line >= 0 && line <= count_lines(text, size),
		"a refusal names a line of the text", problem->text);
	return false;
}

static char *print(const struct settings *settings)
{
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	settings_print(settings, stream);
	fclose(stream);
	return text;
}

/* Comparing text alone would pass a printer that leaves something out. */
static bool same_lists(const struct settings *a, const struct settings *b)
{
	for (uint32_t i = 0; i < a->rule_count; i++)
		if (!memmem(b->rules, b->rule_count * sizeof(*b->rules),
			    &a->rules[i], sizeof(*a->rules)))
			return false;
	return !memcmp(&a->lists, &b->lists, sizeof(a->lists)) &&
	       !memcmp(&a->lengths, &b->lengths, sizeof(a->lengths));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct settings first, second;
	AUTO_FREE char *printed = NULL;
	AUTO_FREE char *again = NULL;
	struct problem problem;

	if (!parse(&first, (const char *)data, size, &problem))
		return 0;
	printed = print(&first);
	require(parse(&second, printed, strlen(printed), &problem),
		"printed settings can be read", problem.text);
	again = print(&second);
	require(strcmp(printed, again) == 0,
		"printed settings read back the same", printed);
	require(same_lists(&first, &second), "the lists read back the same",
		printed);
	require(settings_validate(&first, &problem) ==
			settings_validate(&second, &problem),
		"both are valid or neither", printed);
	return 0;
}
