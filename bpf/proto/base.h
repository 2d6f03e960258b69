/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What every program starts from. The i386 JIT sets the rules: no atomics, no
 * 64-bit division, and no BPF-to-BPF calls, so every function is inlined.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/pkt_cls.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include <xnat/config.h>
#include <xnat/outcomes.h>
#include <xnat/rules.h>

#define INLINE static __always_inline __attribute__((unused))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* For fields that another CPU changes, where the number of accesses matters. */
#define ONCE(field) (*(volatile typeof(field) *)&(field))

/* The table's test runs natively: it has libc's headers, and sets the features itself. */
#ifdef __bpf__
#define AF_INET 2
#define AF_INET6 10
#define SET_AT_LOAD const volatile
#else
#define SET_AT_LOAD
#endif

/* In a section of its own, which the loader fills whole. */
SET_AT_LOAD struct xnat_features features SEC(".rodata.xnat");
/* Not read-only, or the verifier would follow each value in it. */
struct xnat_lists lists SEC(".data.xnat");

/* The time that rules expire by. */
INLINE __u32 rule_clock(void)
{
	return bpf_ktime_get_coarse_ns() >> XNAT_TICK_SHIFT;
}
