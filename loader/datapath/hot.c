// SPDX-License-Identifier: GPL-2.0-only
/* Sizing and reading the cache of hot halves. */
#include "datapath/hot.h"

#include <sys/mman.h>

#include <bpf/bpf.h>

#include <xnat/protocols.h>

#define MAX_HOT (1U << 21)
#define SMALL_HOT_SIZE (XNAT_SMALL_HOT * sizeof(struct xnat_hot))

uint32_t hot_slots_for(uint32_t max_flows, uint32_t affordable_flows)
{
	const uint32_t halves = XNAT_SIDES * max_flows;

	if (affordable_flows < LARGE_MACHINE_FLOWS || halves <= XNAT_SMALL_HOT)
		return 0;
	return halves < MAX_HOT ? 1U << (32 - __builtin_clz(halves - 1))
				: MAX_HOT;
}

uint32_t hot_shift(uint32_t slots)
{
	return slots ? (uint32_t)__builtin_clz(slots) + 1 : 0;
}

struct hot_view hot_open(const struct maps *maps)
{
	const int fd = maps->fd[MAP_HOT];
	const void *small;

	if (fd >= 0)
		return (struct hot_view){ fd, hot_shift(map_size(fd)), NULL };
	small = mmap(NULL, SMALL_HOT_SIZE, PROT_READ, MAP_SHARED,
		     maps->fd[MAP_SMALL_HOT], 0);
	return (struct hot_view){ -1, XNAT_SMALL_HOT_SHIFT,
				  small == MAP_FAILED ? NULL : small };
}

void hot_close(struct hot_view *view)
{
	if (view->small)
		munmap((void *)view->small, SMALL_HOT_SIZE);
	view->small = NULL;
}

uint32_t hot_slot_of(const struct hot_view *view, const struct xnat_key *key)
{
	return hot_hash(key->tuple.saddr, key->tuple.daddr, key_ports(key)) >>
	       view->shift;
}

struct xnat_hot hot_read(const struct hot_view *view, uint32_t index)
{
	struct xnat_hot hot = {};

	if (view->small)
		return view->small[index];
	bpf_map_lookup_elem(view->fd, &index, &hot);
	return hot;
}
