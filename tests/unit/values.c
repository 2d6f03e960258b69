// SPDX-License-Identifier: GPL-2.0-only
/* Each kind of value, at the edges of what it accepts. */
#include "config/values.h"
#include "unit.h"

#define DAY 86400

struct example {
	const char *text;
	uint32_t value;
};

static const char *const timeouts[] = { "udp-timeout", "tcp-timeout",
					"tcp-transitory-timeout",
					"icmp-timeout" };

static const struct setting *setting_named(const char *name)
{
	const struct setting *setting = setting_table;

	while (setting->name && strcmp(setting->name, name) != 0)
		setting++;
	assert_non_null(setting->name);
	return setting;
}

static uint32_t value_of(const char *name, const char *text)
{
	const struct setting *setting = setting_named(name);
	struct settings settings;
	const void *field = (const char *)&settings + setting->offset;
	struct problem problem;

	settings_init(&settings);
	if (!setting->type->parse(setting, &settings, text, &problem))
		fail_msg("%s", problem.text);
	return setting->argument ? *(const uint32_t *)field
				 : *(const bool *)field;
}

static void assert_accepts(const char *name, const struct example *example)
{
	for (; example->text; example++)
		assert_int_equal(value_of(name, example->text), example->value);
}

/* A refusal names the setting, the text and the remedy, and changes nothing. */
static void assert_refuses(const char *name, const char *const *texts,
			   const char *remedy)
{
	const struct setting *setting = setting_named(name);
	struct settings settings, before;
	struct problem problem;
	char start[128];

	settings_init(&settings);
	memcpy(&before, &settings, sizeof(before));
	for (; *texts; texts++) {
		if (setting->type->parse(setting, &settings, *texts, &problem))
			fail_msg("%s accepted '%s'", name, *texts);
		snprintf(start, sizeof(start), "%s: '%s'", name, *texts);
		assert_contains(problem.text, start);
		assert_contains(problem.text, remedy);
		assert_memory_equal(&settings, &before, sizeof(before));
	}
}

TEST(durations_take_each_unit)
{
	static const struct example examples[] = {
		{ "90", 90 },  { "90s", 90 },	{ "5m", 300 }, { "2h", 7200 },
		{ "1d", DAY }, { "2 H", 7200 }, { "010", 10 }, {},
	};

	assert_accepts("udp-timeout", examples);
}

TEST(durations_run_from_a_second_to_a_fortnight)
{
	static const struct example inside[] = {
		{ "1", 1 },
		{ "1209600", 14 * DAY },
		{ "20160m", 14 * DAY },
		{ "336h", 14 * DAY },
		{ "14d", 14 * DAY },
		{},
	};
	static const char *const outside[] = { "0",	 "0d",	 "1209601",
					       "20161m", "337h", "15d",
					       NULL };

	for (size_t i = 0; i < ARRAY_SIZE(timeouts); i++) {
		assert_accepts(timeouts[i], inside);
		assert_refuses(timeouts[i], outside, "from 1s to 14d");
	}
}

/* Cut to 32 or 64 bits, each of these would be in range. */
TEST(durations_do_not_wrap)
{
	static const char *const texts[] = { "4294967297", "49711d",
					     "18446744073709551617",
					     "213503982334602d", NULL };

	assert_refuses("tcp-timeout", texts, "from 1s to 14d");
}

TEST(durations_refuse_other_notations)
{
	static const char *const texts[] = { "",     "s",   "-5",    "+5",
					     "1.5h", "5ms", "1h30m", "0x10",
					     "5w",   "1e3", NULL };

	assert_refuses("udp-timeout", texts, "like 90, 90s, 5m or 2h");
}

TEST(durations_print_in_their_largest_whole_unit)
{
	static const struct example examples[] = {
		{ "udp-timeout = 59s\n", 59 },
		{ "udp-timeout = 1m\n", 60 },
		{ "udp-timeout = 61s\n", 61 },
		{ "udp-timeout = 90m\n", 5400 },
		{ "udp-timeout = 25h\n", 90000 },
		{ "udp-timeout = 1d\n", DAY },
	};
	struct settings settings;

	settings_init(&settings);
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		settings.udp_timeout = examples[i].value;
		assert_contains(text_of(&settings), examples[i].text);
	}
}

TEST(max_flows_is_a_plain_number_in_range)
{
	static const struct example inside[] = { { "1", 1 },
						 { "8388608", 8388608 },
						 {} };
	static const char *const outside[] = { "0",	"8388609", "4294967297",
					       "-1",	"",	   "16k",
					       "1,000", NULL };

	assert_accepts("max-flows", inside);
	assert_refuses("max-flows", outside, "from 1 to 8388608");
}

TEST(mode_is_one_of_four_whole_words)
{
	static const struct example modes[] = {
		{ "auto", XNAT_MODE_AUTO },
		{ "native", XNAT_MODE_NATIVE },
		{ "Generic", XNAT_MODE_GENERIC },
		{ "TC", XNAT_MODE_TC },
		{},
	};
	static const char *const others[] = { "", "nat", "tcx", "0", NULL };

	assert_accepts("mode", modes);
	assert_refuses("mode", others, "auto|native|generic|tc");
}

TEST(switches_take_the_usual_words)
{
	static const struct example words[] = {
		{ "yes", true },    { "no", false }, { "True", true },
		{ "false", false }, { "ON", true },  { "off", false },
		{ "1", true },	    { "0", false },  {},
	};
	static const char *const others[] = { "", "y", "2", "maybe", NULL };

	assert_accepts("no-nat", words);
	assert_refuses("no-nat", others, "neither yes nor no");
}

TEST(lists_split_at_commas_and_blanks)
{
	static const char *const words[] = { "a", "bb", "ccc", "lon", "z" };
	const char *list = " a,bb ,\tccc,,longer z, ";
	char word[4];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		assert_true(next_word(&list, word, sizeof(word)));
		assert_string_equal(word, words[i]);
	}
	assert_false(next_word(&list, word, sizeof(word)));
}
