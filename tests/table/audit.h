/* SPDX-License-Identifier: GPL-2.0-only */
/* Recounting all that the table keeps count of. No other thread may be running. */
#pragma once

#include "native.h"

#include "table/flow.h"
#include "table/permit.h"

#define AUDIT_SLOTS 256
#define AUDIT_HOSTS 256

struct audit {
	uint32_t used, active, bindings, hosts, moved;
	struct xnat_binding binding[AUDIT_SLOTS];
	struct xnat_host host[AUDIT_HOSTS]; /* by the address's last byte */
};

static void audit_flow(struct audit *audit, uint32_t slot)
{
	const struct xnat_flow *flow = map_at(&xnat_flows, slot);
	const struct xnat_port port = flow_port_of(flow, XNAT_INSIDE);
	const uint32_t index = half_at(slot, XNAT_INSIDE)->binding;
	struct xnat_host *host =
		&audit->host[ntohl(flow_host_addr(flow)) % AUDIT_HOSTS];
	const bool active = flow->state >= XNAT_OPENING;

	for (uint32_t side = 0; side < XNAT_SIDES; side++)
		require(half_find(words_of(&flow->key[side])) ==
			half_at(slot, side));
	require(index && binding_find(&port) == binding_at(index));
	audit->used++;
	audit->active += active;
	audit->binding[index].refcount++;
	audit->binding[index].active += active;
	audit->binding[index].established += flow->state == XNAT_ESTABLISHED;
	host->addr = flow_host_addr(flow);
	host->refcount++;
	host->active += active;
}

static void audit_binding(struct audit *audit, uint32_t index)
{
	const struct xnat_binding *kept = binding_at(index),
				  *found = &audit->binding[index];

	if (!found->refcount)
		return;
	require(kept->refcount == found->refcount);
	require(kept->active == found->active);
	require(kept->established == found->established);
	audit->bindings++;
	audit->moved += kept->port.port != kept->inside_port;
}

static void audit_host(struct audit *audit, const struct xnat_host *found)
{
	const struct xnat_host *kept =
		found->refcount ? host_find(found->addr) : NULL;

	if (!found->refcount)
		return;
	require(kept && kept->refcount == found->refcount);
	require(kept->active == found->active &&
		kept->outbound == found->active);
	require(kept->active <= features.host_flows);
	audit->hosts++;
}

static uint32_t chained(void *map)
{
	const struct xnat_bucket *bucket;
	uint32_t count = 0;

	for (uint32_t i = 0; (bucket = map_at(map, i)); i++) {
		require(bucket->length <= XNAT_MAX_CHAIN);
		require(!bucket->length == !bucket->head);
		count += bucket->length;
	}
	return count;
}

/* Each other thread may have taken the table one flow past its size. */
static void audit_table(uint32_t threads)
{
	struct audit audit = {};

	require(table.slots <= AUDIT_SLOTS);
	for (uint32_t slot = 1; slot < table.high_water; slot++)
		if (((struct xnat_flow *)map_at(&xnat_flows, slot))->state !=
		    XNAT_FREE)
			audit_flow(&audit, slot);
	for (uint32_t index = 1; index < table.bindings_high_water; index++)
		audit_binding(&audit, index);
	for (uint32_t i = 0; i < AUDIT_HOSTS; i++)
		audit_host(&audit, &audit.host[i]);

	require(table.used == audit.used && table.active == audit.active);
	require(audit.used < table.max_flows + threads);
	require(journal.opened - journal.closed == audit.used);
	require(chained(&xnat_hot) == XNAT_SIDES * audit.used);
	require(chained(&xnat_ports) == audit.bindings);
	require(1 + audit.used + native_map_count(&xnat_free) ==
		table.high_water);
	require(1 + audit.bindings + native_map_count(&xnat_unbound) ==
		table.bindings_high_water);
	require(native_map_count(&xnat_hosts) == audit.hosts);
	require(native_map_count(&xnat_moved) <= audit.moved);
}
