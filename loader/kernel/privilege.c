// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/privilege.h"

#include <sys/syscall.h>

#include <bpf/bpf.h>
#include <linux/capability.h>

#include "report.h"

/* A program is found by its id, which the kernel allows to CAP_SYS_ADMIN only. */
int privilege_check(void)
{
	const uint32_t needed =
		CAP_TO_MASK(CAP_NET_ADMIN) | CAP_TO_MASK(CAP_SYS_ADMIN);
	struct __user_cap_header_struct header = {
		.version = _LINUX_CAPABILITY_VERSION_3,
	};
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {};
	uint32_t id;
	int error;

	if (syscall(SYS_capget, &header, held) ||
	    (held[0].effective & needed) != needed)
		return fail(
			-EPERM,
			"permission denied: run as root (xnat needs CAP_NET_ADMIN and CAP_SYS_ADMIN)");

	error = bpf_prog_get_next_id(0, &id);
	if (error == -ENOSYS)
		return fail(
			error,
			"this kernel lacks the bpf() system call (CONFIG_BPF_SYSCALL)");
	if (error == -EPERM)
		return fail(
			error,
			"permission denied for bpf(): run as the machine's root, not a user namespace's, and allow it in seccomp");
	return 0;
}
