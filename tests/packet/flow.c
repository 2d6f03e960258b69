// SPDX-License-Identifier: GPL-2.0-only
/* Opening, answering and establishing flows. */
#include "flow.h"

#include "clock.h"
#include "router.h"

struct flow flow_between(uint8_t protocol, uint32_t host, uint16_t port,
			 uint32_t server)
{
	const bool translated =
		!router.settings.no_nat && next_hop_to(server).link == WAN;

	return (struct flow){
		.protocol = protocol,
		.inside = { host, port },
		.outside = { translated ? W : host, port },
		.remote = { server, 443 },
	};
}

struct flow flow6_between(uint8_t protocol, uint32_t host, uint16_t port,
			  uint32_t server)
{
	struct flow flow = flow_between(protocol, host, port, server);

	network_need_ipv6();
	flow.ipv6 = true;
	flow.outside = flow.inside;
	return flow;
}

struct packet outward(const struct flow *flow)
{
	struct packet packet =
		packet_between(flow->protocol, flow->inside, flow->remote);

	packet.ipv6 = flow->ipv6;
	return packet;
}

struct packet inward(const struct flow *flow)
{
	struct packet packet =
		packet_between(flow->protocol, flow->remote, flow->outside);

	packet.type = ECHO_REPLY;
	packet.ipv6 = flow->ipv6;
	return packet;
}

struct packet flagged(struct packet packet, uint8_t flags)
{
	packet.flags = flags;
	return packet;
}

struct packet opener(const struct flow *flow)
{
	return flagged(outward(flow), SYN);
}

struct packet inbound_opener(const struct flow *flow)
{
	struct packet packet = flagged(inward(flow), SYN);

	packet.type = ECHO_REQUEST;
	return packet;
}

struct packet sent_out(const struct flow *flow, struct packet packet)
{
	if (flow->outside.addr != flow->inside.addr)
		packet.from.addr = flow->outside.addr;
	packet.from.port = flow->outside.port;
	return forwarded(packet);
}

struct packet sent_in(const struct flow *flow, struct packet packet)
{
	packet.to = flow->inside;
	return forwarded(packet);
}

static void expect_sent(struct packet packet, struct hook_outcomes hooks,
			struct packet wanted, const struct packet *quote)
{
	wanted.quote = packet.quote ? quote : NULL;
	expect(packet, hooks, SENT, wanted);
}

void expect_out(const struct flow *flow, struct packet packet,
		struct hook_outcomes hooks)
{
	struct packet quote = packet.quote ? *packet.quote : packet;

	quote.to = flow->outside;
	expect_sent(packet, hooks, sent_out(flow, packet), &quote);
}

void expect_in(const struct flow *flow, struct packet packet,
	       struct hook_outcomes hooks)
{
	struct packet quote = packet.quote ? *packet.quote : packet;

	quote.from = flow->inside;
	expect_sent(packet, hooks, sent_in(flow, packet), &quote);
}

void expect_exchange(const struct flow *flow, struct hook_outcomes hooks)
{
	expect_out(flow, outward(flow), hooks);
	expect_in(flow, inward(flow), hooks);
}

uint16_t port_taken(const struct trace *trace)
{
	const struct packet *packet = &trace->packet;

	return get16(trace->frame.bytes + ETH_HLEN + IP_HEADER +
		     packet->options +
		     (packet->protocol == IPPROTO_ICMP ? 4 : 0));
}

void flow_open(const struct flow *flow)
{
	expect_out(flow, opener(flow), OPENING(flow, BY_KERNEL));
}

void flow_open_anywhere(struct flow *flow)
{
	const struct packet packet = opener(flow);
	struct packet wanted;
	struct trace trace;

	inject(&trace, &packet);
	flow->outside.port = port_taken(&trace);
	wanted = sent_out(flow, packet);
	trace_check(&trace,
		    packet.link == ROUTER ? AT_EGRESS(OUT_ROUTER)
					  : OPENING(flow, BY_KERNEL),
		    SENT, &wanted);
}

void flow_open_moved(struct flow *flow)
{
	flow_open_anywhere(flow);
	assert_int_not_equal(flow->outside.port, flow->inside.port);
}

void flow_answer(const struct flow *flow)
{
	expect_in(flow, flagged(inward(flow), SYN | ACK), ANSWERING(flow));
}

void flow_establish(const struct flow *flow)
{
	flow_open(flow);
	flow_answer(flow);
	expect_exchange(flow, OFFLOADED);
}

void flow_establish_moved(struct flow *flow)
{
	const struct flow rival =
		flow_between(flow->protocol, C2, flow->inside.port, S2);

	flow_open(&rival);
	flow_open_moved(flow);
	flow_answer(flow);
	expect_exchange(flow, OFFLOADED);
}

void flow_start(struct flow *flow)
{
	if (router.settings.stateless)
		expect_exchange(flow, PROBING);
	else if (flow->outside.addr == flow->inside.addr)
		flow_establish(flow);
	else
		flow_establish_moved(flow);
}

void flow_accept(const struct flow *flow)
{
	struct packet in = inbound_opener(flow), out = outward(flow);

	out.type = ECHO_REPLY;
	expect_in(flow, in, ADMITTED(flow));
	assert_int_equal(env.mark, router.settings.mark);
	expect_out(flow, flagged(out, SYN | ACK), ANSWERING(flow));
	expect_in(flow, flagged(in, ACK), OFFLOADED);
	expect_out(flow, out, OFFLOADED);
}

void expect_not_admitted(const struct flow *flow)
{
	const uint32_t used = flows_used();

	expect_to_stack(inbound_opener(flow), OPENING(flow, NONE));
	assert_int_equal(env.mark, 0);
	assert_int_equal(flows_used(), used);
}

struct flow flow_toward(const struct flow *flow, uint32_t addr, uint16_t port)
{
	struct flow other = *flow;

	other.remote = (struct endpoint){ addr, port };
	return other;
}

void flow_outlive_others(const struct flow *flow,
			 void (*start)(const struct flow *flow))
{
	time_advance(200 * SECONDS);
	start(flow);
	time_advance(200 * SECONDS);
	must(table_gc(&router.table));
	assert_int_equal(flows_used(), 1);
}
