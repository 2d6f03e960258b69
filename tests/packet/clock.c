// SPDX-License-Identifier: GPL-2.0-only
/* Simulating time by shifting the timestamps in the maps. */
#include "clock.h"

#include <bpf/bpf.h>

#include <xnat/control.h>
#include <xnat/pending.h>

#include "datapath/clock.h"
#include "map_edit.h"
#include "pipeline.h"
#include "router.h"

#define MAX_DRIFT_MS 50
/* A protocol that no row sends. */
#define FILLER_PROTOCOL 255

/* The reading of the kernel's clock that stands for the present. */
static uint32_t present;
static uint32_t shift;
static uint32_t latest;

static uint32_t kernel_clock(void)
{
	const struct xnat_request request = { .operation = XNAT_CLOCK };
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = &request,
		    .data_size_in = sizeof(request));

	must(bpf_prog_test_run_opts(router.table.control_fd, &run));
	return run.retval;
}

static uint32_t jiffies(uint32_t ms)
{
	return (uint32_t)((uint64_t)ms * jiffies_per_second() / SECONDS);
}

/* A stamp made since `present` was read counts as made at that moment. */
static void move(uint32_t *stamp, uint32_t ahead)
{
	if ((int32_t)(*stamp - present - ahead) > 0)
		*stamp = present + ahead;
	*stamp += shift;
}

static void move_flow(void *value)
{
	struct xnat_flow *flow = value;

	if (flow->state != XNAT_FREE) {
		move(&flow->seen, 0);
		move(&flow->kernel_seen, 0);
	}
}

/* A half and a remembered route both begin with their next hop. */
static void move_nexthop(void *value)
{
	struct xnat_nexthop *nexthop = value;

	if (nexthop->ingress)
		move(&nexthop->expires, router.config.nexthop_lifetime);
}

static void move_hot(void *value)
{
	struct xnat_hot *hot = value;

	if (hot->key.protocol == FILLER_PROTOCOL)
		hot->half.nexthop.expires = latest;
	else if (hot->key.protocol)
		move(&hot->half.nexthop.expires,
		     router.config.nexthop_lifetime);
	if (hot->claim)
		move(&hot->claimed, 0);
}

/* Its next hop's expiry is the high word. */
static void move_encap_cache(void *value)
{
	struct xnat_encap_cache *cache = value;
	uint32_t end = (uint32_t)(cache->nexthop_stamp >> 32);

	if (!cache->nexthop_stamp)
		return;
	move(&end, router.config.nexthop_lifetime);
	cache->nexthop_stamp = (uint32_t)cache->nexthop_stamp | (uint64_t)end
									<< 32;
}

static void occupy(void *value)
{
	*(struct xnat_hot *)value = (struct xnat_hot){
		.key = { .protocol = FILLER_PROTOCOL, .pad = 1 },
		.half.nexthop.expires = present,
	};
}

void hot_slots_fill(void)
{
	hot_slots_edit(occupy);
}

static void move_tunnel(void *value)
{
	move(&((struct xnat_tunnel *)value)->expires,
	     router.config.nexthop_lifetime);
}

static void move_probe(void *value)
{
	struct xnat_probe *probe = value;

	if (probe->nexthop)
		move(&probe->when, 0);
}

static void move_stamp(void *value)
{
	move(value, 0);
}

static void move_datagram(void *value)
{
	move(&((struct xnat_datagram *)value)->seen, 0);
}

static void move_pending_dnat(void *value)
{
	move(&((struct xnat_pending_dnat *)value)->seen, 0);
}

uint32_t time_past(void)
{
	return present - jiffies(3600 * SECONDS);
}

static void set_long_ago(void *value)
{
	*(uint32_t *)value = time_past();
}

static void move_ref(void *value)
{
	struct xnat_ref *ref = value;

	if (ref->expires)
		ref->expires += shift;
}

static void move_table(void *value)
{
	struct xnat_table *table = value;

	move(&table->gc_lap_start, 0);
	move(&table->last_closed, 0);
}

static void set_last_closed(void *value)
{
	set_long_ago(&((struct xnat_table *)value)->last_closed);
}

void time_start(void)
{
	present = kernel_clock();
	/* A stamp of 0 is recent, five minutes after boot. */
	entries_edit(MAP_REFUSALS, set_long_ago);
	entries_edit(MAP_TABLE, set_last_closed);
}

void time_advance(uint32_t ms)
{
	const uint32_t now = kernel_clock();

	shift = now - present - jiffies(ms);
	latest = now;
	hot_slots_edit(move_hot);
	if (env.encap)
		entries_edit(MAP_ENCAP_CACHE, move_encap_cache);
	entries_edit(MAP_FLOWS, move_flow);
	entries_edit(MAP_HALVES, move_nexthop);
	entries_edit(MAP_ROUTES, move_nexthop);
	entries_edit(MAP_TUNNELS, move_tunnel);
	entries_edit(MAP_PROBES, move_probe);
	entries_edit(MAP_OWN_PORTS, move_stamp);
	entries_edit(MAP_REFUSALS, move_stamp);
	entries_edit(MAP_DATAGRAMS, move_datagram);
	entries_edit(MAP_PENDING_DNAT, move_pending_dnat);
	entries_edit(MAP_TABLE, move_table);
	entries_edit(MAP_BINDINGS, move_ref);
	entries_edit(MAP_PERMITS, move_ref);
	present = now;
}

void time_freeze(void)
{
	if (kernel_clock() - present > jiffies(MAX_DRIFT_MS))
		time_advance(0);
}
