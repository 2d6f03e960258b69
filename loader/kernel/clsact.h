/* SPDX-License-Identifier: GPL-2.0-only */
/* The filters in an interface's clsact qdisc: xnat's, and other tools'. */
#pragma once

#include "kernel/devices.h"
#include "kernel/tc_hook.h"

/* Sets `*made` if there was no clsact before. */
int clsact_add(const struct device *dev, bool *made);
void clsact_remove_if_empty(const struct device *dev);

/* The id of the program in xnat's filter for that job, or 0. */
uint32_t clsact_find(const struct device *dev, enum tc_side side,
		     enum tc_job job);
struct tc_other clsact_first_other(const struct device *dev, enum tc_side side);

/* Adds the filter ahead of all others, or replaces its program with no gap. */
int clsact_attach(const struct device *dev, enum tc_side side, enum tc_job job,
		  int program_fd);
/* It is no error if there is none. */
int clsact_detach(const struct device *dev, enum tc_side side, enum tc_job job);

/* Whether another's filter, such as a redirect or a policer, wants every packet. */
bool clsact_diverts(const struct device *dev, enum tc_side side,
		    struct nl_sock *socket);
/* Whether a TC event may have removed a filter of xnat's, or put one ahead. */
bool clsact_event_displaces(const struct nlmsghdr *event);
