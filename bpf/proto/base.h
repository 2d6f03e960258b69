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

#define INLINE static __always_inline __attribute__((unused))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* For fields that another CPU changes, where the number of accesses matters. */
#define ONCE(field) (*(volatile typeof(field) *)&(field))

#define AF_INET 2
#define AF_INET6 10
#define CLOCK_SLACK (1U << 16)

/* In a section of its own, which the loader fills whole. */
const volatile struct xnat_features features SEC(".rodata.xnat");
/* Not read-only, or the verifier would follow each value in it. */
struct xnat_policy policy SEC(".data.xnat");

INLINE __u32 clock_now(void)
{
	return (__u32)bpf_jiffies64();
}

/* The time that rules expire by. */
INLINE __u32 rule_clock(void)
{
	return bpf_ktime_get_coarse_ns() >> XNAT_TICK_SHIFT;
}

/*
 * Whether more than `span` has passed since `then`. Another CPU may have
 * stamped `then` just after `now` was read; the slack keeps that from looking
 * like a whole turn of the clock.
 */
INLINE bool older_than(__u32 then, __u32 span, __u32 now)
{
	return now - then + CLOCK_SLACK > span + CLOCK_SLACK;
}
