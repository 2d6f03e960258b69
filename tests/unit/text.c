// SPDX-License-Identifier: GPL-2.0-only
/* Helpers that give settings as text, and check what is printed or refused. */
#include <sys/mman.h>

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

void assert_bytes_refused(const char *text, size_t size, int line,
			  const char *reason)
{
	struct settings settings;
	struct problem problem;
	int at;

	settings_init(&settings);
	if (settings_parse(&settings, text, size, &at, &problem))
		fail_msg("\"%s\" was accepted", text);
	assert_contains(problem.text, reason);
	assert_int_equal(at, line);
}

void assert_text_refused(const char *text, int line, const char *reason)
{
	assert_bytes_refused(text, strlen(text), line, reason);
}

void assert_prints(const char *name, const char *value, const char *printed)
{
	char given[256], expected[512] = "", words[256];
	AUTO_FREE char *actual = NULL;
	struct settings first;

	SET_TEXT(words, printed);
	for (char *rest = words; rest && *rest;) {
		const size_t used = strlen(expected);

		snprintf(expected + used, sizeof(expected) - used, "%s = %s\n",
			 name, strsep(&rest, " "));
	}
	snprintf(given, sizeof(given), "%s = %s", name, value);
	memcpy(&first, parsed(given), sizeof(first));
	actual = setting_text(setting_named(name), &first);
	assert_string_equal(actual, expected);
	assert_memory_equal(parsed(actual), &first, sizeof(first));
}

static void assert_refused_after(struct settings *settings, const char *name,
				 const char *value, const char *reason)
{
	struct settings before;
	struct problem problem;

	memcpy(&before, settings, sizeof(before));
	if (setting_parse(setting_named(name), settings, value, &problem))
		fail_msg("%s accepted '%s'", name, value);
	assert_memory_equal(problem.text, name, strlen(name));
	assert_contains(problem.text, reason);
	assert_memory_equal(settings, &before, sizeof(before));
}

void assert_value_refused(const char *name, const char *value,
			  const char *reason)
{
	struct settings settings;

	settings_init(&settings);
	assert_refused_after(&settings, name, value, reason);
}

void assert_limit(const char *name, const char *before, const char *after,
		  uint32_t max)
{
	struct settings settings;
	struct problem problem;
	char text[64], reason[64];

	settings_init(&settings);
	for (uint32_t i = 1; i <= max; i++) {
		snprintf(text, sizeof(text), "%s%u%s", before, i, after);
		if (!setting_parse(setting_named(name), &settings, text,
				   &problem))
			fail_msg("%s", problem.text);
	}
	snprintf(text, sizeof(text), "%s%u%s", before, max + 1, after);
	snprintf(reason, sizeof(reason), "too many; the limit is %u", max);
	assert_refused_after(&settings, name, text, reason);
}

const char *file_with(const char *text)
{
	static char path[32];
	static int fd = -1;

	close_fd(&fd);
	fd = memfd_create("xnat.conf", 0);
	assert_return_code(fd, errno);
	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}
