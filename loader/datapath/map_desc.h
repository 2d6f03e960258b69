/* SPDX-License-Identifier: GPL-2.0-only */
/* One descriptor for each BPF map: its name, size, lifetime and layout. */
#pragma once

#include "util/util.h"

/* A machine that can afford so many flows has memory to spare. */
#define LARGE_MACHINE_FLOWS 65536

enum map {
	MAP_HALVES,
	MAP_HOT,
	MAP_SMALL_HOT,
	MAP_FLOWS,
	MAP_FLOWS6,
	MAP_BINDINGS,
	MAP_MOVED,
	MAP_PERMITS,
	MAP_HOSTS,
	MAP_TABLE,
	MAP_FREE,
	MAP_OWN_PORTS,
	MAP_DATAGRAMS,
	MAP_HELD_FRAGMENTS,
	MAP_PENDING_DNAT,
	MAP_REFUSALS,
	MAP_MTUS,
	MAP_PROBES,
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
	MAP_ENCAP_CACHE,
	MAP_RX_DEMUX,
	MAP_TX_ENCAP,
	MAP_TUNNELS,
	MAP_TUNNEL_IDS,
	MAP_FOUND,
	MAP_SESSIONS,
	MAP_INSTANCE,
	MAP_SETTINGS,
	MAP_COUNT,
};

/* The optional parts of the datapath. Each costs memory and load time. */
struct profile {
	bool encap; /* some LAN or WAN has lower devices, or may get them */
	bool tunnels;
	bool ipv6;
	uint32_t hot_slots; /* depends on the table, not on the network */
	uint32_t link_slots; /* twice the interfaces that it can have */
};

struct map_sizes {
	uint32_t max_flows;
	uint32_t affordable_flows; /* sizes the maps that outlast a table */
	bool permits;
	bool stateless;
	struct profile profile;
};

enum map_owner {
	OF_TABLE, /* all of these are replaced together, as when max-flows changes */
	OF_INSTANCE, /* a load keeps it, if its size still fits */
};

/* When a map is created. Only code that is switched off refers to an absent one. */
enum map_condition {
	ALWAYS,
	IF_HOT,
	UNLESS_HOT,
	IF_IPV6,
	IF_ENCAP,
	IF_TUNNELS
};

/* What its number of entries is computed from. */
enum map_basis {
	AS_DECLARED, /* in the BPF source */
	BY_SLOTS, /* max-flows, and the slots kept for the router */
	BY_FLOWS,
	BY_MEMORY, /* the flows that the machine can afford */
	BY_SPARE_MEMORY, /* the same, but 0 on a small machine */
	BY_LINKS,
	/* These serve one map each. */
	BY_HOT,
	BY_MOVED,
	BY_PERMITS,
	BY_ROUTES,
	BY_ADDRS,
};

struct map_desc {
	const char *name; /* in the kernel and in bpffs; it must never change */
	enum map_owner owner;
	uint32_t since; /* the oldest layout whose map can be used as it is */
	enum map_condition condition;
	enum map_basis basis;
	/* Entries are the basis times 2^shift, within these. A `max` of 0 is none. */
	int32_t shift;
	uint32_t min, max;
};

extern const struct map_desc map_descs[MAP_COUNT];

bool map_is_needed(enum map map, const struct profile *profile);
/* 0 leaves the number that the BPF source declares. */
uint32_t map_entries(enum map map, const struct map_sizes *sizes);
