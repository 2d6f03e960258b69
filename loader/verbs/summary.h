/* SPDX-License-Identifier: GPL-2.0-only */
/* An instance as `status` and `load` describe it. */
#pragma once

#include <sys/types.h>

#include "instance/instance.h"

#define MAX_NOTES 4

struct interface_summary {
	const struct xnat_attachment *attachment;
	uint32_t ifindex; /* 0 while it is missing */
	enum xnat_mode mode; /* as found on the interface */
	const char *reason;
	__be32 addr;
	char notes[MAX_NOTES][96];
	size_t note_count;
};

struct summary {
	const struct instance *instance;
	struct interface_summary interfaces[XNAT_MAX_LINKS];
	struct program_info programs[2 + XNAT_MAX_LINKS];
	size_t program_count;
	struct xnat_table table;
	pid_t monitor; /* as lock_monitor_pid gives it */
	bool jit;
};

int summary_gather(struct summary *summary, const struct instance *instance,
		   const struct network *network, pid_t monitor);
void summary_print(const struct summary *summary);
void summary_print_json(const struct summary *summary);
