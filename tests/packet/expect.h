/* SPDX-License-Identifier: GPL-2.0-only */
/* Sending one packet, and checking its verdict, every byte and every counter. */
#pragma once

#include "pipeline.h"

/* The outcome at each hook. XDP's counts only on the path that has XDP. */
struct hook_outcomes {
	enum xnat_outcome xdp, ingress, egress;
	const char *file;
	int line;
};

/* For a hook that does not see the packet, or does not count it. */
#define XNAT_NONE XNAT_CONTINUE

#define OUTCOMES(xdp, ingress, egress)                                      \
	((struct hook_outcomes){ XNAT_##xdp, XNAT_##ingress, XNAT_##egress, \
				 __FILE__, __LINE__ })

#define OFFLOADED OUTCOMES(BY_XDP, BY_TC, NONE)
#define OFFLOADED_BY_TC OUTCOMES(PASS_UNUSUAL, BY_TC, NONE)
/* The first packet to a next hop after a pause drives ARP. */
#define PROBING OUTCOMES(PASS_NEXT_HOP, BY_TC, NONE)
#define NO_FLOW(egress) OUTCOMES(PASS_NO_FLOW, UP_NO_FLOW, egress)
#define UNUSUAL_NO_FLOW(egress) OUTCOMES(PASS_UNUSUAL, UP_NO_FLOW, egress)
#define VIA_KERNEL OUTCOMES(PASS_NOT_CARRIED, UP_NOT_CARRIED, BY_KERNEL)
#define UNUSUAL_VIA_KERNEL OUTCOMES(PASS_UNUSUAL, UP_NOT_CARRIED, BY_KERNEL)
#define ERROR_OFFLOADED OUTCOMES(PASS_UNUSUAL, BY_TC_ERROR, NONE)
#define AT_EGRESS(egress) OUTCOMES(NONE, NONE, egress)

/* Both print what differs. `wanted` is not read for a packet dropped or taken. */
bool trace_ended_as(const struct trace *trace, enum verdict verdict,
		    const struct packet *wanted);
void trace_check(const struct trace *trace, struct hook_outcomes hooks,
		 enum verdict verdict, const struct packet *wanted);

/* For a run of one hook, which counts `bytes` under `outcome` and nothing else. */
bool hook_did(const struct trace *trace, enum xnat_outcome outcome,
	      uint32_t bytes, enum verdict verdict, const struct frame *wanted);

/* A packet as a router that translates nothing would send it on. */
struct packet forwarded(struct packet packet);

void expect(struct packet packet, struct hook_outcomes hooks,
	    enum verdict verdict, struct packet wanted);
void expect_forwarded(struct packet packet, struct hook_outcomes hooks);
void expect_dropped(struct packet packet, struct hook_outcomes hooks);
/* It is left to the kernel, untouched. */
void expect_to_stack(struct packet packet, struct hook_outcomes hooks);
/* It is dropped, and its sender gets "administratively prohibited". */
void expect_refused(struct packet packet, struct hook_outcomes hooks);
/* What the sender of a segment gets, if its connection is gone. */
struct packet reset_for(struct packet segment);
