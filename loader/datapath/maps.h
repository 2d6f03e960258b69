/* SPDX-License-Identifier: GPL-2.0-only */
/* An instance's maps, as file descriptors. */
#pragma once

#include "datapath/map_desc.h"
#include "kernel/program.h"

struct maps {
	int fd[MAP_COUNT]; /* -1 where there is none */
	uint32_t layout; /* see upgrade.h */
	int own_ports_1;
};

void maps_init(struct maps *maps);
void maps_close(struct maps *maps);

/* Zeros, if it cannot be read. */
struct bpf_map_info map_info(int fd);
uint32_t map_id(int fd);
uint32_t map_size(int fd);
/* Whether it has this many entries, with these key and value sizes. */
bool map_has_sizes(int fd, uint32_t entries, uint32_t key_size,
		   uint32_t value_size);
/* The profile that the maps were created for. */
struct profile maps_profile(const struct maps *maps);

/* Opens those of a program's maps that are xnat's. */
int maps_open(struct maps *maps, const struct program_info *program);
/* Whether today's programs can use the map as it is. */
bool map_is_current(const struct maps *maps, enum map map);
/* Opens in `to` those maps of `from` that are current. */
int maps_share(struct maps *to, const struct maps *from, bool with_table);
/* Makes a program hold every map, so that any one program leads to them all. */
int maps_bind(const struct maps *maps, int program_fd);

/* For maps with 32-bit keys. Only writing reports a failure. */
int map_read(const struct maps *maps, enum map map, uint32_t key, void *value);
int map_write(const struct maps *maps, enum map map, uint32_t key,
	      const void *value);
/* Deletes each key, of up to 32 bytes, for which `keep` returns false. Says if any. */
bool map_prune(const struct maps *maps, enum map map,
	       bool (*keep)(const void *key, const void *ctx), const void *ctx);
