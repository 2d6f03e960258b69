// SPDX-License-Identifier: GPL-2.0-only
#include "datapath/objects.h"

#include <fcntl.h>

#include <zlib.h>

#include <xnat/outcomes.h>

#include "datapath/hot.h"
#include "datapath/load_error.h"
#include "util/report.h"

#define EMBED(name)                                                           \
	__asm__(".pushsection .rodata\n"                                      \
		".balign 8\n" #name "_start:\n"                               \
		".incbin \"" BPF_BUILD "/" #name ".bpf.o\"\n" #name "_end:\n" \
		".popsection\n");                                             \
	extern const unsigned char name##_start[], name##_end[]

#define FEW_FLOWS 4096
#define FEW_HOSTS 256
#define FEW_EVENTS 128
#define MOST_STATIONS 4096

EMBED(control);
EMBED(tc);
EMBED(xdp);
EMBED(xdp_encap);
EMBED(pause);

static const struct image {
	const unsigned char *start, *end;
} images[] = {
	[OBJECT_CONTROL] = { control_start, control_end },
	[OBJECT_TC] = { tc_start, tc_end },
	[OBJECT_XDP] = { xdp_start, xdp_end },
	[OBJECT_XDP_ENCAP] = { xdp_encap_start, xdp_encap_end },
	[OBJECT_PAUSE] = { pause_start, pause_end },
};

static size_t image_size(enum object which)
{
	return (uintptr_t)images[which].end - (uintptr_t)images[which].start;
}

const char *xdp_program_name(bool stateless)
{
	return stateless ? "xnat_xdp_route" : "xnat_xdp";
}

static const char *ingress_program_name(const struct recipe *recipe)
{
	return recipe->features.stateless ? "xnat_route" : "xnat_ingress";
}

uint32_t xdp_digest(const struct maps *maps, const struct recipe *recipe)
{
	const enum object which = xdp_object_for(maps);
	uLong digest = crc32_z(0, (const Bytef *)recipe, sizeof(*recipe));

	for (int map = 0; map < MAP_COUNT; map++) {
		const uint32_t id = map_id(maps->fd[map]);

		digest = crc32_z(digest, (const Bytef *)&id, sizeof(id));
	}
	return (uint32_t)crc32_z(digest, images[which].start,
				 image_size(which));
}

enum object xdp_object_for(const struct maps *maps)
{
	return maps_shape(maps).layered ? OBJECT_XDP_ENCAP : OBJECT_XDP;
}

static void choose_programs(struct bpf_object *object,
			    const struct recipe *recipe)
{
	const char *const wanted[] = {
		"xnat_control",
		"xnat_egress",
		"xnat_pause",
		ingress_program_name(recipe),
		xdp_program_name(recipe->features.stateless),
		NULL,
	};
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(
			program, is_one_of(bpf_program__name(program), wanted));
}

int object_set_section(struct bpf_object *object, const char *name,
		       const void *value, size_t size)
{
	return bpf_map__set_initial_value(
		bpf_object__find_map_by_name(object, name), value, size);
}

static struct bpf_map *map_of(const struct bpf_object *object, enum map map)
{
	return bpf_object__find_map_by_name(object, map_names[map]);
}

static int set_recipe(struct bpf_object *object, const struct recipe *recipe,
		      const struct shape *shape)
{
	struct xnat_features features = recipe->features;

	features.ipv6 = shape->ipv6;
	features.tunnels = shape->tunnels;
	features.hot_shift = hot_shift(shape->hot_places);
	features.event_mask =
		bpf_map__max_entries(map_of(object, MAP_EVENTS)) - 1;
	choose_programs(object, recipe);
	features.carriers[XNAT_BY_XDP] = XNAT_BY_XDP;
	features.carriers[XNAT_BY_TC] = XNAT_BY_TC;
	return object_set_section(object, ".rodata.xnat", &features,
				  sizeof(features))
		       ?: object_set_section(object, ".data.xnat",
					     &recipe->policy,
					     sizeof(recipe->policy));
}

/* Only code that the shape leaves out refers to a map that it lacks. */
static bool is_wanted(enum map map, const struct shape *shape)
{
	switch (map) {
	case MAP_HOT:
		return shape->hot_places;
	case MAP_FEW_HOT:
		return !shape->hot_places;
	case MAP_FLOWS6:
		return shape->ipv6;
	case MAP_MEMOS:
	case MAP_GATES:
	case MAP_WAYS:
	case MAP_FOUND:
	case MAP_SESSIONS:
		return shape->layered;
	case MAP_TUNNELS:
	case MAP_TUNNEL_IDS:
		return shape->tunnels;
	default:
		return true;
	}
}

static int connect_maps(struct bpf_object *object, const struct maps *maps,
			const struct shape *shape)
{
	int error = 0;

	for (int map = 0; map < MAP_COUNT && !error; map++)
		error = maps->fd[map] >= 0
				? bpf_map__reuse_fd(map_of(object, map),
						    maps->fd[map])
				: bpf_map__set_autocreate(
					  map_of(object, map),
					  is_wanted(map, shape));
	return error;
}

static int open_image(struct bpf_object **object, enum object which)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "xnat");

	*object = bpf_object__open_mem(images[which].start, image_size(which),
				       &options);
	return *object ? 0 : fail_with(-errno, "cannot open the BPF object");
}

static int fit_object(struct bpf_object *object, const struct maps *maps,
		      const struct recipe *recipe, const struct shape *shape)
{
	const int error = connect_maps(object, maps, shape)
				  ?: set_recipe(object, recipe, shape);

	return error ? fail_with(error, "cannot prepare the BPF object") : 0;
}

int object_open(struct bpf_object **object, enum object which,
		const struct maps *maps, const struct recipe *recipe)
{
	const struct shape shape = maps_shape(maps);

	return open_image(object, which)
		       ?: fit_object(*object, maps, recipe, &shape);
}

static int keep_fd(int fd)
{
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? fail_with(-errno, "cannot keep a BPF descriptor") : fd;
}

int object_keep_program(const struct bpf_object *object, const char *name)
{
	return keep_fd(bpf_program__fd(
		bpf_object__find_program_by_name(object, name)));
}

static uint32_t clamp(uint32_t value, uint32_t least, uint32_t most)
{
	return value < least ? least : value > most ? most : value;
}

static void size_maps(struct bpf_object *object, const struct map_sizes *sizes)
{
	const uint32_t slots = sizes->max_flows + XNAT_ROUTER_SLOTS;
	const uint32_t scale = sizes->affordable_flows;
	const uint32_t room = sizes->shape.room;
	const uint32_t others = clamp(scale / 16, 1024, 4096);
	const uint32_t history = scale < ROOMY_FLOWS ? FEW_HOSTS : scale / 16;
	const uint32_t entries[MAP_COUNT] = {
		[MAP_HALVES] = XNAT_SIDES * slots,
		[MAP_HOT] = sizes->shape.hot_places,
		[MAP_FLOWS] = slots,
		[MAP_FLOWS6] = slots,
		[MAP_BINDINGS] = slots,
		/* A hash rounds its buckets up to a power of two. */
		[MAP_MOVED] =
			sizes->max_flows < FEW_FLOWS ? slots : sizes->max_flows,
		[MAP_PERMITS] = sizes->permits ? slots : 0,
		[MAP_HOSTS] =
			clamp(sizes->max_flows / 4, FEW_FLOWS, UINT32_MAX),
		[MAP_FREE] = slots,
		[MAP_OWN_PORTS] = clamp(scale / 16, 1024, 16384),
		[MAP_DATAGRAMS] = clamp(scale / 32, 512, 8192),
		[MAP_HELD] = clamp(scale / 512, 48, 1024),
		[MAP_NOTES] = clamp(scale / 64, 256, 8192),
		[MAP_ROUTES] = sizes->stateless ? 1 << XNAT_ROUTE_BITS : 0,
		[MAP_EVENTS] = scale < ROOMY_FLOWS ? FEW_EVENTS : history,
		[MAP_TOTALS] = history,
		[MAP_SHOWN] = history,
		/* A load holds the old interfaces and the new for a moment. */
		[MAP_LINKS] = room,
		[MAP_ADDRS] = clamp(room, others, UINT32_MAX),
		[MAP_OTHERS] = others,
		[MAP_GATES] = clamp(room, MOST_STATIONS, UINT32_MAX),
		[MAP_WAYS] = clamp(room, MOST_STATIONS, UINT32_MAX),
		[MAP_TUNNELS] = room,
		[MAP_TUNNEL_IDS] = 2 * room,
		[MAP_FOUND] = room,
		[MAP_SESSIONS] = room,
	};

	for (int map = 0; map < MAP_COUNT; map++)
		if (entries[map])
			bpf_map__set_max_entries(map_of(object, map),
						 entries[map]);
}

/* The table's maps stand or fall together, by the caller's choice. */
static void drop_misfits(const struct bpf_object *object, struct maps *maps,
			 const struct shape *shape)
{
	for (int map = TABLE_MAP_COUNT; map < MAP_COUNT; map++) {
		const struct bpf_map *wanted = map_of(object, map);

		if (!is_wanted(map, shape) ||
		    !map_has_form(maps->fd[map], bpf_map__max_entries(wanted),
				  bpf_map__key_size(wanted),
				  bpf_map__value_size(wanted)))
			close_fd(&maps->fd[map]);
	}
}

static int keep_new_maps(const struct bpf_object *object, struct maps *maps)
{
	for (int map = 0; map < MAP_COUNT; map++) {
		const struct bpf_map *made = map_of(object, map);

		if (maps->fd[map] >= 0 || !bpf_map__autocreate(made))
			continue;
		maps->fd[map] = keep_fd(bpf_map__fd(made));
		if (maps->fd[map] < 0)
			return maps->fd[map];
	}
	return 0;
}

static int start_table(const struct maps *maps, const struct map_sizes *sizes)
{
	const struct xnat_table table = {
		.max_flows = sizes->max_flows,
		.has_permits = sizes->permits,
		.held_slots = map_size(maps->fd[MAP_HELD]),
	};

	return map_write(maps, MAP_TABLE, 0, &table);
}

int control_load(struct maps *maps, const struct map_sizes *sizes)
{
	static const struct recipe none;
	struct bpf_object *object CLEANUP(close_object) = NULL;
	const struct shape shape = sizes ? sizes->shape : maps_shape(maps);
	const bool new_table = sizes && maps->fd[MAP_TABLE] < 0;
	int error = open_image(&object, OBJECT_CONTROL);

	if (error)
		return error;
	if (sizes) {
		size_maps(object, sizes);
		drop_misfits(object, maps, &shape);
	}
	error = fit_object(object, maps, &none, &shape);
	if (error)
		return error;
	error = bpf_object__load(object);
	if (error)
		return diagnose_load(error);

	error = keep_new_maps(object, maps);
	if (!error && new_table)
		error = start_table(maps, sizes);
	return error ? error : object_keep_program(object, "xnat_control");
}

int tc_programs_load(struct tc_programs *programs, const struct maps *maps,
		     const struct recipe *recipe)
{
	struct bpf_object *object CLEANUP(close_object) = NULL;
	int error = object_open(&object, OBJECT_TC, maps, recipe);

	if (error)
		return error;
	error = bpf_object__load(object);
	if (error)
		return diagnose_load(error);

	programs->ingress_fd =
		object_keep_program(object, ingress_program_name(recipe));
	if (programs->ingress_fd < 0)
		return programs->ingress_fd;
	programs->egress_fd = object_keep_program(object, "xnat_egress");
	if (programs->egress_fd < 0)
		return programs->egress_fd;
	error = maps_bind(maps, programs->ingress_fd);
	return error ? error : maps_bind(maps, programs->egress_fd);
}
