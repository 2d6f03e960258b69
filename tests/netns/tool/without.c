// SPDX-License-Identifier: GPL-2.0-only
/*
 * probe without-bpf COMMAND...
 * probe without-tcx COMMAND...
 *
 * Runs the command as if the kernel had been built without CONFIG_BPF_SYSCALL, or
 * were older than tcx. Nothing else here uses the bpf() commands that tcx does.
 */
#include <err.h>
#include <errno.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe.h"

#define LOAD(field) \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF_EQUAL(value, then, otherwise) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, then, otherwise)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static int run_filtered(struct sock_filter *rules, unsigned short count,
			char **command)
{
	struct sock_fprog filter = { count, rules };

	must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "seccomp");
	execvp(command[0], command);
	err(EXIT_BROKEN, "%s", command[0]);
}

int without_bpf(char **command)
{
	struct sock_filter rules[] = {
		LOAD(nr),
		IF_EQUAL(SYS_bpf, 0, 1),
		RETURN(SECCOMP_RET_ERRNO | ENOSYS),
		RETURN(SECCOMP_RET_ALLOW),
	};

	return run_filtered(rules, sizeof(rules) / sizeof(rules[0]), command);
}

int without_tcx(char **command)
{
	struct sock_filter rules[] = {
		LOAD(nr),
		IF_EQUAL(SYS_bpf, 0, 5),
		LOAD(args[0]),
		IF_EQUAL(BPF_PROG_ATTACH, 2, 0),
		IF_EQUAL(BPF_PROG_DETACH, 1, 0),
		IF_EQUAL(BPF_PROG_QUERY, 0, 1),
		RETURN(SECCOMP_RET_ERRNO | EINVAL),
		RETURN(SECCOMP_RET_ALLOW),
	};

	return run_filtered(rules, sizeof(rules) / sizeof(rules[0]), command);
}
