// SPDX-License-Identifier: GPL-2.0-only
/* Fragments and protocols without ports: dropped and counted, never leaked. */
#include "row.h"

ROW(fragments_do_not_cross, UDP)
{
	struct packet out = outward(flow), in = inward(flow);

	flow_establish(flow);
	out.fragment = in.fragment = MORE_FRAGMENTS;
	expect_dropped(out, WAY(PASS_UNUSUAL, UP_NOT_CARRIED, DROP_FRAGMENT));
	expect_dropped(in, WAY(PASS_UNUSUAL, DROP_FRAGMENT, NONE));
	out.fragment = in.fragment = 1;
	expect_dropped(out, UNUSUAL_NO_FLOW(DROP_FRAGMENT));
	expect_kept(in, UNUSUAL_NO_FLOW(NONE));
}

ROW(protocol_without_ports_is_the_routers_alone, ECHO)
{
	struct packet timestamp = outward(flow);

	timestamp.type = TIMESTAMP;
	expect_dropped(timestamp, UNUSUAL_NO_FLOW(DROP_PROTOCOL));
	flow->protocol = IPPROTO_GRE;
	expect_dropped(outward(flow), UNUSUAL_NO_FLOW(DROP_PROTOCOL));
	expect_kept(inward(flow), UNUSUAL_NO_FLOW(NONE));
	flow->inside.addr = W;
	expect_forwarded(outward(flow), AT_EGRESS(OUT_ROUTER));
}
