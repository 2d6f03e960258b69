// SPDX-License-Identifier: GPL-2.0-only
/* Deciding from its descriptor whether a map is created, and how large. */
#include "datapath/map_desc.h"

#include <xnat/config.h>
#include <xnat/flow.h>

#define FEW_FLOWS 4096

#define DESCRIBE(map, ...) [map] = { .name = __VA_ARGS__ },
const struct map_desc map_descs[MAP_COUNT] = { MAPS(DESCRIBE) };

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
	const uint32_t flows = sizes->max_flows;
	const uint32_t memory = sizes->affordable_flows;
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
