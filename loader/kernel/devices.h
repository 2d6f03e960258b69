/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "kernel/netlink.h"
#include "kernel/network.h"

/* Fills `network->devices`, unsorted. Returns libnl's code. */
int devices_read(struct network *network, struct nl_sock *socket);

struct sent {
	uint64_t packets;
	uint64_t dropped;
};

/* What the interface has sent since it was made; nothing, if it is gone. */
struct sent device_sent(const struct device *device, struct nl_sock *socket);
