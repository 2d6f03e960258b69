/* SPDX-License-Identifier: GPL-2.0-only */
/* Making a hash map hold just what is listed, touching only what differs. */
#pragma once

#include "datapath/maps.h"

struct sync_entry;

struct sync {
	const struct maps *maps;
	enum map map;
	size_t key_size, value_size;
	size_t own_size; /* how much of a value is the loader's; 0 for all */
	VECTOR(struct sync_entry) entries;
};

#define SYNC(all_maps, which, key_type, value_type)                            \
	(struct sync)                                                          \
	{                                                                      \
		.maps = (all_maps), .map = (which),                            \
		.key_size = sizeof(key_type), .value_size = sizeof(value_type) \
	}

/* The first entry for a key wins, and the earliest win if the map is too small. */
void sync_add(struct sync *sync, const void *key, const void *value);
/* Also frees the list. Returns whether the map changed, which an absent one never does. */
bool sync_commit(struct sync *sync);
