/* SPDX-License-Identifier: GPL-2.0-only */
/* Each inside host's traffic, in closed and open flows together. */
#pragma once

#include <xnat/history.h>

#include "config/words.h"
#include "datapath/table.h"

struct host {
	struct xnat_address6 addr; /* first, so that a host is its own key */
	struct xnat_total total; /* whose `flows` are only the closed ones */
	uint32_t live;
	uint32_t unreclaimed; /* flows still in the table, live or ended */
};

struct hosts {
	VECTOR(struct host *) list; /* in order of address */
	void *tree;
};

int hosts_read(struct hosts *hosts, const struct table *table);
void hosts_free(struct hosts *hosts);
#define AUTO_HOSTS CLEANUP(hosts_free)

/* Returns the host with this address, new and zeroed if need be, or NULL. */
struct host *hosts_enter(struct hosts *hosts, const struct xnat_address6 *addr);
struct word host_word(const struct xnat_address6 *addr);

static inline uint64_t host_flows_ever(const struct host *host)
{
	return host->total.flows + host->unreclaimed;
}
