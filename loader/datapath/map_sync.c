// SPDX-License-Identifier: GPL-2.0-only
/* Updating a hash map to match a list of entries. */
#include "datapath/map_sync.h"

#include <bpf/bpf.h>

#include <xnat/links.h>

/* Large enough for the key and value of any map that is synced. */
struct sync_entry {
	struct xnat_rx_demux_key key;
	struct xnat_tunnel value;
	size_t order;
};

void sync_add(struct sync *sync, const void *key, const void *value)
{
	struct sync_entry *entry = VECTOR_ADD(sync->entries);

	if (!entry)
		return;
	memcpy(&entry->key, key, sync->key_size);
	memcpy(&entry->value, value, sync->value_size);
	entry->order = sync->entries.count;
}

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct xnat_rx_demux_key));
}

static int compare_entries(const void *a, const void *b)
{
	const struct sync_entry *left = a, *right = b;

	return compare_keys(a, b)
		       ?: (left->order > right->order) -
				  (left->order < right->order);
}

static bool is_listed(const void *key, const void *ctx)
{
	const struct sync *sync = ctx;
	struct xnat_rx_demux_key whole = {};

	memcpy(&whole, key, sync->key_size);
	return sync->entries.items &&
	       bsearch(&whole, sync->entries.items, sync->entries.count,
		       sizeof(*sync->entries.items), compare_keys);
}

static bool write_entry(const struct sync *sync, const struct sync_entry *entry)
{
	const int fd = sync->maps->fd[sync->map];
	struct xnat_tunnel present;

	return (bpf_map_lookup_elem(fd, &entry->key, &present) ||
		memcmp(&present, &entry->value,
		       sync->own_size ?: sync->value_size) != 0) &&
	       !bpf_map_update_elem(fd, &entry->key, &entry->value, BPF_ANY);
}

bool sync_commit(struct sync *sync)
{
	const size_t capacity = map_size(sync->maps->fd[sync->map]);
	bool changed;

	if (sync->entries.count > capacity)
		sync->entries.count = capacity;
	VECTOR_SORT(sync->entries, compare_entries);
	changed = map_prune(sync->maps, sync->map, is_listed, sync);
	for_each_item(entry, sync->entries)
		if (entry == sync->entries.items ||
		    compare_keys(entry, entry - 1))
			changed |= write_entry(sync, entry);
	VECTOR_FREE(sync->entries);
	return changed;
}
