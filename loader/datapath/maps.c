// SPDX-License-Identifier: GPL-2.0-only
#include "datapath/maps.h"

#include <fcntl.h>

#include <bpf/bpf.h>

#include <xnat/instance.h>

#include "util/report.h"

const char *const map_names[MAP_COUNT] = {
	[MAP_HALVES] = "xnat_halves",
	[MAP_FLOWS] = "xnat_flows",
	[MAP_BINDINGS] = "xnat_bindings",
	[MAP_MOVED] = "xnat_moved",
	[MAP_PERMITS] = "xnat_permits",
	[MAP_HOSTS] = "xnat_hosts",
	[MAP_TABLE] = "xnat_table",
	[MAP_FREE] = "xnat_free",
	[MAP_OWN_PORTS] = "xnat_own_ports",
	[MAP_DATAGRAMS] = "xnat_datagrams",
	[MAP_HELD] = "xnat_held",
	[MAP_NOTES] = "xnat_notes",
	[MAP_REFUSALS] = "xnat_refusals",
	[MAP_MTUS] = "xnat_mtus",
	[MAP_PROBES] = "xnat_probes",
	[MAP_ROUTES] = "xnat_routes",
	[MAP_COUNTERS] = "xnat_counters",
	[MAP_JOURNAL] = "xnat_journal",
	[MAP_EVENTS] = "xnat_events",
	[MAP_TOTALS] = "xnat_totals",
	[MAP_SHOWN] = "xnat_shown",
	[MAP_CONFIG] = "xnat_config",
	[MAP_LINKS] = "xnat_links",
	[MAP_ADDRS] = "xnat_addrs",
	[MAP_OTHERS] = "xnat_others",
	[MAP_INSTANCE] = "xnat_instance",
	[MAP_SETTINGS] = "xnat_settings",
	[MAP_HOT] = "xnat_hot",
	[MAP_FEW_HOT] = "xnat.bss",
	[MAP_FLOWS6] = "xnat_flows6",
	[MAP_MEMOS] = "xnat_memos",
	[MAP_GATES] = "xnat_gates",
	[MAP_WAYS] = "xnat_ways",
	[MAP_TUNNELS] = "xnat_tunnels",
	[MAP_TUNNEL_IDS] = "xnat_tunnel_ids",
	[MAP_FOUND] = "xnat_found",
	[MAP_SESSIONS] = "xnat_sessions",
};

void maps_init(struct maps *maps)
{
	for (int map = 0; map < MAP_COUNT; map++)
		maps->fd[map] = -1;
	maps->layout = XNAT_LAYOUT_VERSION;
	maps->own_ports_1 = -1;
}

void maps_close(struct maps *maps)
{
	for (int map = 0; map < MAP_COUNT; map++)
		close_fd(&maps->fd[map]);
	close_fd(&maps->own_ports_1);
}

int map_named(const char *name)
{
	for (int map = 0; map < MAP_COUNT; map++)
		if (strcmp(name, map_names[map]) == 0)
			return map;
	return -1;
}

static struct bpf_map_info map_info(int fd)
{
	struct bpf_map_info info = {};
	uint32_t size = sizeof(info);

	bpf_obj_get_info_by_fd(fd, &info, &size);
	return info;
}

uint32_t map_id(int fd)
{
	return map_info(fd).id;
}

uint32_t map_size(int fd)
{
	return map_info(fd).max_entries;
}

bool map_has_form(int fd, uint32_t entries, uint32_t key_size,
		  uint32_t value_size)
{
	const struct bpf_map_info info = map_info(fd);

	return info.max_entries == entries && info.key_size == key_size &&
	       info.value_size == value_size;
}

struct shape maps_shape(const struct maps *maps)
{
	return (struct shape){
		.layered = maps->fd[MAP_GATES] >= 0,
		.tunnels = maps->fd[MAP_TUNNELS] >= 0,
		.ipv6 = maps->fd[MAP_FLOWS6] >= 0,
		.hot_places = map_size(maps->fd[MAP_HOT]),
		.room = map_size(maps->fd[MAP_LINKS]),
	};
}

int maps_open(struct maps *maps, const struct program_info *program)
{
	for (uint32_t i = 0; i < program->map_count; i++) {
		const int fd = bpf_map_get_fd_by_id(program->map_ids[i]);
		struct bpf_map_info info;
		int map;

		if (fd < 0)
			return fail_with(fd, "cannot open a map of %s",
					 program->name);
		info = map_info(fd);
		map = map_named(info.name);
		if (map >= 0 && maps->fd[map] < 0)
			maps->fd[map] = fd;
		else
			close(fd);
	}
	return 0;
}

int maps_share(struct maps *to, const struct maps *from, enum map first)
{
	for (int map = first; map < MAP_COUNT; map++) {
		if (from->fd[map] < 0)
			continue;
		to->fd[map] = fcntl(from->fd[map], F_DUPFD_CLOEXEC, 0);
		if (to->fd[map] < 0)
			return fail_with(-errno, "cannot open %s",
					 map_names[map]);
	}
	return 0;
}

int maps_bind(const struct maps *maps, int program_fd)
{
	for (int map = 0; map < MAP_COUNT; map++) {
		const int fd = maps->fd[map];
		const int error =
			fd < 0 ? 0 : bpf_prog_bind_map(program_fd, fd, NULL);

		if (error)
			return fail_with(error, "cannot bind %s to a program",
					 map_names[map]);
	}
	return 0;
}

int map_read(const struct maps *maps, enum map map, uint32_t key, void *value)
{
	return bpf_map_lookup_elem(maps->fd[map], &key, value);
}

int map_write(const struct maps *maps, enum map map, uint32_t key,
	      const void *value)
{
	const int error =
		bpf_map_update_elem(maps->fd[map], &key, value, BPF_ANY);

	return error ? fail_with(error, "cannot write to %s", map_names[map])
		     : 0;
}

/* Steps past a key before deleting it, or the walk would start again. */
void map_prune(const struct maps *maps, enum map map,
	       bool (*keep)(const void *key, const void *context),
	       const void *context)
{
	const int fd = maps->fd[map];
	struct {
		uint32_t words[8];
	} key, next = {};
	bool more = !bpf_map_get_next_key(fd, NULL, &next);

	while (more) {
		key = next;
		more = !bpf_map_get_next_key(fd, &key, &next);
		if (!keep(&key, context))
			bpf_map_delete_elem(fd, &key);
	}
}
