// SPDX-License-Identifier: GPL-2.0-only
/* keep-in-kernel: flows that are translated, but never offloaded. */
#include "row.h"

#define KEEPING WITH(EXCEPTIONS)

static void expect_never_offloaded(const struct flow *flow)
{
	flow_open(flow);
	expect_out(flow, outward(flow), VIA_KERNEL);
	flow_answer(flow);
	expect_exchange(flow, VIA_KERNEL);
	time_advance(PAST_NEXTHOP);
	expect_exchange(flow, VIA_KERNEL);
}

ROW(listed_host_stays_in_the_kernel, EACH_PROTOCOL | KEEPING)
{
	const struct flow kept = flow_between(flow->protocol, FAR, 40001, S1);

	expect_never_offloaded(&kept);
	flow_establish(flow);
}

ROW(listed_port_stays_in_the_kernel_at_either_end, UDP | KEEPING)
{
	const struct flow from = flow_between(IPPROTO_UDP, C1, 5060, S1);
	const struct flow to = flow_toward(flow, S1, 5061);
	const struct flow beyond = flow_toward(flow, S1, 5062);
	const struct flow tcp = flow_between(IPPROTO_TCP, C1, 5060, S1);

	expect_never_offloaded(&from);
	expect_never_offloaded(&to);
	flow_establish(&beyond);
	flow_establish(&tcp);
}

ROW(mark_on_one_packet_keeps_its_flow_in_the_kernel, EACH_PROTOCOL | KEEPING)
{
	const struct flow other = flow_between(flow->protocol, C2, 40001, S1);

	env.firewall_mark = 0x1f;
	flow_open(flow);
	env.firewall_mark = 0x30;
	flow_answer(flow);
	expect_exchange(flow, VIA_KERNEL);
	expect_exchange(flow, VIA_KERNEL);
	flow_establish(&other);
}
