// SPDX-License-Identifier: GPL-2.0-only
/* Turning threaded NAPI and RPS on and off. */
#include "apply/nic_tuning.h"

#include "kernel/napi.h"
#include "kernel/xdp.h"
#include "state/undo_log.h"
#include "topology/nics.h"
#include "topology/paths.h"
#include "util/report.h"

#define NIC_CHANGES (XNAT_STARTED_POLLING | XNAT_STARTED_STEERING)

static int fail_to(const char *action, const struct device *dev, int error)
{
	return fail(error, "%s: cannot %s: %s", dev->name, action,
		    napi_error_text(error));
}

int nic_restore(const struct device *dev, uint8_t changes)
{
	struct napi_state napi;
	int error;

	if (!(changes & NIC_CHANGES))
		return 0;
	error = napi_query(dev, &napi);
	if (!error && changes & XNAT_STARTED_STEERING && napi.steered)
		error = napi_set_rps(dev, false);
	if (!error && changes & XNAT_STARTED_POLLING && napi.threaded)
		error = napi_set_threaded(dev, false);
	return error ? fail_to("undo the poll or dispatch setting", dev, error)
		     : 0;
}

static bool leaves_native(const struct xnat_attachment *port,
			  const struct device *dev)
{
	struct xdp_state state;

	if (port->mode == XNAT_MODE_NATIVE || dev->kind != KIND_VETH)
		return false;
	xdp_query(dev, &state);
	return state.id && state.mode == XNAT_MODE_NATIVE;
}

static int release(const struct nic *nic, struct xnat_attachment *port,
		   const struct settings *settings)
{
	uint8_t unwanted = 0;
	int error;

	if (port->changes & XNAT_STARTED_POLLING &&
	    (!nic->to_poll || leaves_native(port, nic->dev)))
		unwanted |= XNAT_STARTED_POLLING;
	if (settings->dispatch != DISPATCH_DEFERRED || nic->dispatch_obstacle)
		unwanted |= port->changes & XNAT_STARTED_STEERING;
	error = nic_restore(nic->dev, unwanted);
	if (!error)
		port->changes &= ~unwanted;
	return error;
}

static int claim(const struct nic *nic, struct xnat_attachment *port,
		 const struct settings *settings)
{
	struct napi_state napi;
	int error;

	if (nic->to_poll && !nic->polled) {
		undo_log_device(port->ifindex, XNAT_STARTED_POLLING);
		error = napi_set_threaded(nic->dev, true);
		if (!error)
			port->changes |= XNAT_STARTED_POLLING;
		else if (error != -EOPNOTSUPP)
			return fail_to(
				"turn on threaded NAPI for the poll setting",
				nic->dev, error);
	}
	if (settings->dispatch != DISPATCH_DEFERRED)
		return 0;
	error = napi_query(nic->dev, &napi);
	if (!error && !nic->dispatch_obstacle && !nic->deferred) {
		undo_log_device(port->ifindex, XNAT_STARTED_STEERING);
		error = napi_set_rps(nic->dev, true);
		if (!error)
			port->changes |= XNAT_STARTED_STEERING;
	}
	return error ? fail_to("turn on RPS for the dispatch setting", nic->dev,
			       error)
		     : 0;
}

typedef int nic_step(const struct nic *nic, struct xnat_attachment *port,
		     const struct settings *settings);

static int for_each_nic(struct instance *instance, const struct network *net,
			nic_step *step)
{
	struct nics nics CLEANUP(nics_free) = {};
	int first_error =
		nics_list(&nics, &instance->settings, &instance->iflist, net);

	if (first_error)
		return first_error;
	for_each_item(nic, nics) {
		const int error = step(
			nic, iflist_find(&instance->iflist, nic->dev->ifindex),
			&instance->settings);

		/* /sys is unusable, so the others would fail in the same way. */
		if (error == -EXDEV || error == -EROFS)
			return error;
		first_error = first_error ?: error;
	}
	return first_error;
}

int nics_release(struct instance *instance, const struct network *net)
{
	for_each_attachment(iface, instance)
		if (iface->changes & NIC_CHANGES)
			return for_each_nic(instance, net, release);
	return 0;
}

int nics_claim(struct instance *instance, const struct network *net)
{
	return settings_touch_nics(&instance->settings)
		       ? for_each_nic(instance, net, claim)
		       : 0;
}

struct napi_search {
	const struct nics *nics;
	bool found;
};

/* Some drivers have NAPI only while they are up. */
static void check_port(const struct path *path, void *ctx)
{
	struct napi_search *napi_search = ctx;
	const struct nic *nic = nics_find(napi_search->nics, path->port);

	napi_search->found |= nic && (nic->polled || !nic->dev->up);
}

static int check_name(const struct instance *instance,
		      const struct network *net, const struct nics *nics,
		      const char *name)
{
	const struct device *dev = network_device_named(net, name);
	struct napi_search napi_search = { .nics = nics };

	if (!dev && instance->settings.wait)
		return 0;
	if (!dev || !instance_iface(instance, dev->ifindex))
		return fail(
			-ENODEV,
			"poll: %s is not a LAN, a WAN or a lower device of one; if it will appear later, use a pattern or --wait",
			name);
	switch (paths_walk(net, dev, check_port, &napi_search)) {
	case REASON_NO_PORTS:
	case REASON_NO_SESSION:
	case REASON_NO_UNDERLAY:
		return 0;
	default:
		return napi_search.found
			       ? 0
			       : fail(-EOPNOTSUPP,
				      "poll: %s has no NIC with NAPI (a veth has NAPI only with GRO or native XDP); leave it out, or use --poll all",
				      name);
	}
}

int nics_check_poll(const struct instance *instance, const struct network *net)
{
	const struct name_list *poll = &instance->settings.poll;
	struct nics nics CLEANUP(nics_free) = {};
	int error = poll->count ? nics_list(&nics, &instance->settings,
					    &instance->iflist, net)
				: 0;

	for (uint32_t i = 0; i < poll->count && !error; i++)
		if (!is_pattern(poll->names[i]))
			error = check_name(instance, net, &nics,
					   poll->names[i]);
	return error;
}
