// SPDX-License-Identifier: GPL-2.0-only
/* Searching, reading and writing the interface list. */
#include "topology/iflist.h"

#include "topology/reasons.h"
#include "util/report.h"

void iflist_free(struct iflist *iflist)
{
	VECTOR_FREE(*iflist);
	iflist->named = 0;
}

static int compare_ifindex(const void *a, const void *b)
{
	const struct xnat_attachment *left = a, *right = b;

	return (left->ifindex > right->ifindex) -
	       (left->ifindex < right->ifindex);
}

struct xnat_attachment *iflist_find(const struct iflist *iflist,
				    uint32_t ifindex)
{
	if (!ifindex || !iflist->items)
		return NULL;
	for (size_t i = 0; i < iflist->named; i++)
		if (iflist->items[i].ifindex == ifindex)
			return &iflist->items[i];
	return bsearch(&(struct xnat_attachment){ .ifindex = ifindex },
		       iflist->items + iflist->named,
		       iflist->count - iflist->named, sizeof(*iflist->items),
		       compare_ifindex);
}

bool iflist_is_discovered(const struct iflist *iflist,
			  const struct xnat_attachment *iface)
{
	return iface >= iflist->items + iflist->named;
}

static int append(struct iflist *iflist, const struct xnat_attachment *given)
{
	if (!VECTOR_PUSH(*iflist, *given))
		return fail_with(-ENOMEM, "cannot list the interfaces");
	return 0;
}

void iflist_sort(struct iflist *iflist)
{
	if (iflist->items)
		qsort(iflist->items + iflist->named,
		      iflist->count - iflist->named, sizeof(*iflist->items),
		      compare_ifindex);
}

int iflist_add_changes(struct iflist *iflist, uint32_t ifindex, uint8_t changes)
{
	struct xnat_attachment *known = iflist_find(iflist, ifindex);
	int error;

	if (known) {
		known->changes |= changes;
		return 0;
	}
	error = append(iflist, &(struct xnat_attachment){
				       .ifindex = ifindex,
				       .mode = XNAT_MODE_TC,
				       .reason = REASON_MISSING,
				       .changes = changes,
			       });
	iflist_sort(iflist);
	return error;
}

int iflist_read(struct iflist *iflist, const struct xnat_instance *record,
		const struct maps *maps)
{
	struct xnat_attachment found;
	int error = 0;

	iflist_free(iflist);
	for (uint32_t i = 0; !error && i < record->attachment_count; i++)
		error = append(iflist, &record->attachments[i]);
	iflist->named = iflist->count;
	for (uint32_t i = 0;
	     !error && !map_read(maps, MAP_FOUND, i, &found) && found.ifindex;
	     i++)
		error = append(iflist, &found);
	return error;
}

int iflist_write(const struct iflist *iflist, struct xnat_instance *record,
		 const struct maps *maps)
{
	const uint32_t found = (uint32_t)(iflist->count - iflist->named);
	int error = 0;

	record->attachment_count = (uint32_t)iflist->named;
	for (size_t i = 0; i < iflist->named; i++)
		record->attachments[i] = iflist->items[i];
	if (maps->fd[MAP_FOUND] < 0)
		return 0;
	for (uint32_t i = 0; i < found && !error; i++)
		error = map_write(maps, MAP_FOUND, i,
				  &iflist->items[iflist->named + i]);
	return error
		       ?: map_write(maps, MAP_FOUND, found,
				    &(struct xnat_attachment){});
}
