// SPDX-License-Identifier: GPL-2.0-only
/* Comparing a packet's verdict, bytes and counters with the expected ones. */
#include "expect.h"

static const char *const verdict_names[] = { "sent", "dropped",
					     "kept by the kernel",
					     "taken by xnat",
					     "refused with an error" };

static bool verdict_is(const struct trace *trace, enum verdict verdict)
{
	if (trace->verdict != verdict)
		print_error("the packet was %s, not %s\n",
			    verdict_names[trace->verdict],
			    verdict_names[verdict]);
	return trace->verdict == verdict;
}

bool trace_ended_as(const struct trace *trace, enum verdict verdict,
		    const struct packet *wanted)
{
	struct frame frame, arrived;

	if (!verdict_is(trace, verdict))
		return false;
	if (verdict == DROPPED || verdict == STOLEN)
		return true;
	frame_leaving(&frame, wanted);
	if (verdict == PASSED) {
		frame_arriving(&arrived, &trace->packet);
		memcpy(frame.bytes, arrived.bytes, ETH_ALEN + ETH_ALEN);
	}
	/* The neighbour layer is yet to address it. */
	if (verdict == REFUSED)
		memcpy(frame.bytes, trace->frame.bytes, ETH_ALEN + ETH_ALEN);
	return frames_match(&trace->frame, &frame);
}

/* A GSO packet counts as its segments will on the wire. */
static struct xnat_count wire_count(const struct packet *packet)
{
	const uint32_t size = packet->gso_size;
	const uint32_t segments =
		size ? (packet->payload + size - 1) / size : 1;

	return (struct xnat_count){
		.packets = segments,
		.bytes = packet_length(packet) +
			 (segments - 1) * packet_headers(packet),
	};
}

static bool counts_are(const struct trace *trace,
		       const struct xnat_count *wanted)
{
	bool match = true;

	for (int i = 0; i < XNAT_OUTCOME_COUNT; i++) {
		const struct xnat_count *got = &trace->counted.outcome[i];

		if (got->packets == wanted[i].packets &&
		    got->bytes == wanted[i].bytes)
			continue;
		print_error("%s counted %llu (%llu bytes), not %llu (%llu)\n",
			    outcomes[i].name, got->packets, got->bytes,
			    wanted[i].packets, wanted[i].bytes);
		match = false;
	}
	return match;
}

static bool counters_match(const struct trace *trace,
			   const struct hook_outcomes *hooks)
{
	const struct packet *packet = &trace->packet;
	struct xnat_count wanted[XNAT_NONE + 1] = {};

	if (env.path == PATH_XDP &&
	    (hooks->xdp == XNAT_BY_XDP || hooks->xdp == XNAT_DROP_DENIED)) {
		wanted[hooks->xdp] = wire_count(packet);
	} else {
		/* XDP counts what it passes by the frame, having read no length. */
		if (env.path == PATH_XDP)
			wanted[hooks->xdp] = (struct xnat_count){
				1, packet_length(packet) + packet->trailer
			};
		wanted[hooks->ingress] = wanted[hooks->egress] =
			wire_count(packet);
	}
	return counts_are(trace, wanted);
}

bool hook_did(const struct trace *trace, enum xnat_outcome outcome,
	      uint32_t bytes, enum verdict verdict, const struct frame *wanted)
{
	struct xnat_count counts[XNAT_NONE + 1] = {};

	counts[outcome] = (struct xnat_count){ 1, bytes };
	return counts_are(trace, counts) && verdict_is(trace, verdict) &&
	       frames_match(&trace->frame, wanted);
}

void trace_check(const struct trace *trace, struct hook_outcomes hooks,
		 enum verdict verdict, const struct packet *wanted)
{
	const bool counted = counters_match(trace, &hooks);

	if (trace_ended_as(trace, verdict, wanted) && counted)
		return;
	print_error("at packet %u of this test\n", env.packets);
	_fail(hooks.file, hooks.line);
}

struct packet forwarded(struct packet packet)
{
	packet.ttl -= packet.link != ROUTER;
	packet.trailer = 0;
	return packet;
}

void expect(struct packet packet, struct hook_outcomes hooks,
	    enum verdict verdict, struct packet wanted)
{
	struct trace trace;

	inject(&trace, &packet);
	trace_check(&trace, hooks, verdict, &wanted);
}

void expect_forwarded(struct packet packet, struct hook_outcomes hooks)
{
	expect(packet, hooks, SENT, forwarded(packet));
}

void expect_dropped(struct packet packet, struct hook_outcomes hooks)
{
	expect(packet, hooks, DROPPED, packet);
}

void expect_to_stack(struct packet packet, struct hook_outcomes hooks)
{
	expect(packet, hooks, PASSED, packet);
}

/* RFC 5508 REQ-8 and section 7.7. */
void expect_refused(struct packet packet, struct hook_outcomes hooks)
{
	const struct packet quote = forwarded(packet);
	struct packet error = error_about(&quote, links[packet.link].addr);

	error.code = 13;
	error.tos = packet.tos & DIFFSERV_CLASS;
	error.id = error.sequence = 0;
	error.quoted = IP_HEADER + 8;
	expect(packet, hooks, REFUSED, error);
}

/* RFC 9293 section 3.10.7.1. */
struct packet reset_for(struct packet segment)
{
	return (struct packet){ .from = segment.to,
				.to = segment.from,
				.protocol = IPPROTO_TCP,
				.ttl = 64,
				.tos = segment.tos & DIFFSERV_CLASS,
				.fragment = DONT_FRAGMENT,
				.flags = RST,
				.answers_ack = true };
}
