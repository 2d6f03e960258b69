// SPDX-License-Identifier: GPL-2.0-only
/* ICMP errors about translated packets (RFC 5508 section 4). */
#include "row.h"

/* GATEWAY complains of `out`, and C1 of `in`, each as it saw the packet. */
struct complaints {
	struct packet out, in;
	struct packet from_outside, from_inside;
};

static void complain(struct complaints *about, const struct flow *flow)
{
	about->out = sent_out(flow, outward(flow));
	about->in = sent_in(flow, inward(flow));
	about->from_outside = error_about(&about->out, GATEWAY);
	about->from_inside = error_about(&about->in, flow->inside.addr);
}

static void establish_and_complain(struct complaints *about, struct flow *flow)
{
	flow_establish_moved(flow);
	complain(about, flow);
}

static void expect_delivered(const struct complaints *about,
			     const struct flow *flow, struct way way)
{
	expect_in(flow, about->from_outside, way);
	expect_out(flow, about->from_inside, way);
}

ROW(errors_about_a_carried_flow_go_round_the_kernel, EACH_PROTOCOL)
{
	static const uint8_t types[] = { UNREACHABLE, TIME_EXCEEDED,
					 PARAMETER_PROBLEM };
	struct complaints about;

	establish_and_complain(&about, flow);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		about.from_outside.type = about.from_inside.type = types[i];
		expect_delivered(&about, flow, ERROR_CARRIED);
	}
	expect_exchange(flow, CARRIED);
}

ROW(errors_about_a_new_flow_go_through_the_kernel, EACH_PROTOCOL)
{
	const struct flow rival = flow_between(flow->protocol, C2, 40000, S2);
	struct complaints about;

	flow_open(&rival);
	flow_open_moved(flow);
	complain(&about, flow);
	expect_delivered(&about, flow, UNUSUAL_JUDGED);
	/* An error is no answer: the first real one is still judged. */
	flow_answer(flow);
}

ROW(fragmentation_needed_keeps_its_mtu, TCP)
{
	struct complaints about;

	establish_and_complain(&about, flow);
	about.out.payload = 1300;
	about.from_outside.code = 4;
	about.from_outside.sequence = 1280;
	about.from_outside.quoted = 548;
	expect_in(flow, about.from_outside, ERROR_CARRIED);
}

ROW(error_from_an_inner_router_does_not_show_its_address, UDP)
{
	struct complaints about;

	*flow = flow_between(flow->protocol, FAR, 40000, S1);
	flow_establish(flow);
	complain(&about, flow);
	expect_out(flow, error_about(&about.in, C2), ERROR_CARRIED);
}

ROW(routers_own_errors_quote_what_the_sender_sent, EACH_PROTOCOL)
{
	const struct packet original = outward(flow);
	struct complaints about;

	establish_and_complain(&about, flow);
	expect_forwarded(error_about(&original, R_LAN), AT_EGRESS(OUT_ROUTER));
	expect_out(flow, error_about(&about.in, W), AT_EGRESS(OUT_ROUTER));
	expect_out(flow, error_about(&about.in, R_LAN), AT_EGRESS(OUT_ROUTER));
}

/* TCP's checksum is in bytes 16 and 17 of its header. */
ROW(short_quote_is_translated_as_far_as_it_goes, EACH_PROTOCOL)
{
	static const uint16_t sizes[] = { 8, 9, 16, 18, 19, 20 };
	struct complaints about;

	establish_and_complain(&about, flow);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		about.from_outside.quoted = about.from_inside.quoted =
			IP_HEADER + sizes[i];
		expect_delivered(&about, flow, ERROR_CARRIED);
	}
}

/* REQ-3d. */
ROW(padding_and_extensions_stay_out_of_the_quote, EACH_PROTOCOL)
{
	struct complaints about;

	establish_and_complain(&about, flow);
	about.from_outside.extension = about.from_inside.extension = 12;
	expect_delivered(&about, flow, ERROR_CARRIED);
}

ROW(quote_with_ip_options_is_translated, EACH_PROTOCOL)
{
	struct complaints about;

	establish_and_complain(&about, flow);
	about.out.options = 40;
	about.in.options = 4;
	expect_delivered(&about, flow, ERROR_CARRIED);
}

ROW(error_with_ip_options_is_translated, UDP)
{
	struct complaints about;

	establish_and_complain(&about, flow);
	about.from_outside.options = about.from_inside.options = 8;
	expect_delivered(&about, flow,
			 WAY(PASS_UNUSUAL, UP_OPTIONS, BY_KERNEL));
}

ROW(quoted_zero_udp_checksum_stays_zero, UDP)
{
	struct complaints about;

	establish_and_complain(&about, flow);
	about.out.checksum = about.in.checksum = CHECKSUM_NONE;
	expect_delivered(&about, flow, ERROR_CARRIED);
}

ROW(quoted_checksums_that_come_out_as_zero, EACH_PROTOCOL)
{
	struct complaints about;
	struct packet restored;

	establish_and_complain(&about, flow);
	restored = forwarded(outward(flow));
	about.out.filler = filler_for_checksum(restored, 0);
	about.out.id = id_for_ip_checksum(restored, 0);
	expect_in(flow, about.from_outside, ERROR_CARRIED);
}

/* REQ-3c: the quoted transport checksum is not the NAT's to validate. */
ROW(wrong_checksums_in_an_error_stay_wrong, EACH_PROTOCOL)
{
	struct complaints about;

	establish_and_complain(&about, flow);
	about.out.checksum = CHECKSUM_WRONG;
	about.from_inside.checksum = CHECKSUM_WRONG;
	expect_delivered(&about, flow, ERROR_CARRIED);
}

/* From the outside, it is addressed to the router and no further. */
static void expect_undelivered(const struct complaints *about, struct way out)
{
	expect_kept(about->from_outside, UNUSUAL_NO_FLOW(NONE));
	expect_dropped(about->from_inside, out);
}

/* REQ-3a. */
ROW(quote_with_a_bad_ip_checksum_is_not_delivered, EACH_PROTOCOL)
{
	struct complaints about;

	establish_and_complain(&about, flow);
	about.out.bad_ip_checksum = about.in.bad_ip_checksum = true;
	expect_undelivered(&about, UNUSUAL_NO_FLOW(DROP_MALFORMED));
}

ROW(quote_of_under_eight_transport_bytes_is_not_delivered, EACH_PROTOCOL)
{
	static const uint16_t sizes[] = { 1, IP_HEADER, IP_HEADER + 7 };
	struct complaints about;

	establish_and_complain(&about, flow);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		about.from_outside.quoted = about.from_inside.quoted = sizes[i];
		expect_undelivered(&about, UNUSUAL_NO_FLOW(DROP_MALFORMED));
	}
}

/* REQ-4 and REQ-5. */
ROW(error_about_no_flow_is_not_delivered, EACH_PROTOCOL)
{
	struct complaints about;

	establish_and_complain(&about, flow);
	about.out.to.addr = about.in.from.addr = about.from_inside.to.addr = S2;
	about.out.from.port++;
	expect_undelivered(&about, UNUSUAL_NO_FLOW(DROP_NO_FLOW));
}

ROW(error_to_a_third_party_does_not_leave, UDP)
{
	struct complaints about;

	establish_and_complain(&about, flow);
	about.from_inside.to.addr = S2;
	expect_dropped(about.from_inside, UNUSUAL_NO_FLOW(DROP_NO_FLOW));
}

ROW(redirect_does_not_cross, UDP)
{
	struct complaints about;

	establish_and_complain(&about, flow);
	about.from_outside.type = about.from_inside.type = REDIRECT;
	expect_undelivered(&about, UNUSUAL_NO_FLOW(DROP_NO_FLOW));
}

/* REQ-10c. */
ROW(source_quench_does_not_cross, UDP)
{
	struct complaints about;

	establish_and_complain(&about, flow);
	about.from_outside.type = about.from_inside.type = SOURCE_QUENCH;
	expect_undelivered(&about, UNUSUAL_NO_FLOW(DROP_PROTOCOL));
}

/* REQ-6. */
ROW(errors_do_not_keep_a_flow_alive, ECHO)
{
	struct complaints about;

	establish_and_complain(&about, flow);
	time_advance(59 * SECONDS);
	expect_delivered(&about, flow, ERROR_CARRIED);
	time_advance(2 * SECONDS);
	expect_kept(inward(flow), NO_FLOW(NONE));
}

ROW(errors_about_a_routed_flow_are_not_rewritten, EACH_PROTOCOL | NO_NAT)
{
	struct complaints about;

	flow_establish(flow);
	complain(&about, flow);
	expect_forwarded(about.from_outside, ERROR_CARRIED);
	expect_forwarded(about.from_inside, ERROR_CARRIED);
}
