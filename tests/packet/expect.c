// SPDX-License-Identifier: GPL-2.0-only
#include "expect.h"

static const char *const fate_names[] = { "sent", "dropped",
					  "kept by the kernel", "taken by xnat",
					  "refused with an error" };

static bool fate_is(const struct trip *trip, enum fate fate)
{
	if (trip->fate != fate)
		print_error("the packet was %s, not %s\n",
			    fate_names[trip->fate], fate_names[fate]);
	return trip->fate == fate;
}

bool trip_ended_as(const struct trip *trip, enum fate fate,
		   const struct packet *wanted)
{
	struct frame frame, arrived;

	if (!fate_is(trip, fate))
		return false;
	if (fate == DROPPED || fate == TAKEN)
		return true;
	frame_leaving(&frame, wanted);
	if (fate == KEPT) {
		frame_arriving(&arrived, &trip->packet);
		memcpy(frame.bytes, arrived.bytes, ETH_ALEN + ETH_ALEN);
	}
	/* The neighbour layer is yet to address it. */
	if (fate == REFUSED)
		memcpy(frame.bytes, trip->frame.bytes, ETH_ALEN + ETH_ALEN);
	return frames_match(&trip->frame, &frame);
}

/* A train of segments counts as what it will be on the wire. */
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

static bool counts_are(const struct trip *trip, const struct xnat_count *wanted)
{
	bool match = true;

	for (int i = 0; i < XNAT_OUTCOME_COUNT; i++) {
		const struct xnat_count *got = &trip->counted.outcome[i];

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

static bool counters_match(const struct trip *trip, const struct way *way)
{
	const struct packet *packet = &trip->packet;
	struct xnat_count wanted[XNAT_NONE + 1] = {};

	if (stage.path == PATH_XDP &&
	    (way->xdp == XNAT_BY_XDP || way->xdp == XNAT_DROP_DENIED)) {
		wanted[way->xdp] = wire_count(packet);
	} else {
		/* XDP counts what it passes by the frame, having read no length. */
		if (stage.path == PATH_XDP)
			wanted[way->xdp] = (struct xnat_count){
				1, packet_length(packet) + packet->trailer
			};
		wanted[way->ingress] = wanted[way->egress] = wire_count(packet);
	}
	return counts_are(trip, wanted);
}

bool hook_did(const struct trip *trip, enum xnat_outcome outcome,
	      uint32_t bytes, enum fate fate, const struct frame *wanted)
{
	struct xnat_count counts[XNAT_NONE + 1] = {};

	counts[outcome] = (struct xnat_count){ 1, bytes };
	return counts_are(trip, counts) && fate_is(trip, fate) &&
	       frames_match(&trip->frame, wanted);
}

void trip_check(const struct trip *trip, struct way way, enum fate fate,
		const struct packet *wanted)
{
	const bool counted = counters_match(trip, &way);

	if (trip_ended_as(trip, fate, wanted) && counted)
		return;
	print_error("at packet %u of this test\n", stage.trips);
	_fail(way.file, way.line);
}

struct packet forwarded(struct packet packet)
{
	packet.ttl -= packet.link != ROUTER;
	packet.trailer = 0;
	return packet;
}

void expect(struct packet packet, struct way way, enum fate fate,
	    struct packet wanted)
{
	struct trip trip;

	travel(&trip, &packet);
	trip_check(&trip, way, fate, &wanted);
}

void expect_forwarded(struct packet packet, struct way way)
{
	expect(packet, way, SENT, forwarded(packet));
}

void expect_dropped(struct packet packet, struct way way)
{
	expect(packet, way, DROPPED, packet);
}

void expect_kept(struct packet packet, struct way way)
{
	expect(packet, way, KEPT, packet);
}

/* RFC 5508 REQ-8 and section 7.7. */
void expect_refused(struct packet packet, struct way way)
{
	const struct packet quote = forwarded(packet);
	struct packet error = error_about(&quote, links[packet.link].addr);

	error.code = 13;
	error.tos = packet.tos & DIFFSERV_CLASS;
	error.id = error.sequence = 0;
	error.quoted = IP_HEADER + 8;
	expect(packet, way, REFUSED, error);
}
