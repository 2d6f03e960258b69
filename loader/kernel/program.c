// SPDX-License-Identifier: GPL-2.0-only
/* Reading bpf_prog_info, and waiting for running programs. */
#include "kernel/program.h"

#include <sys/syscall.h>

#include <bpf/bpf.h>
#include <linux/membarrier.h>

int program_info_by_fd(int fd, struct program_info *info)
{
	struct bpf_prog_info raw = {
		.nr_map_ids = MAX_PROGRAM_MAPS,
		.map_ids = (uintptr_t)info->map_ids,
	};
	uint32_t size = sizeof(raw);
	int error;

	*info = (struct program_info){};
	error = bpf_obj_get_info_by_fd(fd, &raw, &size);
	if (error)
		return error;
	info->id = raw.id;
	info->jited = raw.jited_prog_len;
	info->map_count = MIN(raw.nr_map_ids, MAX_PROGRAM_MAPS);
	SET_TEXT(info->name, raw.name);
	return 0;
}

int program_info_by_id(uint32_t id, struct program_info *info)
{
	AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(id);

	return fd < 0 ? fd : program_info_by_fd(fd, info);
}

bool is_xnat_name(const char *name)
{
	return strncmp(name, "xnat_", strlen("xnat_")) == 0;
}

/* It waits for an RCU grace period, which no running program outlasts. */
void programs_synchronize(void)
{
	syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
}
