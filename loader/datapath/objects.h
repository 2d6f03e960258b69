/* SPDX-License-Identifier: GPL-2.0-only */
/* The BPF objects inside the binary, and loading their programs. */
#pragma once

#include <bpf/libbpf.h>

#include "datapath/maps.h"
#include "datapath/prog_config.h"

DEFINE_CLEANUP(close_object, struct bpf_object, bpf_object__close)

enum object {
	OBJECT_MAPS,
	OBJECT_CONTROL,
	OBJECT_TC,
	OBJECT_XDP,
	OBJECT_XDP_ENCAP, /* for XDP, in place of the plain one */
	OBJECT_PAUSE,
};

/* Opens an object that will use `maps`, and load the programs that `prog` needs. */
int object_open(struct bpf_object **object, enum object which,
		const struct maps *maps, const struct prog_config *prog);
int object_set_section(struct bpf_object *object, const char *name,
		       const void *value, size_t size);
/* Reports why, if the kernel refuses. */
int object_load(struct bpf_object *object);
/* Returns a descriptor that outlasts the object. */
int object_keep_program(const struct bpf_object *object, const char *name);
enum object xdp_object_for(const struct maps *maps);
const char *xdp_program_name(const struct maps *maps, bool stateless,
			     bool trusts);
/* Equal digests mean that an attached XDP program need not be replaced. */
uint32_t xdp_digest(const struct maps *maps, const struct prog_config *prog);

/* Creates those of `maps` that are missing, or do not fit `sizes`. */
int maps_create(struct maps *maps, const struct map_sizes *sizes);
/* Returns the descriptor of a control program for these maps. */
int control_load(const struct maps *maps);

struct tc_programs {
	int ingress_fd;
	int egress_fd;
};

int tc_programs_load(struct tc_programs *programs, const struct maps *maps,
		     const struct prog_config *prog);
