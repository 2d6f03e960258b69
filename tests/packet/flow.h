/* SPDX-License-Identifier: GPL-2.0-only */
/* A conversation as a test sees it, and the steps that most tests share. */
#pragma once

#include "expect.h"

/* NOLINTNEXTLINE(*.Padding): in the order in which tests write it */
struct flow {
	uint8_t protocol;
	struct endpoint inside;
	struct endpoint
		outside; /* the same as `inside`, if it is only routed */
	struct endpoint remote;
	bool ipv6;
};

/* A flow that keeps its port, or is routed if it is not to be translated. */
struct flow flow_between(uint8_t protocol, uint32_t host, uint16_t port,
			 uint32_t server);

struct flow flow6_between(uint8_t protocol, uint32_t host, uint16_t port,
			  uint32_t server);

/* Plain data as it reaches the router, from the inside and from the outside. */
struct packet outward(const struct flow *flow);
struct packet inward(const struct flow *flow);
struct packet flagged(struct packet packet, uint8_t flags);
/* The first packet of a flow, and its outcomes, which end in `egress`. */
struct packet opener(const struct flow *flow);
#define OPENING(flow, egress)                                      \
	((flow)->protocol == IPPROTO_TCP ? UNUSUAL_NO_FLOW(egress) \
					 : NO_FLOW(egress))
/* The same from the outside, or by a hairpin. */
struct packet inbound_opener(const struct flow *flow);
#define OPENING_INBOUND(flow, ingress, egress)             \
	((flow)->protocol == IPPROTO_TCP                   \
		 ? OUTCOMES(PASS_UNUSUAL, ingress, egress) \
		 : OUTCOMES(PASS_NO_FLOW, ingress, egress))
#define ADMITTED(flow) OPENING_INBOUND(flow, UP_ADMITTED, BY_KERNEL)
/* The outcomes of the first answer. */
#define ANSWERING(flow) \
	((flow)->protocol == IPPROTO_TCP ? UNUSUAL_VIA_KERNEL : VIA_KERNEL)

/* A packet of the flow, translated and forwarded. */
struct packet sent_out(const struct flow *flow, struct packet packet);
struct packet sent_in(const struct flow *flow, struct packet packet);

/* These take an ICMP error about the flow too. */
void expect_out(const struct flow *flow, struct packet packet,
		struct hook_outcomes hooks);
void expect_in(const struct flow *flow, struct packet packet,
	       struct hook_outcomes hooks);
/* Plain data, out and then in. */
void expect_exchange(const struct flow *flow, struct hook_outcomes hooks);

/* The source port, or echo identifier, that a trace's packet left with. */
uint16_t port_taken(const struct trace *trace);

void flow_open(const struct flow *flow);
/* Opens a flow on whichever port it gets, and notes that. */
void flow_open_anywhere(struct flow *flow);
/* Opens a flow that cannot keep its port, and notes the one that it gets. */
void flow_open_moved(struct flow *flow);
void flow_answer(const struct flow *flow);
/* Opens and answers it, and sees it offloaded both ways. */
void flow_establish(const struct flow *flow);
/* The same, after C2 has taken its port, so that ports are rewritten too. */
void flow_establish_moved(struct flow *flow);
/* Sees it offloaded both ways, rewritten as far as the settings rewrite any. */
void flow_start(struct flow *flow);
/* Opens it from the outside, answers it, and sees it offloaded both ways. */
void flow_accept(const struct flow *flow);
/* Its first packet from the outside is left to the router, and opens nothing. */
void expect_not_admitted(const struct flow *flow);
/* The same flow, with another remote endpoint. */
struct flow flow_toward(const struct flow *flow, uint32_t addr, uint16_t port);
/* Starts a UDP flow later than all others, and lets those expire. */
void flow_outlive_others(const struct flow *flow,
			 void (*start)(const struct flow *flow));
