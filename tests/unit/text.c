// SPDX-License-Identifier: GPL-2.0-only
/* Tests that give settings as text, and judge what is printed or refused. */
#include "config/file.h"
#include "unit.h"

const struct settings *parsed(const char *text)
{
	static struct settings settings;
	struct problem problem;
	int line;

	settings_init(&settings);
	if (!settings_parse(&settings, text, strlen(text), &line, &problem))
		fail_msg("line %d of \"%s\": %s", line, text, problem.text);
	return &settings;
}

void assert_bytes_refused(const char *text, size_t size, int at,
			  const char *reason)
{
	static struct settings settings;
	struct problem problem;
	int line;

	settings_init(&settings);
	if (settings_parse(&settings, text, size, &line, &problem))
		fail_msg("\"%s\" was accepted", text);
	assert_contains(problem.text, reason);
	assert_int_equal(line, at);
}

void assert_text_refused(const char *text, int at, const char *reason)
{
	assert_bytes_refused(text, strlen(text), at, reason);
}
