// SPDX-License-Identifier: GPL-2.0-only
/* The table that drives creating, sizing, pinning and handing over the maps. */
#include "datapath/map_desc.h"

#include <xnat/config.h>
#include <xnat/flow.h>

#define FEW_FLOWS 4096

/* clang-format off */
const struct map_desc map_descs[MAP_COUNT] = {
	/* name, owner, since, condition, basis, shift, min, max */
	[MAP_HALVES] = { "xnat_halves", OF_TABLE, .since = 3, ALWAYS, BY_SLOTS, 1 },
	[MAP_HOT] = { "xnat_hot", OF_TABLE, .since = 3, IF_HOT, BY_HOT },
	[MAP_SMALL_HOT] = { "xnat.bss", OF_TABLE, .since = 3, UNLESS_HOT },
	[MAP_FLOWS] = { "xnat_flows", OF_TABLE, .since = 3, ALWAYS, BY_SLOTS },
	[MAP_FLOWS6] = { "xnat_flows6", OF_TABLE, .since = 3, IF_IPV6, BY_SLOTS },
	[MAP_BINDINGS] = { "xnat_bindings", OF_TABLE, .since = 3, ALWAYS, BY_SLOTS },
	[MAP_MOVED] = { "xnat_moved", OF_TABLE, .since = 3, ALWAYS, BY_MOVED },
	[MAP_PERMITS] = { "xnat_permits", OF_TABLE, .since = 3, ALWAYS, BY_PERMITS },
	[MAP_HOSTS] = { "xnat_hosts", OF_TABLE, .since = 3, ALWAYS, BY_FLOWS, -2, 4096 },
	[MAP_TABLE] = { "xnat_table", OF_TABLE, .since = 3, ALWAYS },
	[MAP_FREE] = { "xnat_free", OF_TABLE, .since = 3, ALWAYS, BY_SLOTS },
	[MAP_OWN_PORTS] = { "xnat_own_ports", OF_INSTANCE, .since = 2, ALWAYS, BY_MEMORY, -4, 1024, 16384 },
	[MAP_DATAGRAMS] = { "xnat_datagrams", OF_INSTANCE, .since = 2, ALWAYS, BY_MEMORY, -5, 512, 8192 },
	[MAP_HELD_FRAGMENTS] = { "xnat_held", OF_INSTANCE, .since = 2, ALWAYS, BY_MEMORY, -9, 48, 1024 },
	[MAP_PENDING_DNAT] = { "xnat_notes", OF_INSTANCE, .since = 2, ALWAYS, BY_MEMORY, -6, 256, 8192 },
	[MAP_REFUSALS] = { "xnat_refusals", OF_INSTANCE, .since = 2, ALWAYS },
	[MAP_MTUS] = { "xnat_mtus", OF_INSTANCE, .since = 2, ALWAYS },
	[MAP_PROBES] = { "xnat_probes", OF_INSTANCE, .since = 1, ALWAYS },
	[MAP_ROUTES] = { "xnat_routes", OF_INSTANCE, .since = 1, ALWAYS, BY_ROUTES },
	[MAP_COUNTERS] = { "xnat_counters", OF_INSTANCE, .since = 1, ALWAYS },
	[MAP_JOURNAL] = { "xnat_journal", OF_INSTANCE, .since = 1, ALWAYS },
	[MAP_EVENTS] = { "xnat_events", OF_INSTANCE, .since = 1, ALWAYS, BY_SPARE_MEMORY, -4, 128 },
	[MAP_TOTALS] = { "xnat_totals", OF_INSTANCE, .since = 1, ALWAYS, BY_SPARE_MEMORY, -4, 256 },
	[MAP_SHOWN] = { "xnat_shown", OF_INSTANCE, .since = 1, ALWAYS, BY_SPARE_MEMORY, -4, 256 },
	[MAP_CONFIG] = { "xnat_config", OF_INSTANCE, .since = 1, ALWAYS },
	[MAP_LINKS] = { "xnat_links", OF_INSTANCE, .since = 1, ALWAYS, BY_LINKS },
	[MAP_ADDRS] = { "xnat_addrs", OF_INSTANCE, .since = 1, ALWAYS, BY_ADDRS, 0, 1024 },
	[MAP_OTHERS] = { "xnat_others", OF_INSTANCE, .since = 1, ALWAYS, BY_MEMORY, -4, 1024, 4096 },
	[MAP_ENCAP_CACHE] = { "xnat_memos", OF_INSTANCE, .since = 1, IF_ENCAP },
	[MAP_RX_DEMUX] = { "xnat_gates", OF_INSTANCE, .since = 1, IF_ENCAP, BY_LINKS, 0, 4096 },
	[MAP_TX_ENCAP] = { "xnat_ways", OF_INSTANCE, .since = 1, IF_ENCAP, BY_LINKS, 0, 4096 },
	[MAP_TUNNELS] = { "xnat_tunnels", OF_INSTANCE, .since = 1, IF_TUNNELS, BY_LINKS },
	[MAP_TUNNEL_IDS] = { "xnat_tunnel_ids", OF_INSTANCE, .since = 1, IF_TUNNELS, BY_LINKS, 1 },
	[MAP_FOUND] = { "xnat_found", OF_INSTANCE, .since = 1, IF_ENCAP, BY_LINKS },
	[MAP_SESSIONS] = { "xnat_sessions", OF_INSTANCE, .since = 1, IF_ENCAP, BY_LINKS },
	[MAP_INSTANCE] = { "xnat_instance", OF_INSTANCE, .since = 1, ALWAYS },
	[MAP_SETTINGS] = { "xnat_settings", OF_INSTANCE, .since = 1, ALWAYS },
};
/* clang-format on */

bool map_is_needed(enum map map, const struct profile *profile)
{
	const bool holds[] = {
		[ALWAYS] = true,
		[IF_HOT] = profile->hot_slots,
		[UNLESS_HOT] = !profile->hot_slots,
		[IF_IPV6] = profile->ipv6,
		[IF_ENCAP] = profile->encap,
		[IF_TUNNELS] = profile->tunnels,
	};

	return holds[map_descs[map].condition];
}

uint32_t map_entries(enum map map, const struct map_sizes *sizes)
{
	const struct map_desc *desc = &map_descs[map];
	const uint32_t flows = sizes->max_flows,
		       memory = sizes->affordable_flows;
	const uint32_t slots = flows + XNAT_ROUTER_SLOTS;
	const uint32_t bases[] = {
		[BY_SLOTS] = slots,
		[BY_FLOWS] = flows,
		[BY_MEMORY] = memory,
		[BY_SPARE_MEMORY] = memory < LARGE_MACHINE_FLOWS ? 0 : memory,
		/* A load holds the old interfaces and the new for a moment. */
		[BY_LINKS] = sizes->profile.link_slots,
		[BY_HOT] = sizes->profile.hot_slots,
		/* A hash rounds its buckets up to a power of two. */
		[BY_MOVED] = flows < FEW_FLOWS ? slots : flows,
		[BY_PERMITS] = sizes->permits ? slots : 0,
		[BY_ROUTES] = sizes->stateless ? 1 << XNAT_ROUTE_BITS : 0,
		[BY_ADDRS] =
			MAX(sizes->profile.link_slots, MIN(memory / 16, 4096)),
	};
	const uint32_t basis = bases[desc->basis];
	const uint32_t entries =
		desc->shift < 0 ? basis >> -desc->shift : basis << desc->shift;

	return MIN(MAX(entries, desc->min), desc->max ?: UINT32_MAX);
}
