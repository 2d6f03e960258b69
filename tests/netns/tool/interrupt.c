// SPDX-License-Identifier: GPL-2.0-only
/*
 * probe kill-at POINT COMMAND...
 * probe hold-at POINT COMMAND...
 *
 * A point is the moment before a system call that may change something outside
 * the process, named by its kind and a count: new-filter.2. Each is printed as
 * "point NAME" when it is passed. At POINT, kill-at sends SIGKILL and succeeds;
 * hold-at prints "held" and stops until SIGCONT. Status 1 means that the command
 * ended before, or failed. Of the calls that bind a program to each map in turn,
 * only two count: before any is bound, and after some are. A tcx program counts as
 * a filter.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/ethtool.h>
#include <linux/net.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)
/* The kernel makes a write to a sysctl again and again while rtnl is held. */
#define ERESTARTNOINTR 513
#define MOST_KINDS 32

static pid_t child;

static void peek(uintptr_t address, void *to, size_t size)
{
	const struct iovec here = { to, size };
	const struct iovec there = { (void *)address, size };

	must(process_vm_readv(child, &here, 1, &there, 1, 0), "peek");
}

static const char *bpf_kind(uint64_t command)
{
	switch (command) {
	case BPF_MAP_UPDATE_ELEM:
	case BPF_MAP_DELETE_ELEM:
		return "map";
	case BPF_PROG_TEST_RUN:
		return "control";
	case BPF_PROG_BIND_MAP:
		return "bind";
	case BPF_PROG_ATTACH:
		return "new-filter";
	case BPF_PROG_DETACH:
		return "del-filter";
	case BPF_OBJ_PIN:
		return "pin";
	default:
		return NULL;
	}
}

static const char *message_kind(uintptr_t address)
{
	struct nlmsghdr header;

	peek(address, &header, sizeof(header));
	switch (header.nlmsg_type) {
	case RTM_NEWQDISC:
		return "new-qdisc";
	case RTM_DELQDISC:
		return "del-qdisc";
	case RTM_NEWTFILTER:
		return "new-filter";
	case RTM_DELTFILTER:
		return "del-filter";
	case RTM_SETLINK:
		return "xdp";
	case NFNL_SUBSYS_CTNETLINK << 8 | IPCTNL_MSG_CT_NEW:
	case NFNL_SUBSYS_CTNETLINK << 8 | IPCTNL_MSG_CT_DELETE:
		return "conntrack";
	default:
		return NULL;
	}
}

static const char *sendmsg_kind(uintptr_t address)
{
	struct msghdr message;
	struct iovec first;

	peek(address, &message, sizeof(message));
	peek((uintptr_t)message.msg_iov, &first, sizeof(first));
	return first.iov_len < sizeof(struct nlmsghdr)
		       ? NULL
		       : message_kind((uintptr_t)first.iov_base);
}

static const char *ioctl_kind(uint64_t request, uintptr_t argument)
{
	struct ifreq interface;
	uint32_t command;

	if (request != SIOCETHTOOL)
		return NULL;
	peek(argument, &interface, sizeof(interface));
	peek((uintptr_t)interface.ifr_data, &command, sizeof(command));
	return command == ETHTOOL_SFLAGS ? "ethtool" : NULL;
}

static const char *write_kind(int fd)
{
	char path[64], target[256] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", child, fd);
	must(readlink(path, target, sizeof(target) - 1), path);
	if (strstr(target, "/proc/sys/"))
		return "sysctl";
	if (strstr(target, "/sys/"))
		return "sysfs";
	return strstr(target, "/run/xnat/") ? "note" : NULL;
}

static bool exists(uintptr_t address)
{
	char path[256] = "";

	for (size_t i = 0; i < sizeof(path) - 1 && (!i || path[i - 1]); i++)
		peek(address + i, &path[i], 1);
	return !access(path, F_OK);
}

#ifdef SYS_socketcall
static const char *socketcall_kind(uint64_t call, uintptr_t address)
{
	uintptr_t arguments[2];

	if (call != SYS_SEND && call != SYS_SENDTO)
		return NULL;
	peek(address, arguments, sizeof(arguments));
	return message_kind(arguments[1]);
}
#endif

static const char *kind_of(uint64_t number, const uint64_t *arguments)
{
	switch (number) {
	case SYS_bpf:
		return bpf_kind(arguments[0]);
	case SYS_sendto:
		return message_kind(arguments[1]);
	case SYS_sendmsg:
		return sendmsg_kind(arguments[1]);
#ifdef SYS_socketcall
	case SYS_socketcall:
		return socketcall_kind(arguments[0], arguments[1]);
#endif
	case SYS_ioctl:
		return ioctl_kind(arguments[1], arguments[2]);
	case SYS_write:
	case SYS_pwrite64:
		return write_kind((int)arguments[0]);
	case SYS_openat:
		return arguments[2] & O_CREAT ? "create" : NULL;
#ifdef SYS_unlink
	case SYS_mkdir:
		return exists(arguments[0]) ? NULL : "file";
	case SYS_rmdir:
	case SYS_unlink:
		return exists(arguments[0]) ? "file" : NULL;
#endif
	case SYS_mkdirat:
		return exists(arguments[1]) ? NULL : "file";
	case SYS_unlinkat:
		return exists(arguments[1]) ? "file" : NULL;
	case SYS_kill:
		return "kill";
	case SYS_clone:
		return "fork";
	default:
		return NULL;
	}
}

static int count_kind(const char *kind)
{
	static const char *kinds[MOST_KINDS];
	static int counts[MOST_KINDS];
	int i = 0;

	while (kinds[i] && strcmp(kinds[i], kind) != 0)
		i++;
	kinds[i] = kind;
	return ++counts[i];
}

static bool is_at(const char *point)
{
	static bool restarts;
	static int binds;
	struct __ptrace_syscall_info call;
	const char *kind;
	char name[32];

	must(ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof(call), &call),
	     "ptrace");
	if (call.op == PTRACE_SYSCALL_INFO_EXIT)
		restarts = call.exit.rval == -ERESTARTNOINTR;
	if (call.op != PTRACE_SYSCALL_INFO_ENTRY || restarts)
		return false;
	kind = kind_of(call.entry.nr, call.entry.args);
	if (!kind)
		return false;
	binds = strcmp(kind, "bind") == 0 ? binds + 1 : 0;
	if (binds > 2)
		return false;
	snprintf(name, sizeof(name), "%s.%d", kind, count_kind(kind));
	printf("point %s\n", name);
	return !strcmp(name, point);
}

/* LeakSanitizer cannot work in a process that is traced. */
static void start(char **command)
{
	child = (pid_t)must(fork(), "fork");
	if (!child) {
		setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
		must(ptrace(PTRACE_TRACEME, 0, NULL, NULL), "ptrace");
		execv(command[0], command);
		err(EXIT_BROKEN, "%s", command[0]);
	}
	must(waitpid(child, NULL, 0), "waitpid");
	must(ptrace(PTRACE_SETOPTIONS, child, NULL,
		    PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL),
	     "ptrace");
}

static bool run_until(const char *point)
{
	for (long pending = 0;;) {
		int status;

		must(ptrace(PTRACE_SYSCALL, child, NULL, pending), "ptrace");
		must(waitpid(child, &status, 0), "waitpid");
		if (!WIFSTOPPED(status))
			return false;
		pending =
			WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
		if (!pending && is_at(point))
			return true;
	}
}

int interrupt(char **arguments, bool for_good)
{
	int status;

	setlinebuf(stdout);
	start(arguments + 1);
	if (!run_until(arguments[0]))
		errx(1, "it ended before %s", arguments[0]);
	if (for_good) {
		kill(child, SIGKILL);
	} else {
		puts("held");
		raise(SIGSTOP);
		must(ptrace(PTRACE_DETACH, child, NULL, NULL), "ptrace");
	}
	must(waitpid(child, &status, 0), "waitpid");
	return for_good ? 0 : status != 0;
}
