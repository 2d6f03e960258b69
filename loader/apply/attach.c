// SPDX-License-Identifier: GPL-2.0-only
/* Attaching the XDP program, and detaching every program. */
#include "apply/attach.h"

#include <bpf/libbpf.h>
#include <xdp/libxdp.h>

#include "apply/nic_tuning.h"
#include "kernel/clsact.h"
#include "kernel/driver.h"
#include "kernel/tc.h"
#include "kernel/xdp.h"
#include "state/undo_log.h"
#include "topology/modes.h"
#include "topology/paths.h"
#include "util/report.h"

#define MAX_LIBXDP_INTERFACES 64

/* One program for all interfaces. libxdp loads it at the first attach. */
struct xdp_loader {
	struct bpf_object *object;
	struct xdp_program *program;
	/* A second copy, for attaching without libxdp. */
	struct bpf_object *plain;
	int plain_fd; /* its program, or why that could not be loaded */
	bool dispatcher_refuses;
};

static void xdp_loader_close(struct xdp_loader *loader)
{
	if (loader->program)
		xdp_program__close(loader->program);
	bpf_object__close(loader->object);
	bpf_object__close(loader->plain);
}

static int open_xdp_object(struct bpf_object **object,
			   const struct instance *instance)
{
	struct prog_config prog;

	instance_prog_config(instance, &prog);
	prog_config_trim_for_xdp(&prog);
	return object_open(object, xdp_object_for(&instance->maps),
			   &instance->maps, &prog);
}

static const char *xdp_name(const struct instance *instance)
{
	return xdp_program_name(&instance->maps, instance->settings.stateless,
				instance->settings.lengths.trust);
}

static int xdp_loader_open(struct xdp_loader *loader,
			   const struct instance *instance)
{
	DECLARE_LIBXDP_OPTS(xdp_program_opts, options,
			    .prog_name = xdp_name(instance));
	struct xdp_program *program;
	int error;

	if (loader->program)
		return 0;
	error = open_xdp_object(&loader->object, instance);
	if (error)
		return error;
	options.obj = loader->object;
	program = xdp_program__create(&options);
	error = (int)libxdp_get_error(program);
	if (error)
		return fail_with(error, "cannot prepare the XDP program");
	loader->program = program;
	return 0;
}

/* Returns the second copy's descriptor, which stays the loader's. */
static int plain_program(struct xdp_loader *loader,
			 const struct instance *instance)
{
	int error, fd;

	if (loader->plain)
		return loader->plain_fd;
	error = open_xdp_object(&loader->plain, instance)
			?: object_load(loader->plain);
	fd = error
		     ?: bpf_program__fd(bpf_object__find_program_by_name(
				loader->plain, xdp_name(instance)));
	loader->plain_fd = fd < 0 ? fd : maps_bind(&instance->maps, fd) ?: fd;
	return loader->plain_fd;
}

/* libxdp's time for each interface grows with their number. */
static bool is_one_of_many(const struct instance *instance,
			   const struct xnat_attachment *iface)
{
	return instance->iflist.count > MAX_LIBXDP_INTERFACES &&
	       iflist_is_discovered(&instance->iflist, iface);
}

/* These and the next few return what attach_xdp() does. */
static int attach_alone(const struct instance *instance,
			struct xdp_loader *loader, struct device *dev,
			enum xnat_mode mode)
{
	const int fd = plain_program(loader, instance);

	return fd < 0 ? fd : -xdp_attach_alone(dev, fd, mode);
}

static int attach_by_libxdp(const struct instance *instance,
			    struct xdp_loader *loader, struct device *dev,
			    enum xnat_mode mode)
{
	return xdp_loader_open(loader, instance)
		       ?: -xdp_attach(dev, loader->program, mode)
		       ?: maps_bind(&instance->maps,
				    xdp_program__fd(loader->program));
}

/*
 * Recent kernels keep a program that resizes packets out of libxdp's dispatcher,
 * with an error that a driver might give too.
 */
static int attach_to_empty_hook(const struct instance *instance,
				struct xdp_loader *loader, struct device *dev,
				enum xnat_mode mode)
{
	int error;

	if (!loader->dispatcher_refuses) {
		error = attach_by_libxdp(instance, loader, dev, mode);
		if (error != EINVAL)
			return error;
	}
	error = attach_alone(instance, loader, dev, mode);
	loader->dispatcher_refuses |= !error;
	return error;
}

/*
 * The hook is never empty, so a driver need not reset its NIC. libxdp has no call
 * that replaces a program, but it swaps dispatchers as one joins or leaves.
 */
static int replace_xdp(const struct instance *instance,
		       struct xdp_loader *loader, struct device *dev,
		       const struct xdp_state *state)
{
	int fd;

	if (!state->alone)
		return attach_by_libxdp(instance, loader, dev, state->mode)
			       ?: xdp_detach_former(dev, loader->program);
	fd = plain_program(loader, instance);
	return fd < 0 ? fd : -xdp_replace(dev, state, fd);
}

/* TC forwards the packets in between. */
static int detach_and_attach(const struct instance *instance,
			     struct xdp_loader *loader,
			     const struct xnat_attachment *iface,
			     struct device *dev)
{
	const int error = xdp_detach(dev);
	struct xdp_state state;

	if (error || iface->mode == XNAT_MODE_TC)
		return error;
	xdp_query(dev, &state);
	if (state.mode != XNAT_MODE_TC)
		return attach_by_libxdp(instance, loader, dev, iface->mode);
	if (is_one_of_many(instance, iface))
		return attach_alone(instance, loader, dev, iface->mode);
	return attach_to_empty_hook(instance, loader, dev, iface->mode);
}

/* Returns a negative errno, reported; or the kernel's refusal as a positive one. */
static int attach_xdp(const struct instance *instance,
		      struct xdp_loader *loader, struct xnat_attachment *iface,
		      struct device *dev)
{
	struct xdp_state state;
	bool in_place;
	int error;

	xdp_query(dev, &state);
	in_place = state.id && state.mode == iface->mode;
	if (in_place && state.id == iface->xdp_id && !state.several)
		return 0;
	iface->xdp_id = 0;
	error = in_place ? replace_xdp(instance, loader, dev, &state) : 0;
	if (!in_place || error > 0)
		error = detach_and_attach(instance, loader, iface, dev);
	if (error)
		return error;
	xdp_query(dev, &state);
	iface->xdp_id = state.id;
	return 0;
}

static int fail_refusal(const struct xnat_attachment *iface, int refusal)
{
	if (iface->mode == XNAT_MODE_NATIVE)
		return fail(
			-refusal,
			"%s: its driver refuses native XDP (%s); use --mode generic or auto",
			iface->name, strerror(refusal));
	return fail(
		-refusal,
		"%s: cannot attach generic XDP (%s); add -v for details, or use --mode tc to run without XDP",
		iface->name, strerror(refusal));
}

static void attach_with_fallback(const struct instance *instance,
				 struct xdp_loader *loader,
				 struct xnat_attachment *iface,
				 const struct network *net)
{
	struct device *dev = network_device(net, iface->ifindex);

	while (attach_xdp(instance, loader, iface, dev) &&
	       iface->mode != XNAT_MODE_TC) {
		const bool native = iface->mode == XNAT_MODE_NATIVE;

		iface->mode = native ? modes_fallback(&instance->iflist, net)
				     : XNAT_MODE_TC;
		iface->reason =
			native ? REASON_NATIVE_REFUSED : REASON_XDP_REFUSED;
	}
}

/* It may reset a NIC, so it waits until the port is known to take XDP. */
static void stop_tag_stripping(struct instance *instance,
			       const struct network *net)
{
	for_each_attachment(iface, instance) {
		const struct device *port = network_device(net, iface->ifindex);

		if (!port || iface->mode == XNAT_MODE_TC ||
		    !port_carries_tags(net, port) ||
		    !driver_may_strip_tags(port))
			continue;
		undo_log_device(port->ifindex, XNAT_STOPPED_STRIPPING);
		if (!driver_set_stripping(port, false))
			continue;
		iface->changes |= XNAT_STOPPED_STRIPPING;
		warn("turned off rxvlan on %s until 'xnat unload', so that XDP sees its VLAN tags; its link may drop for a moment",
		     port->name);
	}
}

/* Returns 1 if `auto` has given up native XDP, and must start again. */
static int attach_xdp_pass(struct instance *instance, struct xdp_loader *loader,
			   const struct network *net)
{
	for_each_attachment(iface, instance) {
		struct device *dev = network_device(net, iface->ifindex);
		const bool may_fall_back =
			instance->settings.mode == XNAT_MODE_AUTO &&
			iface->mode == XNAT_MODE_NATIVE;
		int result;

		if (!dev)
			continue;
		result = attach_xdp(instance, loader, iface, dev);
		if (result < 0)
			return result;
		if (may_fall_back &&
		    (result ||
		     !supports_xdp_xmit(instance->settings.mode, iface, dev))) {
			iface->reason =
				result ? REASON_NATIVE_REFUSED : REASON_DRIVER;
			modes_leave_native(&instance->iflist, net);
			return 1;
		}
		if (result && !iflist_is_discovered(&instance->iflist, iface))
			return fail_refusal(iface, result);
		if (result)
			attach_with_fallback(instance, loader, iface, net);
	}
	return 0;
}

int attach_xdp_all(struct instance *instance, const struct network *net)
{
	struct xdp_loader loader CLEANUP(xdp_loader_close) = {};
	int result;

	do
		result = attach_xdp_pass(instance, &loader, net);
	while (result > 0);
	if (!result)
		stop_tag_stripping(instance, net);
	return result;
}

void attach_xdp_missing(struct instance *instance, const struct network *net)
{
	struct xdp_loader loader CLEANUP(xdp_loader_close) = {};

	for_each_attachment(iface, instance) {
		if (network_device(net, iface->ifindex) &&
		    (iface->mode == XNAT_MODE_TC) != !iface->xdp_id)
			attach_with_fallback(instance, &loader, iface, net);
	}
	stop_tag_stripping(instance, net);
}

int detach(const struct device *dev, const struct xnat_attachment *was,
	   const struct xnat_attachment *kept)
{
	const int changes =
		(was ? was->changes : 0) & ~(kept ? kept->changes : 0);
	/* First, because a veth may lose its NAPI when XDP is detached. */
	const int nic_error = nic_restore(dev, (uint8_t)changes);
	int error = kept ? 0 : xdp_detach(dev);

	if (changes & XNAT_STOPPED_STRIPPING)
		driver_set_stripping(dev, true);
	if (error || (kept && kept->role) ||
	    !((was && was->role) || tc_may_have_programs(dev)))
		return error ?: nic_error;
	error = tc_detach(dev);
	if (!error && (changes & XNAT_MADE_CLSACT))
		clsact_remove_if_empty(dev);
	return error ?: nic_error;
}

int detach_all(const struct instance *from, const struct instance *kept,
	       const struct network *net)
{
	int first_error = 0;

	/* Every device, as a load that was killed may not have recorded them all. */
	for_each_item(dev, net->devices) {
		const struct xnat_attachment *was =
			instance_iface(from, dev->ifindex);
		const struct xnat_attachment *stays =
			kept ? instance_iface(kept, dev->ifindex) : NULL;
		const int error = detach(dev, was, stays);

		if (from->interrupted && (was || stays))
			xdp_unpin_detached(dev);
		first_error = first_error ?: error;
	}
	return first_error;
}
