// SPDX-License-Identifier: GPL-2.0-only
/* Listing the NICs, and reading their NAPI and RPS state. */
#include "topology/nics.h"

#include "kernel/napi.h"
#include "topology/paths.h"
#include "util/report.h"

struct nic *nics_find(const struct nics *nics, const struct device *dev)
{
	for_each_item(nic, *nics)
		if (nic->dev == dev)
			return nic;
	return NULL;
}

static void mark_port(const struct path *path, void *nics)
{
	struct nic *nic = nics_find(nics, path->port);

	if (nic)
		nic->to_poll = true;
}

static const char *find_dispatch_obstacle(const struct xnat_attachment *port,
					  const struct napi_state *napi)
{
	if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
		return "there is only one CPU";
	if (port->mode == XNAT_MODE_NATIVE)
		return "native XDP runs before RPS";
	if (napi->multiqueue)
		return "it has several queues, which already spread the flows";
	if (!napi->has_rps)
		return "the kernel has no RPS";
	if (napi->steered && !(port->changes & XNAT_STARTED_STEERING))
		return "its rps_cpus was set already";
	return NULL;
}

static void inspect(struct nic *nic, const struct settings *settings,
		    const struct iflist *iflist)
{
	struct napi_state napi;
	const int error = napi_query(nic->dev, &napi);
	const char *unseen = error ? napi_error_text(error) : NULL;
	const struct xnat_attachment *port =
		iflist_find(iflist, nic->dev->ifindex);

	nic->polled = napi.threaded;
	nic->deferred = napi.steered;
	if (nic->to_poll && !nic->polled)
		nic->poll_obstacle =
			unseen ?: "it has no NAPI, or its thread was turned off";
	if (settings->dispatch == DISPATCH_DEFERRED)
		nic->dispatch_obstacle =
			unseen ?: find_dispatch_obstacle(port, &napi);
}

int nics_list(struct nics *nics, const struct settings *settings,
	      const struct iflist *iflist, const struct network *net)
{
	for_each_item(iface, *iflist) {
		const struct device *dev = network_device(net, iface->ifindex);

		if (!dev || device_is_stacked(dev) || !device_is_ethernet(dev))
			continue;
		if (!VECTOR_PUSH(*nics, (struct nic){ .dev = dev }))
			return fail_with(-ENOMEM, "cannot list the NICs");
	}
	for_each_item(iface, *iflist) {
		const struct device *dev = network_device(net, iface->ifindex);

		if (dev && settings_poll(settings, iface->name))
			paths_walk(net, dev, mark_port, nics);
	}
	for_each_item(nic, *nics)
		inspect(nic, settings, iflist);
	return 0;
}

void nics_free(struct nics *nics)
{
	VECTOR_FREE(*nics);
}
