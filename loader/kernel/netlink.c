// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/netlink.h"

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
		nl_recvmsg_msg_cb_t handle, void *context)
{
	int error;

	nl_socket_disable_auto_ack(socket);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, handle, context);
	error = nl_send_auto(socket, request);
	return error < 0 ? error : nl_recvmsgs_default(socket);
}
