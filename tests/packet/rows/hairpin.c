// SPDX-License-Identifier: GPL-2.0-only
/* From one LAN host to another's outside endpoint (RFC 4787 section 6). */
#include "row.h"

/* Each host's own view: the other is a remote endpoint like any. */
struct hairpin {
	struct flow from, to;
};

static struct hairpin hairpin_between(const struct flow *from,
				      const struct flow *to)
{
	return (struct hairpin){
		flow_toward(from, to->outside.addr, to->outside.port),
		flow_toward(to, from->outside.addr, from->outside.port),
	};
}

static struct packet hairpinned(const struct flow *from, const struct flow *to,
				struct packet packet)
{
	packet.from = from->outside;
	return sent_in(to, packet);
}

static void expect_hairpinned(const struct flow *from, const struct flow *to,
			      struct packet packet, struct hook_outcomes hooks)
{
	expect(packet, hooks, SENT, hairpinned(from, to, packet));
}

static struct packet reply(const struct hairpin *pin)
{
	struct packet packet = outward(&pin->to);

	packet.type = ECHO_REPLY;
	return packet;
}

static void hairpin_open(const struct hairpin *pin)
{
	expect_hairpinned(&pin->from, &pin->to, opener(&pin->from),
			  ADMITTED(&pin->from));
	assert_int_equal(env.mark, router.settings.mark);
}

static void expect_offloaded_both_ways(const struct hairpin *pin)
{
	expect_hairpinned(&pin->from, &pin->to, outward(&pin->from), OFFLOADED);
	expect_hairpinned(&pin->to, &pin->from, reply(pin), OFFLOADED);
}

static void hairpin_establish(const struct hairpin *pin)
{
	hairpin_open(pin);
	expect_hairpinned(&pin->to, &pin->from, flagged(reply(pin), SYN | ACK),
			  ANSWERING(&pin->to));
	expect_offloaded_both_ways(pin);
}

/* C2 has C1's port, and C3 has it too: all four ports are rewritten. */
static struct hairpin between_moved_hosts(struct flow *flow)
{
	struct flow target = flow_between(flow->protocol, C3, 40000, S1);

	flow_establish_moved(flow);
	flow_open_moved(&target);
	return hairpin_between(flow, &target);
}

/* `from` complains of the packet that it got from `to`. */
static void expect_error_hairpinned(const struct flow *from,
				    const struct flow *to,
				    struct hook_outcomes hooks)
{
	const struct packet received = hairpinned(to, from, outward(to));
	const struct packet original = forwarded(outward(to));
	const struct packet error = error_about(&received, from->inside.addr);
	struct packet wanted = hairpinned(from, to, error);

	wanted.quote = &original;
	expect(error, hooks, SENT, wanted);
}

ROW(hairpin_comes_from_the_senders_outside_endpoint, UDP | TCP)
{
	const struct hairpin pin = between_moved_hosts(flow);

	hairpin_establish(&pin);
	expect_exchange(flow, OFFLOADED);
}

ROW(hairpin_on_one_lan_makes_a_mapping_for_its_sender, UDP | TCP)
{
	const struct flow target = flow_between(flow->protocol, C2, 5000, S1);
	const struct hairpin pin = hairpin_between(flow, &target);
	struct flow rival = flow_between(flow->protocol, C3, 40000, S1);

	flow_open(&target);
	hairpin_establish(&pin);
	flow_open_moved(&rival);
	flow_establish(flow);
}

ROW(hairpin_to_the_senders_own_mapping, UDP)
{
	struct flow self;

	flow_establish_moved(flow);
	self = hairpin_between(flow, flow).from;
	expect_hairpinned(&self, &self, outward(&self), ADMITTED(flow));
	expect_hairpinned(&self, &self, outward(&self), OFFLOADED);
	expect_exchange(flow, OFFLOADED);
}

ROW(hairpin_reaches_a_forward, UDP | TCP | WITH(RULES))
{
	const struct flow server = {
		flow->protocol, { C2, 80 }, { W, 8080 }, {}, false
	};
	const struct hairpin pin = hairpin_between(flow, &server);

	hairpin_establish(&pin);
}

/* RFC 5508 REQ-7. */
ROW(hairpin_reaches_a_mapped_address, EACH_PROTOCOL | WITH(RULES))
{
	const struct flow server = {
		flow->protocol, { C3, 80 }, { MAPPED, 80 }, {}, false
	};
	const struct hairpin pin = hairpin_between(flow, &server);

	hairpin_establish(&pin);
	expect_error_hairpinned(&pin.to, &pin.from, ERROR_OFFLOADED);
}

/* RFC 5508 REQ-7a. */
ROW(errors_hairpin_both_ways, UDP | TCP)
{
	const struct hairpin pin = between_moved_hosts(flow);

	hairpin_establish(&pin);
	expect_error_hairpinned(&pin.to, &pin.from, ERROR_OFFLOADED);
	expect_error_hairpinned(&pin.from, &pin.to, ERROR_OFFLOADED);
	expect_offloaded_both_ways(&pin);
}

ROW(error_about_a_hairpins_first_packet_hairpins, UDP | TCP)
{
	const struct hairpin pin = between_moved_hosts(flow);

	hairpin_open(&pin);
	expect_error_hairpinned(&pin.to, &pin.from, ERROR_OFFLOADED);
}

ROW(routers_error_about_a_hairpin_quotes_what_was_sent, UDP | TCP)
{
	const struct hairpin pin = between_moved_hosts(flow);
	struct packet sent = opener(&pin.from), seen;

	sent.ttl = 1;
	seen = sent;
	seen.to = pin.to.inside;
	expect(sent, OUTCOMES(PASS_UNUSUAL, UP_ADMITTED, NONE), PASSED, seen);
	expect(error_about(&seen, R_LAN), AT_EGRESS(OUT_ROUTER), SENT,
	       error_about(&sent, R_LAN));
}

ROW(firewall_filters_a_hairpin, UDP | TCP)
{
	const struct hairpin pin = between_moved_hosts(flow);
	const uint32_t used = flows_used();
	struct packet seen = opener(&pin.from);

	seen.to = pin.to.inside;
	env.firewall_refuses = true;
	expect(opener(&pin.from), OPENING_INBOUND(flow, UP_ADMITTED, NONE),
	       PASSED, seen);
	assert_int_equal(flows_used(), used);
}

ROW(port_with_no_mapping_is_the_routers_from_the_lan_too, EACH_PROTOCOL)
{
	const struct flow to_router = flow_toward(flow, W, 40001);

	flow_establish(flow);
	expect_to_stack(opener(&to_router), OPENING(flow, NONE));
}

/* RFC 4787 REQ-6: what the target sends by a hairpin is outbound too. */
ROW(hairpin_keeps_its_targets_port_open, UDP | WITH(FULL_CONE))
{
	const struct hairpin pin = between_moved_hosts(flow);
	const struct flow other_peer = flow_toward(&pin.to, S2, 444);

	time_advance(200 * SECONDS);
	hairpin_establish(&pin);
	time_advance(200 * SECONDS);
	flow_accept(&other_peer);
}

ROW(hosts_that_hairpin_still_meet_directly, UDP)
{
	const struct hairpin pin = between_moved_hosts(flow);
	struct flow direct = flow_between(flow->protocol, C1, 40000, C3);

	direct.remote = pin.to.inside;
	hairpin_establish(&pin);
	flow_establish(&direct);
	expect_offloaded_both_ways(&pin);
}
