/* SPDX-License-Identifier: GPL-2.0-only */
/* The interfaces that an instance has programs on, or is waiting for. */
#pragma once

#include <xnat/instance.h>

#include "datapath/maps.h"

/* First the named interfaces; then the discovered ones, in order of ifindex. */
struct iflist {
	struct xnat_attachment *items;
	size_t count;
	size_t named;
};

void iflist_free(struct iflist *iflist);
struct xnat_attachment *iflist_find(const struct iflist *iflist,
				    uint32_t ifindex);
/* Whether it was discovered, as a port or by a pattern, and not named. */
bool iflist_is_discovered(const struct iflist *iflist,
			  const struct xnat_attachment *iface);

void iflist_sort(struct iflist *iflist);
/* An interface that it lacks is entered with no role. */
int iflist_add_changes(struct iflist *iflist, uint32_t ifindex,
		       uint8_t changes);

/* The named ones are kept in the record, and the others in xnat_found. */
int iflist_read(struct iflist *iflist, const struct xnat_instance *record,
		const struct maps *maps);
int iflist_write(const struct iflist *iflist, struct xnat_instance *record,
		 const struct maps *maps);
