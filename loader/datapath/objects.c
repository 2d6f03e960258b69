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

const char *xdp_program_name(const struct xnat_features *features)
{
	return features->stateless ? "xnat_xdp_route" : "xnat_xdp";
}

static const char *ingress_program_name(const struct xnat_features *features)
{
	return features->stateless ? "xnat_route" : "xnat_ingress";
}

uint32_t xdp_digest(const struct maps *maps,
		    const struct xnat_features *features)
{
	const uint32_t seed =
		2 * map_id(maps->fd[MAP_HALVES]) + features->stateless;

	return (uint32_t)crc32_z(seed, xdp_start, image_size(OBJECT_XDP));
}

static void choose_programs(struct bpf_object *object,
			    const struct xnat_features *features)
{
	const char *const wanted[] = {
		"xnat_control",
		"xnat_egress",
		ingress_program_name(features),
		xdp_program_name(features),
		NULL,
	};
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(
			program, is_one_of(bpf_program__name(program), wanted));
}

static int connect_maps(struct bpf_object *object, const struct maps *maps,
			const struct xnat_features *features)
{
	struct bpf_map *constants =
		bpf_object__find_map_by_name(object, ".rodata.xnat");
	struct bpf_map *map;
	int error = bpf_map__set_initial_value(constants, features,
					       sizeof(*features));

	bpf_object__for_each_map(map, object) {
		const int known = map_named(bpf_map__name(map));

		if (!error && known >= 0 && maps->fd[known] >= 0)
			error = bpf_map__reuse_fd(map, maps->fd[known]);
	}
	return error;
}

int object_open(struct bpf_object **object, enum object which,
		const struct maps *maps, const struct xnat_features *features)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "xnat");
	int error;

	*object = bpf_object__open_mem(images[which].start, image_size(which),
				       &options);
	error = *object ? connect_maps(*object, maps, features) : -errno;
	if (error)
		return fail_with(error, "cannot open the BPF object");
	choose_programs(*object, features);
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

static void size_table(struct bpf_object *object, uint32_t max_flows)
{
	const uint32_t slots = max_flows + XNAT_ROUTER_SLOTS;

	bpf_map__set_max_entries(map_of(object, MAP_FLOWS), slots);
	bpf_map__set_max_entries(map_of(object, MAP_FREE), slots);
	bpf_map__set_max_entries(map_of(object, MAP_HALVES),
				 XNAT_SIDES * slots);
	bpf_map__set_max_entries(map_of(object, MAP_BINDINGS), 2 * slots);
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

int control_load(struct maps *maps, uint32_t max_flows)
{
	struct bpf_object *object CLEANUP(close_object) = NULL;
	const struct xnat_table table = { .max_flows = max_flows };
	const struct xnat_features features = {};
	const bool new_table = maps->fd[MAP_TABLE] < 0;
	int error = object_open(&object, OBJECT_CONTROL, maps, &features);

	if (error)
		return error;
	if (new_table)
		size_table(object, max_flows);
	error = bpf_object__load(object);
	if (error)
		return diagnose_load(error);

	error = keep_new_maps(object, maps);
	if (!error && new_table)
		error = map_write(maps, MAP_TABLE, 0, &table);
	return error ? error : keep_program(object, "xnat_control");
}

int tc_programs_load(struct tc_programs *programs, const struct maps *maps,
		     const struct xnat_features *features)
{
	struct bpf_object *object CLEANUP(close_object) = NULL;
	int error = object_open(&object, OBJECT_TC, maps, features);

	if (error)
		return error;
	error = bpf_object__load(object);
	if (error)
		return diagnose_load(error);

	programs->ingress_fd =
		keep_program(object, ingress_program_name(features));
	if (programs->ingress_fd < 0)
		return programs->ingress_fd;
	programs->egress_fd = keep_program(object, "xnat_egress");
	if (programs->egress_fd < 0)
		return programs->egress_fd;
	error = maps_bind(maps, programs->ingress_fd);
	return error ? error : maps_bind(maps, programs->egress_fd);
}
