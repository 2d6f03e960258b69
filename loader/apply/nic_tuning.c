// SPDX-License-Identifier: GPL-2.0-only
#include "apply/nic_tuning.h"

#include "kernel/napi.h"
#include "kernel/xdp.h"
#include "state/undo_log.h"
#include "topology/nics.h"
#include "topology/paths.h"
#include "util/report.h"

#define NIC_CHANGES (XNAT_STARTED_POLLING | XNAT_STARTED_STEERING)

static int fail_to(const char *deed, const struct device *device, int error)
{
	return fail(error, "%s: cannot %s: %s", device->name, deed,
		    receive_error_text(error));
}

int nic_restore(const struct device *device, uint8_t changes)
{
	struct reception reception;
	int error;

	if (!(changes & NIC_CHANGES))
		return 0;
	error = receive_query(device, &reception);
	if (!error && changes & XNAT_STARTED_STEERING && reception.steered)
		error = receive_set_steered(device, false);
	if (!error && changes & XNAT_STARTED_POLLING && reception.threaded)
		error = receive_set_threaded(device, false);
	return error ? fail_to("undo poll or dispatch", device, error) : 0;
}

static bool leaves_native(const struct xnat_attachment *port,
			  const struct device *device)
{
	struct xdp_state state;

	if (port->mode == XNAT_MODE_NATIVE || device->kind != KIND_VETH)
		return false;
	xdp_query(device, &state);
	return state.id && state.mode == XNAT_MODE_NATIVE;
}

static int release(const struct nic *nic, struct xnat_attachment *port,
		   const struct settings *settings)
{
	uint8_t unwanted = 0;
	int error;

	if (port->changes & XNAT_STARTED_POLLING &&
	    (!nic->to_poll || leaves_native(port, nic->device)))
		unwanted |= XNAT_STARTED_POLLING;
	if (settings->dispatch != DISPATCH_DEFERRED || nic->dispatch_obstacle)
		unwanted |= port->changes & XNAT_STARTED_STEERING;
	error = nic_restore(nic->device, unwanted);
	if (!error)
		port->changes &= ~unwanted;
	return error;
}

static int claim(const struct nic *nic, struct xnat_attachment *port,
		 const struct settings *settings)
{
	struct reception reception;
	int error;

	if (nic->to_poll && !nic->polled) {
		ledger_note_device(port->ifindex, XNAT_STARTED_POLLING);
		error = receive_set_threaded(nic->device, true);
		if (!error)
			port->changes |= XNAT_STARTED_POLLING;
		else if (error != -EOPNOTSUPP)
			return fail_to("poll it", nic->device, error);
	}
	if (settings->dispatch != DISPATCH_DEFERRED)
		return 0;
	error = receive_query(nic->device, &reception);
	if (!error && !nic->dispatch_obstacle && !nic->deferred) {
		ledger_note_device(port->ifindex, XNAT_STARTED_STEERING);
		error = receive_set_steered(nic->device, true);
		if (!error)
			port->changes |= XNAT_STARTED_STEERING;
	}
	return error ? fail_to("defer dispatch", nic->device, error) : 0;
}

typedef int nic_step(const struct nic *nic, struct xnat_attachment *port,
		     const struct settings *settings);

static int for_all(struct instance *instance, const struct network *network,
		   nic_step *step)
{
	struct nics nics CLEANUP(nics_free) = {};
	int first_error = nics_list(&nics, &instance->settings,
				    &instance->roster, network);

	if (first_error)
		return first_error;
	for_each_item(nic, nics) {
		const int error = step(
			nic,
			roster_find(&instance->roster, nic->device->ifindex),
			&instance->settings);

		/* The others would only say the same of /sys. */
		if (error == -EXDEV || error == -EROFS)
			return error;
		first_error = first_error ?: error;
	}
	return first_error;
}

int nics_release(struct instance *instance, const struct network *network)
{
	for_each_attachment(attachment, instance)
		if (attachment->changes & NIC_CHANGES)
			return for_all(instance, network, release);
	return 0;
}

int nics_claim(struct instance *instance, const struct network *network)
{
	return settings_touch_nics(&instance->settings)
		       ? for_all(instance, network, claim)
		       : 0;
}

struct tally {
	const struct nics *nics;
	bool has_hope;
};

/* Some drivers have NAPI only while they are up. */
static void tally_port(const struct path *path, void *context)
{
	struct tally *tally = context;
	const struct nic *nic = nic_of(tally->nics, path->port);

	tally->has_hope |= nic && (nic->polled || !nic->device->up);
}

static int vet_name(const struct instance *instance,
		    const struct network *network, const struct nics *nics,
		    const char *name)
{
	const struct device *device = network_device_named(network, name);
	struct tally tally = { .nics = nics };

	if (!device && instance->settings.wait)
		return 0;
	if (!device || !instance_attachment(instance, device->ifindex))
		return fail(
			-ENODEV,
			"poll: %s is not a LAN, a WAN or a port beneath one; a pattern or 'wait' allows for one that comes later",
			name);
	switch (paths_walk(network, device, tally_port, &tally)) {
	case REASON_NO_PORTS:
	case REASON_NO_SESSION:
	case REASON_NO_UNDERLAY:
		return 0;
	default:
		return tally.has_hope
			       ? 0
			       : fail(-EOPNOTSUPP,
				      "poll: %s has no NIC with NAPI (a veth has it with GRO or native XDP); leave it out, or use 'all'",
				      name);
	}
}

int nics_vet(const struct instance *instance, const struct network *network)
{
	const struct name_list *poll = &instance->settings.poll;
	struct nics nics CLEANUP(nics_free) = {};
	int error = poll->count ? nics_list(&nics, &instance->settings,
					    &instance->roster, network)
				: 0;

	for (uint32_t i = 0; i < poll->count && !error; i++)
		if (!is_pattern(poll->names[i]))
			error = vet_name(instance, network, &nics,
					 poll->names[i]);
	return error;
}
