/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Notes from ingress to egress. A flow that comes in unasked, or by a hairpin,
 * is opened only once the firewall has accepted it, and by then its packet no
 * longer says where it was sent.
 */
#pragma once

#include "visit.h"

/* Long enough for ARP to give up, and the error about that to be sent. */
#define NOTE_SECONDS 4

/* For the packet that is being turned into `work->to`. */
INLINE void note_write(const struct visit *in)
{
	struct work *work = in->work;
	struct xnat_key key = work->packet.key;

	work->note.outside.addr = key.tuple.daddr;
	work->note.outside.port = key.tuple.dport;
	work->note.seen = in->run.now;
	work->note.bypassed = false;
	key.tuple = work->to;
	bpf_map_update_elem(&xnat_notes, &key, &work->note, BPF_ANY);
}

/*
 * A stray is from a WAN, for an address that is neither the router's nor routed
 * inward. Netfilter may translate it; but if it reaches a LAN as it came, a
 * policy rule has shown it a way in.
 */
INLINE struct xnat_key stray_name(const struct work *work)
{
	struct xnat_key name = work->packet.key;

	name.pad = 1;
	return name;
}

INLINE void note_stray(const struct visit *in)
{
	const struct xnat_key name = stray_name(in->work);

	in->work->note.seen = in->run.now;
	bpf_map_update_elem(&xnat_notes, &name, &in->work->note, BPF_ANY);
}

/* For a packet that goes up from a LAN as it came. */
INLINE void note_bypass(const struct visit *in)
{
	struct xnat_pending_dnat *note =
		bpf_map_lookup_elem(&xnat_notes, &in->work->packet.key);

	if (note)
		note->bypassed = true;
}

INLINE bool note_read(const struct visit *out, const struct xnat_key *key)
{
	const struct xnat_pending_dnat *note =
		bpf_map_lookup_elem(&xnat_notes, key);

	if (!note ||
	    older_than(note->seen, NOTE_SECONDS * out->run.config->second,
		       out->run.now))
		return false;
	out->work->note = *note;
	return true;
}

INLINE bool is_noted_stray(const struct visit *out)
{
	const struct xnat_key name = stray_name(out->work);

	return note_read(out, &name);
}

INLINE bool note_is_of_hairpin(const struct work *work)
{
	return work->note.wan_addr;
}

/* Puts back the destination that a note tells of. */
INLINE struct xnat_tuple note_restore(const struct work *work,
				      const struct xnat_tuple *tuple)
{
	return (struct xnat_tuple){ tuple->saddr, work->note.outside.addr,
				    tuple->sport, work->note.outside.port };
}
