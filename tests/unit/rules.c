// SPDX-License-Identifier: GPL-2.0-only
/* forward, map-address and map-protocol. */
#include "config/rules.h"

#include "unit.h"

static void assert_rule(const char *text, struct xnat_rule match,
			uint32_t lifetime)
{
	const struct settings *settings = parsed(text);

	assert_int_equal(settings->rule_count, 1);
	assert_memory_equal(&settings->rules[0].match, &match, sizeof(match));
	assert_int_equal(settings->rules[0].lifetime, lifetime);
}

TEST(each_part_of_a_rule_reaches_its_field)
{
	const struct xnat_rule forward = {
		.origin = XNAT_FORWARD,
		.protocol = IPPROTO_UDP,
		.outside = htonl(0x01020304),
		.first = 50,
		.last = 59,
		.inside = htonl(0x0a000001),
		.inside_first = 70,
		.remote = { htonl(0x09000000), htonl(0xff000000) },
	};
	const struct xnat_rule address = {
		.origin = XNAT_MAP_ADDRESS,
		.outside = htonl(0x01020304),
		.last = 65535,
		.inside = htonl(0x0a000001),
	};
	const struct xnat_rule protocol = {
		.origin = XNAT_MAP_PROTOCOL,
		.protocol = IPPROTO_GRE,
		.last = 65535,
		.inside = htonl(0x0a000001),
	};

	assert_rule(
		"forward = udp:1.2.3.4:50-59=10.0.0.1:70,from=9.0.0.0/8,for=2h",
		forward, 7200);
	assert_rule("map-address = 1.2.3.4=10.0.0.1", address, 0);
	assert_rule("map-protocol = gre=10.0.0.1", protocol, 0);
}

TEST(rules_print_in_their_shortest_form)
{
	static const char *const rows[][3] = {
		{ "forward", "TCP:80=10.0.0.1:80", "tcp:80=10.0.0.1" },
		{ "forward", "17:1-65535=10.0.0.1", "udp:1-65535=10.0.0.1" },
		{ "forward", "udp:1-2=10.0.0.1:65534-65535",
		  "udp:1-2=10.0.0.1:65534" },
		{ "forward",
		  "tcp : 1 - 2 =\t10.0.0.1 , FOR = 120, From=9.9.9.9",
		  "tcp:1-2=10.0.0.1,from=9.9.9.9,for=2m" },
		{ "forward", "tcp:1.2.3.4:1=10.0.0.1,from=0.0.0.0/0",
		  "tcp:1.2.3.4:1=10.0.0.1" },
		{ "map-address", "1.2.3.4 = 10.0.0.1", "1.2.3.4=10.0.0.1" },
		{ "map-protocol", "47=10.0.0.1,from=9.0.0.0/8",
		  "gre=10.0.0.1,from=9.0.0.0/8" },
		{ "map-protocol", "253=10.0.0.1", "253=10.0.0.1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_prints(rows[i][0], rows[i][1], rows[i][2]);
}

TEST(bad_forwards_are_refused)
{
	static const char *const rows[][2] = {
		{ "80=10.0.0.1", "'80' is not tcp: or udp: and a port" },
		{ "gre:80=10.0.0.1", "'gre' is not tcp: or udp:" },
		{ "tcp:80", "names no host" },
		{ "tcp:0=10.0.0.1", "'0' is not a port" },
		{ "tcp:65536=10.0.0.1", "'65536' is not a port" },
		{ "tcp:8 0=10.0.0.1", "'8 0' is not a port" },
		{ "tcp:80=10.0.0.1:65536", "'65536' is not a port" },
		{ "tcp:9-8=10.0.0.1", "runs backwards" },
		{ "tcp:1-3=10.0.0.1:5-6", "5-6 must have 3 ports" },
		{ "tcp:1-3=10.0.0.1:65534", "run past 65535" },
		{ "tcp:80=nas", "'nas' is not an IPv4 address" },
		{ "tcp:80=127.0.0.1", "that a host can have" },
		{ "tcp:0.0.0.0:80=10.0.0.1", "that a host can have" },
		{ "tcp:80=10.0.0.1,for=15d", "'15d' is not a time" },
		{ "tcp:80=10.0.0.1,for=1,for=2",
		  "for= may be given only once" },
		{ "tcp:80=10.0.0.1,from=1.1.1.1,from=2.2.2.2",
		  "from= may be given only once" },
		{ "tcp:80=10.0.0.1, tcp:81=10.0.0.1",
		  "give each rule by itself" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_value_refused("forward", rows[i][0], rows[i][1]);
}

TEST(bad_mappings_are_refused)
{
	assert_value_refused("map-address", "1.2.3.4", "is not ADDRESS=HOST");
	assert_value_refused("map-address", "1.2.3.4=10.0.0.1,from=9.9.9.9",
			     "is not ADDRESS=HOST");
	assert_value_refused("map-address", "1.2.3.0/24=10.0.0.1",
			     "not an IPv4 address");
	assert_value_refused("map-protocol", "gre", "is not PROTOCOL=HOST");
	assert_value_refused("map-protocol", "256=10.0.0.1", "not a protocol");
	assert_value_refused("map-protocol", "33=10.0.0.1",
			     "33 cannot be translated");
	assert_value_refused("map-protocol", "gre=10.0.0.1,for=1h",
			     "'for' after the comma");
}

TEST(rules_that_could_match_one_packet_are_refused)
{
	static const char *const texts[] = {
		"forward = tcp:80-90=10.0.0.1\nforward = tcp:70-80=10.0.0.2",
		"forward = tcp:80=10.0.0.1\nforward = tcp:1.2.3.4:80=10.0.0.2",
		"forward = tcp:80=10.0.0.1,from=9.0.0.0/8\nforward = tcp:80=10.0.0.2,from=9.9.9.9",
		"forward = tcp:1.2.3.4:80=10.0.0.1\nmap-address = 1.2.3.4=10.0.0.2",
		"map-address = 1.2.3.4=10.0.0.1\nmap-address = 1.2.3.4=10.0.0.2",
		"map-protocol = gre=10.0.0.1\nmap-protocol = 47=10.0.0.2",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_text_refused(texts[i], 2, " overlaps ");
	assert_text_refused(
		"forward = tcp:80-90=10.0.0.1\n\nforward = tcp:90=10.0.0.2", 3,
		"forward: tcp:90=10.0.0.2 overlaps tcp:80-90=10.0.0.1");
}

TEST(rules_that_differ_in_one_respect_stand_together)
{
	const struct settings *settings =
		parsed("forward = tcp:80-90=10.0.0.1\n"
		       "forward = tcp:91=10.0.0.1\n"
		       "forward = udp:80=10.0.0.1\n"
		       "forward = tcp:1.2.3.4:443=10.0.0.1\n"
		       "forward = tcp:1.2.3.5:443=10.0.0.2\n"
		       "forward = tcp:22=10.0.0.1,from=8.0.0.0/8\n"
		       "forward = tcp:22=10.0.0.2,from=9.0.0.0/8\n"
		       "map-address = 1.2.3.6=10.0.0.3\n"
		       "map-protocol = tcp=10.0.0.4\n");

	assert_int_equal(settings->rule_count, 9);
}

TEST(rules_stop_at_their_limit)
{
	assert_limit("forward", "tcp:", "=10.0.0.1", 8192);
}

static void assert_not_removed(struct settings *settings, const char *text,
			       const char *reason)
{
	const uint32_t count = settings->rule_count;
	struct problem problem;

	assert_false(forward_remove(settings, text, &problem));
	assert_contains(problem.text, reason);
	assert_int_equal(settings->rule_count, count);
}

static void assert_forwards(const struct settings *settings,
			    const char *expected)
{
	AUTO_FREE char *text = setting_text(setting_named("forward"), settings);

	assert_string_equal(text, expected);
}

TEST(forward_is_removed_by_what_tells_it_apart)
{
	struct settings settings =
		*parsed("forward = tcp:80-81=10.0.0.1\n"
			"forward = tcp:22=10.0.0.1,from=8.0.0.0/8\n"
			"forward = tcp:22=10.0.0.2,from=9.0.0.0/8\n");
	struct problem problem;

	assert_not_removed(&settings, "tcp:80", "there is no forward");
	assert_not_removed(&settings, "udp:80-81", "there is no forward");
	assert_not_removed(&settings, "tcp:80-81=10.0.0.2",
			   "there is no forward");
	assert_not_removed(&settings, "tcp:22", "several forwards");
	assert_true(forward_remove(&settings, "tcp:80-81", &problem));
	assert_true(
		forward_remove(&settings, "tcp:22,from=8.0.0.0/8", &problem));
	assert_forwards(&settings,
			"forward = tcp:22=10.0.0.2,from=9.0.0.0/8\n");
}

TEST(forwards_end_with_their_lifetimes)
{
	struct settings settings = *parsed("forward = tcp:1=10.0.0.1,for=59\n"
					   "forward = tcp:2=10.0.0.1,for=60\n"
					   "forward = tcp:3=10.0.0.1,for=61\n"
					   "forward = tcp:4=10.0.0.1\n");

	rules_age(&settings, 60);
	assert_forwards(&settings, "forward = tcp:3=10.0.0.1,for=1s\n"
				   "forward = tcp:4=10.0.0.1\n");
}

static bool renews(struct settings *settings, const char *text)
{
	struct problem problem;
	struct rule rule;

	assert_true(forward_read(text, &rule, &problem));
	return rule_renew(settings, &rule, &problem);
}

TEST(only_the_same_forward_is_renewed)
{
	struct settings settings = *parsed("forward = tcp:1-2=10.0.0.1,for=9\n"
					   "forward = tcp:3=10.0.0.1,for=9\n");

	assert_true(renews(&settings, "tcp:1-2=10.0.0.1:1-2,for=1h"));
	assert_true(renews(&settings, "tcp:3=10.0.0.1"));
	assert_true(renews(&settings, "udp:3=10.0.0.1"));
	assert_false(renews(&settings, "tcp:1=10.0.0.1"));
	assert_false(renews(&settings, "tcp:3=10.0.0.2"));
	assert_false(renews(&settings, "tcp:3=10.0.0.1:4"));
	assert_false(renews(&settings, "tcp:3=10.0.0.1,from=9.0.0.0/8"));
	assert_forwards(&settings, "forward = tcp:1-2=10.0.0.1,for=1h\n"
				   "forward = tcp:3=10.0.0.1\n"
				   "forward = udp:3=10.0.0.1\n");
}
