/* SPDX-License-Identifier: GPL-2.0-only */
/* Helpers over libnl. */
#pragma once

#include <netlink/cache.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

#include "util/util.h"

DEFINE_CLEANUP(free_socket, struct nl_sock, nl_socket_free)
DEFINE_CLEANUP(free_cache, struct nl_cache, nl_cache_free)
DEFINE_CLEANUP(free_message, struct nl_msg, nlmsg_free)
#define AUTO_SOCKET CLEANUP(free_socket)
#define AUTO_MESSAGE CLEANUP(free_message)

#define for_each_cached(object, cache)                             \
	for ((object) = (void *)nl_cache_get_first(cache); object; \
	     (object) = (void *)nl_cache_get_next((void *)(object)))

/* Returns NULL if the kernel lacks the protocol. */
struct nl_sock *netlink_connect(int protocol);

/*
 * Sends a request, and calls `handle` with each answer. Returns libnl's code. A
 * socket or a request of NULL is out of memory.
 */
int netlink_ask(struct nl_sock *socket, struct nl_msg *request,
		nl_recvmsg_msg_cb_t handle, void *ctx);

/* The same for one answer, whose attribute `type`, if any, is copied to `value`. */
int netlink_fetch(struct nl_sock *socket, struct nl_msg *request,
		  int header_size, int type, void *value, size_t size);
/* Asks rtnetlink for a whole list. A failure is reported as "cannot `what`". */
int netlink_dump(const char *what, int type, const void *header, size_t size,
		 nl_recvmsg_msg_cb_t handle, void *ctx);

/* A message for the caller to add attributes to, or NULL. */
struct nl_msg *netlink_request(int type, int flags, const void *header,
			       size_t size);
/* The same, for a generic family; NULL too if the kernel lacks that. */
struct nl_msg *netlink_generic_request(struct nl_sock *socket,
				       const char *family, uint8_t command,
				       int flags);

/* An integer attribute of any width, in its own byte order; 0 if it is absent. */
uint32_t attribute_value(const struct nlattr *attribute);
/* An attribute within `nest`, which may itself be absent; and its value. */
struct nlattr *nested_attribute(const struct nlattr *nest, int type);
uint32_t nested_value(const struct nlattr *nest, int type);

/* 0 if it is NULL, or not IPv4. */
__be32 netlink_ipv4(struct nl_addr *address);
/* Calls `handle` with each event that waits. Returns false if some were lost. */
bool netlink_read_events(struct nl_sock *socket, nl_recvmsg_msg_cb_t handle,
			 void *ctx);
