/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Requests to the control program. Changing the flow table takes a lock that
 * only BPF can hold, so the loader asks, with a request as a test-run packet.
 */
#ifndef XNAT_CONTROL_H
#define XNAT_CONTROL_H

#include <xnat/outcomes.h>

enum xnat_operation {
	XNAT_CLOCK, /* returns the time */
	XNAT_GC, /* reclaims from `index` on; returns where to go on, or 0 */
	XNAT_KILL, /* ends `flow` if it is still at `index`; returns 1 if so */
	XNAT_ADOPT, /* enters `flow` on its own ports; returns an outcome */
	XNAT_RESTORE, /* the same, for one that is not open in another table */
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

#endif
