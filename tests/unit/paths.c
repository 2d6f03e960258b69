// SPDX-License-Identifier: GPL-2.0-only
/* Finding the ports under an interface, in synthetic networks. */
#include "topology/paths.h"

#include <net/if_arp.h>

#include "unit.h"

#define PRIORITY 0xa000

enum {
	TAGGED = 0,
	PVID = 1,
	UNTAGGED = 2,
	ACCESS = PVID | UNTAGGED,
};

static struct device devices[16];
static struct membership memberships[16];
static struct network network;

static struct device *add(const char *name, enum device_kind kind)
{
	const bool ethernet =
		kind != KIND_PPP && kind != KIND_GRE && kind != KIND_TUN;
	struct device *dev = &devices[network.devices.count];

	assert_in_range(network.devices.count++, 0, ARRAY_SIZE(devices) - 1);
	*dev = (struct device){ .ifindex = (uint32_t)network.devices.count,
				.arp_type =
					ethernet ? ARPHRD_ETHER : ARPHRD_NONE,
				.kind = kind,
				.up = true };
	SET_TEXT(dev->name, name);
	return dev;
}

/* Starts a network, whose only device is eth0. */
static struct device *start(void)
{
	network = (struct network){ .devices.items = devices,
				    .memberships.items = memberships };
	return add("eth0", KIND_HARDWARE);
}

static struct device *vlan_on(struct device *lower, uint16_t tag)
{
	struct device *vlan = add("vlan", KIND_VLAN);

	vlan->lower = lower->ifindex;
	vlan->vlan = tag;
	lower->has_vlans = true;
	return vlan;
}

static struct device *pppoe_on(const struct device *lower)
{
	struct device *ppp = add("ppp0", KIND_PPP);

	ppp->session =
		(struct xnat_session){ .lower = lower->ifindex, .id = 1 };
	return ppp;
}

static struct device *gre_on(const struct device *underlay)
{
	struct device *gre = add("gre1", KIND_GRE);

	gre->gre.underlay = underlay->ifindex;
	return gre;
}

static struct device *enslave(struct device *port, const struct device *bridge)
{
	port->master = bridge->ifindex;
	return port;
}

static struct device *bridge_of(struct device *port)
{
	struct device *bridge = add("br0", KIND_BRIDGE);

	enslave(port, bridge);
	return bridge;
}

static struct membership *join(const struct device *dev, uint16_t vlan, int how)
{
	struct membership *membership = &memberships[network.memberships.count];

	assert_in_range(network.memberships.count++, 0,
			ARRAY_SIZE(memberships) - 1);
	*membership = (struct membership){ .ifindex = dev->ifindex,
					   .first = vlan,
					   .last = vlan,
					   .pvid = how & PVID,
					   .untagged = how & UNTAGGED };
	return membership;
}

static void describe(const struct path *path, void *stream)
{
	fprintf(stream, "[%s as %s", path->port->name, path->mac_owner->name);
	if (path->bridged)
		fprintf(stream, " via %s", path->bridged->name);
	if (path->bridge_vlan)
		fprintf(stream, " in %u", path->bridge_vlan);
	if (path->tag)
		fprintf(stream, " tag %x", path->tag);
	if (path->session)
		fprintf(stream, " session %u", path->session->id);
	if (path->shaped)
		fprintf(stream, " shaped %s", path->shaped->name);
	if (path->diverted)
		fprintf(stream, " diverted %s", path->diverted->name);
	fprintf(stream, "%s%s]", path->closed ? " closed" : "",
		path->one_way ? " one-way" : "");
}

/* Valid until the next call. */
static const char *paths_of(const struct device *dev)
{
	static char text[256];
	FILE *stream = fmemopen(text, sizeof(text), "w");
	const enum mode_reason reason =
		paths_walk(&network, dev, describe, stream);

	fclose(stream);
	assert_int_equal(reason, REASON_LOWER);
	assert_int_equal(paths_walk(&network, dev, NULL, NULL), reason);
	return text;
}

static void refuse_path(const struct path *path,
			__attribute__((unused)) void *context)
{
	fail_msg("found a path to %s", path->port->name);
}

#define assert_paths(dev, text) assert_string_equal(paths_of(dev), text)
#define assert_obstacle(dev, reason) \
	assert_int_equal(paths_walk(&network, dev, refuse_path, NULL), reason)

TEST(stacked_devices_are_recognised)
{
	struct device *eth0 = start();

	assert_true(device_is_stacked(vlan_on(eth0, 7)));
	assert_true(device_is_stacked(bridge_of(eth0)));
	assert_true(device_is_stacked(pppoe_on(eth0)));
	assert_true(device_is_stacked(gre_on(eth0)));
	assert_false(device_is_stacked(eth0));
	assert_false(device_is_stacked(add("tun0", KIND_TUN)));
	/* Its lower device is in another namespace. */
	assert_false(device_is_stacked(add("vlan", KIND_VLAN)));
}

TEST(vlan_and_pppoe_lead_to_their_port)
{
	struct device *eth0 = start(), *vlan = vlan_on(eth0, PRIORITY | 7);

	assert_paths(eth0, "[eth0 as eth0]");
	assert_paths(vlan, "[eth0 as vlan tag a007]");
	assert_paths(pppoe_on(eth0), "[eth0 as eth0 session 1]");
	assert_paths(pppoe_on(vlan), "[eth0 as vlan tag a007 session 1]");
}

TEST(bridge_leads_to_each_of_its_own_ports)
{
	struct device *br0 = bridge_of(start());

	enslave(add("eth1", KIND_VETH), br0)->blocked = true;
	enslave(add("eth2", KIND_HARDWARE), br0)->up = false;
	bridge_of(add("eth3", KIND_HARDWARE));
	assert_paths(
		br0,
		"[eth0 as br0 via eth0][eth1 as br0 via eth1 closed][eth2 as br0 via eth2 closed]");
}

TEST(bridge_that_does_not_filter_passes_tags_on)
{
	struct device *eth0 = start(), *vlan = vlan_on(bridge_of(eth0), 7);

	join(eth0, 7, ACCESS);
	assert_paths(vlan, "[eth0 as vlan via eth0 tag 7]");
	assert_paths(pppoe_on(vlan), "[eth0 as vlan via eth0 tag 7 session 1]");
}

TEST(vlan_may_be_a_bridges_port)
{
	struct device *port = vlan_on(start(), 7), *br0 = bridge_of(port);

	assert_paths(br0, "[eth0 as br0 via vlan tag 7]");
	assert_obstacle(vlan_on(br0, 8), REASON_UNSUPPORTED_STACK);
	br0->filters_vlans = true;
	join(br0, 1, ACCESS);
	join(port, 1, ACCESS);
	assert_paths(br0, "[eth0 as br0 via vlan in 1 tag 7]");
	join(br0, 2, TAGGED);
	join(port, 2, TAGGED);
	assert_obstacle(vlan_on(br0, 2), REASON_UNSUPPORTED_STACK);
}

TEST(filtering_bridge_tags_by_each_ports_membership)
{
	struct device *eth0 = start(), *br0 = bridge_of(eth0), *vlan;
	struct device *eth1 = enslave(add("eth1", KIND_HARDWARE), br0);
	struct device *eth2 = enslave(add("eth2", KIND_HARDWARE), br0);

	br0->filters_vlans = true;
	join(br0, 1, ACCESS);
	join(br0, 5, TAGGED)->last = 9;
	join(eth0, 1, ACCESS);
	join(eth0, 7, UNTAGGED);
	join(eth1, 1, TAGGED)->last = 7;
	join(eth2, 7, ACCESS);
	vlan = vlan_on(br0, PRIORITY | 7);
	assert_paths(
		br0,
		"[eth0 as br0 via eth0 in 1][eth1 as br0 via eth1 in 1 tag 1]");
	assert_paths(
		vlan,
		"[eth0 as vlan via eth0 in 7 one-way][eth1 as vlan via eth1 in 7 tag a007][eth2 as vlan via eth2 in 7]");
	assert_obstacle(vlan_on(br0, 8), REASON_NO_PORTS);
}

TEST(filtering_bridge_must_give_frames_back_as_it_takes_them)
{
	struct device *eth0 = start(), *br0 = bridge_of(eth0);
	struct membership *own;

	br0->filters_vlans = true;
	join(eth0, 1, TAGGED)->last = 9;
	assert_obstacle(br0, REASON_UNSUPPORTED_STACK);
	own = join(br0, 1, PVID);
	assert_obstacle(br0, REASON_UNSUPPORTED_STACK);
	own->untagged = true;
	assert_paths(br0, "[eth0 as br0 via eth0 in 1 tag 1]");
	assert_obstacle(vlan_on(br0, 1), REASON_UNSUPPORTED_STACK);
	assert_obstacle(vlan_on(br0, 2), REASON_UNSUPPORTED_STACK);
	br0->foreign_vlans = true;
	assert_obstacle(br0, REASON_UNSUPPORTED_STACK);
}

TEST(blocked_vlan_closes_its_paths)
{
	struct device *eth0 = start(), *br0 = bridge_of(eth0);
	struct membership *own = join(br0, 1, ACCESS),
			  *ports = join(eth0, 1, ACCESS);

	br0->filters_vlans = true;
	own->blocked = true;
	assert_paths(br0, "[eth0 as br0 via eth0 in 1 closed]");
	own->blocked = false;
	ports->blocked = true;
	assert_paths(br0, "[eth0 as br0 via eth0 in 1 closed]");
}

TEST(tunnel_has_the_paths_of_its_underlay)
{
	struct device *eth0 = start(), *eth1 = add("eth1", KIND_HARDWARE);
	struct device *br0 = bridge_of(eth1), *vlan = vlan_on(br0, 7);

	assert_paths(gre_on(eth0), "[eth0 as eth0]");
	assert_paths(gre_on(br0), "[eth1 as br0 via eth1]");
	assert_paths(gre_on(vlan_on(eth0, 9)), "[eth0 as vlan tag 9]");
	assert_paths(gre_on(pppoe_on(vlan)),
		     "[eth1 as vlan via eth1 tag 7 session 1]");
}

TEST(any_layer_may_be_down_or_shaped_or_diverted)
{
	struct device *gre = gre_on(pppoe_on(vlan_on(bridge_of(start()), 7)));
	char wanted[128];

	assert_int_equal(network.devices.count, 5);
	for_each_item(dev, network.devices) {
		const struct device before = *dev;

		dev->up = false;
		dev->diverts = true;
		SET_TEXT(dev->shaper, "cake");
		snprintf(
			wanted, sizeof(wanted),
			"[eth0 as vlan via eth0 tag 7 session 1 shaped %s diverted %s closed]",
			dev->name, dev->name);
		assert_paths(gre, wanted);
		*dev = before;
	}
}

TEST(shaper_on_one_port_spares_the_others)
{
	struct device *eth0 = start(), *br0 = bridge_of(eth0);

	enslave(add("eth1", KIND_HARDWARE), br0);
	SET_TEXT(eth0->shaper, "tbf");
	assert_paths(
		br0,
		"[eth0 as br0 via eth0 shaped eth0][eth1 as br0 via eth1]");
}

TEST(obstacle_is_named)
{
	struct device *eth0 = start(), *tun = add("tun0", KIND_TUN);
	struct device *odd = vlan_on(eth0, 7), *loop = add("ppp1", KIND_PPP);

	odd->foreign_vlans = true;
	loop->session.lower = loop->ifindex;
	assert_obstacle(tun, REASON_NOT_ETHERNET);
	assert_obstacle(add("br1", KIND_BRIDGE), REASON_NO_PORTS);
	assert_obstacle(add("ppp0", KIND_PPP), REASON_NO_SESSION);
	assert_obstacle(loop, REASON_NO_SESSION);
	assert_obstacle(odd, REASON_UNSUPPORTED_STACK);
	assert_obstacle(vlan_on(vlan_on(eth0, 8), 9), REASON_UNSUPPORTED_STACK);
	assert_obstacle(add("gre0", KIND_GRE), REASON_NO_UNDERLAY);
	assert_obstacle(gre_on(tun), REASON_NOT_ETHERNET);
	assert_obstacle(gre_on(gre_on(eth0)), REASON_NOT_ETHERNET);
}

TEST(port_that_leads_to_another_bridge_is_left_out)
{
	struct device *upper = bridge_of(vlan_on(bridge_of(start()), 7));

	assert_obstacle(upper, REASON_UNSUPPORTED_STACK);
	enslave(add("eth1", KIND_HARDWARE), upper);
	assert_paths(upper, "[eth1 as br0 via eth1]");
}

TEST(port_offloads_tags_for_any_vlan_that_reaches_it)
{
	struct device *eth0 = start(), *eth1 = add("eth1", KIND_HARDWARE);
	struct device *br0 = bridge_of(eth1);

	assert_false(port_carries_tags(&network, eth0));
	vlan_on(eth0, 7);
	assert_true(port_carries_tags(&network, eth0));
	assert_false(port_carries_tags(&network, eth1));
	vlan_on(br0, 7);
	assert_true(port_carries_tags(&network, eth1));

	br0->filters_vlans = true;
	join(br0, 7, TAGGED);
	join(eth1, 7, ACCESS);
	assert_false(port_carries_tags(&network, eth1));
	join(eth1, 8, TAGGED);
	assert_true(port_carries_tags(&network, eth1));
}
