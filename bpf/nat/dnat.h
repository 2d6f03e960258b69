/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Pending DNAT: what ingress leaves for egress. An inbound or hairpin flow is
 * opened only once the firewall has accepted its first packet, and by then the
 * packet no longer has its original destination.
 */
#pragma once

#include "nat/request.h"

/* Long enough for ARP to give up, and for the error about that to be sent. */
#define PENDING_SECONDS 4

/* In the `pad` of a key of xnat_notes. */
enum {
	NOTE_DNAT,
	NOTE_NONLOCAL,
	NOTE_REPLY
};

/* For a packet with `key` whose destination is being translated to `request->to`. */
INLINE void pending_dnat_add(const struct run *run, struct xnat_key key,
			     struct flow_request *request)
{
	request->dnat.outside.addr = key.tuple.daddr;
	request->dnat.outside.port = key.tuple.dport;
	request->dnat.seen = run->now;
	request->dnat.bypassed = false;
	key.tuple = request->to;
	bpf_map_update_elem(&xnat_notes, &key, &request->dnat, BPF_ANY);
}

INLINE bool pending_dnat_find(const struct run *run, const struct xnat_key *key,
			      struct xnat_pending_dnat *found)
{
	const struct xnat_pending_dnat *dnat =
		bpf_map_lookup_elem(&xnat_notes, key);

	if (!dnat ||
	    older_than(dnat->seen, PENDING_SECONDS * config.second, run->now))
		return false;
	*found = *dnat;
	return true;
}

/* A LAN host has sent with this key itself, so it is no longer a hairpin's alone. */
INLINE void pending_dnat_bypass(const struct xnat_key *key)
{
	struct xnat_pending_dnat *dnat = bpf_map_lookup_elem(&xnat_notes, key);

	if (dnat)
		dnat->bypassed = true;
}

INLINE bool dnat_is_hairpin(const struct xnat_pending_dnat *dnat)
{
	return dnat->wan_addr;
}

/* `tuple` with its original destination. */
INLINE struct xnat_tuple dnat_undo(const struct xnat_pending_dnat *dnat,
				   const struct xnat_tuple *tuple)
{
	return (struct xnat_tuple){ tuple->saddr, dnat->outside.addr,
				    tuple->sport, dnat->outside.port };
}

/*
 * The same map records a packet from a WAN whose destination is neither the
 * router's nor routed to a LAN. Netfilter may still translate it. But if it
 * reaches a LAN unchanged, a policy rule has routed it there, and egress drops it.
 */
INLINE void nonlocal_add(const struct run *run, struct xnat_key key,
			 struct xnat_pending_dnat *entry)
{
	key.pad = NOTE_NONLOCAL;
	entry->seen = run->now;
	bpf_map_update_elem(&xnat_notes, &key, entry, BPF_ANY);
}

INLINE bool nonlocal_find(const struct run *run, struct xnat_key key,
			  struct xnat_pending_dnat *entry)
{
	key.pad = NOTE_NONLOCAL;
	return pending_dnat_find(run, &key, entry);
}

/*
 * It also records replies that would look like a new flow: a trusted host's, to what
 * netfilter's own DNAT has brought it, and the router's, from a private address.
 */
INLINE void expected_reply_add(const struct run *run,
			       const struct xnat_key *inbound,
			       struct xnat_pending_dnat *entry)
{
	struct xnat_key key = key_reversed(inbound);

	key.pad = NOTE_REPLY;
	entry->seen = run->now;
	bpf_map_update_elem(&xnat_notes, &key, entry, BPF_ANY);
}

INLINE bool expected_reply_find(const struct run *run,
				const struct xnat_key *sent)
{
	struct key_words key __attribute__((aligned(8)));
	struct xnat_pending_dnat *entry;

	words_copy(&key, sent, sizeof(key));
	key.kind |= bpf_htonl(NOTE_REPLY);
	entry = bpf_map_lookup_elem(&xnat_notes, &key);
	if (!entry ||
	    older_than(entry->seen,
		       config.lifetime[protocol_timer(sent->protocol)],
		       run->now))
		return false;
	entry->seen = run->now;
	return true;
}
