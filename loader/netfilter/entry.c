// SPDX-License-Identifier: GPL-2.0-only
/* Making, updating or replacing the entry of a flow that conntrack has not been following. */
#include "netfilter/entry.h"

/* A packet may make another entry between the deletion of one and its replacement. */
#define REPLACE_TRIES 4

struct conntrack_tuple entry_tuple(const struct xnat_flow *flow,
				   const struct xnat_addresses6 *addresses)
{
	struct conntrack_tuple tuple = { flow->key[XNAT_INSIDE], *addresses };

	if (flow->origin != XNAT_NETFILTER)
		tuple.key.tuple = flow_inside_tuple(flow, XNAT_INSIDE);
	return tuple;
}

static struct conntrack_entry entry_of(const struct xnat_flow *flow,
				       const struct xnat_addresses6 *addresses,
				       uint32_t timeout, bool with_nat)
{
	struct conntrack_entry entry = {
		.status = flow->end[XNAT_INSIDE].has_sent &&
					  flow->end[XNAT_OUTSIDE].has_sent
				  ? IPS_SEEN_REPLY | IPS_ASSURED
				  : 0,
		.timeout = timeout,
		.tcp_state = TCP_CONNTRACK_ESTABLISHED,
	};

	/* GRE's tracker has no timeout for an entry that no packet made. */
	if (flow->key[XNAT_INSIDE].protocol == IPPROTO_GRE)
		entry.status |= IPS_FIXED_TIMEOUT;
	for (uint32_t dir = 0; dir < CT_DIRECTIONS; dir++) {
		const uint32_t side = (flow->originator ^ dir) & 1;
		struct conntrack_tuple *tuple = &entry.tuple[dir];

		tuple->key = flow->key[side];
		if (!with_nat)
			tuple->key.tuple = flow_inside_tuple(flow, side);
		tuple->addresses.end[0] = addresses->end[side];
		tuple->addresses.end[1] = addresses->end[!side];
	}
	return entry;
}

static bool has_tuple(const struct conntrack_entry *entry,
		      const struct conntrack_tuple *tuple)
{
	for (int dir = 0; dir < CT_DIRECTIONS; dir++)
		if (memcmp(&entry->tuple[dir].key, &tuple->key,
			   sizeof(tuple->key)) == 0)
			return true;
	return false;
}

static bool translates_alike(const struct conntrack_entry *found,
			     const struct conntrack_entry *wanted)
{
	if (wanted->tuple[CT_ORIGINAL].key.ipv6 ||
	    !has_ports(wanted->tuple[CT_ORIGINAL].key.protocol))
		return !(found->status & IPS_NAT_MASK) ==
		       (wanted->tuple[CT_ORIGINAL].key.tuple.saddr ==
				wanted->tuple[CT_REPLY].key.tuple.daddr &&
			wanted->tuple[CT_ORIGINAL].key.tuple.daddr ==
				wanted->tuple[CT_REPLY].key.tuple.saddr);
	return has_tuple(found, &wanted->tuple[CT_ORIGINAL]) &&
	       has_tuple(found, &wanted->tuple[CT_REPLY]);
}

static int update(struct nl_sock *socket, struct conntrack_entry *found,
		  const struct conntrack_entry *wanted)
{
	found->status |= wanted->status & ~IPS_FIXED_TIMEOUT;
	found->timeout = wanted->timeout;
	if (found->tcp_state < TCP_CONNTRACK_ESTABLISHED)
		found->tcp_state = TCP_CONNTRACK_ESTABLISHED;
	return conntrack_update(socket, found);
}

int entry_establish(struct nl_sock *socket, const struct xnat_flow *flow,
		    const struct xnat_addresses6 *addresses, uint32_t timeout,
		    bool with_nat, bool may_add)
{
	const struct conntrack_tuple tuple = entry_tuple(flow, addresses);
	struct conntrack_entry wanted =
		entry_of(flow, addresses, timeout, with_nat);
	int error = -NLE_EXIST;

	for (int i = 0; i < REPLACE_TRIES && error == -NLE_EXIST; i++) {
		struct conntrack_entry found;

		error = conntrack_get(socket, &tuple, &found);
		if (!error && translates_alike(&found, &wanted))
			return update(socket, &found, &wanted);
		if (!error) {
			wanted.mark = wanted.mark ?: found.mark;
			conntrack_delete(socket, &tuple);
			may_add = true;
		} else if (error != -NLE_OBJ_NOTFOUND || !may_add) {
			return error;
		}
		error = conntrack_add(socket, &wanted);
	}
	return error;
}
