// SPDX-License-Identifier: GPL-2.0-only
#include "config/command.h"

#include <getopt.h>

#include "config/suggest.h"
#include "report.h"

/* getopt returns this plus a setting's place in the table. */
#define FIRST_SETTING 256

static const struct option common_options[] = {
	{ "json", no_argument, NULL, 'j' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "help", no_argument, NULL, 'h' },
};

#define MAX_OPTIONS (ARRAY_SIZE(common_options) + MAX_SETTINGS)

static void list_options(struct option *options, bool takes_settings)
{
	memcpy(options, common_options, sizeof(common_options));
	options += ARRAY_SIZE(common_options);
	for (int i = 0; takes_settings && setting_table[i].name; i++)
		options[i] = (struct option){
			.name = setting_table[i].name,
			.has_arg = setting_table[i].argument ? required_argument
							     : no_argument,
			.val = FIRST_SETTING + i,
		};
}

static int fail_option(const struct command *command,
		       const struct option *options, const char *given)
{
	char name[64];
	struct suggestion suggestion = { .typed = name };

	for (const struct option *known = options; optopt && known->name;
	     known++)
		if (known->val == optopt)
			return fail(-EUSAGE, "--%s takes no value",
				    known->name);
	if (optopt)
		return fail(-EUSAGE, "%s has no option -%c; see 'xnat --help'",
			    command->verb, optopt);

	SET_TEXT(name, given + 2);
	name[strcspn(name, "=")] = '\0';
	for (; options->name; options++)
		suggestion_consider(&suggestion, options->name);
	return fail(-EUSAGE, "%s has no option --%s; did you mean --%s?",
		    command->verb, name, suggestion.nearest);
}

static int apply_setting(struct command *command, const struct setting *setting)
{
	struct problem problem;

	if (!setting->type->parse(setting, &command->settings,
				  optarg ? optarg : "yes", &problem))
		return fail(-EUSAGE, "%s", problem.text);
	return 0;
}

/* An abbreviation that works today would break with the next new option. */
static bool is_abbreviated(const char *given, const struct option *option)
{
	return strcspn(given + 2, "=") != strlen(option->name);
}

static int parse_options(struct command *command, int argc, char **argv,
			 const struct option *options)
{
	int error = 0;

	optind = 0;
	while (!error) {
		int index = -1;
		const int option =
			getopt_long(argc, argv, ":jvh", options, &index);
		const char *given =
			argv[optind -
			     (optarg && optarg == argv[optind - 1] ? 2 : 1)];

		if (option == -1)
			break;
		if (index >= 0 && is_abbreviated(given, &options[index])) {
			optopt = 0;
			error = fail_option(command, options, given);
		} else if (option >= FIRST_SETTING) {
			error = apply_setting(
				command,
				&setting_table[option - FIRST_SETTING]);
		} else if (option == ':') {
			error = fail(-EUSAGE, "%s needs a value", given);
		} else if (option == '?') {
			error = fail_option(command, options, given);
		}
		command->json |= option == 'j';
		command->verbose |= option == 'v';
		command->help |= option == 'h';
	}
	return error;
}

static bool has_wan(const struct settings *settings)
{
	for (uint32_t i = 0; i < settings->interface_count; i++)
		if (settings->interfaces[i].role == XNAT_WAN)
			return true;
	return false;
}

/* The last is the WAN, unless --wan has named one. */
static int add_interfaces(struct command *command)
{
	const int wan =
		has_wan(&command->settings) ? -1 : command->operand_count - 1;
	struct problem problem;

	for (int i = 0; i < command->operand_count; i++)
		if (!settings_add_interface(
			    &command->settings, command->operands[i],
			    i == wan ? XNAT_WAN : XNAT_LAN, &problem))
			return fail(-EUSAGE, "%s", problem.text);
	command->operand_count = 0;
	if (!settings_validate(&command->settings, &problem))
		return fail(-EUSAGE, "%s", problem.text);
	return 0;
}

int command_parse(struct command *command, int argc, char **argv,
		  bool takes_settings)
{
	struct option options[MAX_OPTIONS] = {};
	int error;

	settings_init(&command->settings);
	list_options(options, takes_settings);
	error = parse_options(command, argc, argv, options);
	if (error || command->help)
		return error;
	command->operands = argv + optind;
	command->operand_count = argc - optind;
	return takes_settings ? add_interfaces(command) : 0;
}

void command_print_settings_help(FILE *to)
{
	for (const struct setting *s = setting_table; s->name; s++) {
		char flag[80];

		snprintf(flag, sizeof(flag), "--%s %s", s->name,
			 s->argument ? s->argument : "");
		fprintf(to, "  %-31s%s\n", flag, s->help);
	}
}
