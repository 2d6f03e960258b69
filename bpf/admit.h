/* SPDX-License-Identifier: GPL-2.0-only */
/* Who gets a packet that comes to an outside address and has no flow. */
#pragma once

#include "port.h"

#define DHCP_SERVER_PORT 67
#define DHCP_CLIENT_PORT 68

INLINE bool is_shared_addr(__be32 addr, __be32 wan_addr)
{
	return addr == wan_addr || is_in_pool(addr);
}

INLINE bool is_dhcp_answer(const struct xnat_key *key)
{
	return key->protocol == IPPROTO_UDP &&
	       key->tuple.sport == bpf_htons(DHCP_SERVER_PORT) &&
	       key->tuple.dport == bpf_htons(DHCP_CLIENT_PORT);
}

INLINE const struct xnat_ref *hold_find_live(void *map, const void *key,
					     __u32 now)
{
	const struct xnat_ref *hold = bpf_map_lookup_elem(map, key);

	return hold && (features.filtering == XNAT_FILTER_ADDRESS_PORT ||
			!hold_has_expired(hold, now))
		       ? hold
		       : NULL;
}

/* RFC 4787 section 5. A hairpin is not filtered: the firewall judges it. */
INLINE bool filtering_admits(const struct run *run, const struct xnat_key *key,
			     bool hairpin, struct xnat_target *target)
{
	const struct xnat_pair permit = permit_name(key);
	const struct xnat_ref *binding;

	if ((!hairpin && features.filtering == XNAT_FILTER_ADDRESS_PORT) ||
	    key->protocol == IPPROTO_ICMP)
		return false;
	binding = hold_find_live(&xnat_bindings, &permit.port, run->now);
	if (!binding || binding->inside_addr == key->tuple.daddr ||
	    (!hairpin && features.filtering == XNAT_FILTER_ADDRESS &&
	     !hold_find_live(&xnat_permits, &permit, run->now)))
		return false;
	target->addr = binding->inside_addr;
	target->port = binding->inside_port;
	target->origin = XNAT_FILTERING;
	return true;
}

/*
 * Only a rule that names the port or the address takes it from a service of
 * the router's, and nothing takes a conversation that the router has begun.
 */
INLINE bool router_prevails(const struct run *run, const struct xnat_key *key,
			    const struct xnat_target *target)
{
	const struct xnat_key sent = key_reversed(key);

	if (own_tuple_is_used(run, &sent))
		return true;
	if (target->origin <= XNAT_FORWARD)
		return false;
	if (target->origin == XNAT_DEFAULT_HOST &&
	    key->protocol == IPPROTO_ICMP)
		return true;
	return is_dhcp_answer(key) || own_socket_state(run, &sent);
}

/* `shared` says that the destination is an address which the hosts share. */
INLINE bool admit(const struct run *run, const struct xnat_key *key,
		  bool shared, bool hairpin, struct xnat_target *target)
{
	target->origin = XNAT_OUTBOUND;
	if (features.lengths.rules)
		rule_find_inbound(&policy, features.lengths.rules, key, shared,
				  rule_clock(), target);
	barrier();
	if (target->origin == XNAT_OUTBOUND || target->origin > XNAT_FILTERING)
		filtering_admits(run, key, hairpin, target);
	barrier();
	return target->origin != XNAT_OUTBOUND &&
	       !router_prevails(run, key, target);
}

/* With deny-in: whether the router has asked for this, or serves it. */
INLINE bool router_welcomes(const struct run *run, const struct xnat_key *key)
{
	const struct xnat_tuple service = { .sport = key->tuple.dport,
					    .dport = key->tuple.dport };
	const struct xnat_key sent = key_reversed(key);
	__u32 state;

	if (is_dhcp_answer(key) ||
	    any_match(policy.lists.allow_in, features.lengths.allow_in,
		      &service, key->protocol, 0))
		return true;
	if (own_tuple_is_used(run, &sent)) {
		own_note(run, &sent);
		return true;
	}
	/* The record is small and forgets; a connected socket does not. */
	state = own_socket_state(run, &sent);
	return state && state != BPF_TCP_LISTEN && state != BPF_TCP_CLOSE;
}
