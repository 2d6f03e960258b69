/* SPDX-License-Identifier: GPL-2.0-only */
/* The datapath under test: its programs, and the maps that they share. */
#pragma once

#include "datapath/gc.h"
#include "datapath/objects.h"
#include "variants.h"

#define MAX_FLOWS 256
#define OFFLOAD_TAG 0x7a67c0de

struct xdp_object {
	struct bpf_object *object;
	uint32_t digest;
	int fd;
};

struct programs {
	struct xdp_object xdp, encap;
	struct tc_programs tc;
	int rules_fd;
};

struct router {
	struct maps maps;
	struct table table;
	struct xnat_table empty_table;
	enum variant variant;
	struct settings settings;
	const struct programs *programs;
	/* A test may change these two, and then calls router_publish. */
	struct xnat_config config;
	struct xnat_link links[OTHER];
};

extern struct router router;

/* Says why, if the kernel refuses. */
bool router_create(void);
void router_destroy(void);
/* Empties the maps, and configures them as a load of the variant would. */
void router_reset(enum variant variant);
void router_publish(void);

void set_max_flows(uint32_t max_flows);
uint32_t flows_used(void);
