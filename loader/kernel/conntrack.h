/* SPDX-License-Identifier: GPL-2.0-only */
/* Conntrack's entries, over ctnetlink. These report nothing, and return libnl's codes. */
#pragma once

#include <linux/netfilter/nf_conntrack_common.h>
#include <linux/netfilter/nf_conntrack_tcp.h>

#include <xnat/outcomes.h>

#include "kernel/netlink.h"

/* One direction of a connection, as its packets reach conntrack. */
struct conntrack_tuple {
	struct xnat_key key; /* with IPv6, its addresses mean nothing */
	struct xnat_addresses6 addresses;
};

enum {
	CT_ORIGINAL,
	CT_REPLY,
	CT_DIRECTIONS
};

struct conntrack_entry {
	/* Unless one is the other reversed, netfilter translates. */
	struct conntrack_tuple tuple[CT_DIRECTIONS];
	struct xnat_count counts[CT_DIRECTIONS]; /* zeros without accounting */
	uint32_t status; /* IPS_* */
	uint32_t mark;
	uint32_t timeout; /* in seconds */
	uint8_t tcp_state; /* enum tcp_conntrack */
	bool has_helper;
	bool has_zone;
};

/* NULL if the kernel has no conntrack. */
struct nl_sock *conntrack_connect(void);

typedef void conntrack_visitor(const struct conntrack_entry *entry, void *ctx);

/*
 * Visits the entries whose status has `status` under `mask`, in constant memory. The
 * visitor may change entries, and may then see one twice.
 */
int conntrack_walk(uint32_t status, uint32_t mask, conntrack_visitor *visit,
		   void *ctx);

/* These take the entry that has the tuple in either direction. */
int conntrack_get(struct nl_sock *socket, const struct conntrack_tuple *tuple,
		  struct conntrack_entry *entry);
int conntrack_delete(struct nl_sock *socket,
		     const struct conntrack_tuple *tuple);
int conntrack_set_timeout(struct nl_sock *socket,
			  const struct conntrack_tuple *tuple,
			  uint32_t seconds);

/* Both make TCP's tracking liberal, since conntrack misses the offloaded packets. */
int conntrack_add(struct nl_sock *socket, const struct conntrack_entry *entry);
/* Sets the status, timeout and TCP state of an entry that conntrack_get() has read. */
int conntrack_update(struct nl_sock *socket,
		     const struct conntrack_entry *entry);
