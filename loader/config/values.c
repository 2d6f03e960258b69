// SPDX-License-Identifier: GPL-2.0-only
#include "config/values.h"

#include <ctype.h>
#include <strings.h>

#define FIELD(type, settings, setting) \
	((type *)((char *)(settings) + (setting)->offset))
#define VALUE(type, settings, setting) \
	(*(const type *)((const char *)(settings) + (setting)->offset))

const char *read_number(const char *text, uint64_t *number)
{
	char *rest;

	if (!isdigit((unsigned char)*text))
		return NULL;
	*number = strtoull(text, &rest, 10);
	/* Out of every range, with room left to multiply by a unit. */
	if (*number > UINT32_MAX)
		*number = (uint64_t)UINT32_MAX + 1;
	return rest;
}

bool next_word(const char **list, char *word, size_t size)
{
	static const char separators[] = ", \t";
	const char *start = *list + strspn(*list, separators);
	const size_t length = strcspn(start, separators);

	snprintf(word, size, "%.*s", (int)length, start);
	*list = start + length;
	return length;
}

static int find_choice(const char *const *choices, const char *text)
{
	for (int i = 0; choices[i]; i++)
		if (strcasecmp(text, choices[i]) == 0)
			return i;
	return -1;
}

static bool parse_switch(const struct setting *setting,
			 struct settings *settings, const char *text,
			 struct problem *problem)
{
	static const char *const words[] = { "no",   "yes", "false",
					     "true", "off", "on",
					     "0",    "1",   NULL };
	const int choice = find_choice(words, text);

	if (choice < 0)
		return refuse(problem, "%s: '%s' is neither yes nor no",
			      setting->name, text);
	*FIELD(bool, settings, setting) = choice % 2;
	return true;
}

static void print_switch(const struct setting *setting,
			 const struct settings *settings, FILE *to)
{
	if (VALUE(bool, settings, setting))
		fprintf(to, "%s = yes\n", setting->name);
}

const struct setting_type switch_type = { parse_switch, print_switch, false };

static bool parse_choice(const struct setting *setting,
			 struct settings *settings, const char *text,
			 struct problem *problem)
{
	const int choice = find_choice(setting->choices, text);

	if (choice < 0)
		return refuse(problem, "%s: '%s' is not one of %s",
			      setting->name, text, setting->argument);
	*FIELD(uint32_t, settings, setting) = (uint32_t)choice;
	return true;
}

static void print_choice(const struct setting *setting,
			 const struct settings *settings, FILE *to)
{
	fprintf(to, "%s = %s\n", setting->name,
		setting->choices[VALUE(uint32_t, settings, setting)]);
}

const struct setting_type choice_type = { parse_choice, print_choice, false };

static bool parse_count(const struct setting *setting,
			struct settings *settings, const char *text,
			struct problem *problem)
{
	uint64_t count;
	const char *rest = read_number(text, &count);

	if (!rest || *rest || count < setting->least || count > setting->most)
		return refuse(problem, "%s: '%s' is not a number from %u to %u",
			      setting->name, text, setting->least,
			      setting->most);
	*FIELD(uint32_t, settings, setting) = (uint32_t)count;
	return true;
}

static void print_count(const struct setting *setting,
			const struct settings *settings, FILE *to)
{
	const uint32_t count = VALUE(uint32_t, settings, setting);

	if (count)
		fprintf(to, "%s = %u\n", setting->name, count);
}

const struct setting_type count_type = { parse_count, print_count, false };

static const struct {
	const char *suffix;
	uint32_t seconds;
} units[] = {
	{ "d", 86400 }, { "h", 3600 }, { "m", 60 }, { "s", 1 }, { "", 1 },
};

static bool parse_duration(const struct setting *setting,
			   struct settings *settings, const char *text,
			   struct problem *problem)
{
	uint64_t count, seconds = 0;
	const char *suffix = read_number(text, &count);

	for (size_t i = 0; suffix && i < ARRAY_SIZE(units); i++)
		if (strcasecmp(suffix + strspn(suffix, " "), units[i].suffix) ==
		    0)
			seconds = count * units[i].seconds;
	if (seconds < setting->least || seconds > setting->most)
		return refuse(
			problem,
			"%s: '%s' is not a time from %us to %ud, written like 90, 90s, 5m or 2h",
			setting->name, text, setting->least,
			setting->most / units[0].seconds);
	*FIELD(uint32_t, settings, setting) = (uint32_t)seconds;
	return true;
}

static void print_duration(const struct setting *setting,
			   const struct settings *settings, FILE *to)
{
	const uint32_t seconds = VALUE(uint32_t, settings, setting);
	size_t unit = 0;

	while (seconds % units[unit].seconds)
		unit++;
	fprintf(to, "%s = %u%s\n", setting->name, seconds / units[unit].seconds,
		units[unit].suffix);
}

const struct setting_type duration_type = { parse_duration, print_duration,
					    false };
