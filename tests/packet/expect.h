/* SPDX-License-Identifier: GPL-2.0-only */
/* Sending one packet, and checking its fate, every byte and every counter. */
#pragma once

#include "trip.h"

/* The outcome at each hook. XDP's counts only on the path that has XDP. */
struct way {
	enum xnat_outcome xdp, ingress, egress;
	const char *file;
	int line;
};

/* For a hook that does not see the packet, or does not count it. */
#define XNAT_NONE XNAT_CONTINUE

#define WAY(xdp, ingress, egress)                                           \
	((struct way){ XNAT_##xdp, XNAT_##ingress, XNAT_##egress, __FILE__, \
		       __LINE__ })

#define CARRIED WAY(BY_XDP, BY_TC, NONE)
#define CARRIED_BY_TC WAY(PASS_UNUSUAL, BY_TC, NONE)
/* The first packet to a next hop after a pause drives ARP. */
#define PROBING WAY(PASS_NEXT_HOP, BY_TC, NONE)
#define NO_FLOW(egress) WAY(PASS_NO_FLOW, UP_NO_FLOW, egress)
#define UNUSUAL_NO_FLOW(egress) WAY(PASS_UNUSUAL, UP_NO_FLOW, egress)
#define JUDGED WAY(PASS_NOT_CARRIED, UP_NOT_CARRIED, BY_KERNEL)
#define UNUSUAL_JUDGED WAY(PASS_UNUSUAL, UP_NOT_CARRIED, BY_KERNEL)
#define ERROR_CARRIED WAY(PASS_UNUSUAL, BY_TC_ERROR, NONE)
#define AT_EGRESS(egress) WAY(NONE, NONE, egress)

/* Both print what differs. `wanted` is not read for a packet dropped or taken. */
bool trip_ended_as(const struct trip *trip, enum fate fate,
		   const struct packet *wanted);
void trip_check(const struct trip *trip, struct way way, enum fate fate,
		const struct packet *wanted);

/* For a trip to one hook, which counts `bytes` under `outcome` and nothing else. */
bool hook_did(const struct trip *trip, enum xnat_outcome outcome,
	      uint32_t bytes, enum fate fate, const struct frame *wanted);

/* A packet as a router that translates nothing would send it on. */
struct packet forwarded(struct packet packet);

void expect(struct packet packet, struct way way, enum fate fate,
	    struct packet wanted);
void expect_forwarded(struct packet packet, struct way way);
void expect_dropped(struct packet packet, struct way way);
/* It is left to the kernel, untouched. */
void expect_kept(struct packet packet, struct way way);
/* It is dropped, and its sender gets "administratively prohibited". */
void expect_refused(struct packet packet, struct way way);
