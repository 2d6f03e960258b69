// SPDX-License-Identifier: GPL-2.0-only
/* Whether xnat's programs and its monitor are in place. */
#include "doctor/doctor.h"

#include "kernel/sysctl.h"
#include "kernel/tc_order.h"
#include "kernel/tcx.h"

#define CATCH_UP_SECONDS 2
#define JIT_ON "sysctl -w net.core.bpf_jit_enable=1"

static const char *append_name(struct doctor *doctor, const char *text,
			       const struct device *dev)
{
	return FORMAT(doctor, "%s %s", text, QUOTE(doctor, dev->name));
}

const char *doctor_load_command(struct doctor *doctor,
				const struct device *new_wan)
{
	const char *text = "xnat load";

	if (doctor->wans.count != 1 || !doctor->lans.count ||
	    doctor->lans.count >= XNAT_MAX_LINKS)
		return NULL;
	for_each_item(lan, doctor->lans)
		if (*lan != new_wan)
			text = append_name(doctor, text, *lan);
	text = append_name(doctor, text, doctor->wans.items[0]);
	return new_wan ? append_name(doctor, text, new_wan) : text;
}

static void report_not_loaded(struct doctor *doctor)
{
	const char *command = doctor_load_command(doctor, NULL);

	REPORT(doctor, SEVERITY_FAULT, "not-loaded",
	       .message =
		       "xnat is not loaded in this network namespace, so it translates and offloads nothing.",
	       .remedy =
		       command ? "Load it with your own settings, or with this command, which guesses the LANs and the WAN from the addresses and routes:"
			       : "Load it with 'xnat load LAN... WAN', or 'xnat load -c FILE'.",
	       .command = command);
}

static void check_jit(struct doctor *doctor)
{
	int32_t enabled;
	const bool has_switch = !sysctl_read("core/bpf_jit_enable", &enabled);

	if (doctor->instance->loaded && !doctor->summary.jit)
		REPORT(doctor, SEVERITY_FAULT, "jit-off",
		       .message =
			       "The kernel interprets xnat's BPF programs instead of compiling them, so forwarding is slow.",
		       .remedy =
			       "Run '" JIT_ON
			       "' in the initial network namespace. That needs a kernel with CONFIG_BPF_JIT. Then reload xnat:",
		       .command = RELOAD);
	else if (has_switch && !enabled)
		REPORT(doctor, SEVERITY_NOTE, "jit-off",
		       .message =
			       "The kernel's BPF JIT compiler is off, so any BPF program that is loaded now would be interpreted, which is slow.",
		       .remedy =
			       "'xnat load' turns it on. To do that yourself, run:",
		       .command = JIT_ON);
}

/* A load refuses a missing interface unless it is told to wait. */
static const char *restart_command(const struct doctor *doctor)
{
	for_each_item(interface, doctor->summary.interfaces)
		if (!interface->ifindex)
			return RELOAD " --wait";
	return RELOAD;
}

static bool has_stale_address(const struct doctor *doctor, uint32_t ifindex)
{
	struct xnat_link link = {};
	__be32 present;

	map_read(&doctor->instance->maps, MAP_LINKS, ifindex, &link);
	present = network_address(doctor->env.net, ifindex, link.addr);
	return link.role == XNAT_WAN && present && present != link.addr;
}

/* It may be about to catch up, so it gets a moment. */
static bool monitor_is_stuck(const struct doctor *doctor)
{
	for_each_item(interface, doctor->summary.interfaces)
		if (has_stale_address(doctor, interface->ifindex)) {
			sleep(CATCH_UP_SECONDS);
			return has_stale_address(doctor, interface->ifindex);
		}
	return false;
}

static void check_monitor(struct doctor *doctor)
{
	if (doctor->summary.monitor > 0 && monitor_is_stuck(doctor))
		REPORT(doctor, SEVERITY_FAULT, "monitor-stuck",
		       .message =
			       "A WAN has a new address, but xnat's monitor process has missed the change, so packets still leave with the old address.",
		       .remedy =
			       "If another xnat command is running, let it finish. Otherwise, kill the monitor and start a new one:",
		       .command = FORMAT(doctor, "kill -KILL %d; %s",
					 doctor->summary.monitor,
					 restart_command(doctor)));
	if (!doctor->summary.monitor)
		REPORT(doctor, SEVERITY_FAULT, "monitor-dead",
		       .message =
			       "xnat's monitor process is not running, so xnat does not notice new addresses, new lower devices or PPP reconnections.",
		       .remedy =
			       "The system log may say why it stopped. To start a new monitor, reload xnat:",
		       .command = restart_command(doctor));
}

static void check_tc(struct doctor *doctor,
		     const struct interface_summary *interface)
{
	const struct network *net = doctor->env.net;
	const struct device *dev = NULL;
	bool blocked;

	if (summary_has_note(interface, NOTE_NO_FILTERS))
		dev = network_device(net, interface->ifindex);
	else if (!interface->ifindex)
		dev = network_device_named(net, interface->iface->name);
	if (!dev)
		return;
	/* A plain ingress qdisc stands where xnat's clsact must. */
	blocked = dev->has_plain_ingress && !tcx_is_supported();
	REPORT(doctor, SEVERITY_FAULT, "tc-detached", .interface = dev->name,
	       .message = FORMAT(
		       doctor,
		       "xnat's TC programs are not attached to %s, so xnat does not translate or offload new flows there.",
		       dev->name),
	       .remedy =
		       blocked ? "xnat needs a clsact qdisc, and the interface has an ingress qdisc in its place. This command replaces that qdisc and deletes its filters, so add them to the clsact qdisc afterwards:"
			       : "To attach them again, reload xnat:",
	       .command =
		       blocked ? FORMAT(doctor,
					"tc qdisc del dev %s ingress && " RELOAD,
					QUOTE(doctor, dev->name))
			       : RELOAD);
}

static void check_order(struct doctor *doctor, const struct device *dev,
			enum tc_side side)
{
	const struct tc_other other = tc_first_other(dev, side);

	if (other.ahead)
		REPORT(doctor, SEVERITY_FAULT, "tc-not-first",
		       .interface = dev->name,
		       .message = FORMAT(
			       doctor,
			       "On %s's %s, %s runs before xnat's program. If it ends the chain, packets pass untranslated.",
			       dev->name, tc_side_name(side),
			       tc_other_name(&other).text),
		       .remedy =
			       "If the tool that attached it keeps putting it first, tell that tool to attach last. To put xnat first, reload it:",
		       .command = RELOAD);
	else if (other.exists)
		REPORT(doctor, SEVERITY_NOTE, "other-program",
		       .interface = dev->name,
		       .message = FORMAT(
			       doctor,
			       "On %s's %s, %s runs after xnat's program, and misses the offloaded packets that bypass it.",
			       dev->name, tc_side_name(side),
			       tc_other_name(&other).text),
		       .remedy =
			       "If it must see every packet of a host or a port, add that to 'keep-in-kernel'.");
}

static void check_other_programs(struct doctor *doctor,
				 const struct interface_summary *interface)
{
	const struct device *dev =
		network_device(doctor->env.net, interface->ifindex);

	if (!dev || summary_has_note(interface, NOTE_NO_FILTERS))
		return;
	check_order(doctor, dev, TC_EGRESS);
	check_order(doctor, dev, TC_INGRESS);
}

static void check_xdp(struct doctor *doctor,
		      const struct xnat_attachment *iface)
{
	const struct device *port =
		network_device(doctor->env.net, iface->ifindex);

	if (!port || !xdp_is_lost(iface, port))
		return;
	REPORT(doctor, SEVERITY_FAULT, "xdp-detached", .interface = port->name,
	       .message = FORMAT(
		       doctor,
		       "xnat's XDP program on %s was %s, so packets that arrive there take the slower TC path.",
		       port->name,
		       port->has_xdp ? "replaced by another program"
				     : "detached"),
	       .remedy =
		       port->has_xdp
			       ? "Remove the other program and run '" RELOAD
				 "'. Or, to keep that program, run xnat without XDP:"
			       : "To attach it again, reload xnat:",
	       .command = port->has_xdp ? RELOAD " --mode tc" : RELOAD);
}

void doctor_check_programs(struct doctor *doctor)
{
	if (doctor->instance->loaded)
		check_monitor(doctor);
	else
		report_not_loaded(doctor);
	check_jit(doctor);
	for_each_item(interface, doctor->summary.interfaces) {
		check_tc(doctor, interface);
		check_other_programs(doctor, interface);
	}
	for_each_attachment(iface, doctor->instance)
		check_xdp(doctor, iface);
}
