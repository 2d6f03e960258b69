// SPDX-License-Identifier: GPL-2.0-only
/* Listing the NICs, and reading their NAPI and RPS state. */
#include "topology/nics.h"

#include "kernel/napi.h"
#include "topology/paths.h"
#include "util/report.h"

struct nic *nic_of(const struct nics *nics, const struct device *device)
{
	for_each_item(nic, *nics)
		if (nic->device == device)
			return nic;
	return NULL;
}

static void mark_port(const struct path *path, void *nics)
{
	struct nic *nic = nic_of(nics, path->port);

	if (nic)
		nic->to_poll = true;
}

static const char *find_dispatch_obstacle(const struct xnat_attachment *port,
					  const struct reception *reception)
{
	if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
		return "there is only one CPU";
	if (port->mode == XNAT_MODE_NATIVE)
		return "native XDP runs before RPS";
	if (reception->multiqueue)
		return "its several queues spread the flows already";
	if (!reception->has_rps)
		return "the kernel has no RPS";
	if (reception->steered && !(port->changes & XNAT_STARTED_STEERING))
		return "its rps_cpus was set already";
	return NULL;
}

static void inspect(struct nic *nic, const struct settings *settings,
		    const struct roster *roster)
{
	struct reception reception;
	const int error = receive_query(nic->device, &reception);
	const char *unseen = error ? receive_error_text(error) : NULL;
	const struct xnat_attachment *port =
		roster_find(roster, nic->device->ifindex);

	nic->polled = reception.threaded;
	nic->deferred = reception.steered;
	if (nic->to_poll && !nic->polled)
		nic->poll_obstacle =
			unseen ?: "it has no NAPI, or its thread was turned off";
	if (settings->dispatch == DISPATCH_DEFERRED)
		nic->dispatch_obstacle =
			unseen ?: find_dispatch_obstacle(port, &reception);
}

int nics_list(struct nics *nics, const struct settings *settings,
	      const struct roster *roster, const struct network *network)
{
	for_each_item(attachment, *roster) {
		const struct device *device =
			network_device(network, attachment->ifindex);
		struct nic *nic;

		if (!device || device_has_layers(device) ||
		    !device_is_ethernet(device))
			continue;
		nic = VECTOR_ADD(*nics);
		if (!nic)
			return fail_with(-ENOMEM, "cannot list the NICs");
		nic->device = device;
	}
	for_each_item(attachment, *roster) {
		const struct device *device =
			network_device(network, attachment->ifindex);

		if (device && settings_poll(settings, attachment->name))
			paths_walk(network, device, mark_port, nics);
	}
	for_each_item(nic, *nics)
		inspect(nic, settings, roster);
	return 0;
}

void nics_free(struct nics *nics)
{
	VECTOR_FREE(*nics);
}
