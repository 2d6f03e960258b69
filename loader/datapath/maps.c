// SPDX-License-Identifier: GPL-2.0-only
/* Opening, sharing, reading and writing an instance's maps. */
#include "datapath/maps.h"

#include <fcntl.h>

#include <bpf/bpf.h>

#include <xnat/instance.h>

#include "util/report.h"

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

static int map_named(const char *name)
{
	for (int map = 0; map < MAP_COUNT; map++)
		if (strcmp(name, map_descs[map].name) == 0)
			return map;
	return -1;
}

struct bpf_map_info map_info(int fd)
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

bool map_has_sizes(int fd, uint32_t entries, uint32_t key_size,
		   uint32_t value_size)
{
	const struct bpf_map_info info = map_info(fd);

	return info.max_entries == entries && info.key_size == key_size &&
	       info.value_size == value_size;
}

struct profile maps_profile(const struct maps *maps)
{
	return (struct profile){
		.encap = maps->fd[MAP_RX_DEMUX] >= 0,
		.tunnels = maps->fd[MAP_TUNNELS] >= 0,
		.ipv6 = maps->fd[MAP_FLOWS6] >= 0,
		.buckets = map_size(maps->fd[MAP_HOT]),
		.link_slots = map_size(maps->fd[MAP_LINKS]),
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

bool map_is_current(const struct maps *maps, enum map map)
{
	return maps->layout >= map_descs[map].since;
}

int maps_share(struct maps *to, const struct maps *from, bool with_table)
{
	for (int map = 0; map < MAP_COUNT; map++) {
		if (from->fd[map] < 0 || !map_is_current(from, map) ||
		    (map_descs[map].owner == OF_TABLE && !with_table))
			continue;
		to->fd[map] = fcntl(from->fd[map], F_DUPFD_CLOEXEC, 0);
		if (to->fd[map] < 0)
			return fail_with(-errno, "cannot open %s",
					 map_descs[map].name);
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
					 map_descs[map].name);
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

	return error ? fail_with(error, "cannot write to %s",
				 map_descs[map].name)
		     : 0;
}

/* Steps past a key before deleting it, or the walk would start again. */
bool map_prune(const struct maps *maps, enum map map,
	       bool (*keep)(const void *key, const void *ctx), const void *ctx)
{
	const int fd = maps->fd[map];
	struct {
		uint32_t words[8];
	} key, next = {};
	bool more = !bpf_map_get_next_key(fd, NULL, &next);
	bool pruned = false;

	while (more) {
		key = next;
		more = !bpf_map_get_next_key(fd, &key, &next);
		if (!keep(&key, ctx))
			pruned |= !bpf_map_delete_elem(fd, &key);
	}
	return pruned;
}
