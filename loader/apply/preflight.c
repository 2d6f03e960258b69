// SPDX-License-Identifier: GPL-2.0-only
#include "apply/preflight.h"

#include <arpa/inet.h>

#include <linux/if_arp.h>

#include "kernel/driver.h"
#include "kernel/xdp.h"
#include "topology/discover.h"
#include "topology/paths.h"
#include "util/report.h"

static int vet_device(const struct settings *settings,
		      const struct network *network,
		      const struct device *device)
{
	const struct device *master = network_device(network, device->master);
	struct xdp_state xdp;
	struct driver driver;

	if (!device_is_supported(device))
		return fail(
			-EINVAL,
			"%s is not an Ethernet, PPP or plain IP interface, or a tunnel with one far end",
			device->name);
	if (master)
		return fail(-EINVAL, "%s is a port of %s; name %s instead",
			    device->name, master->name, master->name);
	if (settings->mode == XNAT_MODE_TC || !device_is_ethernet(device) ||
	    device_has_layers(device))
		return 0;
	driver_query(device, &driver);
	if (settings->mode == XNAT_MODE_NATIVE && driver.certain &&
	    !driver.runs_xdp)
		return fail(
			-EOPNOTSUPP,
			"%s: its driver has no native XDP; use --mode generic or auto",
			device->name);
	xdp_query(device, &xdp);
	if (xdp.other_id)
		return fail(
			-EBUSY,
			"%s already runs another XDP program (%s, id %u); remove it, or use --mode tc",
			device->name, xdp.other_name, xdp.other_id);
	return 0;
}

int vet_interfaces(const struct settings *settings,
		   const struct network *network)
{
	int error = 0;

	for (uint32_t i = 0; i < settings->interface_count && !error; i++) {
		const char *name = settings->interfaces[i].name;
		const struct device *device =
			network_device_named(network, name);

		if (device)
			error = vet_device(settings, network, device);
		else if (!is_pattern(name) && !settings->wait)
			error = fail(
				-ENODEV,
				"no such interface: %s ('ip link' lists them; --wait starts without it)",
				name);
	}
	return error;
}
