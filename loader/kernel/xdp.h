/* SPDX-License-Identifier: GPL-2.0-only */
/* An interface's XDP hook, through libxdp, which shares it where it can. */
#pragma once

#include <linux/bpf.h>

#include "kernel/network.h"

struct xdp_program;

struct xdp_state {
	uint32_t id; /* of xnat's program, or 0 */
	enum xnat_mode mode; /* of whatever is attached; TC if nothing */
	uint32_t other_id; /* a program that has the hook to itself, or 0 */
	char other_name[BPF_OBJ_NAME_LEN];
	bool alone; /* not under libxdp's dispatcher */
	bool several; /* a reload was killed with two of xnat's programs there */
};

void xdp_query(const struct device *dev, struct xdp_state *state);

/* Does not report: the caller may have another mode to try. */
int xdp_attach(struct device *dev, struct xdp_program *program,
	       enum xnat_mode mode);
/* The same on an empty hook, without libxdp, so that no other program can join. */
int xdp_attach_alone(struct device *dev, int program_fd, enum xnat_mode mode);

/* Removes xnat's program, if it is there. */
int xdp_detach(const struct device *dev);
/* Removes xnat's other programs from a dispatcher that `current` has joined. */
int xdp_detach_former(const struct device *dev,
		      const struct xdp_program *current);
/* A command that was killed may have left a dispatcher pinned, with its programs. */
void xdp_unpin_detached(const struct device *dev);
/* For a program that is alone, which libxdp has no call for. Does not report. */
int xdp_replace(const struct device *dev, const struct xdp_state *state,
		int program_fd);
