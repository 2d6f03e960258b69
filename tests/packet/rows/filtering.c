// SPDX-License-Identifier: GPL-2.0-only
/* Who may send to a port that a host has opened (RFC 4787 section 5). */
#include "datapath/adopt.h"
#include "map_edit.h"
#include "row.h"

/* On a changed port, so that the mapping has to be looked up. */
static void expect_filtering(struct flow *flow, bool other_port,
			     bool other_host)
{
	struct flow sibling, other_peer;

	flow_establish_moved(flow);
	sibling = flow_toward(flow, S1, 444);
	other_peer = flow_toward(flow, S2, 443);
	(other_port ? flow_accept : expect_not_admitted)(&sibling);
	(other_host ? flow_accept : expect_not_admitted)(&other_peer);
	expect_exchange(flow, OFFLOADED);
}

ROW(default_filtering_admits_no_other_endpoint, UDP | TCP)
{
	expect_filtering(flow, false, false);
}

ROW(address_filtering_admits_any_port_of_the_peer, UDP | TCP | WITH(BY_ADDRESS))
{
	expect_filtering(flow, true, false);
}

ROW(endpoint_filtering_admits_anyone, UDP | TCP | WITH(FULL_CONE))
{
	expect_filtering(flow, true, true);
}

ROW(permit_ends_with_the_last_flow_to_its_address, UDP | WITH(BY_ADDRESS))
{
	const struct flow later = flow_toward(flow, S2, 443);
	const struct flow sibling = flow_toward(flow, S1, 444);

	flow_open(flow);
	flow_outlive_others(&later, flow_open);
	expect_not_admitted(&sibling);
	assert_int_equal(entries_count(MAP_PERMITS), 1);
}

/* RFC 7857 section 7. */
ROW(refused_packets_do_not_keep_a_port_open, UDP | WITH(BY_ADDRESS))
{
	const struct flow other_peer = flow_toward(flow, S2, 443);

	flow_open(flow);
	time_advance(299 * SECONDS);
	expect_not_admitted(&other_peer);
	time_advance(2 * SECONDS);
	must(table_gc(&router.table));
	expect_not_admitted(flow);
}

/* Nothing garbage-collects the table here, as on a router whose monitor has died. */
ROW(expired_mapping_admits_no_one, UDP | WITH(FULL_CONE))
{
	const struct flow other_peer = flow_toward(flow, S2, 443);

	flow_open(flow);
	time_advance(301 * SECONDS);
	expect_not_admitted(&other_peer);
}

static int keep_flow(const struct table_entry *entry, void *copy)
{
	*(struct xnat_flow *)copy = *entry->flow;
	return 0;
}

ROW(adopted_mapping_expires_too, UDP | WITH(FULL_CONE))
{
	const struct flow other_peer = flow_toward(flow, S2, 443);
	const struct xnat_count counts[XNAT_SIDES] = {};
	struct xnat_flow copy;

	flow_open(flow);
	must(table_walk(&router.table, keep_flow, &copy));
	assert_int_equal(table_flush(&router.table, NULL, NULL), 1);
	assert_int_equal(table_enter(&router.table, XNAT_ADOPT, &copy,
				     &(struct xnat_addresses6){}, counts),
			 XNAT_CONTINUE);
	time_advance(302 * SECONDS);
	expect_not_admitted(&other_peer);
}

/* RFC 4787 REQ-6. */
ROW(offloaded_packets_keep_a_port_open, UDP | WITH(FULL_CONE))
{
	const struct flow neighbour =
		flow_between(flow->protocol, C1, 40001, S1);
	const struct flow other_peer = flow_toward(flow, S2, 443);

	flow_establish(flow);
	time_advance(200 * SECONDS);
	/* It drives ARP, so XDP is free to renew the next hop. */
	flow_establish(&neighbour);
	expect_exchange(flow, OFFLOADED);
	time_advance(200 * SECONDS);
	flow_accept(&other_peer);
}

/* RFC 7857 section 6. */
ROW(open_port_admits_only_its_protocol, UDP | TCP | WITH(FULL_CONE))
{
	struct flow other = *flow;

	flow_establish(flow);
	other.protocol ^= IPPROTO_UDP ^ IPPROTO_TCP;
	expect_not_admitted(&other);
	other = *flow;
	other.outside.port++;
	expect_not_admitted(&other);
}

ROW(full_cone_takes_only_a_syn_for_a_new_connection, TCP | WITH(FULL_CONE))
{
	const struct flow other_peer = flow_toward(flow, S2, 443);

	flow_establish(flow);
	expect_to_stack(inward(&other_peer), NO_FLOW(NONE));
	expect_to_stack(flagged(inward(&other_peer), SYN | ACK),
			UNUSUAL_NO_FLOW(NONE));
	assert_int_equal(flows_used(), 1);
}

ROW(firewall_filters_what_filtering_admits, UDP | TCP | WITH(FULL_CONE))
{
	const struct flow other_peer = flow_toward(flow, S2, 443);
	struct packet translated = inbound_opener(&other_peer);

	translated.to = flow->inside;
	flow_establish(flow);
	env.firewall_refuses = true;
	expect(inbound_opener(&other_peer),
	       OPENING_INBOUND(flow, UP_ADMITTED, NONE), PASSED, translated);
	assert_int_equal(flows_used(), 1);
}

ROW(admitted_flow_keeps_the_mapping_alive, UDP | WITH(FULL_CONE))
{
	struct flow other_peer, later;

	flow_establish_moved(flow);
	other_peer = flow_toward(flow, S2, 444);
	later = flow_toward(flow, S2, 445);
	flow_outlive_others(&other_peer, flow_accept);
	flow_open(&later);
}
