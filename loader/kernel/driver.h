/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What an interface's driver can do for native XDP. A native redirect to a
 * driver that lacks ndo_xdp_xmit drops the frame silently.
 */
#pragma once

#include "kernel/network.h"

enum answer {
	NO,
	YES,
	UNKNOWN
};

struct driver {
	bool certain; /* the kernel said so; else this is a guess by name */
	bool runs_xdp; /* and can redirect from it */
	enum answer sends_xdp; /* often YES only once it runs a program */
};

void driver_query(const struct device *dev, struct driver *driver);
/* Whether it is the in-tree natsemi, which xnat's patched one can replace. */
bool driver_is_stock_natsemi(const struct device *dev);
/* Whether generic XDP leaves its transmit queue and its GRO unharmed. */
bool driver_suits_generic_xdp(const struct device *dev);

enum queue_shortage {
	QUEUES_SUFFICE,
	/* XDP fills the stack's ring, and the stack's own packets are dropped. */
	QUEUES_SHARED,
	/* What a CPU with no queue redirects there is dropped, and not counted. */
	QUEUES_MISSING,
};

/* Some drivers' native XDP needs a transmit queue for each CPU. */
struct xdp_queues {
	enum queue_shortage shortage;
	/* These are set only for QUEUES_MISSING. */
	uint32_t count, max, cpus;
};

struct xdp_queues driver_xdp_queues(const struct device *dev);

/* The generic netlink group that tells of changes to the above, or -1. */
int driver_event_group(void);

/* XDP cannot see a VLAN tag that was taken out of the frame. */
bool driver_may_strip_tags(const struct device *dev);
/* Returns whether that changed anything. */
bool driver_set_stripping(const struct device *dev, bool on);

bool device_is_wireless(const struct device *dev);
