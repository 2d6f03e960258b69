/* SPDX-License-Identifier: GPL-2.0-only */
/* The settings: one table drives the flags, the file, the help and showconf. */
#pragma once

#include <xnat/instance.h>

#include "util.h"

struct interface {
	char name[XNAT_NAME_SIZE];
	enum xnat_role role;
};

struct settings {
	struct interface interfaces[XNAT_MAX_LINKS];
	uint32_t interface_count;
	uint32_t mode; /* enum xnat_mode */
	bool no_nat;
	bool stateless;
	uint32_t max_flows; /* 0 follows the machine's memory */
	uint32_t udp_timeout; /* in seconds */
	uint32_t tcp_timeout;
	uint32_t tcp_transitory_timeout;
	uint32_t icmp_timeout;
};

/* Why text was refused, for the caller to put its place in front of. */
struct problem {
	char text[256];
};

struct setting;

struct setting_type {
	bool (*parse)(const struct setting *setting, struct settings *settings,
		      const char *text, struct problem *problem);
	/* Prints whole lines of a config file; none, for a setting not in use. */
	void (*print)(const struct setting *setting,
		      const struct settings *settings, FILE *to);
	bool repeatable;
};

struct setting {
	const char *name;
	const char *argument; /* for the help; NULL for a switch */
	const struct setting_type *type;
	size_t offset; /* of its field in struct settings */
	uint32_t least, most;
	const char *const *choices;
	const char *help;
};

/* Ended by an entry with no name. */
extern const struct setting setting_table[];
#define MAX_SETTINGS 64

extern const char *const mode_names[];
const char *role_name(enum xnat_role role);

/* Fills `problem`, and returns false. */
PRINTF(2, 3) bool refuse(struct problem *problem, const char *format, ...);

void settings_init(struct settings *settings);
bool settings_add_interface(struct settings *settings, const char *name,
			    enum xnat_role role, struct problem *problem);
/* Checks what no single setting can. */
bool settings_validate(const struct settings *settings,
		       struct problem *problem);
void settings_print(const struct settings *settings, FILE *to);
