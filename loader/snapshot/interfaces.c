// SPDX-License-Identifier: GPL-2.0-only
/* Matching saved interfaces to running ones, by name and then by role. */
#include "snapshot/interfaces.h"

static bool is_same_interface(const struct xnat_attachment *link,
			      const struct saved_interface *interface)
{
	return link->role == interface->role &&
	       strcmp(link->name, interface->name) == 0;
}

static bool is_named(const struct xnat_attachment *link,
		     const struct saved_head *head)
{
	for_each_item(interface, head->interfaces)
		if (is_same_interface(link, interface))
			return true;
	return false;
}

static uint32_t ifindex_of(const struct xnat_attachment *link)
{
	return link->ifindex ?: XNAT_NO_IFINDEX;
}

/* The one interface of a role that the file does not name, or 0. */
static uint32_t only_other(const struct instance *instance,
			   const struct saved_head *head, enum xnat_role role)
{
	uint32_t found = 0;

	for_each_attachment(link, instance) {
		if (link->role != role || is_named(link, head))
			continue;
		if (found)
			return 0;
		found = ifindex_of(link);
	}
	return found;
}

static uint32_t match_interface(const struct instance *instance,
				const struct saved_interface *interface,
				uint32_t other)
{
	for_each_attachment(link, instance)
		if (is_same_interface(link, interface))
			return ifindex_of(link);
	if (settings_role_of(&instance->settings, interface->name) !=
	    interface->role)
		return other;
	/* It fits a pattern. A redial may rename a WAN, but a LAN is its own. */
	return interface->role == XNAT_WAN && other ? other : XNAT_NO_IFINDEX;
}

void saved_interfaces_match(const struct instance *instance,
			    const struct saved_head *head, uint32_t *ifindexes)
{
	const uint32_t lan = only_other(instance, head, XNAT_LAN);
	const uint32_t wan = only_other(instance, head, XNAT_WAN);

	for_each_item(interface, head->interfaces)
		*ifindexes++ = match_interface(
			instance, interface,
			interface->role == XNAT_LAN ? lan : wan);
}
