// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opens a flow through the emulated board, whose WAN is PPPoE or GRE, and
 * reports the instructions that packets in one direction of it cost.
 */
#include <err.h>
#include <string.h>

#include "link.h"
#include "meter.h"
#include "replay.h"

#define LAN_NET 1
#define WAN_NET 2
/* After these, conntrack and xnat both hold the flow to be established. */
#define ROUND_TRIPS 3
#define MAX_FAILED_TRIPS 3

enum argument {
	ARG_QMP = 1,
	ARG_LAN,
	ARG_WAN,
	ARG_FRAMING,
	ARG_DIRECTION,
	ARG_BYTES,
	ARG_PACKETS,
	ARG_PACE,
	ARG_COUNT = ARG_PACE + PACE_ARGUMENTS,
};

struct flow {
	struct link lan, wan;
	__u32 bytes;
	struct frame request, answer;
	/* How the request reached the WAN, and so what the answer undergoes. */
	enum arrival kind;
};

/* Whether the router took one from the TTL, and left length and payload be. */
static bool was_routed(const struct flow *flow, const struct frame *frame)
{
	const struct frame *sent = &flow->request;

	return frame->datagram.ip.ttl == sent->datagram.ip.ttl - 1 &&
	       frame->datagram.ip.tot_len == sent->datagram.ip.tot_len &&
	       memcmp(frame->payload, sent->payload,
		      flow->bytes - offsetof(struct frame, payload)) == 0;
}

static enum arrival take_request(const struct flow *flow, struct frame *frame)
{
	if (!link_receive(&flow->wan, frame, flow->bytes) ||
	    !was_routed(flow, frame))
		return ARRIVAL_DAMAGED;
	return frame_judge(frame, flow->bytes);
}

static enum arrival receive_request(const void *context)
{
	struct frame frame;

	return take_request(context, &frame);
}

/* Turned round, a sound answer is the request as the LAN's host sent it. */
static enum arrival receive_answer(const void *context)
{
	const struct flow *flow = context;
	const struct frame *request = &flow->request;
	struct frame frame;

	if (!link_receive(&flow->lan, &frame, flow->bytes) ||
	    !was_routed(flow, &frame))
		return ARRIVAL_DAMAGED;
	frame_reverse(&frame);
	if (frame_judge(&frame, flow->bytes) != ARRIVAL_UNTRANSLATED ||
	    frame.datagram.ip.saddr != request->datagram.ip.saddr ||
	    frame.datagram.udp.source != request->datagram.udp.source)
		return ARRIVAL_DAMAGED;
	return flow->kind;
}

static void send_requests(const void *context,
			  __u64 first __attribute__((unused)), __u32 count)
{
	const struct flow *flow = context;

	link_send(&flow->lan, &flow->request, flow->bytes, count);
}

static void send_answers(const void *context,
			 __u64 first __attribute__((unused)), __u32 count)
{
	const struct flow *flow = context;

	link_send(&flow->wan, &flow->answer, flow->bytes, count);
}

static void make_answer(struct flow *flow)
{
	union datagram datagram;

	frame_reverse(&flow->answer);
	datagram = flow->answer.datagram;
	datagram.ip.ttl = flow->request.datagram.ip.ttl;
	datagram.ip.check = 0;
	datagram.ip.check = datagram_ip_checksum(&datagram);
	flow->answer.datagram = datagram;
}

/* Returns what went wrong, or NULL. */
static const char *round_trip(struct flow *flow)
{
	link_send(&flow->lan, &flow->request, flow->bytes, 1);
	if (!await_frame(flow->wan.fd))
		return "nothing reaches the WAN";
	flow->kind = take_request(flow, &flow->answer);
	if (flow->kind != ARRIVAL_TRANSLATED &&
	    flow->kind != ARRIVAL_UNTRANSLATED)
		return "a wrong frame reaches the WAN";

	make_answer(flow);
	link_send(&flow->wan, &flow->answer, flow->bytes, 1);
	if (!await_frame(flow->lan.fd))
		return "no answer reaches the LAN";
	if (receive_answer(flow) != flow->kind)
		return "a wrong frame reaches the LAN";
	return NULL;
}

static void establish(struct flow *flow)
{
	__u32 trips = 0, failures = 0;

	frame_build(&flow->request, 0, flow->bytes);
	while (trips < ROUND_TRIPS) {
		const char *problem = round_trip(flow);

		if (!problem)
			trips++;
		else if (++failures > MAX_FAILED_TRIPS)
			errx(1, "%s", problem);
	}
}

static bool is_first(const char *word, const char *first, const char *second)
{
	if (strcmp(word, first) == 0)
		return true;
	if (strcmp(word, second) != 0)
		errx(2, "'%s' is neither %s nor %s", word, first, second);
	return false;
}

int main(int argc, char *argv[])
{
	struct flow flow = { 0 };
	struct replay replay;
	__u32 packets;
	bool pppoe;

	if (argc != ARG_COUNT)
		errx(2,
		     "usage: QMP-SOCKET LAN WAN pppoe|gre out|in BYTES PACKETS " PACE_USAGE);
	pppoe = is_first(argv[ARG_FRAMING], "pppoe", "gre");
	packets = meter_number(argv[ARG_PACKETS], 1, 100000000);
	flow.bytes = meter_number(argv[ARG_BYTES], ETH_ZLEN,
				  ETH_FRAME_LEN - MAX_LINK_OVERHEAD);
	flow.lan = link_open(argv[ARG_LAN], FRAMING_ETHERNET, LAN_NET);
	flow.wan = link_open(argv[ARG_WAN], pppoe ? FRAMING_PPPOE : FRAMING_GRE,
			     WAN_NET);
	if (is_first(argv[ARG_DIRECTION], "out", "in"))
		replay = (struct replay){ send_requests, receive_request, &flow,
					  flow.wan.fd, false };
	else
		replay = (struct replay){ send_answers, receive_answer, &flow,
					  flow.lan.fd, true };

	establish(&flow);
	replay_measure(&replay, argv[ARG_QMP], packets, &argv[ARG_PACE]);
	return 0;
}
