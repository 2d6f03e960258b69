/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Fragments. Only the first has the ports, so it leaves them for the others,
 * with the way that it took. One that comes before the first is copied aside,
 * and fed in again behind it. Both stores are of fixed size, and no flow's.
 */
#pragma once

#include "count.h"
#include "rewrite.h"
#include "visit.h"

#define DATAGRAM_SECONDS 10
/* 64 KiB, in pieces of Ethernet's size. */
#define MOST_REPLAYED 48

INLINE struct xnat_datagram *datagram_find(const struct work *work)
{
	return bpf_map_lookup_elem(&xnat_datagrams, &work->datagram_key);
}

/* Once a datagram is complete, its id can only be a new one's, or a duplicate's. */
INLINE struct xnat_datagram *datagram_get(const struct visit *visit)
{
	struct xnat_datagram *datagram = datagram_find(visit->work);
	const struct xnat_datagram fresh = { .seen = visit->run.now };

	if (datagram && !datagram->complete &&
	    !older_than(datagram->seen,
			DATAGRAM_SECONDS * visit->run.config->second,
			visit->run.now))
		return datagram;
	bpf_map_update_elem(&xnat_datagrams, &visit->work->datagram_key, &fresh,
			    BPF_ANY);
	return datagram_find(visit->work);
}

INLINE enum xnat_outcome fragment_hold(const struct visit *visit,
				       struct xnat_table *table,
				       struct xnat_datagram *datagram)
{
	const struct work *work = visit->work;
	__u64 size = work->packet.end - work->packet.l3;
	struct xnat_held_fragment *held;
	__u32 slot;

	bpf_spin_lock(&table->lock);
	slot = table->next_held++ % table->held_slots;
	bpf_spin_unlock(&table->lock);
	held = map_at(&xnat_held, slot);
	if (!held || size - 1 >= XNAT_HELD_SIZE)
		return XNAT_CONTINUE;
	if (held->size)
		count(XNAT_DROP_FRAGMENT, 1, held->size);

	ONCE(held->size) = 0;
	barrier();
	held->of = work->datagram_key;
	if (!is_size(&size, XNAT_HELD_SIZE) ||
	    bpf_skb_load_bytes(visit->run.ctx, work->packet.l3, held->bytes,
			       size))
		return XNAT_DROP_INTERNAL;
	held->next = datagram->held;
	ONCE(held->size) = size;
	datagram->held = slot + 1;
	return XNAT_FRAGMENT_HELD;
}

INLINE bool is_held_for(const struct xnat_held_fragment *held,
			const struct xnat_datagram_key *key)
{
	const __u32 *a = (const void *)&held->of, *b = (const void *)key;

	return !((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]));
}

/*
 * Sends the first fragment to this hook again, and then becomes each waiting
 * one in turn. At egress each copy runs at once, and overwrites `work`.
 */
INLINE enum xnat_outcome fragments_replay(const struct visit *visit, __u32 next,
					  const enum hook hook)
{
	const struct xnat_datagram_key key = visit->work->datagram_key;
	const __u64 flags = hook == HOOK_INGRESS ? BPF_F_INGRESS : 0;
	const __u32 l3 = visit->work->packet.l3;
	struct __sk_buff *skb = visit->run.ctx;

	for (int i = 0; i <= MOST_REPLAYED; i++) {
		struct xnat_held_fragment *held;
		__u64 size;

		bpf_clone_redirect(skb, key.ifindex, flags);
		held = map_at(&xnat_held, next - 1);
		if (!held)
			break;
		size = held->size;
		next = held->next;
		if (!is_size(&size, XNAT_HELD_SIZE))
			break;
		/* The owner is checked last: a flood may take the slot meanwhile. */
		if (bpf_skb_change_tail(skb, l3 + size, 0) |
			    bpf_skb_store_bytes(skb, l3, held->bytes, size,
						BPF_F_RECOMPUTE_CSUM) ||
		    !is_held_for(held, &key))
			break;
		held->size = 0;
	}
	return XNAT_FRAGMENT_REPLAYED;
}

/* Hosts choose ids alone, and two must not share one outside (RFC 6864 5.3.1). */
INLINE void datagram_begin(const struct visit *visit, struct xnat_table *table,
			   struct xnat_datagram *datagram, bool outward)
{
	const struct packet *packet = &visit->work->packet;

	if (!datagram->known && outward) {
		const __u32 offset =
			(packet->key.tuple.daddr ^ visit->run.config->secret) *
			0x9e3779b1U;

		bpf_spin_lock(&table->lock);
		datagram->new_id = bpf_htons(table->next_id++ + (offset >> 16));
		bpf_spin_unlock(&table->lock);
	}
	datagram->sport = packet->key.tuple.sport;
	datagram->dport = packet->key.tuple.dport;
	datagram->echo = packet->key.echo;
	datagram->kind = packet->kind;
	datagram->tcp_flags = packet->tcp_flags;
	ONCE(datagram->known) = true;
}

INLINE void datagram_advance(struct xnat_datagram *datagram, struct work *work)
{
	struct packet *packet = &work->packet;

	if (bpf_ntohs(packet->fragment & IP_OFFSET) == datagram->reached) {
		datagram->reached += (packet->end - packet->l4) / 8;
		datagram->complete = !(packet->fragment & IP_MF);
	}
	work->datagram = *datagram;
	datagram->begun = true;
	packet->key.tuple.sport = datagram->sport;
	packet->key.tuple.dport = datagram->dport;
	packet->key.echo = datagram->echo;
	packet->kind = datagram->kind;
	packet->tcp_flags = datagram->tcp_flags;
}

/*
 * Lets a fragment go on with its datagram's ports, if it can. One that comes
 * early waits if `hold` says so, and otherwise goes on as PACKET_OTHER.
 */
INLINE enum xnat_outcome fragment_sort(const struct visit *visit,
				       const enum hook hook, bool hold)
{
	struct xnat_table *table = table_find();
	struct work *work = visit->work;
	const struct packet *packet = &work->packet;
	struct xnat_datagram *datagram;
	__u32 held;

	work->datagram_key = (struct xnat_datagram_key){
		.saddr = packet->key.tuple.saddr,
		.daddr = packet->key.tuple.daddr,
		.ifindex = work->ifindex,
		.id = packet->id,
		.protocol = packet->key.protocol,
		.hook = hook,
	};
	datagram = datagram_get(visit);
	if (!table || !datagram)
		return XNAT_DROP_INTERNAL;

	if (!is_later_fragment(packet)) {
		datagram_begin(visit, table, datagram,
			       hook == HOOK_EGRESS ||
				       work->link.role == XNAT_LAN);
		held = datagram->held;
		datagram->held = 0;
		if (held)
			return fragments_replay(visit, held, hook);
	} else if (!datagram->known) {
		return hold ? fragment_hold(visit, table, datagram)
			    : XNAT_CONTINUE;
	}
	datagram_advance(datagram, work);
	return XNAT_CONTINUE;
}

INLINE void fragment_note_carried(const struct work *work)
{
	struct xnat_datagram *datagram = datagram_find(work);

	if (datagram)
		datagram->carried = true;
}

/* Rewrites a flow's packet to `work->to`, and a fragment's id with its source. */
INLINE bool visit_rewrite(const struct visit *visit)
{
	const struct work *work = visit->work;
	const struct packet *packet = &work->packet;

	if (packet->fragment && work->to.saddr != packet->key.tuple.saddr &&
	    !packet_set_id(visit->run.ctx, packet, work->datagram.new_id))
		return false;
	return packet_rewrite(visit->run.ctx, packet, &work->to);
}
