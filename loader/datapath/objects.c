// SPDX-License-Identifier: GPL-2.0-only
#include "datapath/objects.h"

#include <fcntl.h>

#include <bpf/libbpf.h>
#include <zlib.h>

#include "datapath/diagnose.h"
#include "report.h"

#define EMBED(name)                                                           \
	__asm__(".pushsection .rodata\n"                                      \
		".balign 8\n" #name "_start:\n"                               \
		".incbin \"" BPF_BUILD "/" #name ".bpf.o\"\n" #name "_end:\n" \
		".popsection\n");                                             \
	extern const unsigned char name##_start[], name##_end[]

#define FEW_FLOWS 4096

EMBED(control);
EMBED(tc);
EMBED(xdp);

static const struct image {
	const unsigned char *start, *end;
} images[] = {
	[OBJECT_CONTROL] = { control_start, control_end },
	[OBJECT_TC] = { tc_start, tc_end },
	[OBJECT_XDP] = { xdp_start, xdp_end },
};

DEFINE_CLEANUP(close_object, struct bpf_object, bpf_object__close)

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
	const uLong seed = crc32_z(map_id(maps->fd[MAP_HALVES]),
				   (const Bytef *)recipe, sizeof(*recipe));

	return (uint32_t)crc32_z(seed, xdp_start, image_size(OBJECT_XDP));
}

static void choose_programs(struct bpf_object *object,
			    const struct recipe *recipe)
{
	const char *const wanted[] = {
		"xnat_control",
		"xnat_egress",
		ingress_program_name(recipe),
		xdp_program_name(recipe->features.stateless),
		NULL,
	};
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(
			program, is_one_of(bpf_program__name(program), wanted));
}

static int set_section(struct bpf_object *object, const char *name,
		       const void *value, size_t size)
{
	return bpf_map__set_initial_value(
		bpf_object__find_map_by_name(object, name), value, size);
}

static int connect_maps(struct bpf_object *object, const struct maps *maps,
			const struct recipe *recipe)
{
	struct bpf_map *map;
	int error = set_section(object, ".rodata.xnat", &recipe->features,
				sizeof(recipe->features));

	if (!error)
		error = set_section(object, ".data.xnat", &recipe->policy,
				    sizeof(recipe->policy));
	bpf_object__for_each_map(map, object) {
		const int known = map_named(bpf_map__name(map));

		if (!error && known >= 0 && maps->fd[known] >= 0)
			error = bpf_map__reuse_fd(map, maps->fd[known]);
	}
	return error;
}

int object_open(struct bpf_object **object, enum object which,
		const struct maps *maps, const struct recipe *recipe)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "xnat");
	int error;

	*object = bpf_object__open_mem(images[which].start, image_size(which),
				       &options);
	error = *object ? connect_maps(*object, maps, recipe) : -errno;
	if (error)
		return fail_with(error, "cannot open the BPF object");
	choose_programs(*object, recipe);
	return 0;
}

static int keep_fd(int fd)
{
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? fail_with(-errno, "cannot keep a BPF descriptor") : fd;
}

static int keep_program(const struct bpf_object *object, const char *name)
{
	return keep_fd(bpf_program__fd(
		bpf_object__find_program_by_name(object, name)));
}

static struct bpf_map *map_of(const struct bpf_object *object, enum map map)
{
	return bpf_object__find_map_by_name(object, map_names[map]);
}

static uint32_t clamp(uint32_t value, uint32_t least, uint32_t most)
{
	return value < least ? least : value > most ? most : value;
}

static void size_maps(struct bpf_object *object, const struct maps *maps,
		      const struct map_sizes *sizes)
{
	const uint32_t slots = sizes->max_flows + XNAT_ROUTER_SLOTS;
	const uint32_t scale = sizes->affordable_flows;
	const uint32_t entries[MAP_COUNT] = {
		[MAP_HALVES] = XNAT_SIDES * slots,
		[MAP_FLOWS] = slots,
		[MAP_BINDINGS] = slots,
		/* A hash rounds its buckets up to a power of two. */
		[MAP_MOVED] =
			sizes->max_flows < FEW_FLOWS ? slots : sizes->max_flows,
		[MAP_PERMITS] = sizes->permits ? slots : 0,
		[MAP_HOSTS] =
			clamp(sizes->max_flows / 4, FEW_FLOWS, UINT32_MAX),
		[MAP_FREE] = slots,
		[MAP_OWN_PORTS] = clamp(scale / 16, 2048, 16384),
		[MAP_DATAGRAMS] = clamp(scale / 32, 512, 8192),
		[MAP_HELD] = clamp(scale / 256, 64, 1024),
		[MAP_NOTES] = clamp(scale / 32, 512, 8192),
	};

	for (int map = 0; map < MAP_COUNT; map++)
		if (entries[map] && maps->fd[map] < 0)
			bpf_map__set_max_entries(map_of(object, map),
						 entries[map]);
}

static int keep_new_maps(const struct bpf_object *object, struct maps *maps)
{
	for (int map = 0; map < MAP_COUNT; map++) {
		if (maps->fd[map] < 0)
			maps->fd[map] =
				keep_fd(bpf_map__fd(map_of(object, map)));
		if (maps->fd[map] < 0)
			return maps->fd[map];
	}
	return 0;
}

int control_load(struct maps *maps, const struct map_sizes *sizes)
{
	static const struct recipe none;
	struct bpf_object *object CLEANUP(close_object) = NULL;
	struct xnat_table table = { .max_flows = sizes->max_flows,
				    .has_permits = sizes->permits };
	const bool new_table = maps->fd[MAP_TABLE] < 0;
	int error = object_open(&object, OBJECT_CONTROL, maps, &none);

	if (error)
		return error;
	size_maps(object, maps, sizes);
	error = bpf_object__load(object);
	if (error)
		return diagnose_load(error);

	error = keep_new_maps(object, maps);
	table.held_slots = map_size(maps->fd[MAP_HELD]);
	if (!error && new_table)
		error = map_write(maps, MAP_TABLE, 0, &table);
	return error ? error : keep_program(object, "xnat_control");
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
		keep_program(object, ingress_program_name(recipe));
	if (programs->ingress_fd < 0)
		return programs->ingress_fd;
	programs->egress_fd = keep_program(object, "xnat_egress");
	if (programs->egress_fd < 0)
		return programs->egress_fd;
	error = maps_bind(maps, programs->ingress_fd);
	return error ? error : maps_bind(maps, programs->egress_fd);
}
