// SPDX-License-Identifier: GPL-2.0-only
#include "topology/iflist.h"

#include "topology/reasons.h"
#include "util/report.h"

void roster_free(struct roster *roster)
{
	VECTOR_FREE(*roster);
	roster->named = 0;
}

static int compare_ifindex(const void *ifindex, const void *attachment)
{
	const uint32_t left = *(const uint32_t *)ifindex;
	const uint32_t right =
		((const struct xnat_attachment *)attachment)->ifindex;

	return (left > right) - (left < right);
}

struct xnat_attachment *roster_find(const struct roster *roster,
				    uint32_t ifindex)
{
	if (!ifindex || !roster->items)
		return NULL;
	for (size_t i = 0; i < roster->named; i++)
		if (roster->items[i].ifindex == ifindex)
			return &roster->items[i];
	return bsearch(&ifindex, roster->items + roster->named,
		       roster->count - roster->named, sizeof(*roster->items),
		       compare_ifindex);
}

bool roster_has_found(const struct roster *roster,
		      const struct xnat_attachment *attachment)
{
	return attachment >= roster->items + roster->named;
}

static int append(struct roster *roster, const struct xnat_attachment *given)
{
	struct xnat_attachment *added = VECTOR_ADD(*roster);

	if (!added)
		return fail_with(-ENOMEM, "cannot list the interfaces");
	*added = *given;
	return 0;
}

static int compare_attachments(const void *left, const void *right)
{
	return compare_ifindex(&((const struct xnat_attachment *)left)->ifindex,
			       right);
}

void roster_sort(struct roster *roster)
{
	if (roster->items)
		qsort(roster->items + roster->named,
		      roster->count - roster->named, sizeof(*roster->items),
		      compare_attachments);
}

int roster_add_changes(struct roster *roster, uint32_t ifindex, uint8_t changes)
{
	struct xnat_attachment *known = roster_find(roster, ifindex);
	int error;

	if (known) {
		known->changes |= changes;
		return 0;
	}
	error = append(roster, &(struct xnat_attachment){
				       .ifindex = ifindex,
				       .mode = XNAT_MODE_TC,
				       .reason = REASON_MISSING,
				       .changes = changes,
			       });
	roster_sort(roster);
	return error;
}

int roster_read(struct roster *roster, const struct xnat_instance *record,
		const struct maps *maps)
{
	struct xnat_attachment found;
	int error = 0;

	roster_free(roster);
	for (uint32_t i = 0; !error && i < record->attachment_count; i++)
		error = append(roster, &record->attachments[i]);
	roster->named = roster->count;
	for (uint32_t i = 0;
	     !error && !map_read(maps, MAP_FOUND, i, &found) && found.ifindex;
	     i++)
		error = append(roster, &found);
	return error;
}

int roster_write(const struct roster *roster, struct xnat_instance *record,
		 const struct maps *maps)
{
	const uint32_t found = (uint32_t)(roster->count - roster->named);
	int error = 0;

	record->attachment_count = (uint32_t)roster->named;
	for (size_t i = 0; i < roster->named; i++)
		record->attachments[i] = roster->items[i];
	if (maps->fd[MAP_FOUND] < 0)
		return 0;
	for (uint32_t i = 0; i < found && !error; i++)
		error = map_write(maps, MAP_FOUND, i,
				  &roster->items[roster->named + i]);
	return error
		       ?: map_write(maps, MAP_FOUND, found,
				    &(struct xnat_attachment){});
}
