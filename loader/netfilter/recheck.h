/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Having offloaded flows meet the firewall again. A flow is first marked as due. A pass
 * then gives it an entry in conntrack and arms it, so that its next packet each way goes
 * through the kernel. A later pass takes the entry back. The state lies in the flow, so
 * any process can go on where another was killed.
 */
#pragma once

#include "datapath/gc.h"

/* What is left after a pass, in the order of its urgency. */
enum recheck_work {
	RECHECK_IDLE,
	RECHECK_WATCHING, /* idle flows are due, and conntrack has no room for them */
	RECHECK_SETTLING, /* flows have just been armed */
	RECHECK_WAITING, /* active flows are due, and conntrack has no room for them */
};

/* The seconds between passes that `renew`. */
#define RECHECK_RENEW_SECONDS 20
/* The timeout of an entry that the monitor keeps alive. */
#define KEEPALIVE_SECONDS (3 * RECHECK_RENEW_SECONDS)

struct recheck_options {
	bool keeps_marks; /* an entry that has a mark is not taken back */
	bool renews; /* the entries of armed flows that are in use */
};

/* Marks the flows that pass the test, or all if that is NULL. Returns how many. */
int recheck_mark(struct table *table, flow_test *test, const void *ctx);
/* The same, for flows that must stop bypassing the kernel now, trusted ones too. */
int recheck_at_once(struct table *table, flow_test *test, const void *ctx);
/* Returns an enum recheck_work, or a negative errno. */
int recheck_pass(struct table *table, struct recheck_options options);
