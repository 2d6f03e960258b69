/* SPDX-License-Identifier: GPL-2.0-only */
/* An instance's maps, as file descriptors. */
#pragma once

#include "kernel/program.h"

/* A machine that can afford so many flows has memory to spare. */
#define ROOMY_FLOWS 65536

enum map {
	/* These follow max-flows, and are made anew together. */
	MAP_HALVES,
	MAP_HOT,
	MAP_FEW_HOT,
	MAP_FLOWS,
	MAP_FLOWS6,
	MAP_BINDINGS,
	MAP_MOVED,
	MAP_PERMITS,
	MAP_HOSTS,
	MAP_TABLE,
	MAP_FREE,
	TABLE_MAP_COUNT,

	MAP_OWN_PORTS = TABLE_MAP_COUNT,
	MAP_DATAGRAMS,
	MAP_HELD,
	MAP_NOTES,
	MAP_REFUSALS,
	MAP_MTUS,

	/* These mean the same in every layout. */
	FIRST_LASTING_MAP,
	MAP_PROBES = FIRST_LASTING_MAP,
	MAP_ROUTES,
	MAP_COUNTERS,
	MAP_JOURNAL,
	MAP_EVENTS,
	MAP_TOTALS,
	MAP_SHOWN,
	MAP_CONFIG,
	MAP_LINKS,
	MAP_ADDRS,
	MAP_OTHERS,
	MAP_MEMOS,
	MAP_GATES,
	MAP_WAYS,
	MAP_TUNNELS,
	MAP_TUNNEL_IDS,
	MAP_FOUND,
	MAP_SESSIONS,
	MAP_INSTANCE,
	MAP_SETTINGS,
	MAP_COUNT,
};

struct maps {
	int fd[MAP_COUNT]; /* -1 where there is none */
	uint32_t layout; /* see upgrade.h */
	int own_ports_1;
};

/* What the network asks of the datapath. Each part costs memory and load time. */
struct shape {
	bool layered; /* some link has ports beneath it, or may come to */
	bool tunnels;
	bool ipv6;
	uint32_t hot_places; /* follows the table, not the network */
	uint32_t room; /* twice the interfaces that it can have */
};

extern const char *const map_names[MAP_COUNT];

void maps_init(struct maps *maps);
void maps_close(struct maps *maps);

/* Returns the map with this name, or -1. */
int map_named(const char *name);
uint32_t map_id(int fd);
uint32_t map_size(int fd);
/* Whether it has these many entries, of those sizes. */
bool map_has_form(int fd, uint32_t entries, uint32_t key_size,
		  uint32_t value_size);
/* As the maps were made for. */
struct shape maps_shape(const struct maps *maps);

/* Opens those of a program's maps that are xnat's. */
int maps_open(struct maps *maps, const struct program_info *program);
/* Opens in `to` the maps of `from`, starting at `first`. */
int maps_share(struct maps *to, const struct maps *from, enum map first);
/* Makes a program hold every map, so that any one program leads to them all. */
int maps_bind(const struct maps *maps, int program_fd);

/* For maps with 32-bit keys. Only writing reports a failure. */
int map_read(const struct maps *maps, enum map map, uint32_t key, void *value);
int map_write(const struct maps *maps, enum map map, uint32_t key,
	      const void *value);
/* Deletes each key, of up to 32 bytes, that `keep` turns down. */
void map_prune(const struct maps *maps, enum map map,
	       bool (*keep)(const void *key, const void *context),
	       const void *context);
