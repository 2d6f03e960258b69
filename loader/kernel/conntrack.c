// SPDX-License-Identifier: GPL-2.0-only
/* Converting between xnat's keys and libnl's conntrack objects. */
#include "kernel/conntrack.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include <netlink/netfilter/ct.h>

#include <xnat/protocols.h>

#include "kernel/netfilter.h"

DEFINE_CLEANUP(free_ct, struct nfnl_ct, nfnl_ct_put)
DEFINE_CLEANUP(free_address, struct nl_addr, nl_addr_put)

struct nl_sock *conntrack_connect(void)
{
	return conntrack_max() ? netlink_connect(NETLINK_NETFILTER) : NULL;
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

int conntrack_delete(struct nl_sock *socket,
		     const struct conntrack_tuple *tuple)
{
	struct nfnl_ct *ct CLEANUP(free_ct) = nfnl_ct_alloc();

	return set_tuple(ct, 0, tuple) ?: nfnl_ct_del(socket, ct, 0);
}
