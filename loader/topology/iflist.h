/* SPDX-License-Identifier: GPL-2.0-only */
/* The interfaces that an instance has programs on, or is waiting for. */
#pragma once

#include <xnat/instance.h>

#include "datapath/maps.h"

/* First those that the owner named; then those found, in order of ifindex. */
struct roster {
	struct xnat_attachment *items;
	size_t count;
	size_t named;
};

void roster_free(struct roster *roster);
struct xnat_attachment *roster_find(const struct roster *roster,
				    uint32_t ifindex);
/* Whether xnat came upon it, as a port or by a pattern. */
bool roster_has_found(const struct roster *roster,
		      const struct xnat_attachment *attachment);

void roster_sort(struct roster *roster);
/* An interface that it lacks is entered with no role. */
int roster_add_changes(struct roster *roster, uint32_t ifindex,
		       uint8_t changes);

/* The named ones are kept in the record, and the others in xnat_found. */
int roster_read(struct roster *roster, const struct xnat_instance *record,
		const struct maps *maps);
int roster_write(const struct roster *roster, struct xnat_instance *record,
		 const struct maps *maps);
