// SPDX-License-Identifier: GPL-2.0-only
/* ICMP errors about translated packets (RFC 5508 section 4). */
#include "row.h"

/* GATEWAY complains of `out`, and C1 of `in`, each as it saw the packet. */
struct icmp_errors {
	struct packet out, in;
	struct packet from_outside, from_inside;
};

static void make_errors(struct icmp_errors *errors, const struct flow *flow)
{
	errors->out = sent_out(flow, outward(flow));
	errors->in = sent_in(flow, inward(flow));
	errors->from_outside = error_about(&errors->out, GATEWAY);
	errors->from_inside = error_about(&errors->in, flow->inside.addr);
}

static void establish_with_errors(struct icmp_errors *errors, struct flow *flow)
{
	flow_establish_moved(flow);
	make_errors(errors, flow);
}

static void expect_delivered(const struct icmp_errors *errors,
			     const struct flow *flow,
			     struct hook_outcomes hooks)
{
	expect_in(flow, errors->from_outside, hooks);
	expect_out(flow, errors->from_inside, hooks);
}

ROW(errors_about_an_offloaded_flow_bypass_netfilter, EACH_PROTOCOL)
{
	static const uint8_t types[] = { UNREACHABLE, TIME_EXCEEDED,
					 PARAMETER_PROBLEM };
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		errors.from_outside.type = errors.from_inside.type = types[i];
		expect_delivered(&errors, flow, ERROR_OFFLOADED);
	}
	expect_exchange(flow, OFFLOADED);
}

ROW(errors_about_a_new_flow_go_through_the_kernel, EACH_PROTOCOL)
{
	const struct flow rival = flow_between(flow->protocol, C2, 40000, S2);
	struct icmp_errors errors;

	flow_open(&rival);
	flow_open_moved(flow);
	make_errors(&errors, flow);
	expect_delivered(&errors, flow, UNUSUAL_VIA_KERNEL);
	/* An error is no answer: the first real one still goes through the kernel. */
	flow_answer(flow);
}

ROW(fragmentation_needed_keeps_its_mtu, TCP)
{
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	errors.out.payload = 1300;
	errors.from_outside.code = 4;
	errors.from_outside.sequence = 1280;
	errors.from_outside.quoted = 548;
	expect_in(flow, errors.from_outside, ERROR_OFFLOADED);
}

ROW(error_from_an_inner_router_does_not_show_its_address, UDP)
{
	struct icmp_errors errors;

	*flow = flow_between(flow->protocol, FAR, 40000, S1);
	flow_establish(flow);
	make_errors(&errors, flow);
	expect_out(flow, error_about(&errors.in, C2), ERROR_OFFLOADED);
}

ROW(routers_own_errors_quote_what_the_sender_sent, EACH_PROTOCOL)
{
	const struct packet original = outward(flow);
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	expect_forwarded(error_about(&original, R_LAN), AT_EGRESS(OUT_ROUTER));
	expect_out(flow, error_about(&errors.in, W), AT_EGRESS(OUT_ROUTER));
	expect_out(flow, error_about(&errors.in, R_LAN), AT_EGRESS(OUT_ROUTER));
}

/* TCP's checksum is in bytes 16 and 17 of its header. */
ROW(short_quote_is_translated_as_far_as_it_goes, EACH_PROTOCOL)
{
	static const uint16_t sizes[] = { 8, 9, 16, 18, 19, 20 };
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		errors.from_outside.quoted = errors.from_inside.quoted =
			IP_HEADER + sizes[i];
		expect_delivered(&errors, flow, ERROR_OFFLOADED);
	}
}

/* REQ-3d. */
ROW(padding_and_extensions_stay_out_of_the_quote, EACH_PROTOCOL)
{
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	errors.from_outside.extension = errors.from_inside.extension = 12;
	expect_delivered(&errors, flow, ERROR_OFFLOADED);
}

ROW(quote_with_ip_options_is_translated, EACH_PROTOCOL)
{
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	errors.out.options = 40;
	errors.in.options = 4;
	expect_delivered(&errors, flow, ERROR_OFFLOADED);
}

ROW(error_with_ip_options_is_translated, UDP)
{
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	errors.from_outside.options = errors.from_inside.options = 8;
	expect_delivered(&errors, flow,
			 OUTCOMES(PASS_UNUSUAL, UP_OPTIONS, BY_KERNEL));
}

ROW(quoted_zero_udp_checksum_stays_zero, UDP)
{
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	errors.out.checksum = errors.in.checksum = CHECKSUM_NONE;
	expect_delivered(&errors, flow, ERROR_OFFLOADED);
}

ROW(quoted_checksums_that_come_out_as_zero, EACH_PROTOCOL)
{
	struct icmp_errors errors;
	struct packet restored;

	establish_with_errors(&errors, flow);
	restored = forwarded(outward(flow));
	errors.out.filler = filler_for_checksum(restored, 0);
	errors.out.id = id_for_ip_checksum(restored, 0);
	expect_in(flow, errors.from_outside, ERROR_OFFLOADED);
}

/* REQ-3c: the quoted transport checksum is not the NAT's to validate. */
ROW(wrong_checksums_in_an_error_stay_wrong, EACH_PROTOCOL)
{
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	errors.out.checksum = CHECKSUM_WRONG;
	errors.from_inside.checksum = CHECKSUM_WRONG;
	expect_delivered(&errors, flow, ERROR_OFFLOADED);
}

/* From the outside, it is addressed to the router and no further. */
static void expect_undelivered(const struct icmp_errors *errors,
			       struct hook_outcomes out)
{
	expect_to_stack(errors->from_outside, UNUSUAL_NO_FLOW(NONE));
	expect_dropped(errors->from_inside, out);
}

/* REQ-3a. */
ROW(quote_with_a_bad_ip_checksum_is_not_delivered, EACH_PROTOCOL)
{
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	errors.out.bad_ip_checksum = errors.in.bad_ip_checksum = true;
	expect_undelivered(&errors, UNUSUAL_NO_FLOW(DROP_MALFORMED));
}

ROW(quote_of_under_eight_transport_bytes_is_not_delivered, EACH_PROTOCOL)
{
	static const uint16_t sizes[] = { 1, IP_HEADER, IP_HEADER + 7 };
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		errors.from_outside.quoted = errors.from_inside.quoted =
			sizes[i];
		expect_undelivered(&errors, UNUSUAL_NO_FLOW(DROP_MALFORMED));
	}
}

/* REQ-4 and REQ-5. */
ROW(error_about_no_flow_is_not_delivered, EACH_PROTOCOL)
{
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	errors.out.to.addr = errors.in.from.addr = errors.from_inside.to.addr =
		S2;
	errors.out.from.port++;
	expect_undelivered(&errors, UNUSUAL_NO_FLOW(DROP_NO_FLOW));
}

ROW(error_to_a_third_party_does_not_leave, UDP)
{
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	errors.from_inside.to.addr = S2;
	expect_dropped(errors.from_inside, UNUSUAL_NO_FLOW(DROP_NO_FLOW));
}

ROW(redirect_does_not_cross, UDP)
{
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	errors.from_outside.type = errors.from_inside.type = REDIRECT;
	expect_undelivered(&errors, UNUSUAL_NO_FLOW(DROP_NO_FLOW));
}

/* REQ-10c. */
ROW(source_quench_does_not_cross, UDP)
{
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	errors.from_outside.type = errors.from_inside.type = SOURCE_QUENCH;
	expect_undelivered(&errors, UNUSUAL_NO_FLOW(DROP_PROTOCOL));
}

/* REQ-6. */
ROW(errors_do_not_keep_a_flow_alive, ECHO)
{
	struct icmp_errors errors;

	establish_with_errors(&errors, flow);
	time_advance(59 * SECONDS);
	expect_delivered(&errors, flow, ERROR_OFFLOADED);
	time_advance(2 * SECONDS);
	expect_to_stack(inward(flow), NO_FLOW(NONE));
}

ROW(errors_about_a_routed_flow_are_not_rewritten, EACH_PROTOCOL | NO_NAT)
{
	struct icmp_errors errors;

	flow_establish(flow);
	make_errors(&errors, flow);
	expect_forwarded(errors.from_outside, ERROR_OFFLOADED);
	expect_forwarded(errors.from_inside, ERROR_OFFLOADED);
}
