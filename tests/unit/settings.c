// SPDX-License-Identifier: GPL-2.0-only
/* The table of settings, their defaults, and the rules for interfaces. */
#include "config/settings.h"

#include "config/command.h"
#include "config/suggest.h"
#include "datapath/clock.h"
#include "unit.h"

TEST(every_setting_is_described_once)
{
	for (const struct setting *s = setting_table; s->name; s++) {
		assert_int_equal(strspn(s->name, "abcdefghijklmnopqrstuvwxyz-"),
				 strlen(s->name));
		assert_true(s->help && *s->help);
		assert_true(s->min <= s->max);
		for (const struct setting *t = setting_table; t < s; t++) {
			assert_string_not_equal(s->name, t->name);
			assert_true(!s->offset || s->offset != t->offset);
		}
	}
}

TEST(help_lists_every_setting_within_80_columns)
{
	AUTO_FREE char *help = NULL;
	size_t size;
	FILE *stream = open_memstream(&help, &size);
	char *rest, flag[64];

	command_print_options_help(stream);
	command_print_settings_help(stream);
	fclose(stream);
	for (const struct setting *s = setting_table; s->name; s++) {
		snprintf(flag, sizeof(flag), "  --%s %s", s->name,
			 s->argument ? s->argument : "");
		assert_contains(help, flag);
		assert_contains(help, s->help);
	}
	for (rest = help; rest;)
		assert_in_range(strlen(strsep(&rest, "\n")), 0, 80);
}

TEST(defaults_are_the_rfc_timers)
{
	struct settings settings;

	settings_init(&settings);
	assert_int_equal(settings.udp_timeout, 300);
	assert_int_equal(settings.tcp_timeout, 7440);
	assert_int_equal(settings.tcp_transitory_timeout, 240);
	assert_int_equal(settings.icmp_timeout, 60);
	assert_int_equal(settings.mode, XNAT_MODE_AUTO);
	assert_false(settings.no_nat);
}

TEST(each_timeout_reaches_its_own_timer)
{
	const struct settings settings = { .udp_timeout = 1,
					   .icmp_timeout = 2,
					   .tcp_timeout = 14 * 86400,
					   .tcp_transitory_timeout = 4 };
	const uint32_t seconds[] = { [XNAT_TIMER_UDP] = 1,
				     [XNAT_TIMER_ICMP] = 2,
				     [XNAT_TIMER_TCP] = 14 * 86400,
				     [XNAT_TIMER_TRANSITORY] = 4,
				     [XNAT_TIMER_CLOSED] = 4 };
	const uint64_t hz = jiffies_per_second();
	struct xnat_config config = {};

	config_set_times(&config, &settings);
	assert_in_range(config.nexthop_lifetime, 1,
			XNAT_MAX_NEXTHOP_LIFETIME - 1);
	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++)
		assert_int_equal(config.lifetime[i], seconds[i] * hz + hz / 2);
}

TEST(interface_names_follow_the_kernels_rules)
{
	static const char *const good[] = {
		"a",	  "eth1.100",	"fifteen-bytes-x",
		"br-lan", "w\xc3\xa4n", "a#b"
	};
	static const char *const bad[] = {
		"",	  "sixteen-bytes-xx",
		"eth0:1", "a/b",
		"a b",	  "a,b",
		"a\nb",	  "#eth0",
		";eth0",  "\xff",
		"\xc3",
	};
	struct settings settings = {};
	struct problem problem;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_true(settings_add_interface(&settings, good[i], XNAT_LAN,
						   &problem));
		assert_string_equal(settings.interfaces[i].name, good[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		if (settings_add_interface(&settings, bad[i], XNAT_LAN,
					   &problem))
			fail_msg("'%s' was accepted", bad[i]);
		assert_contains(problem.text, "is not an interface name");
	}
	assert_int_equal(settings.interface_count, ARRAY_SIZE(good));
}

static uint32_t add_until_refused(enum xnat_role role, struct problem *problem)
{
	struct settings settings = {};
	char name[XNAT_NAME_SIZE];

	do
		snprintf(name, sizeof(name), "eth%u", settings.interface_count);
	while (settings_add_interface(&settings, name, role, problem));
	return settings.interface_count;
}

TEST(interfaces_stop_at_their_limits)
{
	struct problem problem;

	assert_int_equal(add_until_refused(XNAT_LAN, &problem), XNAT_MAX_LINKS);
	assert_contains(problem.text, "too many interfaces");
	assert_int_equal(add_until_refused(XNAT_WAN, &problem), XNAT_MAX_WANS);
	assert_contains(problem.text, "too many WANs");
}

TEST(mistyped_setting_suggests_the_nearest)
{
	static const char *const pairs[][2] = {
		{ "udp-timout", "udp-timeout" },
		{ "tcp_timeout", "tcp-timeout" },
		{ "MAXFLOWS", "max-flows" },
		{ "nonat", "no-nat" },
		{ "statless", "stateless" },
		{ "wann", "wan" },
		{ "moed", "mode" },
		{ "deny_in", "deny-in" },
		{ "max-flows-per-hots", "max-flows-per-host" },
		{ "outside-port", "outside-ports" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		assert_string_equal(nearest_setting(pairs[i][0]), pairs[i][1]);
}

static size_t distance(const char *typed, const char *name)
{
	struct suggestion suggestion = { .typed = typed };

	suggestion_consider(&suggestion, name);
	return suggestion.distance;
}

TEST(suggestions_measure_edits)
{
	char huge[200] = {};

	assert_int_equal(distance("kitten", "sitting"), 3);
	assert_int_equal(distance("LOAD", "load"), 0);
	assert_int_equal(distance("", "load"), 4);
	assert_int_equal(distance("unload", "load"), 2);
	memset(huge, 'x', sizeof(huge) - 1);
	assert_int_equal(distance(huge, huge), 0);
}
