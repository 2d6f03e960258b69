/* SPDX-License-Identifier: GPL-2.0-only */
/* Naming the netfilter rule at fault, and the command that fixes it. */
#pragma once

#include "doctor/doctor.h"

/* Names the rule or policy, as the subject of a sentence. */
const char *name_culprit(struct doctor *doctor, const struct culprit *culprit);
/* Accepts as late as it can, so that the administrator's earlier rules still count. */
const char *accept_command(struct doctor *doctor, const struct culprit *culprit,
			   const char *for_nft, const char *for_iptables);
const char *delete_command(struct doctor *doctor,
			   const struct culprit *culprit);
