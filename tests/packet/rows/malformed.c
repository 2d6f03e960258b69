// SPDX-License-Identifier: GPL-2.0-only
/* What the kernel would not forward does not take the fast path either. */
#include "row.h"

#define MALFORMED OUTCOMES(PASS_UNUSUAL, DROP_MALFORMED, NONE)
#define NOT_OURS OUTCOMES(PASS_UNUSUAL, UP_NOT_IPV4, NONE)

static const uint8_t other_mac[ETH_ALEN] = { 2, 0, 192, 168, 1, 2 };

static void expect_bad_headers_dropped(const struct packet good)
{
	static const uint8_t first_bytes[] = { 0x65, 0x05, 0x44, 0x40, 0x46 };
	const uint32_t lengths[] = { 1, IP_HEADER - 1, packet_length(&good) + 1,
				     0xffff };
	struct packet bad = good;

	bad.bad_ip_checksum = true;
	expect_dropped(bad, MALFORMED);
	for (size_t i = 0; i < ARRAY_SIZE(first_bytes); i++) {
		bad = good;
		bad.version_ihl = first_bytes[i];
		expect_dropped(bad, MALFORMED);
	}
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		bad = good;
		bad.claimed_length = lengths[i];
		expect_dropped(bad, MALFORMED);
	}
}

ROW(bad_ip_header_is_dropped, EACH_PROTOCOL)
{
	flow_establish(flow);
	expect_bad_headers_dropped(outward(flow));
	expect_bad_headers_dropped(inward(flow));
	expect_exchange(flow, OFFLOADED);
}

ROW(bad_ip_header_is_dropped_when_stateless, UDP | STATELESS)
{
	expect_forwarded(outward(flow), PROBING);
	expect_bad_headers_dropped(outward(flow));
}

ROW(frame_for_another_mac_is_not_offloaded, UDP)
{
	static const uint8_t macs[][ETH_ALEN] = {
		{ 6, 0, 192, 168, 1, 1 },
		{ 2, 0, 192, 168, 1, 2 },
		{ 1, 0, 0x5e, 0, 0, 1 },
		{ 0xff, 0xff, 0xff, 0xff, 0xff, 0xff },
	};
	struct packet packet = outward(flow);

	flow_establish(flow);
	for (size_t i = 0; i < ARRAY_SIZE(macs); i++) {
		packet.to_mac = macs[i];
		expect_to_stack(packet, NOT_OURS);
	}
}

ROW(other_ethertype_is_left_alone, UDP)
{
	struct packet packet = outward(flow);

	flow_establish(flow);
	packet.ethertype = ETH_P_ARP;
	expect_to_stack(packet, NOT_OURS);
	packet.ethertype = ETH_P_IPV6;
	expect_to_stack(packet, NOT_OURS);
}

static void expect_tag_popped(const struct frame *plain, uint16_t type)
{
	const uint16_t tag[] = { htons(type), 0 };
	const size_t macs = ETH_ALEN + ETH_ALEN;
	struct frame tagged = *plain;
	struct trace trace;

	memcpy(tagged.bytes + macs, tag, sizeof(tag));
	memcpy(tagged.bytes + macs + sizeof(tag), plain->bytes + macs,
	       plain->size - macs);
	tagged.size += sizeof(tag);
	inject_at_ingress(&trace, &tagged, WAN);
	assert_true(hook_did(&trace, XNAT_UNWRAPPED, tagged.size - ETH_HLEN,
			     SENT, plain));
}

/* The kernel strips the first tag before TC, so these frames had two. */
ROW(stacked_vlan_tag_cannot_hide_a_packet, UDP)
{
	const struct packet packet = inward(flow);
	struct frame plain;

	frame_arriving(&plain, &packet);
	expect_tag_popped(&plain, ETH_P_8021Q);
	expect_tag_popped(&plain, ETH_P_8021AD);
}

ROW(truncated_transport_header_does_not_leave, EACH_PROTOCOL)
{
	struct packet out = outward(flow), in = inward(flow);

	flow_establish(flow);
	out.payload = in.payload = 0;
	out.cut = in.cut = 1;
	expect_dropped(out, UNUSUAL_NO_FLOW(DROP_MALFORMED));
	expect_to_stack(in, UNUSUAL_NO_FLOW(NONE));
	/* Padding must not stand in for the missing byte. */
	out.trailer = 5;
	expect_dropped(out, UNUSUAL_NO_FLOW(DROP_MALFORMED));
}

ROW(refused_frame_does_not_keep_a_flow_alive, UDP)
{
	const struct flow neighbour = flow_between(IPPROTO_UDP, C1, 40001, S1);
	struct packet corrupt = inward(flow), misdirected = inward(flow);

	corrupt.bad_ip_checksum = true;
	misdirected.to_mac = other_mac;
	flow_establish(flow);
	time_advance(299 * SECONDS);
	/* It has just driven ARP, so XDP would be free to renew the next hop. */
	flow_establish(&neighbour);
	expect_dropped(corrupt, MALFORMED);
	expect_to_stack(misdirected, NOT_OURS);
	time_advance(2 * SECONDS);
	expect_to_stack(inward(flow), NO_FLOW(NONE));
}
