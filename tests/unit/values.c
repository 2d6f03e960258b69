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

static uint32_t value_of(const char *name, const char *text)
{
	const struct setting *setting = setting_named(name);
	struct settings settings;
	const void *field = (const char *)&settings + setting->offset;
	struct problem problem;

	settings_init(&settings);
	if (!setting_parse(setting, &settings, text, &problem))
		fail_msg("%s", problem.text);
	return setting->argument ? *(const uint32_t *)field
				 : *(const bool *)field;
}

static void assert_accepts(const char *name, const struct example *example)
{
	for (; example->text; example++)
		assert_int_equal(value_of(name, example->text), example->value);
}

/* A refusal quotes the text, and gives the remedy. */
static void assert_refuses(const char *name, const char *const *texts,
			   const char *remedy)
{
	char start[128];

	for (; *texts; texts++) {
		snprintf(start, sizeof(start), "%s: '%s'", name, *texts);
		assert_value_refused(name, *texts, start);
		assert_value_refused(name, *texts, remedy);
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

TEST(counts_of_flows_are_plain_numbers_in_range)
{
	static const struct example inside[] = { { "1", 1 },
						 { "8388608", 8388608 },
						 {} };
	static const char *const outside[] = { "0",	"8388609", "4294967297",
					       "-1",	"",	   "16k",
					       "1,000", NULL };

	assert_accepts("max-flows", inside);
	assert_refuses("max-flows", outside, "from 1 to 8388608");
	assert_accepts("max-flows-per-host", inside);
	assert_refuses("max-flows-per-host", outside, "from 1 to 8388608");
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
	static const char *const switches[] = { "no-nat", "stateless",
						"deny-in", "no-mss-clamp" };

	for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
		assert_accepts(switches[i], words);
		assert_refuses(switches[i], others, "neither yes nor no");
	}
}

TEST(filtering_is_one_of_three_whole_words)
{
	static const char *const others[] = { "", "addr", "cone", NULL };

	assert_int_equal(value_of("filtering", "address-port"),
			 XNAT_FILTER_ADDRESS_PORT);
	assert_int_equal(value_of("filtering", "Address"), XNAT_FILTER_ADDRESS);
	assert_int_equal(value_of("filtering", "ENDPOINT"),
			 XNAT_FILTER_ENDPOINT);
	assert_refuses("filtering", others, "address-port|address|endpoint");
}

TEST(mark_is_one_bit_or_none)
{
	static const char *const several[] = { "3", "0xffffffff", NULL };
	static const char *const others[] = { "",   "0x", "-1", "0x100000000",
					      "1f", NULL };

	assert_int_equal(value_of("mark", "0"), 0);
	assert_int_equal(value_of("mark", "016"), 16);
	assert_int_equal(value_of("mark", "0X10"), 16);
	assert_int_equal(value_of("mark", "0x80000000"), 1U << 31);
	assert_refuses("mark", several, "not a single bit");
	assert_refuses("mark", others, "not a mark of 32 bits");
}

TEST(default_host_is_a_hosts_address)
{
	static const char *const malformed[] = { "",	       "nas",
						 "10.1",       "10.0.0.256",
						 "10.0.0.010", "10.0.0.0/8",
						 "::1",	       NULL };
	static const char *const special[] = { "0.0.0.0", "127.0.0.1",
					       "224.0.0.1", "255.255.255.255" };

	assert_int_equal(value_of("default-host", "192.168.1.30"),
			 htonl(0xc0a8011e));
	assert_refuses("default-host", malformed, "not an IPv4 address");
	for (size_t i = 0; i < ARRAY_SIZE(special); i++)
		assert_value_refused("default-host", special[i],
				     "not an address that a host can have");
}
