// SPDX-License-Identifier: GPL-2.0-only
/* Maps and the lock. A thread may yield at any helper, so that races are common. */
#include "native.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_MAPS 16
#define HASH_BUCKETS 256
#define CALLS_PER_YIELD 24

/* As in the kernel, a deleted element stays readable. */
struct element {
	struct element *next, *older;
	uint8_t key[32];
	_Alignas(8) uint8_t value[];
};

static struct map {
	void *name;
	enum bpf_map_type type;
	uint32_t key_size, value_size, entries;
	uint32_t count, first;
	uint8_t *values; /* of an array or a queue */
	struct element *buckets[HASH_BUCKETS], *newest;
} maps[MAX_MAPS];

static pthread_mutex_t maps_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned int generator, first_seed, locks;
static _Thread_local bool may_yield, holds_lock;

void native_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: not true: %s (a thread's seed was %u)\n", file,
		line, condition, first_seed);
	abort();
}

void native_seed(uint32_t seed, bool yields)
{
	generator = first_seed = seed;
	may_yield = yields;
}

uint32_t native_random(void)
{
	return (uint32_t)rand_r(&generator) * 0x9e3779b1U >> 4;
}

/* The verifier allows no helper under the lock. */
static void enter_helper(void)
{
	require(!holds_lock);
	if (may_yield && native_random() % CALLS_PER_YIELD == 0)
		sched_yield();
}

void native_lock(struct bpf_spin_lock *lock)
{
	(void)lock;
	enter_helper();
	pthread_mutex_lock(&table_mutex);
	holds_lock = true;
	locks++;
}

uint32_t native_locks(void)
{
	return locks;
}

void native_unlock(struct bpf_spin_lock *lock)
{
	(void)lock;
	require(holds_lock);
	holds_lock = false;
	pthread_mutex_unlock(&table_mutex);
}

static struct map *map_named(const void *name)
{
	for (int i = 0; i < MAX_MAPS; i++)
		if (maps[i].name == name)
			return &maps[i];
	native_fail(__FILE__, __LINE__, "the map exists");
}

void native_map_create(void *name, enum bpf_map_type type, uint32_t key_size,
		       uint32_t value_size, uint32_t entries)
{
	*map_named(NULL) = (struct map){
		name,	  type,
		key_size, value_size,
		entries,  .values = calloc(entries + !entries, value_size)
	};
}

void native_maps_destroy(void)
{
	for (struct map *map = maps; map < maps + MAX_MAPS; map++) {
		while (map->newest) {
			struct element *element = map->newest;

			map->newest = element->older;
			free(element);
		}
		free(map->values);
		*map = (struct map){};
	}
}

uint32_t native_map_count(void *name)
{
	return map_named(name)->count;
}

static struct map *map_enter(const void *name)
{
	enter_helper();
	pthread_mutex_lock(&maps_mutex);
	return map_named(name);
}

static long map_leave(long result)
{
	pthread_mutex_unlock(&maps_mutex);
	return result;
}

/* The link that leads to the key's element, or that ends its bucket. */
static struct element **hash_link(struct map *map, const uint8_t *key)
{
	struct element **link;
	uint32_t hash = 0;

	for (uint32_t i = 0; i < map->key_size; i++)
		hash = hash * 31 + key[i];
	link = &map->buckets[hash % HASH_BUCKETS];
	while (*link && memcmp((*link)->key, key, map->key_size) != 0)
		link = &(*link)->next;
	return link;
}

void *native_lookup(void *name, const void *key)
{
	struct map *map = map_named(name);
	struct element *element;

	if (map->type == BPF_MAP_TYPE_ARRAY) {
		uint32_t index;

		enter_helper();
		index = *(const volatile uint32_t *)key;
		return index < map->entries
			       ? map->values + (size_t)index * map->value_size
			       : NULL;
	}
	element = *hash_link(map_enter(name), key);
	map_leave(0);
	return element ? element->value : NULL;
}

long native_update(void *name, const void *key, const void *value,
		   uint64_t flags)
{
	struct map *map = map_enter(name);
	struct element **link = hash_link(map, key), *element;

	if (*link && flags == BPF_NOEXIST)
		return map_leave(-EEXIST);
	if (!*link && map->count == map->entries)
		return map_leave(-E2BIG);
	element = calloc(1, sizeof(*element) + map->value_size);
	require(element);
	memcpy(element->key, key, map->key_size);
	memcpy(element->value, value, map->value_size);
	element->older = map->newest;
	element->next = *link ? (*link)->next : NULL;
	map->count += !*link;
	*link = map->newest = element;
	return map_leave(0);
}

long native_delete(void *name, const void *key)
{
	struct map *map = map_enter(name);
	struct element **link = hash_link(map, key);

	if (!*link)
		return map_leave(-ENOENT);
	*link = (*link)->next;
	map->count--;
	return map_leave(0);
}

static void *queue_at(const struct map *map, uint32_t position)
{
	return map->values + (size_t)((map->first + position) % map->entries) *
				     map->value_size;
}

long native_push(void *name, const void *value, uint64_t flags)
{
	struct map *map = map_enter(name);

	if (map->count == map->entries) {
		/* Only a queue that may lose its oldest can ever be full. */
		require(flags == BPF_EXIST);
		map->first++;
		map->count--;
	}
	memcpy(queue_at(map, map->count++), value, map->value_size);
	return map_leave(0);
}

long native_take(void *name, void *value, bool remove)
{
	struct map *map = map_enter(name);

	if (!map->count)
		return map_leave(-ENOENT);
	memcpy(value, queue_at(map, 0), map->value_size);
	map->first += remove;
	map->count -= remove;
	return map_leave(0);
}
