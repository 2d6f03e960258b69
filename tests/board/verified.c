// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints each loaded BPF program's name and how many instructions the verifier
 * walked in it, which Debian 12's bpftool does not show.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	__u32 id = 0;

	while (!bpf_prog_get_next_id(id, &id)) {
		struct bpf_prog_info info = {};
		__u32 size = sizeof(info);
		int fd = bpf_prog_get_fd_by_id(id);

		if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &size))
			err(1, "program %u", id);
		printf("%s %u\n", info.name, info.verified_insns);
		close(fd);
	}
	if (errno != ENOENT)
		err(1, "listing programs");
	return 0;
}
