/* SPDX-License-Identifier: GPL-2.0-only */
/* The flows where they lie, through mmap. Packets change them meanwhile. */
#pragma once

#include "datapath/table.h"

/* Twice the time for which conntrack keeps a handshake that it has not seen the end of. */
#define HANDSHAKE_SECONDS 120

struct scan {
	struct table *table;
	struct xnat_config config;
	uint32_t now;
	uint32_t nexthop_now;
	uint32_t index; /* of the flow that is being visited */
	struct xnat_half *halves; /* see scan_half() */
};

/* A result other than 0 ends the scan, and is the scan's result. */
typedef int scan_visitor(struct scan *scan, struct xnat_flow *flow, void *ctx);

/* Visits each slot that is not free. A table of a former layout has none. */
int table_scan(struct table *table, scan_visitor *visit, void *ctx);

/* These are about the flow that is being visited. NULL if memory is short. */
struct xnat_half *scan_half(struct scan *scan, enum xnat_side side);
struct xnat_addresses6 scan_addresses(const struct scan *scan,
				      const struct xnat_flow *flow);

static inline bool scan_is_live(const struct scan *scan,
				const struct xnat_flow *flow)
{
	return flow->state > XNAT_DEAD &&
	       !flow_has_expired(flow, scan->config.lifetime, scan->now);
}

static inline uint32_t scan_idle_seconds(const struct scan *scan,
					 const struct xnat_flow *flow)
{
	return older_than(flow->seen, 0, scan->now)
		       ? (scan->now - flow->seen) / scan->config.second
		       : 0;
}

/* Whether conntrack may still have the entry that the flow's first packets made. */
static inline bool scan_may_have_entry(const struct scan *scan,
				       const struct xnat_flow *flow)
{
	return short_stamp_age(flow->kernel_seen, scan->now) <
	       HANDSHAKE_SECONDS * scan->config.second;
}

/* Of a live flow. */
static inline uint32_t scan_seconds_left(const struct scan *scan,
					 const struct xnat_flow *flow)
{
	return (flow->seen + scan->config.lifetime[flow->timer % XNAT_TIMERS] -
		scan->now) /
	       scan->config.second;
}
