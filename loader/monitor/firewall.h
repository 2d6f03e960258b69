/* SPDX-License-Identifier: GPL-2.0-only */
/* The monitor's part in living with netfilter: when to recheck, import and renew. */
#pragma once

#include "kernel/listener.h"
#include "netfilter/changes.h"
#include "netfilter/recheck.h"
#include "state/instance.h"

/* Times are clock_milliseconds(). All zeros is the state at the start. */
struct firewall {
	struct ruleset_traits traits;
	struct ruleset_changes changes;
	enum recheck_work work;
	uint32_t last_pass;
	uint32_t last_whole; /* when all flows were last marked */
	uint32_t ticks;
	bool has_started;
	bool is_in_use;
	bool has_failed; /* a pass has, so there is none until the next change */
	bool has_imports; /* netfilter has translated for a LAN since the rules last changed */
};

void firewall_close(struct firewall *firewall);

/* These two change nothing of the instance, and need no lock. */
int firewall_wait_ms(const struct firewall *firewall);
/* Reads the events if `has_events`. Returns whether there is work for a step. */
bool firewall_poll(struct firewall *firewall, const struct instance *instance,
		   struct listener *listener, bool has_events);

void firewall_step(struct firewall *firewall, struct instance *instance,
		   struct listener *listener, bool is_tick);
