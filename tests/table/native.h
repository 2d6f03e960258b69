/* SPDX-License-Identifier: GPL-2.0-only */
/* The BPF helpers that the table calls, so that its code runs in this process. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#undef SEC
#define SEC(name)

/* `name` is the address of the map's declaration. */
void native_map_create(void *name, enum bpf_map_type type, uint32_t key_size,
		       uint32_t value_size, uint32_t entries);
void native_maps_destroy(void);
/* The entries of a hash or a queue. */
uint32_t native_map_count(void *name);

void *native_lookup(void *name, const void *key);
long native_update(void *name, const void *key, const void *value,
		   uint64_t flags);
long native_delete(void *name, const void *key);
long native_push(void *name, const void *value, uint64_t flags);
long native_take(void *name, void *value, bool remove);
void native_lock(struct bpf_spin_lock *lock);
void native_unlock(struct bpf_spin_lock *lock);

/* How often this thread has taken the lock. */
uint32_t native_locks(void);

/* Each thread has a generator of its own. */
void native_seed(uint32_t seed, bool yields);
uint32_t native_random(void);

#define bpf_map_lookup_elem native_lookup
#define bpf_map_update_elem native_update
#define bpf_map_delete_elem native_delete
#define bpf_map_push_elem native_push
#define bpf_map_pop_elem(map, value) native_take(map, value, true)
#define bpf_map_peek_elem(map, value) native_take(map, value, false)
#define bpf_spin_lock(lock) native_lock(lock)
#define bpf_spin_unlock native_unlock
#define bpf_get_prandom_u32 native_random
#define bpf_ktime_get_coarse_ns() UINT64_C(0)
#define bpf_sk_lookup_tcp(ctx, tuple, ...) ((void)(ctx), (void)(tuple), NULL)
#define bpf_sk_lookup_udp(ctx, ...) ((void)(ctx), NULL)

#define require(condition) \
	((condition) ? (void)0 : native_fail(__FILE__, __LINE__, #condition))
_Noreturn void native_fail(const char *file, int line, const char *condition);
