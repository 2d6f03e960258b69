// SPDX-License-Identifier: GPL-2.0-only
/* Plain packets of a flow: every field that is rewritten, and all that is not. */
#include "row.h"

ROW(flow_meets_the_firewall_each_way_then_offloaded, EACH_PROTOCOL)
{
	flow_establish(flow);
	/* The first offloaded packets cached the next hops that these ones use. */
	expect_exchange(flow, OFFLOADED);
	assert_int_equal(flows_used(), 1);
}

ROW(changed_port_is_rewritten_both_ways, EACH_PROTOCOL)
{
	flow_establish_moved(flow);
	expect_exchange(flow, OFFLOADED);
}

static int read_age(const struct table_entry *entry, void *age)
{
	*(uint32_t *)age = entry->now - entry->flow->seen;
	return 0;
}

/* TC's two paths share a counter, but only the helpers stamp every packet. */
ROW(each_path_is_the_one_it_claims_to_be, UDP)
{
	uint32_t age = 0;

	flow_establish(flow);
	time_advance(200);
	expect_out(flow, outward(flow), OFFLOADED);
	time_advance(0);
	must(table_walk(&router.table, read_age, &age));
	assert_int_equal(age < router.config.nexthop_lifetime * 2 / 5,
			 env.path == PATH_TC_HELPERS);
}

ROW(other_header_fields_are_left_alone, EACH_PROTOCOL)
{
	struct packet packet = outward(flow);

	flow_establish(flow);
	packet.tos = 0xbb;
	packet.id = 0xffff;
	packet.fragment = 0;
	packet.ttl = 255;
	packet.flags = ACK | 0xe8;
	expect_out(flow, packet, OFFLOADED);
}

ROW(zero_udp_checksum_stays_zero, UDP)
{
	struct packet out = outward(flow), in = inward(flow);

	out.checksum = in.checksum = CHECKSUM_NONE;
	expect_out(flow, out, NO_FLOW(BY_KERNEL));
	expect_in(flow, in, VIA_KERNEL);
	for (int i = 0; i < 2; i++) {
		expect_out(flow, out, OFFLOADED);
		expect_in(flow, in, OFFLOADED);
	}
}

/* In UDP, 0 is then sent as 0xffff. */
static const uint16_t edges[] = { 0, 1, 0xfffe, 0x00ff, 0xff00 };

ROW(transport_checksum_at_its_edges, EACH_PROTOCOL)
{
	struct packet out, in;

	flow_establish_moved(flow);
	out = outward(flow);
	in = inward(flow);
	for (size_t i = 0; i < ARRAY_SIZE(edges); i++) {
		out.filler = filler_for_checksum(out, edges[i]);
		expect_out(flow, out, OFFLOADED);
		out.filler = filler_for_checksum(sent_out(flow, out), edges[i]);
		expect_out(flow, out, OFFLOADED);
		in.filler = filler_for_checksum(sent_in(flow, in), edges[i]);
		expect_in(flow, in, OFFLOADED);
	}
}

ROW(ip_checksum_at_its_edges, UDP)
{
	struct packet out = outward(flow);

	flow_establish(flow);
	for (size_t i = 0; i < ARRAY_SIZE(edges); i++) {
		out.id = id_for_ip_checksum(out, edges[i]);
		expect_out(flow, out, OFFLOADED);
		out.id = id_for_ip_checksum(sent_out(flow, out), edges[i]);
		expect_out(flow, out, OFFLOADED);
	}
}

ROW(first_packet_has_checksums_of_zero, EACH_PROTOCOL)
{
	struct packet packet = opener(flow);

	packet.filler = filler_for_checksum(sent_out(flow, packet), 0);
	packet.id = id_for_ip_checksum(sent_out(flow, packet), 0);
	expect_out(flow, packet, OPENING(flow, BY_KERNEL));
}

/* The one packet whose checksum must be 0xffff: 0 fails the receiver's test. */
ROW(echo_reply_of_all_zeros_keeps_a_valid_checksum, ECHO)
{
	struct packet reply;

	*flow = flow_between(IPPROTO_ICMP, C1, 0, S1);
	reply = inward(flow);
	reply.sequence = reply.payload = 0;
	flow_open(flow);
	expect_in(flow, reply, VIA_KERNEL);
	expect_in(flow, reply, OFFLOADED);
	expect_in(flow, reply, OFFLOADED);
}

ROW(wrong_transport_checksum_stays_wrong, EACH_PROTOCOL)
{
	struct packet packet = outward(flow);

	flow_establish_moved(flow);
	packet.checksum = CHECKSUM_WRONG;
	expect_out(flow, packet, OFFLOADED);
}

/*
 * A test run cannot mark a checksum as offloaded. A finished one that equals
 * the pseudo-header's sum looks the same to XDP, and must come out right.
 */
ROW(checksum_that_looks_unfinished_is_left_to_tc, UDP | TCP)
{
	struct packet out = outward(flow), in = inward(flow);

	flow_establish(flow);
	out.filler = filler_for_checksum(out, pseudo_header_sum(&out));
	expect_out(flow, out, OUTCOMES(PASS_UNFINISHED, BY_TC, NONE));
	in.filler = filler_for_checksum(in, pseudo_header_sum(&in));
	expect_in(flow, in, OUTCOMES(PASS_UNFINISHED, BY_TC, NONE));
}

ROW(ethernet_padding_is_offloaded_and_not_counted, EACH_PROTOCOL)
{
	struct packet packet = outward(flow), wanted;

	flow_establish(flow);
	packet.payload = 0;
	expect_out(flow, packet, OFFLOADED);
	wanted = sent_out(flow, packet);
	wanted.trailer = packet.trailer =
		ETH_ZLEN - ETH_HLEN - packet_length(&packet);
	expect(packet, OFFLOADED, SENT, wanted);
}

ROW(longer_trailer_is_cut_off, EACH_PROTOCOL)
{
	struct packet packet = outward(flow);

	flow_establish(flow);
	packet.trailer = 9;
	expect_out(flow, packet, OFFLOADED_BY_TC);
}

ROW(last_hop_of_ttl_is_the_kernels_to_answer, EACH_PROTOCOL)
{
	struct packet out = outward(flow), in = inward(flow), wanted;

	flow_establish(flow);
	out.ttl = 2;
	expect_out(flow, out, OFFLOADED);
	for (uint8_t ttl = 0; ttl <= 1; ttl++) {
		wanted = in;
		wanted.to = flow->inside;
		out.ttl = in.ttl = wanted.ttl = ttl;
		expect_to_stack(out, OUTCOMES(PASS_UNUSUAL, UP_TTL, NONE));
		expect(in, OUTCOMES(PASS_UNUSUAL, UP_TTL, NONE), PASSED,
		       wanted);
	}
}

ROW(packet_over_the_mtu_is_the_kernels_to_answer, EACH_PROTOCOL)
{
	struct packet packet = outward(flow);

	flow_establish(flow);
	packet.payload = WAN_MTU - packet_headers(&packet);
	expect_out(flow, packet, OFFLOADED);
	packet.payload++;
	expect_to_stack(packet, OUTCOMES(PASS_TOO_BIG, UP_TOO_BIG, NONE));
}

ROW(gso_packet_is_measured_by_the_segment, UDP | TCP)
{
	struct packet packet = outward(flow);

	flow_establish(flow);
	packet.payload = 3000;
	packet.gso_size = WAN_MTU - packet_headers(&packet);
	expect_out(flow, packet, OUTCOMES(PASS_TOO_BIG, BY_TC, NONE));
	packet.gso_size++;
	expect_to_stack(packet, OUTCOMES(PASS_TOO_BIG, UP_TOO_BIG, NONE));
}

ROW(ip_options_are_translated_through_the_kernel, EACH_PROTOCOL)
{
	struct packet out, in;

	flow_establish_moved(flow);
	out = outward(flow);
	in = inward(flow);
	for (uint8_t size = 4; size <= 40; size += 36) {
		out.options = in.options = size;
		expect_out(flow, out,
			   OUTCOMES(PASS_UNUSUAL, UP_OPTIONS, BY_KERNEL));
		expect_in(flow, in,
			  OUTCOMES(PASS_UNUSUAL, UP_OPTIONS, BY_KERNEL));
	}
}
