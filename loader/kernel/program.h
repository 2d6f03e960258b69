/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kernel says of a loaded BPF program. */
#pragma once

#include <linux/bpf.h>

#include "util/util.h"

#define MAX_PROGRAM_MAPS 64

struct program_info {
	uint32_t id;
	char name[BPF_OBJ_NAME_LEN];
	bool jited;
	uint32_t map_ids[MAX_PROGRAM_MAPS];
	uint32_t map_count;
};

/* These return a negative errno without a report: programs come and go. */
int program_info_by_fd(int fd, struct program_info *info);
int program_info_by_id(uint32_t id, struct program_info *info);

bool is_xnat_name(const char *name);

/* Waits until every program run that has begun has finished. */
void programs_synchronize(void);
