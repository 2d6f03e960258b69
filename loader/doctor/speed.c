// SPDX-License-Identifier: GPL-2.0-only
/* Why native XDP does not carry everything. None of it is a fault. */
#include "doctor/doctor.h"

#include "kernel/driver.h"
#include "topology/modes.h"

static void check_mode_setting(struct exam *exam)
{
	const enum xnat_mode mode = exam->instance->settings.mode;

	if (mode == XNAT_MODE_GENERIC || mode == XNAT_MODE_TC)
		FIND(exam, SEVERITY_NOTE,
		     mode == XNAT_MODE_TC ? "tc-mode" : "generic-mode",
		     .message = SAY(
			     exam,
			     "The mode is %s, as asked. That is slower than native XDP, where the drivers have it.",
			     mode_names[mode]),
		     .remedy = "To let xnat take the fastest mode that works:",
		     .command = RELOAD " --mode auto");
}

/* Once, as all ports share the module. */
static void check_natsemi(struct exam *exam)
{
	for_each_attachment(attachment, exam->instance) {
		const struct device *port =
			network_device(exam->site.network, attachment->ifindex);

		if (!port || !driver_is_stock_natsemi(port))
			continue;
		FIND(exam, SEVERITY_NOTE, "stock-natsemi",
		     .interface = port->name,
		     .message = SAY(
			     exam,
			     "%s has the stock natsemi driver, which lacks native XDP. On an emulated board, xnat's patched driver halves the CPU time of each packet and forwards small frames at line rate. It also queues the bursts that generic XDP drops.",
			     port->name),
		     .remedy =
			     "Install xnat-natsemi-dkms, or build the driver as driver.md describes, and reboot. It has not yet run on a real DP83816.");
		return;
	}
}

static void check_generic(struct exam *exam, enum mode_reason reason)
{
	const bool curable = reason == REASON_VETH_PEER;
	const char *first = NULL;
	size_t others = 0;

	for_each_attachment(attachment, exam->instance) {
		if (!attachment->ifindex ||
		    attachment->mode != XNAT_MODE_GENERIC ||
		    attachment->reason != reason)
			continue;
		others += first != NULL;
		first = first ?: attachment->name;
	}
	if (!first)
		return;
	FIND(exam, SEVERITY_NOTE, "generic-mode", .interface = first,
	     .message = SAY(
		     exam,
		     "XDP runs in generic mode, which is slower than native, because of %s (%s)%s.",
		     first, mode_reason_text(reason),
		     others ? SAY(exam, " and %zu like it", others) : ""),
	     .remedy =
		     curable ? "Run 'ethtool -K DEVICE gro on' on the peer of each veth, and then:"
			     : "Only another NIC or driver would change that.",
	     .command = curable ? RELOAD : NULL);
}

static void check_carrier(struct exam *exam,
			  const struct interface_summary *interface)
{
	const char *name = interface->attachment->name;

	if (!interface->ifindex || interface->lost_xdp ||
	    (!interface->kernel_carries &&
	     (interface->mode != XNAT_MODE_TC ||
	      exam->instance->settings.mode == XNAT_MODE_TC)))
		return;
	FIND(exam, SEVERITY_NOTE, "no-xdp", .interface = name,
	     .message =
		     SAY(exam, "%s carries the flows of %s, and not XDP: %s.",
			 interface->kernel_carries ? "The kernel" : "TC", name,
			 interface->reason),
	     .remedy =
		     "They are translated all the same. Change that only if the CPU is what limits them.");
}

static const char *detour_remedy(enum note_kind kind)
{
	switch (kind) {
	case NOTE_SHAPER:
		return "XDP would skip the shaper. If you need none, 'tc qdisc del dev DEVICE root' removes it.";
	case NOTE_NO_NATIVE_EXIT:
		return "Load with --mode auto; or for a veth, run 'ethtool -K DEVICE gro on' on its peer.";
	case NOTE_DIVERTED:
		return "XDP would skip the filter. If you need none, 'tc filter del' removes it.";
	case NOTE_STRIPPED_TAGS:
		return "Use a NIC on which 'ethtool -K DEVICE rxvlan off' works, or no VLANs on this one.";
	default:
		return NULL;
	}
}

static void check_detours(struct exam *exam,
			  const struct interface_summary *interface)
{
	const char *name = interface->attachment->name;

	for (size_t i = 0; i < interface->note_count; i++) {
		const enum note_kind kind = interface->note_kinds[i];

		if (detour_remedy(kind))
			FIND(exam, SEVERITY_NOTE,
			     kind == NOTE_SHAPER ? "shaper" : "detour",
			     .interface = name,
			     .message = SAY(exam, "%s: %s.", name,
					    interface->notes[i]),
			     .remedy = detour_remedy(kind));
	}
}

void examine_speed(struct exam *exam)
{
	check_mode_setting(exam);
	/* Ports with another reason only follow these. */
	check_generic(exam, REASON_DRIVER);
	check_generic(exam, REASON_NATIVE_REFUSED);
	check_generic(exam, REASON_VETH_PEER);
	check_natsemi(exam);
	for_each_item(interface, exam->summary.interfaces) {
		check_carrier(exam, interface);
		check_detours(exam, interface);
	}
}
