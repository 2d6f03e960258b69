/* SPDX-License-Identifier: GPL-2.0-only */
/* Making a saved flow one of the running instance's, or saying why not. */
#pragma once

#include "apply/revalidate.h"
#include "snapshot/record.h"

enum fate {
	FATE_RESTORED,
	FATE_EXPIRED,
	FATE_PRESENT,
	FATE_CLASHING,
	FATE_RULED_OUT,
	FATE_NO_INTERFACE,
	FATE_NO_IPV6,
	FATE_NO_ROOM,
	FATES,
};

struct revival {
	const struct instance *instance;
	struct present present;
	struct xnat_config config; /* only its times */
	uint32_t now;
	uint64_t downtime_ms;
	/* For each of the file's interfaces. */
	uint32_t *ifindexes;
	struct xnat_link *links; /* zeros for one that is not there */
};

/* The instance's table must be open, and its lock held until the close. */
int revival_open(struct revival *revival, const struct instance *instance,
		 const struct saved_head *head, uint64_t downtime_ms);
void revival_close(struct revival *revival);

/* Changes nothing but `saved`, which FATE_RESTORED leaves ready to be entered. */
enum fate revival_prepare(const struct revival *revival,
			  struct saved_flow *saved);
/* Prepares and enters it. Returns its fate, or a negative errno. */
int revival_enter(const struct revival *revival, struct saved_flow *saved);
