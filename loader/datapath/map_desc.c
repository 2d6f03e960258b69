// SPDX-License-Identifier: GPL-2.0-only
/* Deciding from its descriptor whether a map is created, and how large. */
#include "datapath/map_desc.h"

#include <xnat/config.h>

#define FEW_FLOWS 4096
#define SMALL_SPARE_SLOTS 1024
#define LARGE_SPARE_SLOTS 16384
/* A host's ports, taken in a row, make a chain of at most 4. */
#define MIN_PORT_BUCKETS 16384
#define MIN_BUCKETS 1024

#define DESCRIBE(map, ...) [map] = { .name = __VA_ARGS__ },
const struct map_desc map_descs[MAP_COUNT] = { MAPS(DESCRIBE) };

static uint32_t power_of_two(uint32_t least)
{
	return 1U << (32 - __builtin_clz(least - 1));
}

uint32_t table_buckets(uint32_t max_flows, uint32_t affordable_flows)
{
	const uint32_t halves = XNAT_SIDES * max_flows;

	if (affordable_flows < LARGE_MACHINE_FLOWS &&
	    halves <= XNAT_SMALL_HOT && max_flows)
		return 0;
	return power_of_two(MAX(halves, MIN_BUCKETS));
}

/*
 * The spare ones let a full table open flows while others sit out the grace period. A
 * small machine's CPU cannot use up more.
 */
static uint32_t table_slots(uint32_t max_flows, uint32_t affordable_flows)
{
	const uint32_t spare = !max_flows ? 0
			       : affordable_flows < LARGE_MACHINE_FLOWS
				       ? MAX(max_flows / 16, SMALL_SPARE_SLOTS)
				       : MAX(max_flows / 4, LARGE_SPARE_SLOTS);

	return 1 + max_flows + XNAT_ROUTER_SLOTS + spare;
}

bool map_is_needed(enum map map, const struct profile *profile)
{
	const bool holds[] = {
		[ALWAYS] = true,
		[IF_HOT] = profile->buckets,
		[UNLESS_HOT] = !profile->buckets,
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
	const uint32_t slots = table_slots(flows, memory);
	const uint32_t bases[] = {
		[BY_SLOTS] = slots,
		[BY_FLOWS] = flows,
		[BY_MEMORY] = memory,
		[BY_SPARE_MEMORY] = memory < LARGE_MACHINE_FLOWS ? 0 : memory,
		/* A load holds the old interfaces and the new for a moment. */
		[BY_LINKS] = sizes->profile.link_slots,
		[BY_HOT] = sizes->profile.buckets,
		[BY_PORTS] =
			flows ? power_of_two(MAX(flows, MIN_PORT_BUCKETS)) : 1,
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
