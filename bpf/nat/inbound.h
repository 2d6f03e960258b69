/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Inbound packets with no flow: whether a forward, filtering or the router takes
 * one.
 */
#pragma once

#include "nat/port.h"
#include "table/permit.h"

#define DHCP_SERVER_PORT 67
#define DHCP_CLIENT_PORT 68

INLINE bool is_exempt(__be32 inside, __be32 remote)
{
	return lists_exempt(&lists, &features.lengths, inside, remote);
}

INLINE bool is_shared_addr(__be32 addr, __be32 wan_addr)
{
	return addr == wan_addr || is_in_pool(addr);
}

INLINE bool is_dhcp_reply(const struct xnat_key *key)
{
	return key->protocol == IPPROTO_UDP &&
	       key->tuple.sport == bpf_htons(DHCP_SERVER_PORT) &&
	       key->tuple.dport == bpf_htons(DHCP_CLIENT_PORT);
}

INLINE bool permit_admits(const struct run *run, const struct xnat_pair *pair,
			  const struct xnat_binding *binding)
{
	const struct xnat_permit *permit =
		bpf_map_lookup_elem(&xnat_permits, pair);

	return permit && permit->inside_addr == binding->inside_addr &&
	       !expiry_has_passed(permit->expires, run->now);
}

/* RFC 4787 section 5. A hairpin is not filtered: the firewall judges it. */
INLINE bool filtering_admits(const struct run *run, const struct xnat_key *key,
			     bool hairpin, struct xnat_target *target)
{
	const struct xnat_pair permit = permit_key(key);
	const struct xnat_binding *binding;
	__be32 addr;
	__be16 port;

	if ((!hairpin && features.filtering == XNAT_FILTER_ADDRESS_PORT) ||
	    key->protocol == IPPROTO_ICMP)
		return false;
	binding = binding_find(&permit.port);
	if (!binding || binding->is_netfilters ||
	    binding->inside_addr == key->tuple.daddr ||
	    (features.filtering != XNAT_FILTER_ADDRESS_PORT &&
	     expiry_has_passed(binding->expires, run->now)) ||
	    (!hairpin && features.filtering == XNAT_FILTER_ADDRESS &&
	     !permit_admits(run, &permit, binding)))
		return false;
	addr = binding->inside_addr;
	port = binding->inside_port;
	/* The binding may have been reused meanwhile. */
	order_loads();
	if (!port_equal(&binding->port, &permit.port))
		return false;
	*target = (struct xnat_target){ addr, port, XNAT_FILTERING, 0 };
	return true;
}

/*
 * A service of the router's keeps its port, unless a rule names that port or its
 * address. A connection that the router opened always keeps its tuple.
 */
INLINE bool local_has_priority(const struct run *run,
			       const struct xnat_key *key,
			       const struct xnat_target *target)
{
	const struct xnat_key sent = key_reversed(key);

	if (local_tuple_is_used(run, &sent))
		return true;
	if (target->origin <= XNAT_FORWARD)
		return false;
	if (target->origin == XNAT_DEFAULT_HOST &&
	    key->protocol == IPPROTO_ICMP)
		return true;
	return is_dhcp_reply(key) || local_socket_state(run, &sent);
}

/*
 * Whether an inside host gets the packet, which is then in `target`. `shared` says
 * that the destination is an address that the hosts share.
 */
INLINE bool inbound_admit(const struct run *run, const struct xnat_key *key,
			  bool shared, bool hairpin, struct xnat_target *target)
{
	const void *rules = rules_index();

	target->origin = XNAT_OUTBOUND;
	if (rules)
		rule_find_inbound(rules, key, shared, rule_clock(), target);
	verifier_merge();
	if (target->origin == XNAT_OUTBOUND || target->origin > XNAT_FILTERING)
		filtering_admits(run, key, hairpin, target);
	verifier_merge();
	return target->origin != XNAT_OUTBOUND &&
	       !local_has_priority(run, key, target);
}

/* With deny-in: whether this is a reply to the router, or for an allowed service. */
INLINE bool local_accepts(const struct run *run, const struct xnat_key *key)
{
	const struct xnat_tuple service = { .sport = key->tuple.dport,
					    .dport = key->tuple.dport };
	const struct xnat_key sent = key_reversed(key);
	__u32 state;

	if (is_dhcp_reply(key) ||
	    any_match(lists.allow_in, features.lengths.allow_in, &service,
		      key->protocol, 0))
		return true;
	if (local_tuple_is_used(run, &sent)) {
		local_record(run, &sent, false);
		return true;
	}
	/* The record is small and forgets; a connected socket does not. */
	state = local_socket_state(run, &sent);
	return state && state != BPF_TCP_LISTEN && state != BPF_TCP_CLOSE;
}
