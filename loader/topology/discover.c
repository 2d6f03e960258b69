// SPDX-License-Identifier: GPL-2.0-only
/* Building the interface list, and reading the details of its devices. */
#include "topology/discover.h"

#include "kernel/bridge.h"
#include "kernel/clsact.h"
#include "kernel/ipsec.h"
#include "kernel/pppoe.h"
#include "kernel/sysctl.h"
#include "kernel/tc.h"
#include "kernel/tunnels.h"
#include "topology/modes.h"
#include "topology/paths.h"
#include "util/report.h"
#include <linux/if_arp.h>

/* pppd brings an interface up a moment before it lets IP through. */
#define SESSION_TRIES 8
#define MIN_LINK_SLOTS (2 * XNAT_MAX_LINKS)

struct discovery {
	const struct settings *settings;
	const struct iflist *before;
	struct iflist *iflist;
	struct network *net;
};

static const struct xnat_attachment *
named_before(const struct discovery *discovery, const char *name)
{
	for (size_t i = 0; i < discovery->before->named; i++)
		if (strcmp(discovery->before->items[i].name, name) == 0)
			return &discovery->before->items[i];
	return NULL;
}

static bool is_named(const struct settings *settings, const char *name)
{
	for (uint32_t i = 0; i < settings->interface_count; i++)
		if (strcmp(settings->interfaces[i].name, name) == 0)
			return true;
	return false;
}

/* The name decides; an interface that was only renamed keeps its programs. */
static const struct device *resolve(const struct discovery *discovery,
				    const char *name)
{
	const struct device *named = network_device_named(discovery->net, name);
	const struct xnat_attachment *before = named_before(discovery, name);
	const struct device *known =
		before ? network_device(discovery->net, before->ifindex) : NULL;

	if (named)
		return device_is_supported(named) ? named : NULL;
	return known && !is_named(discovery->settings, known->name) &&
			       tc_program(known, TC_EGRESS)
		       ? known
		       : NULL;
}

static int add_interface(const struct discovery *discovery, const char *name,
			 const struct device *dev, enum xnat_role role)
{
	const struct xnat_attachment *same =
		dev ? iflist_find(discovery->before, dev->ifindex) : NULL;
	/* One that is made anew is tried in the mode that it had. */
	const struct xnat_attachment *like =
		same ?: named_before(discovery, name);
	struct xnat_attachment *added = VECTOR_ADD(*discovery->iflist);

	if (!added)
		return fail_with(-ENOMEM, "cannot list the interfaces");
	*added = (struct xnat_attachment){
		.ifindex = dev ? dev->ifindex : 0,
		.xdp_id = same ? same->xdp_id : 0,
		.role = role,
		.mode = like ? like->mode : XNAT_MODE_TC,
		.reason = like ? like->reason : REASON_MISSING,
		.changes = same ? same->changes : 0,
	};
	SET_TEXT(added->name, name);
	if (!role)
		added->changes &= ~XNAT_MADE_CLSACT;
	return 0;
}

static int add_named(const struct discovery *discovery)
{
	const struct settings *settings = discovery->settings;
	int error = 0;

	for (uint32_t i = 0; i < settings->interface_count && !error; i++) {
		const struct interface *given = &settings->interfaces[i];

		if (!is_pattern(given->name))
			error = add_interface(discovery, given->name,
					      resolve(discovery, given->name),
					      given->role);
	}
	discovery->iflist->named = discovery->iflist->count;
	return error;
}

/* The role of an interface that a pattern matches, or that was named. */
static enum xnat_role role_of(const struct settings *settings,
			      const struct iflist *iflist,
			      const struct device *dev)
{
	const struct xnat_attachment *known = iflist_find(iflist, dev->ifindex);

	if (known)
		return known->role;
	return dev->master || !device_is_supported(dev)
		       ? XNAT_NO_ROLE
		       : settings_role_of(settings, dev->name);
}

static bool needs_ports(const struct settings *settings)
{
	return settings->mode != XNAT_MODE_TC || settings_touch_nics(settings);
}

static void mark_port(const struct path *path, void *net)
{
	network_device(net, path->port->ifindex)->marked = true;
}

/* While a WAN is missing, a new interface may yet be renamed to it. */
static bool must_wait(const struct discovery *discovery,
		      const struct device *dev)
{
	const struct iflist *iflist = discovery->iflist;

	if (!discovery->before->count ||
	    iflist_find(discovery->before, dev->ifindex))
		return false;
	for (size_t i = 0; i < iflist->named; i++)
		if (iflist->items[i].role == XNAT_WAN &&
		    !iflist->items[i].ifindex &&
		    iflist->items[i].reason != REASON_MISSING)
			return true;
	return false;
}

static int add_marked(const struct discovery *discovery)
{
	const struct network *net = discovery->net;
	struct iflist *iflist = discovery->iflist;
	int error = 0;

	for_each_item(dev, net->devices) {
		const enum xnat_role role =
			role_of(discovery->settings, iflist, dev);

		if (error || iflist_find(iflist, dev->ifindex) ||
		    !(role || dev->marked) ||
		    (role == XNAT_LAN && must_wait(discovery, dev)))
			continue;
		if (iflist->count - iflist->named == MAX_DISCOVERED) {
			warn("more than %d interfaces match the patterns; xnat does not attach to %s or later ones",
			     MAX_DISCOVERED, dev->name);
			break;
		}
		error = add_interface(discovery, dev->name, dev, role);
	}
	return error;
}

static int add_discovered(const struct discovery *discovery)
{
	struct network *net = discovery->net;

	network_clear_marks(net);
	for_each_item(dev, net->devices)
		if (needs_ports(discovery->settings) &&
		    role_of(discovery->settings, discovery->iflist, dev) &&
		    device_is_stacked(dev) &&
		    link_obstacle(net, dev) == REASON_LOWER)
			paths_walk(net, dev, mark_port, net);
	return add_marked(discovery);
}

static void find_session(struct device *ppp, const struct maps *known,
			 bool may_probe)
{
	struct xnat_session *session = &ppp->session;
	uint32_t digest;

	if (!ppp->up || session->sessions_digest)
		return;
	map_read(known, MAP_SESSIONS, ppp->ifindex, session);
	if (!may_probe || (session->lower && pppoe_is_open(session)))
		return;
	digest = pppoe_digest();
	*session = (struct xnat_session){
		.sessions_digest = digest,
		.tries =
			session->sessions_digest == digest ? session->tries : 0,
	};
	if (digest && session->tries < SESSION_TRIES) {
		session->tries++;
		pppoe_probe(ppp, session);
	}
}

bool discover_needs_retry(const struct network *net)
{
	for_each_item(dev, net->devices)
		if (dev->session.sessions_digest && !dev->session.lower &&
		    dev->session.tries < SESSION_TRIES)
			return true;
	return false;
}

static int read_details(const struct settings *settings,
			const struct iflist *iflist, const struct maps *known,
			struct network *net, bool may_probe)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_ROUTE);
	bool has_fou = false, has_stacked = false;

	for_each_item(dev, net->devices) {
		struct device *lower = dev;

		dev->diverts = clsact_diverts(dev, TC_INGRESS, socket);
		if (!*dev->shaper && clsact_diverts(dev, TC_EGRESS, socket))
			SET_TEXT(dev->shaper, "egress filter's");
		if (!role_of(settings, iflist, dev))
			continue;
		has_stacked |= device_is_stacked(dev);
		if (dev->kind == KIND_GRE) {
			has_fou |= dev->gre.dport;
			gre_find_route(&dev->gre, socket);
			lower = network_device(net, dev->gre.underlay);
		}
		if (lower && lower->kind == KIND_PPP)
			find_session(lower, known, may_probe);
	}
	net->has_ipsec = ipsec_has_policies();
	net->has_fou = has_fou;
	if (has_fou)
		fou_read_ports(net->fou_ports);
	return has_stacked ? bridges_read(net) : 0;
}

int discover_details(const struct settings *settings,
		     const struct iflist *iflist, const struct maps *known,
		     struct network *net)
{
	return read_details(settings, iflist, known, net, false);
}

int discover(const struct settings *settings, struct iflist *iflist,
	     const struct iflist *before, const struct maps *known,
	     struct network *net)
{
	struct discovery discovery = { .settings = settings,
				       .before = before,
				       .iflist = iflist,
				       .net = net };

	return add_named(&discovery)
		       ?: read_details(settings, iflist, known, net,
				       needs_ports(settings))
		       ?: add_discovered(&discovery);
}

struct profile profile_needed(const struct settings *settings,
			      const struct iflist *iflist,
			      const struct network *net)
{
	struct profile profile = {
		.encap = settings_have_pattern(settings, XNAT_LAN) ||
			 settings_have_pattern(settings, XNAT_WAN),
		.link_slots = MIN_LINK_SLOTS,
	};
	int32_t forwards_ipv6 = 0;

	sysctl_read("ipv6/conf/all/forwarding", &forwards_ipv6);
	profile.ipv6 = forwards_ipv6;
	for_each_item(iface, *iflist) {
		const struct device *dev = network_device(net, iface->ifindex);

		if (!iface->role)
			continue;
		/* What has never been seen is most often a PPP link. */
		profile.encap |= dev ? device_is_stacked(dev)
				     : iface->reason == REASON_MISSING;
		profile.tunnels |= dev && dev->kind == KIND_GRE;
	}
	while (profile.link_slots < 2 * iflist->count)
		profile.link_slots *= 2;
	return profile;
}

struct profile profile_union(struct profile a, struct profile b)
{
	return (struct profile){
		.encap = a.encap || b.encap,
		.tunnels = a.tunnels || b.tunnels,
		.ipv6 = a.ipv6 || b.ipv6,
		.link_slots = MAX(a.link_slots, b.link_slots),
	};
}

/* Those whose packets start with an Ethernet header, or with none. */
bool device_is_supported(const struct device *dev)
{
	switch (dev->arp_type) {
	case ARPHRD_ETHER:
		/* Forwarded packets leave by a VRF's members, and miss its hooks. */
		return dev->kind != KIND_VRF;
	case ARPHRD_PPP:
	case ARPHRD_NONE:
	case ARPHRD_RAWIP:
	case ARPHRD_TUNNEL:
	case ARPHRD_TUNNEL6:
	case ARPHRD_SIT:
		return true;
	default:
		/* With many far ends, GRE builds its header ahead of xnat's filter. */
		return dev->kind == KIND_GRE && is_unicast(dev->gre.remote);
	}
}
