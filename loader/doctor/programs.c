// SPDX-License-Identifier: GPL-2.0-only
/* Whether xnat's programs and its monitor are in place. */
#include "doctor/doctor.h"

#include "kernel/sysctl.h"

#define CATCH_UP_SECONDS 2
#define JIT_ON "sysctl -w net.core.bpf_jit_enable=1"

const char *exam_list_lans(struct exam *exam, const char *text,
			   const struct device *wan)
{
	for_each_item(lan, exam->lans)
		if (*lan != wan)
			text = SAY(exam, "%s %s", text,
				   QUOTE(exam, (*lan)->name));
	return text;
}

static void find_not_loaded(struct exam *exam)
{
	const char *command = NULL;

	if (exam->wans.count && exam->lans.count &&
	    exam->lans.count < XNAT_MAX_LINKS)
		command = SAY(exam, "%s %s",
			      exam_list_lans(exam, "xnat load", NULL),
			      QUOTE(exam, exam->wans.items[0]->name));
	FIND(exam, SEVERITY_FAULT, "not-loaded",
	     .message = "xnat is not loaded in this network namespace.",
	     .remedy =
		     command ? "Load it with your settings. Going by the addresses and routes:"
			     : "Load it with 'xnat load LAN... WAN', or 'xnat load -c FILE'.",
	     .command = command);
}

static void check_jit(struct exam *exam)
{
	int32_t enabled;
	const bool has_switch = !sysctl_read("core/bpf_jit_enable", &enabled);

	if (exam->instance->loaded && !exam->summary.jit)
		FIND(exam, SEVERITY_FAULT, "jit-off",
		     .message = "The programs are interpreted, which is slow.",
		     .remedy =
			     "Run '" JIT_ON
			     "' in the first network namespace; the kernel needs CONFIG_BPF_JIT. Then load them anew:",
		     .command = RELOAD);
	else if (has_switch && !enabled)
		FIND(exam, SEVERITY_NOTE, "jit-off",
		     .message =
			     "The JIT is off, so programs that are loaded now would be interpreted.",
		     .remedy = "'xnat load' turns it on, as does:",
		     .command = JIT_ON);
}

/* A load refuses a missing interface unless it is told to wait. */
static const char *restart_command(const struct exam *exam)
{
	for_each_item(interface, exam->summary.interfaces)
		if (!interface->ifindex)
			return RELOAD " --wait";
	return RELOAD;
}

static bool has_stale_address(const struct exam *exam, uint32_t ifindex)
{
	struct xnat_link link = {};
	__be32 present;

	map_read(&exam->instance->maps, MAP_LINKS, ifindex, &link);
	present = network_address(exam->site.network, ifindex, link.addr);
	return link.role == XNAT_WAN && present && present != link.addr;
}

/* It may be about to catch up, so it gets a moment. */
static bool monitor_is_stuck(const struct exam *exam)
{
	for_each_item(interface, exam->summary.interfaces)
		if (has_stale_address(exam, interface->ifindex)) {
			sleep(CATCH_UP_SECONDS);
			return has_stale_address(exam, interface->ifindex);
		}
	return false;
}

static void check_monitor(struct exam *exam)
{
	if (exam->summary.monitor > 0 && monitor_is_stuck(exam))
		FIND(exam, SEVERITY_FAULT, "monitor-stuck",
		     .message =
			     "The monitor has not taken up a WAN's new address, so packets leave with the old one.",
		     .remedy =
			     "Let any other xnat command finish. If none is running, replace the monitor:",
		     .command =
			     SAY(exam, "kill -KILL %d; %s",
				 exam->summary.monitor, restart_command(exam)));
	if (!exam->summary.monitor)
		FIND(exam, SEVERITY_FAULT, "monitor-dead",
		     .message =
			     "The monitor is not running, so new addresses, ports and redials are not followed.",
		     .remedy =
			     "Start another; the system log may say why it ended:",
		     .command = restart_command(exam));
}

/* A plain ingress qdisc stands where xnat's clsact must. */
static void find_no_filters(struct exam *exam, const struct device *device)
{
	const bool blocked = device->has_plain_ingress;

	FIND(exam, SEVERITY_FAULT, "tc-detached", .interface = device->name,
	     .message = SAY(
		     exam,
		     "xnat's TC programs are not on %s, so its new flows are not translated or carried.",
		     device->name),
	     .remedy =
		     blocked ? "Its plain ingress qdisc is in the way. Remove that, and add its filters to the clsact qdisc that this makes:"
			     : "Attach them again:",
	     .command = blocked ? SAY(exam,
				      "tc qdisc del dev %s ingress && " RELOAD,
				      QUOTE(exam, device->name))
				: RELOAD);
}

static void check_tc(struct exam *exam,
		     const struct interface_summary *interface)
{
	const struct network *network = exam->site.network;
	const struct device *device = NULL;

	if (summary_has_note(interface, NOTE_NO_FILTERS))
		device = network_device(network, interface->ifindex);
	else if (!interface->ifindex)
		device = network_device_named(network,
					      interface->attachment->name);
	if (device)
		find_no_filters(exam, device);
}

static void check_xdp(struct exam *exam,
		      const struct xnat_attachment *attachment)
{
	const struct device *port =
		network_device(exam->site.network, attachment->ifindex);

	if (!port || !xdp_is_lost(attachment, port))
		return;
	FIND(exam, SEVERITY_FAULT, "xdp-detached", .interface = port->name,
	     .message = SAY(
		     exam,
		     "xnat's XDP program on %s was %s, so TC carries what arrives there.",
		     port->name,
		     port->has_xdp ? "replaced by another" : "detached"),
	     .remedy =
		     port->has_xdp
			     ? "Remove the other program and load again, or leave XDP to it:"
			     : "Attach it again:",
	     .command = port->has_xdp ? RELOAD " --mode tc" : RELOAD);
}

void examine_programs(struct exam *exam)
{
	if (exam->instance->loaded)
		check_monitor(exam);
	else
		find_not_loaded(exam);
	check_jit(exam);
	for_each_item(interface, exam->summary.interfaces)
		check_tc(exam, interface);
	for_each_attachment(attachment, exam->instance)
		check_xdp(exam, attachment);
}
