// SPDX-License-Identifier: GPL-2.0-only
/* Applying one change of the network to the running instance. */
#include "monitor/reconcile.h"

#include "apply/attach.h"
#include "apply/attach_tc.h"
#include "apply/nic_tuning.h"
#include "apply/publish.h"
#include "apply/revalidate.h"
#include "apply/sysctls.h"
#include "kernel/ipsec.h"
#include "kernel/tc.h"
#include "kernel/tcx.h"
#include "topology/discover.h"
#include "topology/modes.h"
#include "util/report.h"

/* Returns whether the instance has room and programs for the links as they are. */
static bool compare_profiles(const struct instance *instance,
			     const struct network *net,
			     struct reconcile_state *pending)
{
	const struct profile has = maps_profile(&instance->maps);
	const struct profile needs =
		profile_needed(&instance->settings, &instance->iflist, net);
	const bool fits = has.encap >= needs.encap &&
			  has.tunnels >= needs.tunnels &&
			  has.link_slots >= needs.link_slots;

	pending->needs_reload = !fits || has.ipv6 < needs.ipv6;
	pending->profile = profile_union(has, needs);
	/* Tunnels tend to come by the thousand, and each step is a load. */
	if (needs.link_slots > has.link_slots)
		pending->profile.link_slots *= 2;
	return fits;
}

static void detach_removed(const struct instance *instance,
			   const struct iflist *before,
			   const struct network *net)
{
	for_each_item(was, *before) {
		const struct device *dev = network_device(net, was->ifindex);

		if (dev)
			detach(dev, was,
			       instance_iface(instance, was->ifindex));
	}
}

/*
 * Attaches before the link is published. The datapath must not treat a WAN as
 * translating until its programs run; while the WAN is missing from xnat_links,
 * nothing is forwarded to it. Returns false if the programs run, but not first.
 */
static bool reconcile_link(struct instance *instance,
			   struct xnat_attachment *iface,
			   const struct xnat_attachment *previous,
			   const struct device *dev)
{
	const bool found = iflist_is_discovered(&instance->iflist, iface);

	/* There may be thousands of these, so their filters are seldom checked. */
	if (found && previous && previous->role &&
	    (dev->has_clsact || tcx_query(dev->ifindex, TC_EGRESS).count))
		return true;
	/* It has been away in another namespace. */
	if (!tc_program(dev, TC_EGRESS))
		iface->xdp_id = 0;
	if (!attach_tc(instance, iface, dev))
		return !attach_tc_first(instance, iface, dev);
	warn("xnat will not use %s until the error above is fixed",
	     iface->name);
	if (found)
		iface->role = XNAT_NO_ROLE;
	else
		iface->ifindex = 0;
	return true;
}

static void reconcile_iflist(struct instance *instance,
			     const struct iflist *before,
			     const struct network *net,
			     struct reconcile_state *pending)
{
	bool all_first = true;

	detach_removed(instance, before, net);
	modes_update(&instance->iflist, instance->settings.mode, net);
	for_each_link(iface, instance) {
		const struct device *dev = network_device(net, iface->ifindex);
		const struct xnat_attachment *previous =
			pending->displaced
				? NULL
				: iflist_find(before, iface->ifindex);

		if (dev)
			all_first &=
				reconcile_link(instance, iface, previous, dev);
	}
	pending->displaced = !all_first;
	nics_release(instance, net);
	attach_xdp_missing(instance, net);
	nics_claim(instance, net);
	instance->leaves_forwarding = true;
	sysctls_enable_for_tunnels(instance, net);
}

int reconcile(struct instance *instance, struct reconcile_state *pending)
{
	struct iflist before CLEANUP(iflist_free) = instance->iflist;
	struct network net AUTO_NETWORK = {};
	uint32_t ipsec;
	int result;

	instance->iflist = (struct iflist){};
	result = network_read(&net)
			 ?: discover(&instance->settings, &instance->iflist,
				     &before, &instance->maps, &net);
	if (!result && compare_profiles(instance, &net, pending)) {
		reconcile_iflist(instance, &before, &net, pending);
	} else {
		iflist_free(&instance->iflist);
		instance->iflist = before;
		before = (struct iflist){};
	}
	if (result)
		return result;
	pending->retry_soon = discover_needs_retry(&net);
	pending->has_fou = net.has_fou;

	publish_prune(instance);
	result = publish(instance, &net, true);
	ipsec = net.has_ipsec ? ipsec_digest() : 0;
	if (result > 0 || (!result && ipsec && ipsec != pending->ipsec_digest))
		result = revalidate_flows(instance, NULL);
	if (!result)
		pending->ipsec_digest = ipsec;
	return result ? result : instance_write_record(instance);
}
