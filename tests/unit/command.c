// SPDX-License-Identifier: GPL-2.0-only
/* The command line. */
#include "config/command.h"
#include "util/report.h"

#include <arpa/inet.h>

#include "unit.h"

struct outcome {
	struct command command;
	int error;
	const char *message;
	char words[256];
	char *argv[32];
};

static enum takes takes_of(const char *verb)
{
	if (strcmp(verb, "load") == 0)
		return TAKES_SETTINGS;
	if (strcmp(verb, "flows") == 0)
		return TAKES_FILTER;
	return strcmp(verb, "forward") ? TAKES_NOTHING : TAKES_LIFETIME;
}

/* `line` begins with the verb. */
static void parse(struct outcome *outcome, const char *line)
{
	char *rest = outcome->words;
	int argc = 0;

	*outcome = (struct outcome){};
	SET_TEXT(outcome->words, line);
	while (rest)
		outcome->argv[argc++] = strsep(&rest, " ");
	outcome->command.verb = outcome->words;
	capture_start();
	outcome->error = command_parse(&outcome->command, argc, outcome->argv,
				       takes_of(outcome->words));
	outcome->message = capture_end();
}

static const struct command *accepted(const char *line)
{
	static struct outcome outcome;

	parse(&outcome, line);
	assert_string_equal(outcome.message, "");
	assert_int_equal(outcome.error, 0);
	return &outcome.command;
}

static void assert_gives(const char *line, const char *settings)
{
	assert_contains(text_of(&accepted(line)->settings), settings);
}

/* Wrong usage gets one line. */
static void assert_refused(const char *line, const char *reason)
{
	struct outcome outcome;

	parse(&outcome, line);
	assert_contains(outcome.message, reason);
	assert_int_equal(outcome.error, -EUSAGE);
	assert_memory_equal(outcome.message, "xnat: ", 6);
	assert_string_equal(strchrnul(outcome.message, '\n'), "\n");
}

TEST(last_operand_is_the_wan)
{
	assert_gives("load eth0 eth1", "lan = eth0\nwan = eth1\n");
	assert_gives("load a b c", "lan = a\nlan = b\nwan = c\n");
	assert_gives("load --lan a b", "lan = a\nwan = b\n");
	assert_gives("load -- -a b", "lan = -a\nwan = b\n");
}

TEST(wan_option_makes_every_operand_a_lan)
{
	assert_gives("load a --wan c b", "lan = a\nlan = b\nwan = c\n");
	assert_gives("load --lan a,b --wan c --wan=d",
		     "lan = a\nlan = b\nwan = c\nwan = d\n");
}

TEST(each_option_sets_its_own_field)
{
	const struct settings *settings =
		&accepted(
			 "load --mode tc --no-nat a --stateless --max-flows=9 "
			 "--udp-timeout 1 --tcp-timeout=2m b --icmp-timeout 3h "
			 "--tcp-transitory-timeout 4d")
			 ->settings;

	assert_int_equal(settings->mode, XNAT_MODE_TC);
	assert_true(settings->no_nat && settings->stateless);
	assert_int_equal(settings->max_flows, 9);
	assert_int_equal(settings->udp_timeout, 1);
	assert_int_equal(settings->tcp_timeout, 120);
	assert_int_equal(settings->icmp_timeout, 3 * 3600);
	assert_int_equal(settings->tcp_transitory_timeout, 4 * 86400);
}

TEST(later_option_wins)
{
	assert_gives("load --mode tc --mode native a b", "mode = native\n");
}

TEST(common_flags_work_on_any_verb)
{
	const struct command *command = accepted("flows");

	assert_false(command->json || command->verbose || command->help);
	command = accepted("flows -jv extra");
	assert_true(command->json && command->verbose);
	assert_int_equal(command->operand_count, 1);
	assert_string_equal(command->operands[0], "extra");
	assert_true(accepted("load a b --json")->json);
	assert_true(accepted("load --verbose a b")->verbose);
}

TEST(help_needs_no_interfaces)
{
	assert_true(accepted("load --help")->help);
	assert_true(accepted("load -h")->help);
}

TEST(load_needs_distinct_lan_and_wan)
{
	assert_refused("load", "at least one LAN and a WAN");
	assert_refused("load eth0", "at least one LAN and a WAN");
	assert_refused("load --lan eth0", "at least one LAN and a WAN");
	assert_refused("load eth0 eth0", "eth0 is named twice");
	assert_refused("load --lan a,a b", "a is named twice");
	assert_refused("load --lan= a b", "lan: name an interface");
}

TEST(stateless_needs_no_nat)
{
	assert_refused("load --stateless a b", "stateless needs no-nat");
}

TEST(bad_value_is_wrong_usage)
{
	assert_refused("load --udp-timeout 0 a b", "udp-timeout: '0'");
	assert_refused("load --max-flows -1 a b", "max-flows: '-1'");
	assert_refused("load a b --mode", "--mode needs a value");
	assert_refused("load --no-nat=yes a b", "--no-nat takes no value");
	assert_refused("flows --json=yes", "--json takes no value");
}

TEST(unknown_option_suggests_the_nearest)
{
	assert_refused("load --udp-timout=5 a b",
		       "no option --udp-timout; did you mean --udp-timeout?");
	assert_refused("stats --jsn", "did you mean --json?");
	assert_refused("load -x a b", "load has no option -x");
	assert_refused("stats --mode tc", "stats has no option --mode");
}

TEST(abbreviated_option_is_refused)
{
	assert_refused("load --max-flow 5 a b", "did you mean --max-flows?");
	assert_refused("load --stateles a b", "did you mean --stateless?");
	assert_refused("load --tcp-t 5 a b", "no option --tcp-t;");
}

TEST(control_characters_cannot_break_the_line)
{
	assert_refused("load --mode a\nb\033 a b", "'a?b?'");
}

/* Valid until the next call. */
static const char *load_with_file(const char *text, const char *flags)
{
	static char line[256];

	snprintf(line, sizeof(line), "load %s -c %s", flags, file_with(text));
	return line;
}

TEST(flags_override_the_file_and_add_to_its_lists)
{
	static const char text[] = "lan = a\nwan = b\nmode = tc\nmax-flows = 7";

	assert_gives(
		load_with_file(text, "--mode native c"),
		"lan = a\nlan = c\nwan = b\nmode = native\nmax-flows = 7\n");
	assert_refused("load -c a --config b", "--config may be given once");
}

TEST(clash_is_reported_at_the_flag_or_on_the_line)
{
	struct outcome outcome;

	assert_refused(load_with_file("lan = a\nwan = b", "--stateless"),
		       "xnat: stateless needs no-nat");
	parse(&outcome,
	      load_with_file("lan = a\nwan = b\ndeny-in", "--no-nat"));
	assert_contains(outcome.message, ":3: deny-in needs NAT");
	assert_int_equal(outcome.error, -EINVAL);
}

TEST(lifetime_belongs_to_forward)
{
	assert_int_equal(accepted("forward add x --lifetime 1h")->lifetime,
			 3600);
	assert_refused("forward --lifetime 0", "--lifetime: '0' is not a time");
	assert_refused("flows --lifetime 1h", "flows has no option --lifetime");
}

/* TCP from 10.0.0.1:1000 to 9.9.9.9:80, by way of 1.2.3.4:2000. */
static bool matches_the_flow(const char *line)
{
	struct xnat_flow flow = {};

	flow.key[XNAT_INSIDE].protocol = IPPROTO_TCP;
	flow.key[XNAT_INSIDE].tuple = (struct xnat_tuple){
		.saddr = htonl(0x0a000001),
		.sport = htons(1000),
		.daddr = htonl(0x09090909),
		.dport = htons(80),
	};
	flow.key[XNAT_OUTSIDE].tuple = (struct xnat_tuple){
		.saddr = htonl(0x09090909),
		.sport = htons(80),
		.daddr = htonl(0x01020304),
		.dport = htons(2000),
	};
	return filter_matches(&flow, NULL, &accepted(line)->filter);
}

TEST(filter_matches_by_any_endpoint)
{
	assert_true(matches_the_flow("flows"));
	assert_true(matches_the_flow("flows --host 10.0.0.0/8 --protocol tcp"));
	assert_true(matches_the_flow("flows --host 1.2.3.4 --port 1999-2000"));
	assert_false(matches_the_flow("flows --host 10.0.0.2 --port 80"));
	assert_false(matches_the_flow("flows --host 9.9.9.9 --port 81"));
	assert_false(matches_the_flow("flows --port 80 --protocol udp"));
}

/* An echo from 2001:db8:1::a to 2001:db8:ffff::1, whose key has 10.0.0.1. */
static bool matches_the_ipv6_flow(const char *line)
{
	struct xnat_addresses6 addresses;
	struct xnat_flow flow = {};

	assert_int_equal(inet_pton(AF_INET6, "2001:db8:1::a",
				   &addresses.end[XNAT_INSIDE]),
			 1);
	assert_int_equal(inet_pton(AF_INET6, "2001:db8:ffff::1",
				   &addresses.end[XNAT_OUTSIDE]),
			 1);
	flow.key[XNAT_INSIDE] = (struct xnat_key){
		.tuple = { .saddr = htonl(0x0a000001), .sport = htons(1000) },
		.protocol = IPPROTO_ICMPV6,
		.echo = XNAT_ECHO_REQUEST,
		.ipv6 = true,
	};
	return filter_matches(&flow, &addresses, &accepted(line)->filter);
}

TEST(filter_matches_by_an_ipv6_prefix_of_any_length)
{
	static const struct {
		const char *host;
		bool matches;
	} rows[] = {
		{ "2001:db8:1::a", true },
		{ "2001:db8:1::b", false },
		{ "2001:DB8:FFFF:0:0:0:0:1/128", true },
		{ "2001:db8:1::b/127", true },
		{ "2001:db8:1::c/126", false },
		{ "2001:db8:1::1:0:0/96", false },
		{ "2001:db8:1::1:0:0/95", true },
		{ "2001:db8:1::/64", true },
		{ "2001:db8:1:1::/64", false },
		{ "2001:db8:8000::/33", true },
		{ "2001:db8:8000::/34", false },
		{ "2001:db9::/32", false },
		{ "2001:db9::/31", true },
		{ "8000::/1", false },
		{ "::/0", true },
	};
	char line[64];

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		snprintf(line, sizeof(line), "flows --host %s", rows[i].host);
		if (matches_the_ipv6_flow(line) != rows[i].matches)
			fail_msg("'%s' chose wrongly", line);
	}
}

TEST(host_filter_keeps_to_its_family)
{
	assert_false(matches_the_ipv6_flow("flows --host 10.0.0.0/8"));
	assert_false(matches_the_flow("flows --host ::/0"));
	assert_true(matches_the_ipv6_flow("flows"));
}

TEST(ipv6_echo_is_matched_by_either_icmp_and_by_its_id)
{
	assert_true(matches_the_ipv6_flow("flows --protocol icmp --port 1000"));
	assert_false(
		matches_the_ipv6_flow("flows --protocol icmp --port 1001"));
	assert_true(matches_the_ipv6_flow("flows --protocol icmpv6"));
	assert_false(matches_the_ipv6_flow("flows --protocol udp"));
}

TEST(bad_ipv6_host_is_wrong_usage)
{
	static const char *const hosts[] = {
		":",	  "1::2::3",	  "::g",
		"::/",	  "::/129",	  "::/-1",
		"::/64x", "::/1/2",	  "::/4294967360",
		"[::1]",  "fe80::1%eth0", "1.2.3.4:80"
	};
	char line[64];

	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
		snprintf(line, sizeof(line), "flows --host %s", hosts[i]);
		assert_refused(line, "is not an IPv6 address or prefix");
	}
}

TEST(wait_and_patterns_reach_the_settings)
{
	assert_false(accepted("load br0 ppp0")->settings.wait);
	assert_true(accepted("load --wait br0 ppp0")->settings.wait);
	assert_gives("load gre* eth? ppp*",
		     "lan = gre*\nlan = eth?\nwan = ppp*\n");
}

TEST(bad_filter_is_wrong_usage)
{
	assert_refused("flows --host nas", "--host: 'nas' is not an IPv4");
	assert_refused("flows --port 0", "--port: '0' is not a port");
	assert_refused("flows --protocol x", "--protocol: 'x' is not a");
	assert_refused("flows --port 1 --port 2", "--port may be given once");
}
