// SPDX-License-Identifier: GPL-2.0-only
/*
 * TC on links with no Ethernet header. A test run takes the first 14 bytes for
 * one whatever they are. So ingress sees every packet as a tunnel's, still
 * encapsulated, and egress needs a source address that reads as the right type.
 */
#include "link_stack.h"
#include "row.h"

#define READS_AS_IPV4 IP(0x08, 0x00, 0, 10)
#define READS_AS_IPV6 IP(0x86, 0xdd, 0, 10)

static void build_bare(struct frame *frame, struct packet packet)
{
	frame_build(frame, &packet);
	frame->size -= ETH_HLEN;
	memmove(frame->bytes, frame->bytes + ETH_HLEN, frame->size);
}

/* The redirect takes the Ethernet header off, so its MACs mean nothing. */
static void expect_redirected(const struct flow *flow, struct packet packet)
{
	const struct packet sent = sent_out(flow, packet);
	struct frame frame, wanted;
	struct trace trace;

	frame_arriving(&frame, &packet);
	inject_at_ingress(&trace, &frame, LAN);
	frame_build(&wanted, &sent);
	memcpy(wanted.bytes, trace.frame.bytes, ETH_ALEN + ETH_ALEN);
	assert_true(hook_did(&trace, XNAT_BY_TC, packet_length(&packet), SENT,
			     &wanted));
}

static void expect_sent_without_padding(struct flow *flow)
{
	struct packet packet;

	flow_start(flow);
	stack_links(flow, &bare, &pppoe);
	packet = outward(flow);
	packet.payload = 1;
	packet.trailer = flow->ipv6 ? 4
				    : (uint16_t)(ETH_ZLEN - ETH_HLEN -
						 packet_length(&packet));
	/* Without a cached next hop, and then with one. */
	expect_redirected(flow, packet);
	expect_redirected(flow, packet);
	expect_redirected(flow, outward(flow));
}

ROW(tc_sends_no_padding_to_a_headerless_link, EACH_PROTOCOL | UDP6 | FULL)
{
	expect_sent_without_padding(flow);
}

ROW(tc_sends_no_padding_to_a_headerless_link_when_stateless,
    UDP | UDP6 | FULL_STATELESS)
{
	expect_sent_without_padding(flow);
	assert_int_equal(flows_used(), 0);
}

ROW(tc_keeps_to_the_mtu_of_a_tunnels_underlay, UDP | UDP6 | FULL)
{
	struct packet packet;

	flow_start(flow);
	stack_links(flow, &keyed_fou, &bare);
	packet = inward(flow);
	packet.payload =
		(uint16_t)(links[OTHER].mtu - tunnel_headers(&keyed_fou) -
			   packet_headers(&packet) + 1);
	for (int cached = 0; cached < 2; cached++) {
		struct packet up = packet;
		struct frame frame, wanted;
		struct trace trace;

		up.to = flow->inside;
		frame_arriving(&frame, &packet);
		frame_arriving(&wanted, &up);
		inject_at_ingress(&trace, &frame, WAN);
		assert_true(hook_did(&trace, XNAT_UP_TOO_BIG,
				     packet_length(&packet), PASSED, &wanted));
	}
}

ROW(tc_feeds_a_tunnels_packet_in_again_untouched, UDP | UDP6 | FULL)
{
	struct packet packet;
	struct frame frame;
	struct trace trace;

	flow_start(flow);
	stack_links(flow, &bare, &gre);
	packet = inward(flow);
	frame_arriving(&frame, &packet);
	inject_at_ingress(&trace, &frame, WAN);
	assert_true(hook_did(&trace, XNAT_UNWRAPPED, frame.size, SENT, &frame));
}

ROW(egress_opens_a_flow_on_a_headerless_link,
    EACH_PROTOCOL | EACH_PROTOCOL6 | FULL)
{
	const uint32_t host = flow->ipv6 ? READS_AS_IPV6 : READS_AS_IPV4;
	struct frame frame, wanted;
	struct packet packet;
	struct trace trace;

	route_host(host, C2);
	*flow = (flow->ipv6 ? flow6_between : flow_between)(flow->protocol,
							    host, 40000, S1);
	router.links[WAN].ethernet = 0;
	router_publish();
	packet = opener(flow);
	build_bare(&frame, forwarded(packet));
	build_bare(&wanted, sent_out(flow, packet));
	inject_at_egress(&trace, &frame, LAN, WAN);
	assert_true(hook_did(&trace, XNAT_BY_KERNEL, packet_length(&packet),
			     PASSED, &wanted));

	router.links[WAN].ethernet = 1;
	router_publish();
	flow_answer(flow);
	expect_in(flow, inward(flow), OFFLOADED);
}
