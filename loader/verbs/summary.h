/* SPDX-License-Identifier: GPL-2.0-only */
/* An instance as `status` and `load` describe it. */
#pragma once

#include <sys/types.h>

#include "instance/nics.h"

#define MAX_NOTES 6
#define MAX_PROGRAMS 16

struct port_summary {
	const char *name;
	enum xnat_mode mode;
	const char *reason;
};

struct interface_summary {
	const struct xnat_attachment *attachment;
	uint32_t ifindex; /* 0 while it is missing */
	enum xnat_mode
		mode; /* as found on the interface, or on its best port */
	const char *reason;
	bool kernel_carries;
	__be32 addr;
	VECTOR(struct port_summary) ports;
	char notes[MAX_NOTES][96];
	size_t note_count;
};

struct summary {
	const struct instance *instance;
	const struct network *network;
	VECTOR(struct interface_summary) interfaces; /* LANs first */
	struct nics nics;
	struct program_info programs[MAX_PROGRAMS];
	size_t program_count;
	struct xnat_table table;
	pid_t monitor; /* as lock_monitor_pid gives it */
	bool jit;
};

int summary_gather(struct summary *summary, const struct instance *instance,
		   struct network *network, pid_t monitor);
void summary_free(struct summary *summary);
#define AUTO_SUMMARY CLEANUP(summary_free)

/* Whether the router has an address on it, though xnat was not given it. */
bool summary_leaves_out(const struct summary *summary,
			const struct device *device);

void summary_print(const struct summary *summary);
void summary_print_json(const struct summary *summary);
