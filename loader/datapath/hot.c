// SPDX-License-Identifier: GPL-2.0-only
#include "datapath/hot.h"

#include <sys/mman.h>

#include <bpf/bpf.h>

#include <xnat/protocols.h>

#define MOST_HOT (1U << 21)
#define FEW_HOT_SIZE (XNAT_SMALL_HOT * sizeof(struct xnat_hot))

uint32_t hot_places_for(uint32_t max_flows, uint32_t affordable_flows)
{
	const uint32_t halves = XNAT_SIDES * max_flows;

	if (affordable_flows < ROOMY_FLOWS || halves <= XNAT_SMALL_HOT)
		return 0;
	return halves < MOST_HOT ? 1U << (32 - __builtin_clz(halves - 1))
				 : MOST_HOT;
}

uint32_t hot_shift(uint32_t places)
{
	return places ? (uint32_t)__builtin_clz(places) + 1 : 0;
}

struct hot_view hot_open(const struct maps *maps)
{
	const int fd = maps->fd[MAP_HOT];
	const void *few;

	if (fd >= 0)
		return (struct hot_view){ fd, hot_shift(map_size(fd)), NULL };
	few = mmap(NULL, FEW_HOT_SIZE, PROT_READ, MAP_SHARED,
		   maps->fd[MAP_SMALL_HOT], 0);
	return (struct hot_view){ -1, XNAT_SMALL_HOT_SHIFT,
				  few == MAP_FAILED ? NULL : few };
}

void hot_close(struct hot_view *view)
{
	if (view->few)
		munmap((void *)view->few, FEW_HOT_SIZE);
	view->few = NULL;
}

uint32_t hot_place_of(const struct hot_view *view, const struct xnat_key *key)
{
	return hot_hash(key->tuple.saddr, key->tuple.daddr, key_ports(key)) >>
	       view->shift;
}

struct xnat_hot hot_read(const struct hot_view *view, uint32_t place)
{
	struct xnat_hot hot = {};

	if (view->few)
		return view->few[place];
	bpf_map_lookup_elem(view->fd, &place, &hot);
	return hot;
}
