/* SPDX-License-Identifier: GPL-2.0-only */
/* What tcx and clsact have in common: the two hooks, and what runs on them. */
#pragma once

#include "util/util.h"

enum tc_side {
	TC_INGRESS,
	TC_EGRESS
};

enum tc_job {
	TC_MAIN, /* xnat's ingress or egress program */
	TC_PAUSE,
	/* These are attached only while tc_order.c moves the main program. */
	TC_DROP,
	TC_SKIP,
	TC_PASS,
	TC_OTHER, /* another tool's */
};

/* The first BPF program on a hook that is not xnat's. */
struct tc_other {
	bool exists;
	bool ahead; /* it runs before xnat's, and so may end the chain */
	uint32_t id; /* 0 for classic BPF */
};

static inline const char *tc_side_name(enum tc_side side)
{
	return side == TC_INGRESS ? "ingress" : "egress";
}
