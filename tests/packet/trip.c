// SPDX-License-Identifier: GPL-2.0-only
#include "trip.h"

#include <bpf/bpf.h>
#include <linux/pkt_cls.h>

#include "ageing.h"
#include "router.h"

/* One segment that holds any packet. The fast path declines all GSO. */
#define WHOLE_PACKET 0x8000

struct stage stage;

static void address_leaving(struct frame *frame, uint32_t to)
{
	const struct next_hop hop = next_hop_to(to);

	frame_address(frame, links[hop.link].addr, hop.addr);
}

void frame_leaving(struct frame *frame, const struct packet *packet)
{
	frame_build(frame, packet);
	address_leaving(frame, packet->to.addr);
}

void frame_arriving(struct frame *frame, const struct packet *packet)
{
	if (packet->link == ROUTER) {
		frame_leaving(frame, packet);
		return;
	}
	frame_build(frame, packet);
	frame_address(frame, next_hop_to(packet->from.addr).addr,
		      links[packet->link].addr);
	if (packet->to_mac)
		memcpy(frame->bytes, packet->to_mac, ETH_ALEN);
}

static void print_frame(const char *label, const struct frame *frame,
			uint32_t from)
{
	print_error("%6s, %4u bytes:", label, frame->size);
	for (uint32_t i = from; i < frame->size && i < from + 96; i++)
		print_error("%s%02x", i % 2 ? "" : " ", frame->bytes[i]);
	print_error("\n");
}

bool frames_match(const struct frame *got, const struct frame *wanted)
{
	uint32_t same = 0;

	while (same < got->size && same < wanted->size &&
	       got->bytes[same] == wanted->bytes[same])
		same++;
	if (same == got->size && same == wanted->size)
		return true;
	print_error("the frames differ at byte %u; from byte %u on:\n", same,
		    same / 96 * 96);
	print_frame("got", got, same / 96 * 96);
	print_frame("wanted", wanted, same / 96 * 96);
	return false;
}

static int run(int fd, struct frame *frame, void *context, uint32_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = frame->bytes,
		    .data_size_in = frame->size, .data_out = frame->bytes,
		    .data_size_out = sizeof(frame->bytes), .ctx_in = context,
		    .ctx_size_in = size, .ctx_out = context,
		    .ctx_size_out = size);

	must(bpf_prog_test_run_opts(fd, &options));
	frame->size = options.data_size_out;
	return (int)options.retval;
}

static bool xdp_carries(struct frame *frame, enum link link)
{
	struct xdp_md context = { .data_end = frame->size,
				  .ingress_ifindex = links[link].ifindex };
	const struct frame before = *frame;
	const int action =
		run(router.programs->xdp_fd, frame, &context, sizeof(context));

	if (action == XDP_REDIRECT)
		return true;
	assert_int_equal(action, XDP_PASS);
	if (!frames_match(frame, &before))
		fail_msg("XDP changed a packet that it passed");
	return false;
}

/* The link that a frame says it leaves by. */
static enum link link_of_source(const struct frame *frame)
{
	return next_hop_to(get32(frame->bytes + ETH_ALEN + 2)).link;
}

static enum fate egress(struct trip *trip, struct __sk_buff *skb)
{
	const enum link link = link_of_source(&trip->frame);
	int action;

	if (link == OTHER)
		return SENT;
	skb->ifindex = links[link].ifindex;
	skb->gso_size = trip->packet.gso_size;
	skb->wire_len = 0;
	action = run(router.programs->tc.egress_fd, &trip->frame, skb,
		     sizeof(*skb));
	if (action == TC_ACT_SHOT)
		return DROPPED;
	assert_int_equal(action, TC_ACT_UNSPEC);
	return SENT;
}

static bool kernel_forwards(struct frame *frame, const struct packet *packet)
{
	uint8_t *ip = frame->bytes + ETH_HLEN;
	const uint32_t to = get32(ip + 16);
	const uint32_t length = get16(ip + 2);
	const uint32_t largest =
		packet->gso_size ? packet_headers(packet) + packet->gso_size
				 : length;

	if (packet->to_mac || packet->ethertype || is_routers(to) ||
	    to >= IP(224, 0, 0, 0) || ip[8] <= 1 ||
	    largest > links[next_hop_to(to).link].mtu || stage.firewall_refuses)
		return false;
	frame->size = ETH_HLEN + length;
	ip[8]--;
	ip_seal(ip, (ip[0] & 0xfU) * 4);
	address_leaving(frame, to);
	return true;
}

static enum fate cross(struct trip *trip)
{
	const struct packet *packet = &trip->packet;
	struct __sk_buff skb = { .gso_size = packet->gso_size };
	int action = TC_ACT_UNSPEC;

	if (packet->link == ROUTER)
		return egress(trip, &skb);
	skb.ifindex = skb.ingress_ifindex = links[packet->link].ifindex;
	if (packet->link != OTHER) {
		if (stage.path == PATH_XDP &&
		    xdp_carries(&trip->frame, packet->link))
			return SENT;
		if (stage.path == PATH_TC_HELPERS && !skb.gso_size)
			skb.gso_size = WHOLE_PACKET;
		action = run(router.programs->tc.ingress_fd, &trip->frame, &skb,
			     sizeof(skb));
	}
	if (action == TC_ACT_SHOT)
		return DROPPED;
	if (action == TC_ACT_REDIRECT)
		return egress(trip, &skb);
	assert_int_equal(action, TC_ACT_UNSPEC);
	return kernel_forwards(&trip->frame, packet) ? egress(trip, &skb)
						     : KEPT;
}

static void subtract(struct xnat_count *counts, const struct xnat_count *before,
		     size_t size)
{
	for (size_t i = 0; i < size; i++) {
		counts[i].packets -= before[i].packets;
		counts[i].bytes -= before[i].bytes;
	}
}

void travel(struct trip *trip, const struct packet *packet)
{
	struct counters before;

	stage.trips++;
	trip->packet = *packet;
	frame_arriving(&trip->frame, packet);
	must(counters_read(&router.maps, &before));
	time_hold();
	trip->fate = cross(trip);
	must(counters_read(&router.maps, &trip->counted));
	subtract(trip->counted.outcome, before.outcome,
		 ARRAY_SIZE(before.outcome));
	subtract(trip->counted.group, before.group, ARRAY_SIZE(before.group));
}
