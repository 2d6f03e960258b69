/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Fragments. Only the first has the ports, so it records them for the others, with
 * the path that it took. A fragment that comes before the first is copied aside,
 * and fed in again after it. Both stores have a fixed size, and belong to no flow.
 */
#pragma once

#include "proto/translate.h"
#include "table/counters.h"

#define DATAGRAM_SECONDS 10
/* 64 KiB, in pieces of Ethernet's size. */
#define MAX_REPLAYED 48
/* A prime, so that up to this many pieces of any usual size get a bit each. */
#define OFFSET_BITS 53

enum hook {
	HOOK_INGRESS,
	HOOK_EGRESS,
	HOOKS
};

/* Kept in a map: see verifier_merge(). */
struct fragment_state {
	struct xnat_datagram_key key;
	struct xnat_datagram
		datagram; /* a copy; its `begun` is from before this fragment */
};

struct fragment_ctx {
	const struct run *run;
	struct packet *packet;
	struct fragment_state *state;
	enum hook hook;
	__u32 ifindex;
	bool outward; /* its source may be translated, so it may need a new id */
	bool hold; /* it is to wait for the first fragment */
};

INLINE struct xnat_datagram *datagram_find(const struct fragment_state *state)
{
	return bpf_map_lookup_elem(&xnat_datagrams, &state->key);
}

/* Whether the packet is the first fragment of another datagram with the same id. */
INLINE bool datagram_is_displaced(const struct xnat_datagram *datagram,
				  const struct packet *packet)
{
	return datagram->known && !is_later_fragment(packet) &&
	       !is_zero((WORD(&datagram->sport) ^ key_ports(&packet->key)) |
			(datagram->echo ^ packet->key.echo) |
			(datagram->kind ^ packet->kind) |
			(datagram->tcp_flags ^ packet->tcp_flags));
}

/* Once a datagram is complete, its id can only be a new one's, or a duplicate's. */
INLINE struct xnat_datagram *datagram_get(const struct fragment_ctx *ctx)
{
	const struct run *run = ctx->run;
	struct xnat_datagram *datagram = datagram_find(ctx->state);
	struct xnat_datagram *fresh = &ctx->state->datagram;

	if (datagram && !datagram->complete &&
	    !older_than(datagram->seen, DATAGRAM_SECONDS * config.second,
			run->now) &&
	    !datagram_is_displaced(datagram, ctx->packet))
		return datagram;
	*fresh = (struct xnat_datagram){ .seen = run->now };
	bpf_map_update_elem(&xnat_datagrams, &ctx->state->key, fresh, BPF_ANY);
	return datagram_find(ctx->state);
}

INLINE enum xnat_outcome fragment_hold(const struct fragment_ctx *ctx,
				       struct xnat_datagram *datagram)
{
	const struct packet *packet = ctx->packet;
	__u64 size = packet->end - packet->l3;
	struct xnat_held_fragment *held;
	struct bpf_spin_lock *lock = table_lock();
	const __u32 slot = table.next_held++ % table.held_slots;

	table_unlock(lock);
	held = map_at(&xnat_held, slot);
	if (!held || size - 1 >= XNAT_HELD_SIZE)
		return XNAT_CONTINUE;
	if (held->size)
		count(XNAT_DROP_FRAGMENT, 1, held->size);

	ONCE(held->size) = 0;
	order_stores();
	held->of = ctx->state->key;
	if (!size_in_range(&size, XNAT_HELD_SIZE) ||
	    bpf_skb_load_bytes(ctx->run->ctx, packet->l3, held->bytes, size))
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
 * Sends a copy of the first fragment to this hook again, and then turns the skb
 * into each held fragment, newest first, to send a copy of that too. At egress each copy runs at once, and
 * overwrites the scratch map.
 */
INLINE enum xnat_outcome fragments_replay(const struct fragment_ctx *ctx,
					  __u32 next)
{
	const struct xnat_datagram_key key = ctx->state->key;
	const __u64 flags = ctx->hook == HOOK_INGRESS ? BPF_F_INGRESS : 0;
	const __u32 l3 = ctx->packet->l3;
	struct __sk_buff *skb = ctx->run->ctx;

	for (int i = 0; i <= MAX_REPLAYED; i++) {
		struct xnat_held_fragment *held;
		__u64 size;

		bpf_clone_redirect(skb, key.ifindex, flags);
		held = map_at(&xnat_held, next - 1);
		if (!held)
			break;
		size = held->size;
		next = held->next;
		if (!size_in_range(&size, XNAT_HELD_SIZE))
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

/* Two hosts may choose one id, and must not share it outside (RFC 6864 5.3.1). */
INLINE void datagram_begin(const struct fragment_ctx *ctx,
			   struct xnat_datagram *datagram)
{
	const struct packet *packet = ctx->packet;

	if (!datagram->known && ctx->outward) {
		const __u32 offset =
			(packet->key.tuple.daddr ^ config.secret) * 0x9e3779b1U;
		struct bpf_spin_lock *lock = table_lock();

		datagram->new_id = bpf_htons(table.next_id++ + (offset >> 16));
		table_unlock(lock);
	}
	datagram->sport = packet->key.tuple.sport;
	datagram->dport = packet->key.tuple.dport;
	datagram->echo = packet->key.echo;
	datagram->kind = packet->kind;
	datagram->tcp_flags = packet->tcp_flags;
	ONCE(datagram->known) = true;
}

/* Pieces of unequal sizes may share a bit, and are then complete only in order. */
INLINE void datagram_count(struct xnat_datagram *datagram,
			   const struct packet *packet)
{
	const __u32 offset = bpf_ntohs(packet->fragment & IP_OFFSET);
	const __u32 size = (packet->end - packet->l4 + 7) / 8;
	const __u64 bit = 1ULL << offset % OFFSET_BITS;

	if (!(datagram->offsets & bit))
		datagram->received += size;
	datagram->offsets |= bit;
	if (offset == datagram->reached)
		datagram->reached += size;
	if (!(packet->fragment & IP_MF))
		datagram->length = offset + size;
	verifier_merge();
	datagram->complete =
		datagram->length && (datagram->received >= datagram->length ||
				     datagram->reached >= datagram->length);
	verifier_merge();
}

INLINE void datagram_advance(const struct fragment_ctx *ctx,
			     struct xnat_datagram *datagram)
{
	struct packet *packet = ctx->packet;

	datagram_count(datagram, packet);
	ctx->state->datagram = *datagram;
	datagram->begun = true;
	packet->key.tuple.sport = datagram->sport;
	packet->key.tuple.dport = datagram->dport;
	packet->key.echo = datagram->echo;
	packet->kind = datagram->kind;
	packet->tcp_flags = datagram->tcp_flags;
}

/*
 * Gives a fragment its datagram's ports, if they are known. Otherwise it is held,
 * or goes on as PACKET_OTHER.
 */
INLINE enum xnat_outcome fragment_track(const struct fragment_ctx *ctx)
{
	const struct packet *packet = ctx->packet;
	struct xnat_datagram *datagram;
	__u32 held;

	ctx->state->key = (struct xnat_datagram_key){
		.saddr = packet->key.tuple.saddr,
		.daddr = packet->key.tuple.daddr,
		.ifindex = ctx->ifindex,
		.id = packet->id,
		.protocol = packet->key.protocol,
		.hook = ctx->hook,
	};
	datagram = datagram_get(ctx);
	if (!datagram)
		return XNAT_DROP_INTERNAL;

	if (!is_later_fragment(packet)) {
		datagram_begin(ctx, datagram);
		held = datagram->held;
		datagram->held = 0;
		if (held)
			return fragments_replay(ctx, held);
	} else if (!datagram->known) {
		return ctx->hold ? fragment_hold(ctx, datagram) : XNAT_CONTINUE;
	}
	datagram_advance(ctx, datagram);
	return XNAT_CONTINUE;
}

INLINE void fragment_mark_offloaded(const struct fragment_state *state)
{
	struct xnat_datagram *datagram = datagram_find(state);

	if (datagram)
		datagram->offloaded = true;
}
