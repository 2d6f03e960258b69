// SPDX-License-Identifier: GPL-2.0-only
/* Checking that xnat can attach to the named interfaces. */
#include "apply/preflight.h"

#include <arpa/inet.h>

#include <linux/if_arp.h>

#include "kernel/driver.h"
#include "kernel/xdp.h"
#include "topology/discover.h"
#include "topology/paths.h"
#include "util/report.h"

static int preflight_device(const struct settings *settings,
			    const struct network *net, const struct device *dev)
{
	const struct device *master = network_device(net, dev->master);
	struct xdp_state xdp;
	struct driver driver;

	if (dev->kind == KIND_VRF)
		return fail(
			-EINVAL,
			"%s is a VRF, and xnat does not support VRFs; name an interface that is outside any VRF",
			dev->name);
	if (master && master->kind == KIND_VRF)
		return fail(
			-EINVAL,
			"%s is in the VRF %s, and xnat does not support VRFs; take it out, or use nftables masquerade",
			dev->name, master->name);
	if (!device_is_supported(dev))
		return fail(
			-EINVAL,
			"xnat cannot use %s: it is not an Ethernet, PPP or plain IP interface, or a tunnel with one remote address",
			dev->name);
	if (master)
		return fail(-EINVAL, "%s is a port of %s; name %s instead",
			    dev->name, master->name, master->name);
	if (settings->mode == XNAT_MODE_TC || !device_is_ethernet(dev) ||
	    device_is_stacked(dev))
		return 0;
	driver_query(dev, &driver);
	if (settings->mode == XNAT_MODE_NATIVE && driver.certain &&
	    !driver.runs_xdp)
		return fail(
			-EOPNOTSUPP,
			"%s: its driver has no native XDP; use --mode generic or auto",
			dev->name);
	xdp_query(dev, &xdp);
	if (xdp.other_id)
		return fail(
			-EBUSY,
			"%s already runs another XDP program (%s, id %u); remove it, or use --mode tc",
			dev->name, xdp.other_name, xdp.other_id);
	return 0;
}

int preflight_interfaces(const struct settings *settings,
			 const struct network *net)
{
	int error = 0;

	for (uint32_t i = 0; i < settings->interface_count && !error; i++) {
		const char *name = settings->interfaces[i].name;
		const struct device *dev = network_device_named(net, name);

		if (dev)
			error = preflight_device(settings, net, dev);
		else if (!is_pattern(name) && !settings->wait)
			error = fail(
				-ENODEV,
				"no such interface: %s ('ip link' lists them; --wait starts without it)",
				name);
	}
	return error;
}
