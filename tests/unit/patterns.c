// SPDX-License-Identifier: GPL-2.0-only
/* Interfaces that are named by a pattern, or that are not there yet. */
#include "unit.h"

TEST(only_star_and_question_mark_make_a_pattern)
{
	for (int c = '!'; c <= '~'; c++) {
		const char name[] = { 'e', (char)c, '0', '\0' };

		assert_int_equal(is_pattern(name), c == '*' || c == '?');
	}
}

TEST(pattern_matches_the_whole_name)
{
	const struct settings *settings =
		parsed("lan = gre*, eth?, a[01], b\\*\nwan = ppp0\n");

	assert_int_equal(settings_role_of(settings, "gre"), XNAT_LAN);
	assert_int_equal(settings_role_of(settings, "gre4095"), XNAT_LAN);
	assert_int_equal(settings_role_of(settings, "eth1"), XNAT_LAN);
	assert_int_equal(settings_role_of(settings, "a[01]"), XNAT_LAN);
	assert_int_equal(settings_role_of(settings, "b\\1"), XNAT_LAN);
	assert_int_equal(settings_role_of(settings, "ppp0"), XNAT_WAN);
	assert_int_equal(settings_role_of(settings, "ip6gre0"), XNAT_NO_ROLE);
	assert_int_equal(settings_role_of(settings, "eth"), XNAT_NO_ROLE);
	assert_int_equal(settings_role_of(settings, "eth10"), XNAT_NO_ROLE);
	assert_int_equal(settings_role_of(settings, "a0"), XNAT_NO_ROLE);
	assert_int_equal(settings_role_of(settings, "ppp01"), XNAT_NO_ROLE);
}

TEST(name_beats_a_pattern_and_a_wan_beats_a_lan)
{
	static const struct {
		const char *text;
		enum xnat_role role;
	} rows[] = {
		{ "lan = gre1\nwan = gre*\n", XNAT_LAN },
		{ "wan = gre*\nlan = gre1\n", XNAT_LAN },
		{ "lan = gre*\nwan = gre1\n", XNAT_WAN },
		{ "lan = gre?\nwan = gre*\n", XNAT_WAN },
		{ "wan = gre*\nlan = gre?\n", XNAT_WAN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_int_equal(settings_role_of(parsed(rows[i].text), "gre1"),
				 rows[i].role);
}

TEST(each_role_knows_whether_it_has_a_pattern)
{
	const struct settings *settings =
		parsed("lan = br0, gre*\nwan = ppp0\n");

	assert_true(settings_have_pattern(settings, XNAT_LAN));
	assert_false(settings_have_pattern(settings, XNAT_WAN));
}

TEST(outside_address_cannot_serve_a_wan_pattern)
{
	struct problem problem;

	assert_true(settings_validate(
		parsed("lan = gre*\nwan = ppp0\noutside-address = 192.0.2.8\n"),
		&problem));
	assert_false(settings_validate(
		parsed("lan = br0\nwan = ppp*\noutside-address = 192.0.2.8\n"),
		&problem));
	assert_contains(problem.text, "needs a single WAN");
}

TEST(wait_and_patterns_survive_being_printed)
{
	const struct settings *settings =
		parsed("lan = gre*\nwan = ppp?\nwait\n");

	settings = parsed(text_of(settings));
	assert_true(settings->wait);
	assert_int_equal(settings_role_of(settings, "gre7"), XNAT_LAN);
	assert_int_equal(settings_role_of(settings, "ppp7"), XNAT_WAN);
	assert_false(parsed("lan = br0\nwan = ppp0\n")->wait);
}
