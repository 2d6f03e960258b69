// SPDX-License-Identifier: GPL-2.0-only
#include "apply/attach.h"

#include <bpf/libbpf.h>
#include <xdp/libxdp.h>

#include "apply/nic_tuning.h"
#include "kernel/driver.h"
#include "kernel/tc.h"
#include "kernel/xdp.h"
#include "state/undo_log.h"
#include "topology/modes.h"
#include "topology/paths.h"
#include "util/report.h"

int attach_egress(const struct instance *instance,
		  struct xnat_attachment *attachment,
		  const struct device *device)
{
	bool made = false;
	int error;

	if (!device->has_clsact)
		ledger_note_device(device->ifindex, XNAT_MADE_CLSACT);
	error = tc_add_clsact(device, &made);
	if (made)
		attachment->changes |= XNAT_MADE_CLSACT;
	if (!error &&
	    tc_program(device, TC_EGRESS) != instance->record.egress_id)
		error = tc_attach(device, TC_EGRESS,
				  instance->programs.egress_fd);
	return error;
}

/* Egress goes first: it is what keeps inside addresses off a WAN. */
int attach_tc(const struct instance *instance,
	      struct xnat_attachment *attachment, const struct device *device)
{
	int error = attach_egress(instance, attachment, device);

	if (!error &&
	    tc_program(device, TC_INGRESS) != instance->record.ingress_id)
		error = tc_attach(device, TC_INGRESS,
				  instance->programs.ingress_fd);
	return error;
}

/* One program for all interfaces. libxdp loads it at the first attach. */
struct accelerator {
	struct bpf_object *object;
	struct xdp_program *program;
	/* The same, loaded to take the place of one that is attached alone. */
	struct bpf_object *successor;
};

static void accelerator_close(struct accelerator *accelerator)
{
	if (accelerator->program)
		xdp_program__close(accelerator->program);
	bpf_object__close(accelerator->object);
	bpf_object__close(accelerator->successor);
}

static int open_xdp_object(struct bpf_object **object,
			   const struct instance *instance)
{
	struct recipe recipe;

	instance_recipe(instance, &recipe);
	recipe_trim_for_xdp(&recipe);
	return object_open(object, xdp_object_for(&instance->maps),
			   &instance->maps, &recipe);
}

static int accelerator_open(struct accelerator *accelerator,
			    const struct instance *instance)
{
	DECLARE_LIBXDP_OPTS(
		xdp_program_opts, options,
		.prog_name = xdp_program_name(instance->settings.stateless));
	struct xdp_program *program;
	int error;

	if (accelerator->program)
		return 0;
	error = open_xdp_object(&accelerator->object, instance);
	if (error)
		return error;
	options.obj = accelerator->object;
	program = xdp_program__create(&options);
	error = (int)libxdp_get_error(program);
	if (error)
		return fail_with(error, "cannot prepare the XDP program");
	accelerator->program = program;
	return 0;
}

/* Swaps in one step, for which a driver need not reset its NIC. */
static int replace_xdp(const struct instance *instance,
		       struct accelerator *accelerator,
		       struct xnat_attachment *attachment,
		       const struct device *device, struct xdp_state *state)
{
	const char *name = xdp_program_name(instance->settings.stateless);
	int error = 0, fd;

	if (!accelerator->successor) {
		error = open_xdp_object(&accelerator->successor, instance)
				?: object_load(accelerator->successor);
		if (error)
			return error;
	}
	fd = bpf_program__fd(
		bpf_object__find_program_by_name(accelerator->successor, name));
	error = maps_bind(&instance->maps, fd)
			?: xdp_replace(device, state, fd);
	attachment->xdp_id = error ? 0 : state->id;
	return error;
}

/* Returns a reported error, or the errno of a refusal for the caller to judge. */
static int attach_xdp(const struct instance *instance,
		      struct accelerator *accelerator,
		      struct xnat_attachment *attachment, struct device *device)
{
	struct xdp_state state;
	int error;

	xdp_query(device, &state);
	if (state.id && state.id == attachment->xdp_id &&
	    state.mode == attachment->mode)
		return 0;
	if (state.id && state.alone && state.mode == attachment->mode)
		return replace_xdp(instance, accelerator, attachment, device,
				   &state);
	attachment->xdp_id = 0;
	/* TC carries the packets in between. */
	error = xdp_detach(device);
	if (error || attachment->mode == XNAT_MODE_TC)
		return error;

	error = accelerator_open(accelerator, instance);
	if (error)
		return error;
	error = xdp_attach(device, accelerator->program, attachment->mode);
	if (error)
		return -error;
	xdp_query(device, &state);
	attachment->xdp_id = state.id;
	return maps_bind(&instance->maps,
			 xdp_program__fd(accelerator->program));
}

static int fail_refusal(const struct xnat_attachment *attachment, int refusal)
{
	if (attachment->mode == XNAT_MODE_NATIVE)
		return fail(
			-refusal,
			"%s: its driver refuses native XDP (%s); use --mode generic or auto",
			attachment->name, strerror(refusal));
	return fail(
		-refusal,
		"%s: cannot attach generic XDP (%s); -v shows more, and --mode tc needs none",
		attachment->name, strerror(refusal));
}

static void settle_for_less(const struct instance *instance,
			    struct accelerator *accelerator,
			    struct xnat_attachment *attachment,
			    struct device *device)
{
	while (attach_xdp(instance, accelerator, attachment, device) &&
	       attachment->mode != XNAT_MODE_TC) {
		const bool native = attachment->mode == XNAT_MODE_NATIVE;

		attachment->mode = native ? XNAT_MODE_GENERIC : XNAT_MODE_TC;
		attachment->reason =
			native ? REASON_NATIVE_REFUSED : REASON_XDP_REFUSED;
	}
}

static void reveal_tags(struct instance *instance,
			const struct network *network)
{
	for_each_attachment(attachment, instance) {
		const struct device *port =
			network_device(network, attachment->ifindex);

		if (!port || attachment->mode == XNAT_MODE_TC ||
		    !port_carries_tags(network, port) ||
		    !driver_may_strip_tags(port))
			continue;
		ledger_note_device(port->ifindex, XNAT_STOPPED_STRIPPING);
		if (driver_set_stripping(port, false))
			attachment->changes |= XNAT_STOPPED_STRIPPING;
	}
}

/* Returns 1 if `auto` has had to turn from native XDP, and must start again. */
static int attach_xdp_round(struct instance *instance,
			    struct accelerator *accelerator,
			    const struct network *network)
{
	for_each_attachment(attachment, instance) {
		struct device *device =
			network_device(network, attachment->ifindex);
		const bool trial = instance->settings.mode == XNAT_MODE_AUTO &&
				   attachment->mode == XNAT_MODE_NATIVE;
		int result;

		if (!device)
			continue;
		result = attach_xdp(instance, accelerator, attachment, device);
		if (result < 0)
			return result;
		if (trial &&
		    (result ||
		     !takes_native_frames(instance->settings.mode, device))) {
			modes_give_up_native(&instance->roster, attachment,
					     result ? REASON_NATIVE_REFUSED
						    : REASON_DRIVER);
			return 1;
		}
		if (result && !roster_has_found(&instance->roster, attachment))
			return fail_refusal(attachment, result);
		if (result)
			settle_for_less(instance, accelerator, attachment,
					device);
	}
	return 0;
}

int attach_xdp_all(struct instance *instance, const struct network *network)
{
	struct accelerator accelerator CLEANUP(accelerator_close) = {};
	int result;

	reveal_tags(instance, network);
	do
		result = attach_xdp_round(instance, &accelerator, network);
	while (result > 0);
	return result;
}

void attach_xdp_anew(struct instance *instance, const struct network *network)
{
	struct accelerator accelerator CLEANUP(accelerator_close) = {};

	reveal_tags(instance, network);
	for_each_attachment(attachment, instance) {
		struct device *device =
			network_device(network, attachment->ifindex);

		if (device &&
		    (attachment->mode == XNAT_MODE_TC) != !attachment->xdp_id)
			settle_for_less(instance, &accelerator, attachment,
					device);
	}
}

int detach(const struct device *device, const struct xnat_attachment *was,
	   const struct xnat_attachment *kept)
{
	const int changes =
		(was ? was->changes : 0) & ~(kept ? kept->changes : 0);
	/* Before XDP goes, which may take a veth's NAPI along. */
	const int stuck = nic_restore(device, (uint8_t)changes);
	int error = kept ? 0 : xdp_detach(device);

	if (changes & XNAT_STOPPED_STRIPPING)
		driver_set_stripping(device, true);
	if (!error && !(kept && kept->role) &&
	    (device->has_clsact || (was && was->role)))
		error = tc_detach(device, changes & XNAT_MADE_CLSACT);
	return error ?: stuck;
}

int detach_all(const struct instance *from, const struct instance *kept,
	       const struct network *network)
{
	int first_error = 0;

	/* Every device, as a load that was killed may have left its record short. */
	for_each_item(device, network->devices) {
		const int error = detach(
			device, instance_attachment(from, device->ifindex),
			kept ? instance_attachment(kept, device->ifindex)
			     : NULL);

		first_error = first_error ?: error;
	}
	return first_error;
}
