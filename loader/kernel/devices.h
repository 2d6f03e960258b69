/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "kernel/netlink.h"
#include "kernel/network.h"

/* Fills `network->devices`, unsorted. Returns libnl's code. */
int devices_read(struct network *network, struct nl_sock *socket);
