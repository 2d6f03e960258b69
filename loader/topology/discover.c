// SPDX-License-Identifier: GPL-2.0-only
#include "topology/discover.h"

#include "kernel/bridge.h"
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
#define LEAST_ROOM (2 * XNAT_MAX_LINKS)

struct survey {
	const struct settings *settings;
	const struct roster *before;
	struct roster *roster;
	struct network *network;
};

static const struct xnat_attachment *named_before(const struct survey *survey,
						  const char *name)
{
	for (size_t i = 0; i < survey->before->named; i++)
		if (strcmp(survey->before->items[i].name, name) == 0)
			return &survey->before->items[i];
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
static const struct device *resolve(const struct survey *survey,
				    const char *name)
{
	const struct device *named =
		network_device_named(survey->network, name);
	const struct xnat_attachment *before = named_before(survey, name);
	const struct device *known =
		before ? network_device(survey->network, before->ifindex)
		       : NULL;

	if (named)
		return device_is_supported(named) ? named : NULL;
	return known && !is_named(survey->settings, known->name) &&
			       tc_program(known, TC_EGRESS)
		       ? known
		       : NULL;
}

static int enlist(const struct survey *survey, const char *name,
		  const struct device *device, enum xnat_role role)
{
	const struct xnat_attachment *same =
		device ? roster_find(survey->before, device->ifindex) : NULL;
	/* One that is made anew is tried in the mode that it had. */
	const struct xnat_attachment *like = same ?: named_before(survey, name);
	struct xnat_attachment *added = VECTOR_ADD(*survey->roster);

	if (!added)
		return fail_with(-ENOMEM, "cannot list the interfaces");
	*added = (struct xnat_attachment){
		.ifindex = device ? device->ifindex : 0,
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

static int enlist_named(const struct survey *survey)
{
	const struct settings *settings = survey->settings;
	int error = 0;

	for (uint32_t i = 0; i < settings->interface_count && !error; i++) {
		const struct interface *given = &settings->interfaces[i];

		if (!is_pattern(given->name))
			error = enlist(survey, given->name,
				       resolve(survey, given->name),
				       given->role);
	}
	survey->roster->named = survey->roster->count;
	return error;
}

/* The role of an interface that a pattern matches, or that was named. */
static enum xnat_role role_of(const struct settings *settings,
			      const struct roster *roster,
			      const struct device *device)
{
	const struct xnat_attachment *known =
		roster_find(roster, device->ifindex);

	if (known)
		return known->role;
	return device->master || !device_is_supported(device)
		       ? XNAT_NO_ROLE
		       : settings_role_of(settings, device->name);
}

static bool needs_ports(const struct settings *settings)
{
	return settings->mode != XNAT_MODE_TC || settings_touch_nics(settings);
}

static void mark_port(const struct path *path, void *network)
{
	network_device(network, path->port->ifindex)->marked = true;
}

/* While a WAN is missing, a new interface may yet be renamed to it. */
static bool must_wait(const struct survey *survey, const struct device *device)
{
	const struct roster *roster = survey->roster;

	if (!survey->before->count ||
	    roster_find(survey->before, device->ifindex))
		return false;
	for (size_t i = 0; i < roster->named; i++)
		if (roster->items[i].role == XNAT_WAN &&
		    !roster->items[i].ifindex &&
		    roster->items[i].reason != REASON_MISSING)
			return true;
	return false;
}

static int enlist_marked(const struct survey *survey)
{
	const struct network *network = survey->network;
	struct roster *roster = survey->roster;
	int error = 0;

	for_each_item(device, network->devices) {
		const enum xnat_role role =
			role_of(survey->settings, roster, device);

		if (error || roster_find(roster, device->ifindex) ||
		    !(role || device->marked) ||
		    (role == XNAT_LAN && must_wait(survey, device)))
			continue;
		if (roster->count - roster->named == MOST_FOUND) {
			warn("more than %d interfaces match; %s and later ones are not used",
			     MOST_FOUND, device->name);
			break;
		}
		error = enlist(survey, device->name, device, role);
	}
	return error;
}

static int enlist_found(const struct survey *survey)
{
	struct network *network = survey->network;

	network_clear_marks(network);
	for_each_item(device, network->devices)
		if (needs_ports(survey->settings) &&
		    role_of(survey->settings, survey->roster, device) &&
		    device_has_layers(device) &&
		    link_obstacle(network, device) == REASON_BENEATH)
			paths_walk(network, device, mark_port, network);
	return enlist_marked(survey);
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

bool survey_is_unsettled(const struct network *network)
{
	for_each_item(device, network->devices)
		if (device->session.sessions_digest && !device->session.lower &&
		    device->session.tries < SESSION_TRIES)
			return true;
	return false;
}

static int read_details(const struct settings *settings,
			const struct roster *roster, const struct maps *known,
			struct network *network, bool may_probe)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_ROUTE);
	bool has_gre = false, has_fou = false, has_layers = false;

	for_each_item(device, network->devices) {
		struct device *beneath = device;

		device->diverts = tc_diverts(device, TC_INGRESS, socket);
		if (!*device->shaper && tc_diverts(device, TC_EGRESS, socket))
			SET_TEXT(device->shaper, "egress filter's");
		if (!role_of(settings, roster, device))
			continue;
		has_layers |= device_has_layers(device);
		if (device->kind == KIND_GRE) {
			has_gre = true;
			has_fou |= device->gre.dport;
			gre_find_route(&device->gre, socket);
			beneath = network_device(network, device->gre.underlay);
		}
		if (beneath && beneath->kind == KIND_PPP)
			find_session(beneath, known, may_probe);
	}
	network->has_ipsec = has_gre && ipsec_has_policies();
	network->has_fou = has_fou;
	if (has_fou)
		fou_read_ports(network->fou_ports);
	return has_layers ? bridges_read(network) : 0;
}

int survey_details(const struct settings *settings, const struct roster *roster,
		   const struct maps *known, struct network *network)
{
	return read_details(settings, roster, known, network, false);
}

int survey(const struct settings *settings, struct roster *roster,
	   const struct roster *before, const struct maps *known,
	   struct network *network)
{
	struct survey survey = { .settings = settings,
				 .before = before,
				 .roster = roster,
				 .network = network };

	return enlist_named(&survey)
		       ?: read_details(settings, roster, known, network,
				       needs_ports(settings))
		       ?: enlist_found(&survey);
}

struct shape shape_needed(const struct settings *settings,
			  const struct roster *roster,
			  const struct network *network)
{
	struct shape shape = {
		.layered = settings_have_pattern(settings, XNAT_LAN) ||
			   settings_have_pattern(settings, XNAT_WAN),
		.room = LEAST_ROOM,
	};
	int32_t forwards_ipv6 = 0;

	sysctl_read("ipv6/conf/all/forwarding", &forwards_ipv6);
	shape.ipv6 = forwards_ipv6;
	for_each_item(attachment, *roster) {
		const struct device *device =
			network_device(network, attachment->ifindex);

		if (!attachment->role)
			continue;
		/* What has never been seen is most often a PPP link. */
		shape.layered |= device ? device_has_layers(device)
					: attachment->reason == REASON_MISSING;
		shape.tunnels |= device && device->kind == KIND_GRE;
	}
	while (shape.room < 2 * roster->count)
		shape.room *= 2;
	return shape;
}

struct shape shape_joined(struct shape a, struct shape b)
{
	return (struct shape){
		.layered = a.layered || b.layered,
		.tunnels = a.tunnels || b.tunnels,
		.ipv6 = a.ipv6 || b.ipv6,
		.room = a.room > b.room ? a.room : b.room,
	};
}

/* Those whose packets start with an Ethernet header, or with none. */
bool device_is_supported(const struct device *device)
{
	switch (device->arp_type) {
	case ARPHRD_ETHER:
	case ARPHRD_PPP:
	case ARPHRD_NONE:
	case ARPHRD_RAWIP:
	case ARPHRD_TUNNEL:
	case ARPHRD_TUNNEL6:
	case ARPHRD_SIT:
		return true;
	default:
		/* With many far ends, GRE builds its header ahead of xnat's filter. */
		return device->kind == KIND_GRE &&
		       is_unicast(device->gre.remote);
	}
}
