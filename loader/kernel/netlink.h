/* SPDX-License-Identifier: GPL-2.0-only */
/* The few libnl chores that every user of netlink here shares. */
#pragma once

#include <netlink/cache.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

#include "util.h"

DEFINE_CLEANUP(free_socket, struct nl_sock, nl_socket_free)
DEFINE_CLEANUP(free_cache, struct nl_cache, nl_cache_free)
DEFINE_CLEANUP(free_message, struct nl_msg, nlmsg_free)

#define for_each_cached(object, cache)                             \
	for ((object) = (void *)nl_cache_get_first(cache); object; \
	     (object) = (void *)nl_cache_get_next((void *)(object)))

/* Returns NULL if the kernel lacks the protocol. */
struct nl_sock *netlink_connect(int protocol);

/* Sends a request, and calls `handle` with each answer. Returns libnl's code. */
int netlink_ask(struct nl_sock *socket, struct nl_msg *request,
		nl_recvmsg_msg_cb_t handle, void *context);
