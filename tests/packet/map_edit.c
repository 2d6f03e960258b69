// SPDX-License-Identifier: GPL-2.0-only
/* Editing, clearing and counting maps by batch operations. */
#include "map_edit.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "router.h"

struct entries {
	int fd;
	struct bpf_map_info info;
	size_t stride; /* of a value, with all its CPUs' copies */
	uint32_t count;
	uint8_t *keys, *values;
};

static void entries_free(struct entries *entries)
{
	free(entries->keys);
	free(entries->values);
}

#define AUTO_ENTRIES struct entries CLEANUP(entries_free)

static struct entries entries_read(enum map map)
{
	struct entries all = { .fd = router.maps.fd[map] };
	uint32_t size = sizeof(all.info), slot;
	int error;

	must(bpf_obj_get_info_by_fd(all.fd, &all.info, &size));
	if (all.info.type == BPF_MAP_TYPE_QUEUE)
		return all;
	all.stride = all.info.value_size;
	if (all.info.type == BPF_MAP_TYPE_PERCPU_ARRAY) {
		assert_int_equal(all.stride % 8, 0);
		all.stride *= (size_t)libbpf_num_possible_cpus();
	}
	all.count = all.info.max_entries;
	all.keys = calloc(all.count, all.info.key_size);
	all.values = calloc(all.count, all.stride);
	error = bpf_map_lookup_batch(all.fd, NULL, &slot, all.keys, all.values,
				     &all.count, NULL);
	must(error == -ENOENT ? 0 : error);
	return all;
}

static void *key_at(const struct entries *all, uint32_t i)
{
	return all->keys + i * all->info.key_size;
}

void entries_edit(enum map map, void (*edit)(void *value))
{
	AUTO_ENTRIES all = entries_read(map);
	uint8_t *before = malloc(all.stride + 1);
	uint32_t changed = 0;

	for (uint32_t i = 0; i < all.count; i++) {
		uint8_t *value = all.values + i * all.stride;

		memcpy(before, value, all.stride);
		for (size_t at = 0; at < all.stride; at += all.info.value_size)
			edit(value + at);
		if (memcmp(before, value, all.stride) == 0)
			continue;
		memmove(key_at(&all, changed), key_at(&all, i),
			all.info.key_size);
		memmove(all.values + changed++ * all.stride, value, all.stride);
	}
	free(before);
	if (changed)
		must(bpf_map_update_batch(all.fd, all.keys, all.values,
					  &changed, NULL));
}

/* Few entries are ever set, and on the emulated board each write counts. */
static void array_clear(struct entries *all)
{
	uint8_t *zeros = calloc(all->count, all->stride);
	uint32_t set = 0;

	for (uint32_t i = 0; i < all->count; i++)
		if (memcmp(all->values + i * all->stride, zeros, all->stride) !=
		    0)
			memmove(key_at(all, set++), key_at(all, i),
				all->info.key_size);
	if (set)
		must(bpf_map_update_batch(all->fd, all->keys, zeros, &set,
					  NULL));
	free(zeros);
}

void entries_clear(enum map map)
{
	AUTO_ENTRIES all = entries_read(map);
	struct xnat_free_slot slot;

	if (all.info.type == BPF_MAP_TYPE_QUEUE) {
		while (!bpf_map_lookup_and_delete_elem(all.fd, NULL, &slot))
			;
	} else if (all.info.type == BPF_MAP_TYPE_ARRAY ||
		   all.info.type == BPF_MAP_TYPE_PERCPU_ARRAY) {
		array_clear(&all);
	} else {
		must(bpf_map_delete_batch(all.fd, all.keys, &all.count, NULL));
	}
}

uint32_t entries_count(enum map map)
{
	AUTO_ENTRIES all = entries_read(map);

	return all.count;
}

static uint32_t chained(enum map map)
{
	AUTO_ENTRIES all = entries_read(map);
	const struct xnat_bucket *buckets = (const void *)all.values;
	uint32_t count = 0;

	for (size_t i = 0; i < all.count * all.stride / sizeof(*buckets); i++)
		count += buckets[i].length;
	return count;
}

uint32_t halves_count(void)
{
	return chained(router.maps.fd[MAP_HOT] >= 0 ? MAP_HOT : MAP_SMALL_HOT);
}

uint32_t bindings_count(void)
{
	return chained(MAP_PORTS);
}
