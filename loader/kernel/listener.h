/* SPDX-License-Identifier: GPL-2.0-only */
/* Learning that the network has changed, but not how. */
#pragma once

#include "kernel/netlink.h"

enum {
	LINK_EVENTS,
	DRIVER_EVENTS,
	TC_EVENTS,
	ROUTE_EVENTS,
	RULE_EVENTS,
	NEIGHBOUR_EVENTS,
	IPSEC_EVENTS,
	RULESET_EVENTS,
	EVENT_SOCKETS
};

#define NEIGHBOUR_SLOTS 512

struct listener {
	struct nl_sock *sockets[EVENT_SOCKETS]; /* NULL for those not wanted */
	bool bridges;
	/* Digests of the last event about each neighbour, by a hash of its address. */
	uint32_t neighbours[NEIGHBOUR_SLOTS];
};

struct changes {
	bool links; /* or the cached routes, or what else discover() reads but routes */
	bool displaced; /* a filter of xnat's may be gone, or no longer first */
	bool routes;
	bool nexthops; /* anything that the result of a FIB lookup depends on */
	bool ruleset; /* its events are left unread */
	bool woken;
};

int listener_open(struct listener *listener, bool bridges);
/* Joining would load nftables, so this waits until it is. Returns whether it joined now. */
bool listener_join_nftables(struct listener *listener);
void listener_close(struct listener *listener);
/* Input on `wake_fd`, unless that is -1, ends the wait too. It is left unread. */
struct changes listener_wait(struct listener *listener, int wake_fd,
			     int timeout_ms);

/* A digest of what changes with no event: PPPoE sessions, and FOU ports if asked. */
uint32_t silent_state_digest(bool with_fou);
