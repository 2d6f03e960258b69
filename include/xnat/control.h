/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Requests to the control program. Changing the flow table takes a lock that only
 * BPF can hold, so the loader passes a request as a BPF_PROG_TEST_RUN packet.
 */
#pragma once

#include <xnat/outcomes.h>

enum xnat_operation {
	XNAT_CLOCK, /* returns the time */
	XNAT_GC, /* reclaims from `index` on; returns where to go on, or 0 */
	XNAT_KILL, /* ends `flow` if it is still at `index`; returns 1 if so */
	XNAT_ADOPT, /* inserts `flow` with the same ports; returns an outcome */
	XNAT_RESTORE, /* the same, for a saved flow; records an event */
};

struct xnat_request {
	__u8 ethernet[16]; /* the kernel takes these bytes for a header */
	__u32 operation;
	__u32 index;
	struct xnat_flow flow;
	struct xnat_addresses6 addresses;
	struct xnat_count counts[XNAT_SIDES];
};
XNAT_ASSERT_SIZE(struct xnat_request, 152);
