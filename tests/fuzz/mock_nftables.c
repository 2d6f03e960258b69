// SPDX-License-Identifier: GPL-2.0-only
/* Answering the loader's requests for nftables dumps from a buffer. */
#include "mock_nftables.h"

#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include <netlink/attr.h>

#include "kernel/netlink.h"

static const uint8_t *input;
static size_t input_size;

void mock_nftables(const void *messages, size_t size)
{
	input = messages;
	/* The kernel pads each message, and libnl copies it with the padding. */
	input_size = size - size % NLMSG_ALIGNTO;
}

static bool same_attribute(struct nlmsghdr *a, struct nlmsghdr *b, int type)
{
	const struct nlattr *wanted =
		nlmsg_find_attr(a, sizeof(struct nfgenmsg), type);
	const struct nlattr *found =
		nlmsg_find_attr(b, sizeof(struct nfgenmsg), type);

	return !wanted || (found && nla_len(found) == nla_len(wanted) &&
			   !memcmp(nla_data(found), nla_data(wanted),
				   (size_t)nla_len(found)));
}

/* Each NFT_MSG_NEW* comes just before its NFT_MSG_GET*. */
static bool answers(struct nlmsghdr *request, struct nlmsghdr *message)
{
	return message->nlmsg_type + 1 == request->nlmsg_type &&
	       same_attribute(request, message, NFTA_SET_ELEM_LIST_SET);
}

/* The linker puts these two in the place of the loader's, so no kernel is asked. */
struct nl_sock *__wrap_netlink_connect(int protocol);
typeof(netlink_ask) __wrap_netlink_ask;

struct nl_sock *__wrap_netlink_connect(int protocol)
{
	(void)protocol;
	return nl_socket_alloc();
}

/* As libnl does, this gives each message a buffer of its own. */
int __wrap_netlink_ask(struct nl_sock *socket, struct nl_msg *request,
		       nl_recvmsg_msg_cb_t handle, void *ctx)
{
	struct nlmsghdr *header = (struct nlmsghdr *)input;
	int left = (int)input_size;

	(void)socket;
	for (; nlmsg_ok(header, left); header = nlmsg_next(header, &left)) {
		struct nl_msg *message AUTO_MESSAGE = NULL;

		if (!answers(nlmsg_hdr(request), header))
			continue;
		message = nlmsg_convert(header);
		handle(message, ctx);
	}
	return 0;
}
