// SPDX-License-Identifier: GPL-2.0-only
/* The command line. */
#include "config/command.h"

#include "report.h"
#include "unit.h"

struct parsed {
	struct command command;
	int error;
	const char *message;
	char words[256];
	char *argv[32];
};

/* `line` begins with the verb, and only load takes settings. */
static void parse(struct parsed *parsed, const char *line)
{
	char *rest = parsed->words;
	int argc = 0;

	*parsed = (struct parsed){};
	SET_TEXT(parsed->words, line);
	while (rest)
		parsed->argv[argc++] = strsep(&rest, " ");
	parsed->command.verb = parsed->words;
	capture_start();
	parsed->error = command_parse(&parsed->command, argc, parsed->argv,
				      strcmp(parsed->words, "load") == 0);
	parsed->message = capture_end();
}

static const struct command *accepted(const char *line)
{
	static struct parsed parsed;

	parse(&parsed, line);
	assert_string_equal(parsed.message, "");
	assert_int_equal(parsed.error, 0);
	return &parsed.command;
}

static void assert_gives(const char *line, const char *settings)
{
	assert_contains(text_of(&accepted(line)->settings), settings);
}

/* Wrong usage gets one line. */
static void assert_refused(const char *line, const char *reason)
{
	struct parsed parsed;

	parse(&parsed, line);
	assert_contains(parsed.message, reason);
	assert_int_equal(parsed.error, -EUSAGE);
	assert_memory_equal(parsed.message, "xnat: ", 6);
	assert_string_equal(strchrnul(parsed.message, '\n'), "\n");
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
