// SPDX-License-Identifier: GPL-2.0-only
#include "monitor/reconcile.h"

#include "apply/attach.h"
#include "apply/nic_tuning.h"
#include "apply/publish.h"
#include "apply/revalidate.h"
#include "apply/sysctls.h"
#include "kernel/tc.h"
#include "topology/discover.h"
#include "topology/modes.h"
#include "util/report.h"

/* Returns whether the instance has room and programs for the links as they are. */
static bool compare_shapes(const struct instance *instance,
			   const struct network *network,
			   struct outlook *outlook)
{
	const struct shape has = maps_shape(&instance->maps);
	const struct shape needs =
		shape_needed(&instance->settings, &instance->roster, network);
	const bool fits = has.layered >= needs.layered &&
			  has.tunnels >= needs.tunnels &&
			  has.room >= needs.room;

	outlook->outgrown = !fits || has.ipv6 < needs.ipv6;
	outlook->shape = shape_joined(has, needs);
	/* Tunnels tend to come by the thousand, and each step is a load. */
	if (needs.room > has.room)
		outlook->shape.room *= 2;
	return fits;
}

static void leave_former(const struct instance *instance,
			 const struct roster *before,
			 const struct network *network)
{
	for_each_item(was, *before) {
		const struct device *device =
			network_device(network, was->ifindex);

		if (device)
			detach(device, was,
			       instance_attachment(instance, was->ifindex));
	}
}

/*
 * The datapath must know a link before its programs run, but must not take a
 * WAN for guarded until they do. So the programs come first: without its link,
 * the WAN is still a stranger that nothing is sent to.
 */
static void follow_link(struct instance *instance,
			struct xnat_attachment *attachment,
			const struct xnat_attachment *trusted,
			const struct device *device)
{
	const bool found = roster_has_found(&instance->roster, attachment);

	/* There may be thousands of these, so their filters are seldom checked. */
	if (found && trusted && trusted->role && device->has_clsact)
		return;
	/* It has been away in another namespace. */
	if (!tc_program(device, TC_EGRESS))
		attachment->xdp_id = 0;
	if (!attach_tc(instance, attachment, device))
		return;
	warn("%s is not in use until that is mended", attachment->name);
	if (found)
		attachment->role = XNAT_NO_ROLE;
	else
		attachment->ifindex = 0;
}

static void follow_roster(struct instance *instance,
			  const struct roster *before,
			  const struct network *network, bool lost_filters)
{
	leave_former(instance, before, network);
	modes_update(&instance->roster, instance->settings.mode, network);
	for_each_link(attachment, instance) {
		const struct device *device =
			network_device(network, attachment->ifindex);

		if (device)
			follow_link(instance, attachment,
				    lost_filters ? NULL
						 : roster_find(before,
							       device->ifindex),
				    device);
	}
	nics_release(instance, network);
	attach_xdp_anew(instance, network);
	nics_claim(instance, network);
	instance->leaves_forwarding = true;
	switch_for_tunnels(instance, network);
}

int follow_network(struct instance *instance, struct outlook *outlook)
{
	struct roster before CLEANUP(roster_free) = instance->roster;
	struct network network AUTO_NETWORK = {};
	int result;

	instance->roster = (struct roster){};
	result = network_read(&network)
			 ?: survey(&instance->settings, &instance->roster,
				   &before, &instance->maps, &network);
	if (!result && compare_shapes(instance, &network, outlook)) {
		follow_roster(instance, &before, &network,
			      outlook->lost_filters);
		outlook->lost_filters = false;
	} else {
		roster_free(&instance->roster);
		instance->roster = before;
		before = (struct roster){};
	}
	if (result)
		return result;
	outlook->unsettled = survey_is_unsettled(&network);
	outlook->has_fou = network.has_fou;

	publish_prune(instance);
	result = publish(instance, &network, true);
	if (result > 0)
		result = retire_flows(instance, NULL);
	return result ? result : instance_write_record(instance);
}
