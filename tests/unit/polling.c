// SPDX-License-Identifier: GPL-2.0-only
/* The settings poll and dispatch. */
#include "kernel/napi.h"
#include "unit.h"

TEST(poll_takes_names_patterns_all_and_none)
{
	assert_prints("poll", "eth0, lan?", "eth0 lan?");
	assert_prints("poll", "ALL", "all");
	assert_prints("poll", "*", "all");
	assert_prints("poll", "None", "");
	assert_prints("poll", "eth0 none eth1", "eth1");
	assert_value_refused("poll", "eth0 a/b", "is not an interface name");
	assert_value_refused("poll", " , ", "give at least one");
	assert_limit("poll", "eth", "", XNAT_MAX_LINKS);
}

TEST(poll_matches_whole_names)
{
	const struct settings *settings = parsed("poll = eth0, lan?, a[01]\n");

	assert_true(settings_poll(settings, "eth0"));
	assert_true(settings_poll(settings, "lan7"));
	assert_true(settings_poll(settings, "a[01]"));
	assert_false(settings_poll(settings, "eth01"));
	assert_false(settings_poll(settings, "lan10"));
	assert_false(settings_poll(settings, "a0"));
	assert_true(settings_poll(parsed("poll = all\n"), "ppp0"));
	assert_false(settings_poll(parsed("lan = eth0\n"), "eth0"));
}

TEST(dispatch_is_printed_only_when_deferred)
{
	assert_prints("dispatch", "Deferred", "deferred");
	assert_prints("dispatch", "direct", "");
	assert_value_refused("dispatch", "hybrid", "direct|deferred");
}

TEST(deferred_dispatch_excludes_native_mode)
{
	struct settings settings =
		*parsed("lan = a\nwan = b\ndispatch = deferred\n");
	struct problem problem;

	for (uint32_t mode = 0; mode_names[mode]; mode++) {
		settings.mode = mode;
		assert_int_equal(settings_validate(&settings, &problem),
				 mode != XNAT_MODE_NATIVE);
	}
	assert_contains(problem.text, "runs before RPS");
}

TEST(cpu_mask_has_a_bit_for_each_cpu)
{
	static const struct {
		uint32_t cpus;
		const char *mask;
	} rows[] = {
		{ 1, "1" },
		{ 6, "3f" },
		{ 32, "ffffffff" },
		{ 33, "1,ffffffff" },
		{ 96, "ffffffff,ffffffff,ffffffff" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		AUTO_FREE char *mask = cpu_mask_text(rows[i].cpus);

		assert_string_equal(mask, rows[i].mask);
	}
}
