/* SPDX-License-Identifier: GPL-2.0-only */
/* What a file of saved flows holds, and the bytes of each part. */
#pragma once

#include <xnat/instance.h>
#include <xnat/outcomes.h>

#include "util/util.h"

/* An offloaded end, on an interface that has since gone. */
#define SAVED_GONE 0xffff
#define SAVED_MAX_INTERFACES (SAVED_GONE - 1)

#define SAVED_HEAD_SIZE 11
#define SAVED_INTERFACE_SIZE (XNAT_NAME_SIZE + 1)
#define SAVED_FLOW4_SIZE 75
#define SAVED_FLOW6_SIZE 123

struct saved_interface {
	char name[XNAT_NAME_SIZE];
	enum xnat_role role;
};

struct saved_head {
	uint64_t time_ms; /* since 1970, by the saver's clock */
	enum xnat_filtering filtering;
	VECTOR(struct saved_interface) interfaces;
};

struct saved_flow {
	/*
	 * An end's `ifindex` is 0, SAVED_GONE, or 1 + an index into the head's
	 * interfaces. `seen`, `kernel_seen` and `state` are unused.
	 */
	struct xnat_flow flow;
	struct xnat_addresses6 addresses;
	struct xnat_count counts[XNAT_SIDES];
	uint32_t idle_ms; /* at the head's time */
};

void saved_head_free(struct saved_head *head);

/* Each unpacking returns NULL, or the name of a field that cannot be right. */
void saved_head_pack(uint8_t *at, const struct saved_head *head);
const char *saved_head_unpack(const uint8_t *at, struct saved_head *head,
			      size_t *interface_count);

void saved_interface_pack(uint8_t *at, const struct saved_interface *interface);
const char *saved_interface_unpack(const uint8_t *at,
				   struct saved_interface *interface);

/* The size of the flow that begins with this byte, or 0 if none does. */
size_t saved_flow_size(uint8_t first);
void saved_flow_pack(uint8_t *at, const struct saved_flow *saved);
const char *saved_flow_unpack(const uint8_t *at, struct saved_flow *saved);
