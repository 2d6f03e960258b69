/* SPDX-License-Identifier: GPL-2.0-only */
/* The command line, after its verb. */
#pragma once

#include "config/settings.h"

struct command {
	const char *verb;
	struct settings settings;
	char **operands;
	int operand_count;
	bool json;
	bool verbose;
	bool help;
};

/* With `takes_settings`, the operands are read as LAN... WAN. */
int command_parse(struct command *command, int argc, char **argv,
		  bool takes_settings);
void command_print_settings_help(FILE *to);
