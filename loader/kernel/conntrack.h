/* SPDX-License-Identifier: GPL-2.0-only */
/* Conntrack's entries, over ctnetlink. These report nothing, and return libnl's codes. */
#pragma once

#include <xnat/flow.h>

#include "kernel/netlink.h"

/* One direction of a connection, as its packets reach conntrack. */
struct conntrack_tuple {
	struct xnat_key key;
	struct xnat_addresses6 addresses; /* for IPv6 */
};

/* NULL if the kernel has no conntrack. */
struct nl_sock *conntrack_connect(void);
/* Deletes the entry that has this tuple in either direction. */
int conntrack_delete(struct nl_sock *socket,
		     const struct conntrack_tuple *tuple);
