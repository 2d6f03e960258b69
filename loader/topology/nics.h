/* SPDX-License-Identifier: GPL-2.0-only */
/* The NICs under the LANs and WANs, and how poll and dispatch apply to each. */
#pragma once

#include "config/settings.h"
#include "kernel/network.h"
#include "topology/iflist.h"

struct nic {
	const struct device *dev;
	bool to_poll;
	/* These are as the kernel has them, whoever set them. */
	bool polled;
	bool deferred;
	/* Why a setting that asks for it has no effect here, or NULL. */
	const char *poll_obstacle;
	const char *dispatch_obstacle;
};

struct nics {
	struct nic *items;
	size_t count;
};

int nics_list(struct nics *nics, const struct settings *settings,
	      const struct iflist *iflist, const struct network *net);
void nics_free(struct nics *nics);
struct nic *nics_find(const struct nics *nics, const struct device *dev);
