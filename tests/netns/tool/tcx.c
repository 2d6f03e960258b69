// SPDX-License-Identifier: GPL-2.0-only
/*
 * probe tcx do=list dev=NAME side=ingress|egress
 * probe tcx do=append|prepend dev=NAME side=... verdict=NUMBER
 * probe tcx do=clear dev=NAME side=...
 *
 * What another tool would do with tcx, which Debian 12's tc and bpftool cannot.
 * list prints each program's name and id, as they run, and nothing if the kernel
 * has no tcx. append and prepend attach foreign_tcx, which returns the verdict.
 * clear detaches every program.
 */
#include <err.h>
#include <errno.h>
#include <linux/bpf.h>
#include <net/if.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe.h"

#define TCX_INGRESS 46
#define TCX_EGRESS 47
#define TCX_BEFORE (1U << 3)
#define MOST_PROGRAMS 64

static uint32_t ifindex, attach_type;
static union bpf_attr attr;

/* The kernel refuses a byte that it does not expect, so each call ends with none. */
static int bpf(enum bpf_cmd command, union bpf_attr *result)
{
	const long status = syscall(SYS_bpf, command, &attr, sizeof(attr));

	if (result)
		*result = attr;
	memset(&attr, 0, sizeof(attr));
	return (int)status;
}

static uint32_t query(uint32_t ids[MOST_PROGRAMS])
{
	union bpf_attr result;

	attr.query.target_fd = ifindex;
	attr.query.attach_type = attach_type;
	attr.query.prog_ids = (uintptr_t)ids;
	attr.query.prog_cnt = MOST_PROGRAMS;
	if (!bpf(BPF_PROG_QUERY, &result))
		return result.query.prog_cnt;
	if (errno != EINVAL)
		err(EXIT_BROKEN, "query");
	return 0;
}

static int open_program(uint32_t id)
{
	attr.prog_id = id;
	return (int)must(bpf(BPF_PROG_GET_FD_BY_ID, NULL), "open");
}

static void print_program(int fd)
{
	struct bpf_prog_info info = { 0 };

	attr.info.bpf_fd = fd;
	attr.info.info_len = sizeof(info);
	attr.info.info = (uintptr_t)&info;
	must(bpf(BPF_OBJ_GET_INFO_BY_FD, NULL), "info");
	printf("%s %u\n", info.name, info.id);
}

static void change(enum bpf_cmd command, int fd, uint32_t flags)
{
	attr.target_fd = ifindex;
	attr.attach_bpf_fd = fd;
	attr.attach_type = attach_type;
	attr.attach_flags = flags;
	must(bpf(command, NULL), "tcx");
}

static int load(int32_t verdict)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = verdict },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	attr.prog_type = BPF_PROG_TYPE_SCHED_CLS;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = sizeof(code) / sizeof(code[0]);
	attr.license = (uintptr_t) "GPL";
	snprintf(attr.prog_name, sizeof(attr.prog_name), "foreign_tcx");
	return (int)must(bpf(BPF_PROG_LOAD, NULL), "load");
}

int tcx(void)
{
	const char *action = arg_text("do", NULL);
	const int32_t verdict = (int32_t)arg_number("verdict", 0);
	uint32_t ids[MOST_PROGRAMS] = { 0 }, count;

	ifindex = if_nametoindex(arg_text("dev", NULL));
	attach_type = strcmp(arg_text("side", NULL), "ingress") != 0
			      ? TCX_EGRESS
			      : TCX_INGRESS;
	args_done();
	count = query(ids);
	if (!strcmp(action, "append"))
		change(BPF_PROG_ATTACH, load(verdict), 0);
	else if (!strcmp(action, "prepend"))
		change(BPF_PROG_ATTACH, load(verdict), TCX_BEFORE);
	else if (!strcmp(action, "list"))
		for (uint32_t i = 0; i < count; i++)
			print_program(open_program(ids[i]));
	else if (!strcmp(action, "clear"))
		for (uint32_t i = 0; i < count; i++)
			change(BPF_PROG_DETACH, open_program(ids[i]), 0);
	else
		errx(EXIT_BROKEN, "do=%s is unknown", action);
	return 0;
}
