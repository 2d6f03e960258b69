/* SPDX-License-Identifier: GPL-2.0-only */
/* The BPF objects inside the binary, and loading their programs. */
#pragma once

#include <xnat/config.h>

#include "datapath/maps.h"

struct bpf_object;

enum object {
	OBJECT_CONTROL,
	OBJECT_TC,
	OBJECT_XDP
};

/* Opens an object that will use `maps`, and load what `features` need. */
int object_open(struct bpf_object **object, enum object which,
		const struct maps *maps, const struct xnat_features *features);
const char *xdp_program_name(const struct xnat_features *features);
/* Equal digests mean that an attached XDP program need not be replaced. */
uint32_t xdp_digest(const struct maps *maps,
		    const struct xnat_features *features);

/*
 * Loads the control program, and makes whichever of `maps` are missing, for a
 * table of `max_flows`. Returns the program's descriptor.
 */
int control_load(struct maps *maps, uint32_t max_flows);

struct tc_programs {
	int ingress_fd;
	int egress_fd;
};

int tc_programs_load(struct tc_programs *programs, const struct maps *maps,
		     const struct xnat_features *features);
