// SPDX-License-Identifier: GPL-2.0-only
/* Sending netlink requests, and reading notifications. */
#include "kernel/netlink.h"

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "util/report.h"

struct nl_sock *netlink_connect(int protocol)
{
	struct nl_sock *socket = nl_socket_alloc();

	if (socket && nl_connect(socket, protocol) < 0) {
		nl_socket_free(socket);
		return NULL;
	}
	return socket;
}

int netlink_ask(struct nl_sock *socket, struct nl_msg *request,
		nl_recvmsg_msg_cb_t handle, void *ctx)
{
	int error;

	if (!socket || !request)
		return -NLE_NOMEM;
	nl_socket_disable_auto_ack(socket);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, handle, ctx);
	error = nl_send_auto(socket, request);
	return error < 0 ? error : nl_recvmsgs_default(socket);
}

struct fetch {
	int header_size, type;
	void *value;
	size_t size;
};

static int copy_attribute(struct nl_msg *message, void *ctx)
{
	const struct fetch *fetch = ctx;

	nla_memcpy(fetch->value,
		   nlmsg_find_attr(nlmsg_hdr(message), fetch->header_size,
				   fetch->type),
		   (int)fetch->size);
	return NL_OK;
}

int netlink_fetch(struct nl_sock *socket, struct nl_msg *request,
		  int header_size, int type, void *value, size_t size)
{
	struct fetch fetch = { header_size, type, value, size };

	return netlink_ask(socket, request, copy_attribute, &fetch);
}

int netlink_dump(const char *what, int type, const void *header, size_t size,
		 nl_recvmsg_msg_cb_t handle, void *ctx)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_ROUTE);
	struct nl_msg *request AUTO_MESSAGE =
		netlink_request(type, NLM_F_DUMP, header, size);
	const int error = netlink_ask(socket, request, handle, ctx);

	/* A change that interrupts the dump also makes the monitor read it again. */
	if (error < 0 && error != -NLE_DUMP_INTR)
		return fail(-EIO, "cannot %s: %s", what, nl_geterror(error));
	return 0;
}

struct nl_msg *netlink_request(int type, int flags, const void *header,
			       size_t size)
{
	struct nl_msg *request = nlmsg_alloc_simple(type, flags);

	if (request &&
	    nlmsg_append(request, (void *)header, size, NLMSG_ALIGNTO)) {
		nlmsg_free(request);
		return NULL;
	}
	return request;
}

struct nl_msg *netlink_generic_request(struct nl_sock *socket,
				       const char *family, uint8_t command,
				       int flags)
{
	const struct genlmsghdr header = { .cmd = command, .version = 1 };
	const int type = socket ? genl_ctrl_resolve(socket, family) : -1;

	return type < 0 ? NULL
			: netlink_request(type, flags, &header, sizeof(header));
}

uint32_t attribute_value(const struct nlattr *attribute)
{
	switch (attribute ? nla_len(attribute) : 0) {
	case sizeof(uint8_t):
		return nla_get_u8(attribute);
	case sizeof(uint16_t):
		return nla_get_u16(attribute);
	case sizeof(uint32_t):
		return nla_get_u32(attribute);
	default:
		return 0;
	}
}

struct nlattr *nested_attribute(const struct nlattr *nest, int type)
{
	return nest ? nla_find(nla_data(nest), nla_len(nest), type) : NULL;
}

uint32_t nested_value(const struct nlattr *nest, int type)
{
	return attribute_value(nested_attribute(nest, type));
}

bool netlink_read_events(struct nl_sock *socket, nl_recvmsg_msg_cb_t handle,
			 void *ctx)
{
	int result;

	nl_socket_set_nonblocking(socket);
	nl_socket_disable_seq_check(socket);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, handle, ctx);
	do
		result = nl_recvmsgs_default(socket);
	while (result >= 0);
	return result == -NLE_AGAIN;
}

__be32 netlink_ipv4(struct nl_addr *address)
{
	__be32 addr = 0;

	if (address && nl_addr_get_len(address) == sizeof(addr))
		memcpy(&addr, nl_addr_get_binary_addr(address), sizeof(addr));
	return addr;
}
