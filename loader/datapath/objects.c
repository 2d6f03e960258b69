// SPDX-License-Identifier: GPL-2.0-only
/* Configuring and loading the embedded BPF objects. */
#include "datapath/objects.h"

#include <fcntl.h>

#include <zlib.h>

#include <xnat/outcomes.h>

#include "util/report.h"

#define EMBED(name)                                                           \
	__asm__(".pushsection .rodata\n"                                      \
		".balign 8\n" #name "_start:\n"                               \
		".incbin \"" BPF_BUILD "/" #name ".bpf.o\"\n" #name "_end:\n" \
		".popsection\n");                                             \
	extern const unsigned char name##_start[], name##_end[]

EMBED(maps);
EMBED(control);
EMBED(tc);
EMBED(xdp);
EMBED(xdp_encap);
EMBED(pause);

static const struct image {
	const unsigned char *start, *end;
} images[] = {
	[OBJECT_MAPS] = { maps_start, maps_end },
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

const char *xdp_program_name(const struct maps *maps, bool stateless,
			     bool trusts)
{
	if (stateless)
		return "xnat_xdp_route";
	return trusts && xdp_object_for(maps) == OBJECT_XDP ? "xnat_xdp_trust"
							    : "xnat_xdp";
}

static const char *ingress_program_name(const struct prog_config *prog)
{
	if (prog->features.stateless)
		return "xnat_route";
	return prog->features.lengths.trust ? "xnat_trust" : "xnat_ingress";
}

uint32_t xdp_digest(const struct maps *maps, const struct prog_config *prog)
{
	const enum object which = xdp_object_for(maps);
	uLong digest = crc32_z(0, (const Bytef *)prog, sizeof(*prog));

	for (int map = 0; map < MAP_COUNT; map++) {
		const uint32_t id = map_id(maps->fd[map]);

		digest = crc32_z(digest, (const Bytef *)&id, sizeof(id));
	}
	return (uint32_t)crc32_z(digest, images[which].start,
				 image_size(which));
}

enum object xdp_object_for(const struct maps *maps)
{
	return maps_profile(maps).encap ? OBJECT_XDP_ENCAP : OBJECT_XDP;
}

static void choose_programs(struct bpf_object *object, const struct maps *maps,
			    const struct prog_config *prog)
{
	const char *const wanted[] = {
		"xnat_control",
		"xnat_egress",
		"xnat_pause",
		ingress_program_name(prog),
		xdp_program_name(maps, prog->features.stateless,
				 prog->features.lengths.trust),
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
	return bpf_object__find_map_by_name(object, map_descs[map].name);
}

static int set_prog_config(struct bpf_object *object, const struct maps *maps,
			   const struct prog_config *prog,
			   const struct profile *profile)
{
	struct xnat_features features = prog->features;
	struct xnat_table table = {};

	features.ipv6 = profile->ipv6;
	features.tunnels = profile->tunnels;
	features.ipsec =
		bpf_object__find_program_by_name(object, "xnat_egress") &&
		libbpf_probe_bpf_helper(BPF_PROG_TYPE_SCHED_CLS,
					BPF_FUNC_skb_get_xfrm_state, NULL) > 0;
	map_read(maps, MAP_TABLE, 0, &table);
	features.seed = table.seed;
	features.hot_shift =
		profile->buckets ? bucket_shift(profile->buckets) : 0;
	features.port_mask = map_size(maps->fd[MAP_PORTS]) - 1;
	features.event_mask = map_size(maps->fd[MAP_EVENTS]) - 1;
	choose_programs(object, maps, prog);
	features.counter_keys[XNAT_BY_XDP] = XNAT_BY_XDP;
	features.counter_keys[XNAT_BY_TC] = XNAT_BY_TC;
	return object_set_section(object, ".rodata.xnat", &features,
				  sizeof(features))
		       ?: object_set_section(object, ".data.xnat", &prog->lists,
					     sizeof(prog->lists));
}

static int connect_map(struct bpf_map *map, int fd, bool needed)
{
	if (!map)
		return 0;
	return fd >= 0 ? bpf_map__reuse_fd(map, fd)
		       : bpf_map__set_autocreate(map, needed);
}

/* Some maps also stand in for a section of global data: see GLOBAL() in the BPF source. */
static int connect_maps(struct bpf_object *object, const struct maps *maps,
			const struct profile *profile)
{
	int error = 0;

	for (int map = 0; map < MAP_COUNT && !error; map++) {
		const struct word section =
			word_printf(".data.%s", map_descs[map].name);

		error = connect_map(map_of(object, map), maps->fd[map],
				    map_is_needed(map, profile))
				?: connect_map(bpf_object__find_map_by_name(
						       object, section.text),
					       maps->fd[map], false);
	}
	return error;
}

static int open_image(struct bpf_object **object, enum object which)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "xnat");

	*object = bpf_object__open_mem(images[which].start, image_size(which),
				       &options);
	return *object ? 0 : fail_with(-errno, "cannot open the BPF object");
}

static int configure_object(struct bpf_object *object, const struct maps *maps,
			    const struct prog_config *prog,
			    const struct profile *profile)
{
	const int error =
		connect_maps(object, maps, profile)
			?: set_prog_config(object, maps, prog, profile);

	return error ? fail_with(error, "cannot prepare the BPF object") : 0;
}

int object_open(struct bpf_object **object, enum object which,
		const struct maps *maps, const struct prog_config *prog)
{
	const struct profile profile = maps_profile(maps);

	return open_image(object, which)
		       ?: configure_object(*object, maps, prog, &profile);
}

/* The newest that the programs call, and those that a kernel config can omit. */
static const struct {
	enum bpf_func_id id;
	const char *name;
} helpers[] = {
	{ BPF_FUNC_fib_lookup, "bpf_fib_lookup" },
	{ BPF_FUNC_skc_lookup_tcp, "bpf_skc_lookup_tcp" },
	{ BPF_FUNC_spin_lock, "bpf_spin_lock" },
	{ BPF_FUNC_jiffies64, "bpf_jiffies64" },
	{ BPF_FUNC_redirect_neigh, "bpf_redirect_neigh" },
	{ BPF_FUNC_check_mtu, "bpf_check_mtu" },
};

static int explain_refusal(int error)
{
	if (error == -ENOMEM)
		return fail_with(error,
				 "the kernel has no room for the BPF programs");
	if (error == -E2BIG)
		return fail(
			error,
			"the kernel refused the BPF programs as too large or too complex for its verifier (-v shows its log)");
	if (error == -EPERM)
		return fail(
			error,
			"permission denied to load BPF programs: run as root, and check kernel lockdown and seccomp");
	if (!libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_SCHED_CLS, NULL))
		return fail(
			error,
			"this kernel lacks BPF programs for TC (CONFIG_BPF_SYSCALL, CONFIG_NET_CLS_BPF)");
	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++)
		if (!libbpf_probe_bpf_helper(BPF_PROG_TYPE_SCHED_CLS,
					     helpers[i].id, NULL))
			return fail(
				error,
				"this kernel lacks the BPF helper %s; xnat needs Linux 6.1 or later",
				helpers[i].name);
	return fail_with(
		error,
		"the kernel refused the BPF programs (-v shows its log)");
}

int object_load(struct bpf_object *object)
{
	const int error = bpf_object__load(object);

	return error ? explain_refusal(error) : 0;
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

/* Also closes the maps that no longer fit. The caller has decided for the table's. */
static void size_maps(struct bpf_object *object, struct maps *maps,
		      const struct map_sizes *sizes)
{
	for (int map = 0; map < MAP_COUNT; map++) {
		struct bpf_map *wanted = map_of(object, map);
		const uint32_t entries = map_entries(map, sizes);

		if (entries)
			bpf_map__set_max_entries(wanted, entries);
		if (map_descs[map].owner == OF_TABLE)
			continue;
		if (!map_is_needed(map, &sizes->profile) ||
		    !map_has_sizes(maps->fd[map], bpf_map__max_entries(wanted),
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
		.seed = random_word() | 1,
		.max_flows = sizes->max_flows,
		.high_water = 1,
		.bindings_high_water = 1,
		.slots = map_size(maps->fd[MAP_FLOWS]),
		.has_permits = sizes->permits,
		.held_slots = map_size(maps->fd[MAP_HELD_FRAGMENTS]),
	};

	return map_write(maps, MAP_TABLE, 0, &table);
}

/* No max-flows that the settings allow takes a map past a limit that gives E2BIG. */
static int explain_map_refusal(int error, bool with_flows)
{
	if (error == -ENOMEM && with_flows)
		return fail_with(
			error,
			"the kernel has no room for the flow table; lower --max-flows");
	if (error == -ENOMEM)
		return fail(error, "the kernel has no memory for the BPF maps");
	if (error == -E2BIG)
		return fail(
			error,
			"a BPF map exceeds a limit of this kernel (-v names the map)");
	return explain_refusal(error);
}

int maps_create(struct maps *maps, const struct map_sizes *sizes)
{
	static const struct prog_config none;
	struct bpf_object *object CLEANUP(close_object) = NULL;
	const bool new_table = maps->fd[MAP_TABLE] < 0;
	int error = open_image(&object, OBJECT_MAPS);

	if (error)
		return error;
	size_maps(object, maps, sizes);
	error = configure_object(object, maps, &none, &sizes->profile);
	if (error)
		return error;
	error = bpf_object__load(object);
	if (error)
		return explain_map_refusal(error,
					   new_table && sizes->max_flows);
	return keep_new_maps(object, maps)
		       ?: new_table ? start_table(maps, sizes)
				    : 0;
}

int control_load(const struct maps *maps)
{
	/* What the loader enters was admitted once already. */
	static const struct prog_config unlimited = {
		.features = { .host_flows = UINT32_MAX,
			      .host_share = UINT32_MAX,
			      .host_inbound = UINT32_MAX },
	};
	struct bpf_object *object CLEANUP(close_object) = NULL;

	return object_open(&object, OBJECT_CONTROL, maps, &unlimited)
		       ?: object_load(object)
		       ?: object_keep_program(object, "xnat_control");
}

int tc_programs_load(struct tc_programs *programs, const struct maps *maps,
		     const struct prog_config *prog)
{
	struct bpf_object *object CLEANUP(close_object) = NULL;
	int error = object_open(&object, OBJECT_TC, maps, prog)
			    ?: object_load(object);

	if (error)
		return error;

	programs->ingress_fd =
		object_keep_program(object, ingress_program_name(prog));
	if (programs->ingress_fd < 0)
		return programs->ingress_fd;
	programs->egress_fd = object_keep_program(object, "xnat_egress");
	if (programs->egress_fd < 0)
		return programs->egress_fd;
	return maps_bind(maps, programs->ingress_fd)
		       ?: maps_bind(maps, programs->egress_fd);
}
