// SPDX-License-Identifier: GPL-2.0-only
/* Parsing and printing the settings that have a single value. */
#include "config/values.h"

#include <strings.h>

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
		return refuse(problem, "'%s' is neither yes nor no", text);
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
		return refuse(problem, "'%s' is not one of %s", text,
			      setting->argument);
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

static void print_unusual_choice(const struct setting *setting,
				 const struct settings *settings, FILE *to)
{
	if (VALUE(uint32_t, settings, setting))
		print_choice(setting, settings, to);
}

const struct setting_type unusual_choice_type = { parse_choice,
						  print_unusual_choice, false };

static bool parse_count(const struct setting *setting,
			struct settings *settings, const char *text,
			struct problem *problem)
{
	uint64_t count;

	if (!is_number(text, setting->min, setting->max, &count))
		return refuse(problem, "'%s' is not a number from %u to %u",
			      text, setting->min, setting->max);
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

static bool parse_duration(const struct setting *setting,
			   struct settings *settings, const char *text,
			   struct problem *problem)
{
	return read_time(text, FIELD(uint32_t, settings, setting), problem);
}

static void print_duration(const struct setting *setting,
			   const struct settings *settings, FILE *to)
{
	setting_print_word(setting,
			   time_word(VALUE(uint32_t, settings, setting)), to);
}

const struct setting_type duration_type = { parse_duration, print_duration,
					    false };

static bool parse_mark(const struct setting *setting, struct settings *settings,
		       const char *text, struct problem *problem)
{
	uint32_t *mark = FIELD(uint32_t, settings, setting);

	return read_mark(text, mark, problem) &&
	       (__builtin_popcount(*mark) <= 1 ||
		refuse(problem, "'%s' is not a single bit, or 0", text));
}

static void print_mark(const struct setting *setting,
		       const struct settings *settings, FILE *to)
{
	fprintf(to, "%s = 0x%x\n", setting->name,
		VALUE(uint32_t, settings, setting));
}

const struct setting_type mark_type = { parse_mark, print_mark, false };

static bool parse_host(const struct setting *setting, struct settings *settings,
		       const char *text, struct problem *problem)
{
	return read_host(text, FIELD(__be32, settings, setting), problem);
}

static void print_host(const struct setting *setting,
		       const struct settings *settings, FILE *to)
{
	const __be32 addr = VALUE(__be32, settings, setting);

	if (addr)
		setting_print_word(setting, address_word(addr), to);
}

const struct setting_type host_type = { parse_host, print_host, false };

void setting_print_word(const struct setting *setting, struct word word,
			FILE *to)
{
	fprintf(to, "%s = %s\n", setting->name, word.text);
}
