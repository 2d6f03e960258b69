// SPDX-License-Identifier: GPL-2.0-only
/*
 * Random traffic against the model. One seed gives each path the same steps,
 * and the model holds each to the same bytes, but for the ports that the
 * datapath draws from the kernel's generator.
 */
#include "model.h"
#include "rng.h"
#include "row.h"

#define DEFAULT_STEPS 5000

/* Few enough that hosts fight over ports, and that tuples come again. */
static struct flow random_flow(void)
{
	static const uint8_t protocols[] = { IPPROTO_TCP, IPPROTO_TCP,
					     IPPROTO_UDP, IPPROTO_ICMP };
	static const uint32_t hosts[] = { C1, C2, C3 };
	static const uint32_t servers[] = { S1, S1, S2, S2, C3 };
	static const uint16_t ports[] = { 123, 40000, 40001 };
	const uint8_t protocol = PICK(protocols);
	const uint32_t host = PICK(hosts);
	const uint16_t port = PICK(ports);
	const uint32_t server = PICK(servers);

	return flow_between(protocol, host, port, server == host ? C1 : server);
}

/* Mostly the last flow again, so that flows get far enough to be offloaded. */
static void choose_flow(const struct model *model, struct flow *flow)
{
	if (one_in(5))
		*flow = random_flow();
	/* It may be an expired session's port, or by now another host's. */
	for (size_t i = 0; i < model->count; i++) {
		const struct session *session = &model->sessions[i];

		if (session->flow.protocol == flow->protocol &&
		    session->flow.inside.addr == flow->inside.addr &&
		    session->flow.inside.port == flow->inside.port &&
		    session_deadline(session) >= model->now &&
		    flow->outside.addr == W)
			flow->outside = session->flow.outside;
	}
}

static void vary(struct packet *packet)
{
	packet->ttl = 2 + rng_below(254);
	packet->tos = rng_below(256);
	packet->id = rng_below(0x10000);
	packet->sequence = rng_below(0x10000);
	packet->filler = rng_below(0x10000);
	packet->payload = 2 + rng_below(one_in(10) ? 1200 : 40);
	packet->options = one_in(20) ? 4 + 4 * rng_below(10) : 0;
	if (one_in(10) && packet->protocol == IPPROTO_UDP)
		packet->checksum = CHECKSUM_NONE;
}

static struct packet random_data(const struct flow *flow, bool out)
{
	static const uint8_t rare[] = {
		SYN, SYN, SYN, FIN | ACK, FIN | ACK, RST
	};
	struct packet packet = out ? outward(flow) : inward(flow);

	if (one_in(4))
		packet.flags = PICK(rare);
	if (!out && packet.flags == SYN)
		packet.flags |= ACK;
	vary(&packet);
	return packet;
}

static struct packet random_packet(const struct flow *flow,
				   struct packet *quote)
{
	const bool out = one_in(2);
	struct packet packet = random_data(flow, out);

	if (one_in(12)) {
		*quote = out ? sent_out(flow, packet) : sent_in(flow, packet);
		packet = error_about(quote, quote->to.addr);
		packet.quoted = one_in(2) ? IP_HEADER + quote->options + 8 : 0;
	} else if (!out && one_in(30)) {
		packet.to = flow->inside;
	}
	packet.bad_ip_checksum = one_in(30);
	return packet;
}

/* Now and then to the very last second of a session, or the one after. */
static void pass_time(struct model *model)
{
	uint32_t seconds = 1 + rng_below(4);
	const uint32_t which = rng_below(MODEL_SESSIONS), late = rng_below(2);

	if (one_in(4) && model->count) {
		const uint32_t deadline = session_deadline(
			&model->sessions[which % model->count]);

		if (deadline > model->now)
			seconds = deadline - model->now + late;
	}
	time_advance(seconds * SECONDS);
	model->now += seconds;
	if (one_in(2)) {
		must(table_gc(&router.table));
		model->collected = model->now;
	}
}

/* A packet in transit is in the totals exactly once. */
static void check_totals(const struct trace *trace)
{
	const struct xnat_count *group = trace->counted.group;
	const uint32_t in_transit = trace->verdict != PASSED;
	struct xnat_count total = {};

	for (int i = 0; i < XNAT_GROUP_PASSED; i++) {
		total.packets += group[i].packets;
		total.bytes += group[i].bytes;
	}
	assert_int_equal(total.packets, in_transit);
	assert_int_equal(total.bytes,
			 in_transit * packet_length(&trace->packet));
	assert_int_equal(group[XNAT_GROUP_DROPPED].packets,
			 trace->verdict == DROPPED ||
				 trace->verdict == REFUSED);
}

static void step(struct model *model, const struct flow *flow)
{
	struct prediction prediction;
	struct packet quote;
	const struct packet packet = random_packet(flow, &quote);
	struct trace trace;

	inject(&trace, &packet);
	model_predict(model, &packet, port_taken(&trace), &prediction);
	/* The model does not know whether an ended flow has been reclaimed. */
	if (trace.verdict == REFUSED && prediction.verdict == DROPPED) {
		prediction.verdict = REFUSED;
		prediction.packet = reset_for(packet);
	}
	if (!trace_ended_as(&trace, prediction.verdict, &prediction.packet))
		fail_msg("the model disagrees at packet %u, after %u s",
			 env.packets, model->now);
	check_totals(&trace);
}

static void run_against_model(struct flow *flow)
{
	const uint32_t steps = rng_start(DEFAULT_STEPS);
	const enum xnat_outcome carrier =
		env.path == PATH_XDP ? XNAT_BY_XDP : XNAT_BY_TC;
	struct model model = { .nat = router.variant == VARIANT_NAT };
	struct counters counters;

	while (env.packets < steps) {
		if (one_in(40))
			pass_time(&model);
		choose_flow(&model, flow);
		step(&model, flow);
	}
	/* It would prove little if the kernel's part had done all the work. */
	must(counters_read(&router.maps, &counters));
	assert_in_range(counters.outcome[carrier].packets, steps / 20, steps);
}

ROW(random_traffic_matches_the_model, UDP)
{
	run_against_model(flow);
}

ROW(random_traffic_matches_the_model_with_no_nat, UDP | NO_NAT)
{
	run_against_model(flow);
}

ROW(random_traffic_matches_the_model_when_stateless, UDP | STATELESS)
{
	run_against_model(flow);
}
