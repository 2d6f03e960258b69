// SPDX-License-Identifier: GPL-2.0-only
#include "datapath/hot.h"

#include <sys/mman.h>

#include <xnat/protocols.h>

#define ROOMY_FLOWS 65536
#define MOST_HOT (1U << 21)

uint32_t hot_places_for(uint32_t max_flows, uint32_t affordable_flows)
{
	const uint32_t halves = XNAT_SIDES * max_flows;

	if (affordable_flows < ROOMY_FLOWS || halves <= XNAT_FEW_HOT)
		return 0;
	return halves < MOST_HOT ? 1U << (32 - __builtin_clz(halves - 1))
				 : MOST_HOT;
}

uint32_t hot_shift(uint32_t places)
{
	return places ? (uint32_t)__builtin_clz(places) + 1 : 0;
}

uint32_t hot_place_of(const struct maps *maps, const struct xnat_key *key)
{
	return hot_hash(key->tuple.saddr, key->tuple.daddr, key_ports(key)) >>
	       (hot_shift(map_size(maps->fd[MAP_HOT])) ?: XNAT_FEW_HOT_SHIFT);
}

struct xnat_hot hot_read(const struct maps *maps, uint32_t place)
{
	const size_t size = XNAT_FEW_HOT * sizeof(struct xnat_hot);
	struct xnat_hot hot = {}, *few;

	if (maps->fd[MAP_HOT] >= 0) {
		map_read(maps, MAP_HOT, place, &hot);
		return hot;
	}
	/* They are one value, which a lookup would copy whole. */
	few = mmap(NULL, size, PROT_READ, MAP_SHARED, maps->fd[MAP_FEW_HOT], 0);
	if (few != MAP_FAILED) {
		hot = few[place];
		munmap(few, size);
	}
	return hot;
}
