/* SPDX-License-Identifier: GPL-2.0-only */
/* xnat's two filters in an interface's clsact qdisc. */
#pragma once

#include "kernel/netlink.h"
#include "kernel/network.h"

enum tc_side {
	TC_INGRESS,
	TC_EGRESS
};

/* The id of the program in xnat's filter, or 0. */
uint32_t tc_program(const struct device *dev, enum tc_side side);

/* Sets `*made` if there was no clsact before. */
int tc_add_clsact(const struct device *dev, bool *made);

/* Adds the filter, or replaces its program with no gap. */
int tc_attach(const struct device *dev, enum tc_side side, int program_fd);

/* Puts a second egress filter ahead of xnat's, and takes it away if it is there. */
int tc_pause(const struct device *dev, int program_fd);
void tc_resume(const struct device *dev);

/* With `and_clsact`, the qdisc goes too unless others have filters in it. */
int tc_detach(const struct device *dev, bool and_clsact);

/* Whether another's filter, such as a redirect or a policer, wants every packet. */
bool tc_diverts(const struct device *dev, enum tc_side side,
		struct nl_sock *socket);
