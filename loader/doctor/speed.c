// SPDX-License-Identifier: GPL-2.0-only
/* Why some traffic is not offloaded to native XDP. None of it is a fault. */
#include "doctor/doctor.h"

#include "kernel/driver.h"
#include "topology/modes.h"

static void check_mode_setting(struct doctor *doctor)
{
	const enum xnat_mode mode = doctor->instance->settings.mode;

	if (mode == XNAT_MODE_GENERIC || mode == XNAT_MODE_TC)
		REPORT(doctor, SEVERITY_NOTE,
		       mode == XNAT_MODE_TC ? "tc-mode" : "generic-mode",
		       .message = FORMAT(
			       doctor,
			       "xnat was loaded with the setting 'mode = %s'. Native XDP forwards packets faster, if the NICs' drivers support it.",
			       mode_names[mode]),
		       .remedy =
			       "To let xnat choose the fastest mode that works, run:",
		       .command = RELOAD " --mode auto");
}

/* Once, as all ports share the module. */
static void check_natsemi(struct doctor *doctor)
{
	for_each_attachment(iface, doctor->instance) {
		const struct device *port =
			network_device(doctor->env.net, iface->ifindex);

		if (!port || !driver_is_stock_natsemi(port))
			continue;
		REPORT(doctor, SEVERITY_NOTE, "stock-natsemi",
		       .interface = port->name,
		       .message = FORMAT(
			       doctor,
			       "%s uses the stock natsemi driver, which lacks native XDP. In an emulator, xnat's patched driver halves the CPU time per packet and forwards small frames at line rate. It also queues the bursts that generic XDP drops.",
			       port->name),
		       .remedy =
			       "Install the package xnat-natsemi-dkms, or build the driver as driver.md describes. Then reboot. The patched driver has not been tested on a real DP83816.");
		return;
	}
}

static void check_generic(struct doctor *doctor, enum mode_reason reason)
{
	const bool fixable = reason == REASON_VETH_PEER;
	const char *first = NULL;
	size_t others = 0;

	for_each_attachment(iface, doctor->instance) {
		if (!iface->ifindex || iface->mode != XNAT_MODE_GENERIC ||
		    iface->reason != reason)
			continue;
		others += first != NULL;
		first = first ?: iface->name;
	}
	if (!first)
		return;
	REPORT(doctor, SEVERITY_NOTE, "generic-mode", .interface = first,
	       .message = FORMAT(
		       doctor,
		       "xnat uses generic XDP, which forwards packets more slowly than native XDP, because of %s (%s)%s.",
		       first, mode_reason_text(reason),
		       others ? FORMAT(doctor, " and %zu more like it", others)
			      : ""),
	       .remedy =
		       fixable ? "Run 'ethtool -K DEVICE gro on' on the peer of each veth. Then reload xnat:"
			       : "To use native XDP, you need another NIC or driver.",
	       .command = fixable ? RELOAD : NULL);
}

static void check_carrier(struct doctor *doctor,
			  const struct interface_summary *interface)
{
	const char *name = interface->iface->name;

	if (!interface->ifindex || interface->lost_xdp ||
	    (!interface->in_kernel &&
	     (interface->mode != XNAT_MODE_TC ||
	      doctor->instance->settings.mode == XNAT_MODE_TC)))
		return;
	REPORT(doctor, SEVERITY_NOTE, "no-xdp", .interface = name,
	       .message = FORMAT(
		       doctor,
		       "Traffic on %s takes the slower %s path instead of XDP (%s).",
		       name, interface->in_kernel ? "kernel" : "TC",
		       interface->reason),
	       .remedy =
		       "xnat still translates this traffic. You need to act only if the CPU limits its speed.");
}

static const char *slow_path_remedy(enum note_kind kind)
{
	switch (kind) {
	case NOTE_SHAPER:
		return "xnat avoids XDP here because XDP would bypass the shaper. If you do not need the shaper, remove it with 'tc qdisc del dev DEVICE root'.";
	case NOTE_NO_XDP_XMIT:
		return "Load xnat with '--mode auto'. Or, if the device is a veth, run 'ethtool -K DEVICE gro on' on its peer.";
	case NOTE_DIVERTED:
		return "xnat avoids XDP here because XDP would bypass the filter. If you do not need the filter, remove it with 'tc filter del'.";
	case NOTE_BOND:
		return "Native XDP sees these packets on the bond's members, which xnat does not track. You need to act only if the CPU limits their speed.";
	case NOTE_STRIPPED_TAGS:
		return "Use a NIC on which 'ethtool -K DEVICE rxvlan off' works, or remove the VLANs from this one.";
	default:
		return NULL;
	}
}

static void check_slow_paths(struct doctor *doctor,
			     const struct interface_summary *interface)
{
	const char *name = interface->iface->name;

	for (size_t i = 0; i < interface->note_count; i++) {
		const enum note_kind kind = interface->note_kinds[i];

		if (slow_path_remedy(kind))
			REPORT(doctor, SEVERITY_NOTE,
			       kind == NOTE_SHAPER ? "shaper" : "detour",
			       .interface = name,
			       .message = FORMAT(
				       doctor,
				       "Some traffic on %s is slower than it could be: %s.",
				       name, interface->notes[i]),
			       .remedy = slow_path_remedy(kind));
	}
}

void doctor_check_speed(struct doctor *doctor)
{
	check_mode_setting(doctor);
	/* Ports with another reason are generic only because of these. */
	check_generic(doctor, REASON_DRIVER);
	check_generic(doctor, REASON_NATIVE_REFUSED);
	check_generic(doctor, REASON_VETH_PEER);
	check_natsemi(doctor);
	for_each_item(interface, doctor->summary.interfaces) {
		check_carrier(doctor, interface);
		check_slow_paths(doctor, interface);
	}
}
