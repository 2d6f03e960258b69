// SPDX-License-Identifier: GPL-2.0-only
/* Checking and dropping capabilities. */
#include "kernel/privilege.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

#include <bpf/bpf.h>
#include <linux/capability.h>

#include "util/report.h"

struct capabilities {
	struct __user_cap_data_struct word[_LINUX_CAPABILITY_U32S_3];
};

/* `call` is SYS_capget or SYS_capset. */
static int cap_syscall(long call, struct capabilities *held)
{
	struct __user_cap_header_struct header = {
		.version = _LINUX_CAPABILITY_VERSION_3,
	};

	return syscall(call, &header, held->word) ? -errno : 0;
}

/* A program is found by its id, which the kernel allows to CAP_SYS_ADMIN only. */
int privilege_check(void)
{
	const uint32_t needed =
		CAP_TO_MASK(CAP_NET_ADMIN) | CAP_TO_MASK(CAP_SYS_ADMIN);
	struct capabilities held = {};
	uint32_t id;
	int error;

	if (cap_syscall(SYS_capget, &held) ||
	    (held.word[0].effective & needed) != needed)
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

/*
 * CAP_SYS_ADMIN opens programs and maps by id, and stands in for CAP_BPF and
 * CAP_PERFMON. CAP_NET_ADMIN attaches, and writes the sysctls. CAP_NET_RAW
 * watches for the PPPoE probe. The files in /run and /sys are root's own.
 */
static uint32_t monitor_needs(void)
{
	return CAP_TO_MASK(CAP_SYS_ADMIN) | CAP_TO_MASK(CAP_NET_ADMIN) |
	       CAP_TO_MASK(CAP_NET_RAW) |
	       (geteuid() ? CAP_TO_MASK(CAP_DAC_OVERRIDE) : 0);
}

/* Without CAP_SETPCAP this does nothing, and no_new_privs has to do. */
static void narrow_bounding_set(uint32_t kept)
{
	for (unsigned long cap = 0; prctl(PR_CAPBSET_READ, cap) >= 0; cap++)
		if (CAP_TO_INDEX(cap) || !(kept & CAP_TO_MASK(cap)))
			prctl(PR_CAPBSET_DROP, cap);
}

int privilege_drop(void)
{
	const uint32_t kept = monitor_needs();
	struct capabilities held = {};
	const int error = cap_syscall(SYS_capget, &held);

	if (error)
		return error;
	narrow_bounding_set(kept);
	held = (struct capabilities){ { {
		.effective = held.word[0].effective & kept,
		.permitted = held.word[0].permitted & kept,
		.inheritable = held.word[0].inheritable & kept,
	} } };
	if (cap_syscall(SYS_capset, &held) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL))
		return -errno;
	return 0;
}
