// SPDX-License-Identifier: GPL-2.0-only
/* Converting between xnat's keys and libnl's conntrack objects. */
#include "kernel/conntrack.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>

#include <netlink/netfilter/ct.h>

#include <xnat/protocols.h>

#include "kernel/netfilter.h"

DEFINE_CLEANUP(free_ct, struct nfnl_ct, nfnl_ct_put)
DEFINE_CLEANUP(free_address, struct nl_addr, nl_addr_put)

struct nl_sock *conntrack_connect(void)
{
	struct nl_sock *socket =
		conntrack_max() ? netlink_connect(NETLINK_NETFILTER) : NULL;

	/* That spares a system call for each answer. */
	if (socket)
		nl_socket_disable_msg_peek(socket);
	return socket;
}

static struct nl_addr *address_of(const struct conntrack_tuple *tuple, int end)
{
	const struct xnat_tuple *ipv4 = &tuple->key.tuple;

	if (tuple->key.ipv6)
		return nl_addr_build(AF_INET6, &tuple->addresses.end[end],
				     sizeof(struct xnat_address6));
	return nl_addr_build(AF_INET, end ? &ipv4->daddr : &ipv4->saddr,
			     sizeof(__be32));
}

static void set_echo(struct nfnl_ct *ct, int reply, const struct xnat_key *key)
{
	const bool asks = key->echo == XNAT_ECHO_REQUEST;

	nfnl_ct_set_icmp_id(ct, reply,
			    ntohs(asks ? key->tuple.sport : key->tuple.dport));
	nfnl_ct_set_icmp_code(ct, reply, 0);
	if (key->ipv6)
		nfnl_ct_set_icmp_type(ct, reply,
				      asks ? ICMP6_ECHO_REQUEST
					   : ICMP6_ECHO_REPLY);
	else
		nfnl_ct_set_icmp_type(ct, reply,
				      asks ? ICMP_ECHO : ICMP_ECHOREPLY);
}

static int set_tuple(struct nfnl_ct *ct, int reply,
		     const struct conntrack_tuple *tuple)
{
	const struct xnat_key *key = &tuple->key;
	struct nl_addr *source CLEANUP(free_address) = address_of(tuple, 0);
	struct nl_addr *destination CLEANUP(free_address) =
		address_of(tuple, 1);

	if (!ct || !source || !destination)
		return -NLE_NOMEM;
	nfnl_ct_set_family(ct, key->ipv6 ? AF_INET6 : AF_INET);
	nfnl_ct_set_proto(ct, key->protocol);
	if (key->echo) {
		set_echo(ct, reply, key);
	} else {
		nfnl_ct_set_src_port(ct, reply, ntohs(key->tuple.sport));
		nfnl_ct_set_dst_port(ct, reply, ntohs(key->tuple.dport));
	}
	return nfnl_ct_set_src(ct, reply, source)
		       ?: nfnl_ct_set_dst(ct, reply, destination);
}

static void get_tuple(const struct nfnl_ct *ct, int reply,
		      struct conntrack_tuple *tuple)
{
	struct nl_addr *const ends[] = { nfnl_ct_get_src(ct, reply),
					 nfnl_ct_get_dst(ct, reply) };
	const uint8_t type = nfnl_ct_get_icmp_type(ct, reply);
	const __be16 id = htons(nfnl_ct_get_icmp_id(ct, reply));
	struct xnat_key *key = &tuple->key;

	key->ipv6 = nfnl_ct_get_family(ct) == AF_INET6;
	key->protocol = nfnl_ct_get_proto(ct);
	key->tuple.saddr = netlink_ipv4(ends[0]);
	key->tuple.daddr = netlink_ipv4(ends[1]);
	for (size_t i = 0; key->ipv6 && i < ARRAY_SIZE(ends); i++)
		memcpy(&tuple->addresses.end[i],
		       nl_addr_get_binary_addr(ends[i]),
		       sizeof(struct xnat_address6));
	if (!is_icmp(key->protocol)) {
		key->tuple.sport = htons(nfnl_ct_get_src_port(ct, reply));
		key->tuple.dport = htons(nfnl_ct_get_dst_port(ct, reply));
	} else if (type == (key->ipv6 ? ICMP6_ECHO_REQUEST : ICMP_ECHO)) {
		key->echo = XNAT_ECHO_REQUEST;
		key->tuple.sport = id;
	} else if (type == (key->ipv6 ? ICMP6_ECHO_REPLY : ICMP_ECHOREPLY)) {
		key->echo = XNAT_ECHO_REPLY;
		key->tuple.dport = id;
	}
}

struct walk {
	conntrack_visitor *visit;
	void *ctx;
};

static int visit_message(struct nl_msg *message, void *ctx)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct nfnl_ct *ct CLEANUP(free_ct) = NULL;
	struct conntrack_entry entry = {};
	const struct walk *walk = ctx;

	if (nfnlmsg_ct_parse(header, &ct))
		return NL_OK;
	for (int dir = 0; dir < CT_DIRECTIONS; dir++) {
		get_tuple(ct, dir, &entry.tuple[dir]);
		entry.counts[dir].packets = nfnl_ct_get_packets(ct, dir);
		entry.counts[dir].bytes = nfnl_ct_get_bytes(ct, dir);
	}
	entry.status = nfnl_ct_get_status(ct);
	entry.mark = nfnl_ct_get_mark(ct);
	entry.timeout = nfnl_ct_get_timeout(ct);
	entry.tcp_state = nfnl_ct_get_tcp_state(ct);
	entry.has_zone = nfnl_ct_get_zone(ct);
	entry.has_helper =
		nlmsg_find_attr(header, sizeof(struct nfgenmsg), CTA_HELP);
	walk->visit(&entry, walk->ctx);
	return NL_OK;
}

int conntrack_walk(uint32_t status, uint32_t mask, conntrack_visitor *visit,
		   void *ctx)
{
	struct nl_sock *socket AUTO_SOCKET = conntrack_connect();
	const struct nfgenmsg header = { .nfgen_family = AF_UNSPEC };
	struct nl_msg *request AUTO_MESSAGE =
		netlink_request(NFNL_SUBSYS_CTNETLINK << 8 | IPCTNL_MSG_CT_GET,
				NLM_F_DUMP, &header, sizeof(header));

	if (!request || nla_put_u32(request, CTA_STATUS, htonl(status)) ||
	    nla_put_u32(request, CTA_STATUS_MASK, htonl(mask)))
		return -NLE_NOMEM;
	return netlink_ask(socket, request, visit_message,
			   &(struct walk){ visit, ctx });
}

static void copy_entry(const struct conntrack_entry *entry, void *copy)
{
	*(struct conntrack_entry *)copy = *entry;
}

int conntrack_get(struct nl_sock *socket, const struct conntrack_tuple *tuple,
		  struct conntrack_entry *entry)
{
	struct nfnl_ct *ct CLEANUP(free_ct) = nfnl_ct_alloc();
	struct walk walk = { copy_entry, entry };

	*entry = (struct conntrack_entry){};
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, visit_message,
			    &walk);
	return set_tuple(ct, CT_ORIGINAL, tuple)
		       ?: nfnl_ct_query(socket, ct, 0);
}

int conntrack_delete(struct nl_sock *socket,
		     const struct conntrack_tuple *tuple)
{
	struct nfnl_ct *ct CLEANUP(free_ct) = nfnl_ct_alloc();

	return set_tuple(ct, CT_ORIGINAL, tuple) ?: nfnl_ct_del(socket, ct, 0);
}

int conntrack_set_timeout(struct nl_sock *socket,
			  const struct conntrack_tuple *tuple, uint32_t seconds)
{
	struct nfnl_ct *ct CLEANUP(free_ct) = nfnl_ct_alloc();
	const int error = set_tuple(ct, CT_ORIGINAL, tuple);

	if (error)
		return error;
	nfnl_ct_set_timeout(ct, seconds);
	return nfnl_ct_add(socket, ct, 0);
}

/* libnl's objects have no place for what the next two functions add. */
static bool put_tcp(struct nl_msg *request, uint8_t state)
{
	const uint8_t flags = IP_CT_TCP_FLAG_BE_LIBERAL;
	const struct nf_ct_tcp_flags liberal = { flags, flags };
	struct nlattr *info = nla_nest_start(request, CTA_PROTOINFO);
	struct nlattr *tcp = nla_nest_start(request, CTA_PROTOINFO_TCP);

	return info && tcp &&
	       !nla_put_u8(request, CTA_PROTOINFO_TCP_STATE, state) &&
	       !nla_put(request, CTA_PROTOINFO_TCP_FLAGS_ORIGINAL,
			sizeof(liberal), &liberal) &&
	       !nla_put(request, CTA_PROTOINFO_TCP_FLAGS_REPLY, sizeof(liberal),
			&liberal) &&
	       !nla_nest_end(request, tcp) && !nla_nest_end(request, info);
}

static bool put_nat(struct nl_msg *request, int type, __be32 addr, __be16 port)
{
	struct nlattr *nat = nla_nest_start(request, type), *ports;

	if (!nat || nla_put_u32(request, CTA_NAT_V4_MINIP, addr))
		return false;
	if (port) {
		ports = nla_nest_start(request, CTA_NAT_PROTO);
		if (!ports ||
		    nla_put_u16(request, CTA_PROTONAT_PORT_MIN, port) ||
		    nla_nest_end(request, ports))
			return false;
	}
	return !nla_nest_end(request, nat);
}

static bool put_translation(struct nl_msg *request,
			    const struct conntrack_entry *entry)
{
	const struct xnat_tuple *from = &entry->tuple[CT_ORIGINAL].key.tuple;
	const struct xnat_tuple to =
		tuple_reversed(&entry->tuple[CT_REPLY].key.tuple);

	return ((to.saddr == from->saddr && to.sport == from->sport) ||
		put_nat(request, CTA_NAT_SRC, to.saddr, to.sport)) &&
	       ((to.daddr == from->daddr && to.dport == from->dport) ||
		put_nat(request, CTA_NAT_DST, to.daddr, to.dport));
}

static int send_entry(struct nl_sock *socket, struct nfnl_ct *ct,
		      const struct conntrack_entry *entry, int flags)
{
	const struct conntrack_tuple *original = &entry->tuple[CT_ORIGINAL];
	struct nl_msg *request AUTO_MESSAGE = NULL;
	int error = set_tuple(ct, CT_ORIGINAL, original);

	if (error)
		return error;
	nfnl_ct_set_timeout(ct, entry->timeout);
	error = nfnl_ct_build_add_request(ct, flags, &request);
	if (error)
		return error;
	if (nla_put_u32(request, CTA_STATUS,
			htonl(entry->status | IPS_CONFIRMED)) ||
	    (original->key.protocol == IPPROTO_TCP &&
	     !put_tcp(request, entry->tcp_state)) ||
	    (flags & NLM_F_CREATE && !put_translation(request, entry)))
		return -NLE_MSGSIZE;
	error = nl_send_auto(socket, request);
	return error < 0 ? error : nl_wait_for_ack(socket);
}

/* The kernel wants the reply as it would be untranslated, and alters it itself. */
int conntrack_add(struct nl_sock *socket, const struct conntrack_entry *entry)
{
	const struct conntrack_tuple *original = &entry->tuple[CT_ORIGINAL];
	const struct conntrack_tuple reply = {
		key_reversed(&original->key),
		{ { original->addresses.end[1], original->addresses.end[0] } },
	};
	struct nfnl_ct *ct CLEANUP(free_ct) = nfnl_ct_alloc();
	const int error = set_tuple(ct, CT_REPLY, &reply);

	if (error)
		return error;
	if (entry->mark)
		nfnl_ct_set_mark(ct, entry->mark);
	return send_entry(socket, ct, entry, NLM_F_CREATE | NLM_F_EXCL);
}

int conntrack_update(struct nl_sock *socket,
		     const struct conntrack_entry *entry)
{
	struct nfnl_ct *ct CLEANUP(free_ct) = nfnl_ct_alloc();

	return send_entry(socket, ct, entry, 0);
}
