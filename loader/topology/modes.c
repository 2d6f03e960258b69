// SPDX-License-Identifier: GPL-2.0-only
/* Choosing native XDP, generic XDP or TC for each interface. */
#include "topology/modes.h"

#include <sys/utsname.h>

#include "kernel/driver.h"
#include "kernel/xdp.h"

const char *mode_reason_text(enum mode_reason reason)
{
	static const char *const texts[] = {
		[REASON_ASKED] = "chosen by the mode setting",
		[REASON_NATIVE_WORKS] = "every driver supports it",
		[REASON_NOT_ETHERNET] = "no Ethernet device for XDP to run on",
		[REASON_DRIVER] = "its driver lacks native XDP redirect",
		[REASON_VETH_PEER] = "native needs GRO or XDP on the veth peer",
		[REASON_OTHER_PORT] = "another interface cannot use native XDP",
		[REASON_NATIVE_REFUSED] = "its driver refused native XDP",
		[REASON_XDP_REFUSED] = "XDP could not be attached",
		[REASON_LOWER] = "on its lower devices",
		[REASON_MISSING] = "not there yet",
		[REASON_WIRELESS] = "XDP would bypass the Wi-Fi queues",
		[REASON_XDP_TAKEN] = "it runs another XDP program",
		[REASON_NO_PORTS] = "it has no ports",
		[REASON_NO_SESSION] = "xnat found no PPPoE session for it",
		[REASON_UNSUPPORTED_STACK] =
			"XDP handles only one bridge and one 802.1Q tag",
		[REASON_NO_UNDERLAY] = "no route to its remote end",
		[REASON_IPSEC] = "an IPsec policy may cover it",
		[REASON_GRE_OPTIONS] =
			"GRE checksums, sequence numbers or other options",
		[REASON_KERNEL_ONLY] =
			"xnat cannot offload this kind of tunnel",
		[REASON_OLD_PPP] = "this kernel is too old to offload PPP",
		[REASON_MACVLAN] = "XDP on a macvlan would lock its parent's",
		[REASON_GENERIC_UNSUITED] =
			"no native XDP; generic XDP could stall its queue or defeat GRO",
		[REASON_QUEUES_SHARED] =
			"no spare transmit queues; XDP could crowd out the router's packets",
		[REASON_QUEUES_MISSING] =
			"native XDP needs a transmit queue for each CPU",
		[REASON_NO_PEER] = "XDP could forward to no other interface",
	};

	return reason < ARRAY_SIZE(texts) ? texts[reason] : "unknown";
}

/* Earlier kernels leave the Ethernet header on what is redirected to PPP. */
static bool kernel_redirects_to_ppp(void)
{
	unsigned long part[3];
	struct utsname name;
	char *rest = name.release;

	uname(&name);
	for (size_t i = 0; i < ARRAY_SIZE(part); i++)
		part[i] = strtoul(rest + (*rest == '.'), &rest, 10);
	if (part[0] != 6 || part[1] != 1)
		return part[0] * 1000 + part[1] >= 6006;
	/* Debian's release has a 0 there, and the true one is in its version. */
	rest = strstr(name.version, " 6.1.");
	return (rest ? strtoul(rest + strlen(" 6.1."), NULL, 10) : part[2]) >=
	       53;
}

enum mode_reason link_obstacle(const struct network *net,
			       const struct device *dev)
{
	if (dev->kind == KIND_GRE && dev->gre.unusual)
		return REASON_GRE_OPTIONS;
	if (dev->kind == KIND_GRE && net->has_ipsec)
		return REASON_IPSEC;
	if (dev->kind == KIND_PPP && !kernel_redirects_to_ppp())
		return REASON_OLD_PPP;
	if (device_is_other_tunnel(dev))
		return REASON_KERNEL_ONLY;
	return paths_walk(net, dev, NULL, NULL);
}

enum xnat_offload link_offload(const struct network *net,
			       const struct device *dev)
{
	switch (device_is_ethernet(dev) ? REASON_LOWER
					: link_obstacle(net, dev)) {
	case REASON_GRE_OPTIONS:
	case REASON_KERNEL_ONLY:
	case REASON_OLD_PPP:
		return XNAT_OFFLOAD_NONE;
	case REASON_IPSEC:
		return XNAT_OFFLOAD_NO_NEW;
	default:
		return dev->diverts ? XNAT_OFFLOAD_NO_NEW : XNAT_OFFLOAD_ALL;
	}
}

/* Whether no mode of XDP has been chosen for it, or given up. */
static bool is_unplanned(const struct xnat_attachment *iface)
{
	switch (iface->reason) {
	case REASON_GENERIC_UNSUITED:
	case REASON_QUEUES_SHARED:
	case REASON_QUEUES_MISSING:
		return false;
	default:
		return iface->reason >= REASON_LOWER ||
		       iface->reason == REASON_NOT_ETHERNET;
	}
}

static bool is_planned(const struct xnat_attachment *iface)
{
	return iface->ifindex && !is_unplanned(iface);
}

/* Generic XDP that may not send to every port would only add to TC's work. */
enum xnat_mode modes_fallback(const struct iflist *iflist,
			      const struct network *net)
{
	for_each_item(iface, *iflist) {
		const struct device *dev = network_device(net, iface->ifindex);

		if (dev && is_planned(iface) && !driver_suits_generic_xdp(dev))
			return XNAT_MODE_TC;
	}
	return XNAT_MODE_GENERIC;
}

void modes_leave_native(struct iflist *iflist, const struct network *net)
{
	const enum xnat_mode fallback = modes_fallback(iflist, net);

	for_each_item(iface, *iflist) {
		if (iface->mode != XNAT_MODE_NATIVE)
			continue;
		iface->mode = fallback;
		if (iface->reason == REASON_NATIVE_WORKS)
			iface->reason = REASON_OTHER_PORT;
	}
}

/* A driver may report ndo_xdp_xmit only once it runs a program. */
static enum mode_reason check_driver(const struct device *dev)
{
	static const enum mode_reason by_shortage[] = {
		[QUEUES_SUFFICE] = REASON_NATIVE_WORKS,
		[QUEUES_SHARED] = REASON_QUEUES_SHARED,
		[QUEUES_MISSING] = REASON_QUEUES_MISSING,
	};
	struct driver driver;

	driver_query(dev, &driver);
	if (!driver.runs_xdp)
		return driver_suits_generic_xdp(dev) ? REASON_DRIVER
						     : REASON_GENERIC_UNSUITED;
	if (dev->kind == KIND_VETH && driver.sends_xdp != YES)
		return REASON_VETH_PEER;
	return by_shortage[driver_xdp_queues(dev).shortage];
}

/* Returns REASON_ASKED if XDP may go on the interface itself. */
static enum mode_reason find_obstacle(const struct iflist *iflist,
				      enum xnat_mode requested,
				      const struct xnat_attachment *iface,
				      const struct network *net,
				      const struct device *dev)
{
	const bool found = iflist_is_discovered(iflist, iface);
	const bool wanted = requested != XNAT_MODE_TC;
	struct xdp_state xdp = {};

	if (device_is_stacked(dev) || !device_is_ethernet(dev))
		return wanted || link_offload(net, dev)
			       ? link_obstacle(net, dev)
			       : REASON_ASKED;
	/* The kernel refuses to change a device's XDP while one above it has any. */
	if (wanted && dev->parent && iflist_find(iflist, dev->parent))
		return REASON_MACVLAN;
	if (wanted && (found || requested == XNAT_MODE_AUTO) &&
	    device_is_wireless(dev))
		return REASON_WIRELESS;
	if (wanted && found && !iface->xdp_id)
		xdp_query(dev, &xdp);
	return xdp.other_id ? REASON_XDP_TAKEN : REASON_ASKED;
}

/* Returns whether it is left for the caller to choose a mode of XDP. */
static bool rule_out_xdp(const struct iflist *iflist, enum xnat_mode requested,
			 struct xnat_attachment *iface,
			 const struct network *net)
{
	const struct device *dev = network_device(net, iface->ifindex);
	enum mode_reason obstacle;

	if (!dev)
		return false;
	obstacle = find_obstacle(iflist, requested, iface, net, dev);
	if (obstacle == REASON_ASKED && requested != XNAT_MODE_TC)
		return true;
	iface->mode = XNAT_MODE_TC;
	iface->reason = obstacle;
	return false;
}

static bool has_mode(const struct iflist *iflist, enum xnat_mode mode)
{
	for_each_item(iface, *iflist)
		if (iface->ifindex && iface->mode == mode)
			return true;
	return false;
}

static bool has_planned(const struct iflist *iflist)
{
	for_each_item(iface, *iflist)
		if (is_planned(iface))
			return true;
	return false;
}

/* Returns false if `auto` must then take it out of native mode. */
static bool set_best_mode(enum xnat_mode requested,
			  struct xnat_attachment *iface,
			  const struct device *dev)
{
	const bool automatic = requested == XNAT_MODE_AUTO;

	iface->mode = automatic ? XNAT_MODE_NATIVE : requested;
	iface->reason = automatic ? check_driver(dev) : REASON_ASKED;
	return !automatic || iface->reason == REASON_NATIVE_WORKS;
}

struct port_search {
	const struct iflist *iflist;
	bool found;
};

static void find_xdp_port(const struct path *path, void *ctx)
{
	struct port_search *search = ctx;
	const struct xnat_attachment *port =
		iflist_find(search->iflist, path->port->ifindex);

	search->found |= port && (port->mode != XNAT_MODE_TC ||
				  is_xdp_egress(search->iflist, XNAT_MODE_AUTO,
						path->port));
}

static bool xdp_serves_two_links(const struct iflist *iflist,
				 const struct network *net)
{
	uint32_t served = 0;

	for_each_item(iface, *iflist) {
		const struct device *dev = network_device(net, iface->ifindex);
		struct port_search search = { iflist, false };

		if (!iface->role || !dev)
			continue;
		if (iface->reason == REASON_LOWER)
			paths_walk(net, dev, find_xdp_port, &search);
		else if (!device_is_stacked(dev))
			find_xdp_port(&(struct path){ .port = dev }, &search);
		served += search.found;
		if (served == 2)
			return true;
	}
	return false;
}

/* With nowhere to forward to, XDP would only add to TC's work. */
static void drop_idle_xdp(struct iflist *iflist, const struct network *net)
{
	if (xdp_serves_two_links(iflist, net))
		return;
	for_each_item(iface, *iflist) {
		if (!iface->ifindex || iface->mode == XNAT_MODE_TC)
			continue;
		iface->mode = XNAT_MODE_TC;
		iface->reason = REASON_NO_PEER;
	}
}

static bool runs_xdp(const struct iflist *iflist)
{
	for_each_item(iface, *iflist)
		if (iface->xdp_id)
			return true;
	return false;
}

void modes_plan(struct iflist *iflist, enum xnat_mode requested,
		const struct network *net)
{
	bool all_work = true;

	for_each_item(iface, *iflist) {
		if (!iface->ifindex) {
			iface->mode = XNAT_MODE_TC;
			iface->reason = REASON_MISSING;
		} else if (rule_out_xdp(iflist, requested, iface, net)) {
			all_work &= set_best_mode(
				requested, iface,
				network_device(net, iface->ifindex));
		}
	}
	if (!all_work)
		modes_leave_native(iflist, net);
	if (requested == XNAT_MODE_AUTO)
		drop_idle_xdp(iflist, net);
}

/* A port that runs XDP keeps its mode as others come and go, or its NIC might reset. */
void modes_update(struct iflist *iflist, enum xnat_mode requested,
		  const struct network *net)
{
	enum xnat_mode fallback = modes_fallback(iflist, net);

	for_each_item(iface, *iflist) {
		const struct device *dev = network_device(net, iface->ifindex);
		bool others_left_native;

		if (!rule_out_xdp(iflist, requested, iface, net) ||
		    !is_unplanned(iface))
			continue;
		others_left_native = requested == XNAT_MODE_AUTO &&
				     !has_mode(iflist, XNAT_MODE_NATIVE) &&
				     has_planned(iflist);
		if (!driver_suits_generic_xdp(dev))
			fallback = XNAT_MODE_TC;
		if (!set_best_mode(requested, iface, dev)) {
			iface->mode = fallback;
		} else if (others_left_native) {
			iface->mode = fallback;
			iface->reason = REASON_OTHER_PORT;
		}
	}
	if (requested == XNAT_MODE_AUTO && !runs_xdp(iflist))
		drop_idle_xdp(iflist, net);
}

/*
 * Where the kernel cannot tell, the driver's name or `--mode native` is trusted,
 * but only for a port that runs native XDP: the others may have no queue for it.
 */
bool supports_xdp_xmit(enum xnat_mode requested,
		       const struct xnat_attachment *iface,
		       const struct device *dev)
{
	struct driver driver;

	if (requested == XNAT_MODE_AUTO && driver_xdp_queues(dev).shortage)
		return false;
	driver_query(dev, &driver);
	if (!driver.certain && iface->mode != XNAT_MODE_NATIVE)
		return false;
	return driver.sends_xdp == YES ||
	       (driver.sends_xdp == UNKNOWN && requested == XNAT_MODE_NATIVE);
}

bool is_xdp_egress(const struct iflist *iflist, enum xnat_mode requested,
		   const struct device *dev)
{
	const struct xnat_attachment *iface = iflist_find(iflist, dev->ifindex);

	/* XDP skips the qdisc. */
	if (!device_is_ethernet(dev) || *dev->shaper || !iface ||
	    iface->reason == REASON_WIRELESS)
		return false;
	/* It may have joined ports that were already in generic mode. */
	if (requested == XNAT_MODE_AUTO && !driver_suits_generic_xdp(dev) &&
	    has_mode(iflist, XNAT_MODE_GENERIC))
		return false;
	return !has_mode(iflist, XNAT_MODE_NATIVE) ||
	       supports_xdp_xmit(requested, iface, dev);
}

bool path_can_transmit(const struct iflist *iflist, enum xnat_mode requested,
		       const struct path *path)
{
	return !path->closed && !path->shaped &&
	       is_xdp_egress(iflist, requested, path->port);
}
