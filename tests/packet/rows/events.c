// SPDX-License-Identifier: GPL-2.0-only
/* What outlasts a flow: its events, and its host's totals. */
#include <arpa/inet.h>

#include "datapath/events.h"
#include "datapath/hosts.h"
#include "map_edit.h"
#include "row.h"

#define AUTO_READER struct event_reader CLEANUP(events_close)

static struct xnat_event next_event(struct event_reader *reader,
				    enum xnat_event_type type,
				    const struct flow *flow)
{
	struct xnat_event event;
	uint64_t lost = 0;

	assert_true(events_next(reader, &event, &lost));
	assert_int_equal(lost, 0);
	assert_int_equal(event.type, type);
	assert_int_equal(ntohs(event.flow.key[XNAT_INSIDE].tuple.sport),
			 flow->inside.port);
	return event;
}

static struct host only_host(void)
{
	struct hosts hosts AUTO_HOSTS = {};

	must(hosts_read(&hosts, &router.table));
	assert_int_equal(hosts.list.count, 1);
	return *hosts.list.items[0];
}

ROW(new_flow_closes_an_expired_one_with_no_monitor, UDP | UDP6 | FULL)
{
	AUTO_READER reader = {};
	struct flow later = *flow;
	struct xnat_event closed;
	struct host before, after;

	must(events_open(&reader, &router.maps));
	flow_establish(flow);
	next_event(&reader, XNAT_OPENED, flow);
	before = only_host();
	assert_in_range(before.total.received.packets, 2, UINT32_MAX);

	time_advance(301 * SECONDS);
	later.outside.port = ++later.inside.port;
	flow_open(&later);
	closed = next_event(&reader, XNAT_EXPIRED, flow);
	next_event(&reader, XNAT_OPENED, &later);
	assert_memory_equal(&closed.counts[XNAT_INSIDE], &before.total.sent,
			    sizeof(struct xnat_count));

	entries_clear(MAP_SHOWN);
	after = only_host();
	assert_int_equal(after.total.flows, 1);
	assert_int_equal(after.total.sent.packets,
			 before.total.sent.packets + 1);
	assert_int_equal(after.total.received.bytes,
			 before.total.received.bytes);
}

static void near_the_wrap(void *value)
{
	((struct xnat_journal *)value)->opened = UINT32_MAX - 1;
}

static void long_before_the_wrap(void *value)
{
	((struct xnat_event *)value)->number = UINT32_MAX / 2;
}

ROW(event_numbers_wrap, UDP)
{
	AUTO_READER reader = {};
	struct xnat_event event;
	uint64_t lost = 0;

	entries_edit(MAP_JOURNAL, near_the_wrap);
	entries_edit(MAP_EVENTS, long_before_the_wrap);
	must(events_open(&reader, &router.maps));
	for (int i = 0; i < 3; i++) {
		assert_false(events_next(&reader, &event, &lost));
		flow->outside.port = ++flow->inside.port;
		flow_open(flow);
		next_event(&reader, XNAT_OPENED, flow);
	}
	assert_int_equal(lost, 0);
}

static void clear_sent(void *value)
{
	((struct xnat_total *)value)->sent.packets = 0;
}

ROW(hosts_counts_fall_only_if_it_was_forgotten, UDP)
{
	uint64_t sent;

	flow_establish(flow);
	assert_int_equal(table_flush(&router.table, NULL, NULL), 1);
	sent = only_host().total.sent.packets;
	entries_edit(MAP_TOTALS, clear_sent);
	assert_int_equal(only_host().total.sent.packets, sent);

	entries_clear(MAP_TOTALS);
	flow_open(flow);
	assert_int_equal(only_host().total.sent.packets, 1);
}
