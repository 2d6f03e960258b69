// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/pause.h"

#include <sys/syscall.h>
#include <time.h>

#include <bpf/bpf.h>
#include <linux/membarrier.h>
#include <linux/pkt_cls.h>

#include <xnat/outcomes.h>

#include "report.h"

#define LAPSE_SECONDS 5
#define NS_PER_SECOND UINT64_C(1000000000)
/* As in bpf/send.h. */
#define TAG_FIELD cb[4]

#define INSN(...) ((struct bpf_insn){ __VA_ARGS__ })
#define SET(to, value) INSN(BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value)
#define COPY(to, from) INSN(BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0)
#define ADD(to, value) INSN(BPF_ALU64 | BPF_ADD | BPF_K, to, 0, 0, value)
#define SET_WIDE(to, kind, value)                                       \
	INSN(BPF_LD | BPF_DW | BPF_IMM, to, kind, 0, (int32_t)(value)), \
		INSN(0, 0, 0, 0, (int32_t)((uint64_t)(value) >> 32))
#define CALL(helper) INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper)
#define RETURN(value) SET(R0, value), INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)
#define READ_SKB(to, field)                      \
	INSN(BPF_LDX | BPF_MEM | BPF_W, to, SKB, \
	     offsetof(struct __sk_buff, field), 0)
/* Each of these skips the two instructions of a RETURN. */
#define RETURN_IF_EQUAL(reg, value, result)                             \
	INSN(BPF_JMP32 | BPF_JNE | BPF_K, reg, 0, 2, (int32_t)(value)), \
		RETURN(result)
#define RETURN_UNLESS(test, left, right, result) \
	INSN(BPF_JMP | (test), left, right, 2, 0), RETURN(result)
/* Adds R2 to a field of the count at R0. */
#define COUNT(field)                                             \
	INSN(BPF_LDX | BPF_MEM | BPF_DW, R1, R0,                 \
	     offsetof(struct xnat_count, field), 0),             \
		INSN(BPF_ALU64 | BPF_ADD | BPF_X, R1, R2, 0, 0), \
		INSN(BPF_STX | BPF_MEM | BPF_DW, R0, R1,         \
		     offsetof(struct xnat_count, field), 0)

enum {
	R0 = BPF_REG_0,
	R1 = BPF_REG_1,
	R2 = BPF_REG_2,
	SKB = BPF_REG_6,
	STACK = BPF_REG_10,
};

static uint64_t lapse_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return ((uint64_t)now.tv_sec + LAPSE_SECONDS) * NS_PER_SECOND +
	       (uint64_t)now.tv_nsec;
}

int pause_load(uint32_t carried_tag, int counters_fd)
{
	const uint64_t lapse = lapse_time();
	const int key = -(int)sizeof(uint32_t);
	const struct bpf_insn code[] = {
		COPY(SKB, R1),
		READ_SKB(R0, TAG_FIELD),
		RETURN_IF_EQUAL(R0, carried_tag, TC_ACT_UNSPEC),
		RETURN_IF_EQUAL(R0, ~carried_tag, TC_ACT_UNSPEC),
		READ_SKB(R0, ingress_ifindex),
		RETURN_IF_EQUAL(R0, 0, TC_ACT_UNSPEC),
		CALL(ktime_get_ns),
		SET_WIDE(R1, 0, lapse),
		RETURN_UNLESS(BPF_JLT | BPF_X, R0, R1, TC_ACT_UNSPEC),

		INSN(BPF_ST | BPF_MEM | BPF_W, STACK, 0, key,
		     XNAT_DROP_NO_FLOW),
		SET_WIDE(R1, BPF_PSEUDO_MAP_FD, counters_fd),
		COPY(R2, STACK),
		ADD(R2, key),
		CALL(map_lookup_elem),
		RETURN_UNLESS(BPF_JNE | BPF_K, R0, 0, TC_ACT_SHOT),
		SET(R2, 1),
		COUNT(packets),
		READ_SKB(R2, len),
		COUNT(bytes),
		RETURN(TC_ACT_SHOT),
	};
	const int fd = bpf_prog_load(BPF_PROG_TYPE_SCHED_CLS, "xnat_pause",
				     "GPL", code, ARRAY_SIZE(code), NULL);

	return fd < 0 ? fail_with(fd, "cannot load the program xnat_pause")
		      : fd;
}

/* It waits for an RCU grace period, which no running program outlasts. */
void pause_wait_for_stragglers(void)
{
	syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
}
