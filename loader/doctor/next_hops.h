/* SPDX-License-Identifier: GPL-2.0-only */
/* Findings about neighbours, which the checks and the trace share. */
#pragma once

#include "doctor/doctor.h"
#include "kernel/neighbours.h"

bool next_hop_fails(const struct arp_probe *probe);
/* `who` goes before the address, as in "The gateway". `id` is for a silent one. */
struct finding next_hop_finding(struct doctor *doctor,
				const struct arp_probe *probe, const char *id,
				const char *who);
/* `setting` names what points at the address, as the subject of a sentence. */
struct finding stray_target_finding(struct doctor *doctor, __be32 addr,
				    const char *setting);
