// SPDX-License-Identifier: GPL-2.0-only
#include "verbs/summary.h"

#include <stdarg.h>

#include "instance/modes.h"
#include "kernel/driver.h"
#include "kernel/sysctl.h"
#include "kernel/tc.h"
#include "kernel/xdp.h"
#include "verbs/output.h"

PRINTF(2, 3)
static void note(struct interface_summary *interface, const char *format, ...)
{
	va_list arguments;

	if (interface->note_count == MAX_NOTES)
		return;
	va_start(arguments, format);
	vsnprintf(interface->notes[interface->note_count++],
		  sizeof(interface->notes[0]), format, arguments);
	va_end(arguments);
}

static void add_program(struct summary *summary, uint32_t id)
{
	struct program_info *program =
		&summary->programs[summary->program_count];

	for (size_t i = 0; i < summary->program_count; i++)
		if (summary->programs[i].id == id)
			return;
	if (id && !program_info_by_id(id, program)) {
		summary->jit &= program->jited;
		summary->program_count++;
	}
}

static void note_troubles(struct interface_summary *interface,
			  const struct instance *instance,
			  const struct device *device)
{
	if (!tc_program(device, TC_INGRESS) || !tc_program(device, TC_EGRESS))
		note(interface,
		     "its TC filters were removed: run 'xnat load' again");
	if (!device->up)
		note(interface, "the interface is down");
	if (!sysctl_ipv4(device->name, "forwarding"))
		note(interface, "forwarding was turned off");
	if (interface->attachment->role == XNAT_WAN && !interface->addr &&
	    !instance->settings.no_nat && !instance->settings.lengths.addresses)
		note(interface, "NAT starts when it gets an address");
}

static void note_detours(struct interface_summary *interface,
			 const struct device *device,
			 const struct xnat_link *link)
{
	if (interface->mode == XNAT_MODE_TC)
		return;
	if (*device->shaper)
		note(interface,
		     "TC carries what leaves here, through its %s shaper",
		     device->shaper);
	else if (!link->xdp_egress)
		note(interface,
		     "TC carries what leaves here: native XDP cannot send to it");
	if (device_is_veth(device))
		note(interface,
		     "TC carries any unfinished checksums (none if the peer has tx off)");
}

static void gather_interface(struct summary *summary,
			     struct interface_summary *interface,
			     const struct network *network)
{
	const struct instance *instance = summary->instance;
	const struct xnat_attachment *attachment = interface->attachment;
	const struct device *device =
		network_device(network, attachment->ifindex);
	struct xnat_link link = {};
	struct xdp_state xdp;

	interface->mode = attachment->mode;
	interface->reason = mode_reason_text(attachment->reason);
	if (!device) {
		note(interface,
		     "missing or unusable: nothing passes until it is back");
		return;
	}
	xdp_query(device, &xdp);
	add_program(summary, xdp.id);
	if (!xdp.id && attachment->mode != XNAT_MODE_TC) {
		interface->mode = XNAT_MODE_TC;
		interface->reason = "its XDP program was detached";
	}
	map_read(&instance->maps, MAP_LINKS, device->ifindex, &link);
	interface->addr =
		attachment->role == XNAT_WAN
			? link.addr
			: network_address(network, device->ifindex, 0);
	note_troubles(interface, instance, device);
	note_detours(interface, device, &link);
}

int summary_gather(struct summary *summary, const struct instance *instance,
		   const struct network *network, pid_t monitor)
{
	const struct xnat_attachment *attachment;
	struct interface_summary *interface = summary->interfaces;

	*summary = (struct summary){
		.instance = instance,
		.monitor = monitor,
		.jit = true,
	};
	add_program(summary, instance->record.ingress_id);
	add_program(summary, instance->record.egress_id);
	for (int role = XNAT_LAN; role <= XNAT_WAN; role++) {
		for_each_attachment(attachment, instance) {
			if (attachment->role != role)
				continue;
			interface->attachment = attachment;
			interface->ifindex =
				network_device(network, attachment->ifindex)
					? attachment->ifindex
					: 0;
			gather_interface(summary, interface++, network);
		}
	}
	return table_state(&instance->table, &summary->table);
}

static void print_interface(const struct interface_summary *interface)
{
	static const char *const modes[] = {
		[XNAT_MODE_NATIVE] = "native XDP",
		[XNAT_MODE_GENERIC] = "generic XDP",
		[XNAT_MODE_TC] = "tc",
	};
	const struct word address = address_word(interface->addr);

	printf("%s: %s, %s, %s (%s)\n", role_name(interface->attachment->role),
	       interface->attachment->name,
	       interface->addr ? address.text : "no address",
	       modes[interface->mode], interface->reason);
	for (size_t i = 0; i < interface->note_count; i++)
		printf("     %s\n", interface->notes[i]);
}

void summary_print(const struct summary *summary)
{
	const struct instance *instance = summary->instance;

	for (uint32_t i = 0; i < instance->record.attachment_count; i++)
		print_interface(&summary->interfaces[i]);
	if (instance->settings.stateless)
		puts("stateless routing: no NAT and no flow table");
	else
		printf("%s: %u of %u flows\n",
		       instance->settings.no_nat ? "routing, no NAT" : "NAT",
		       summary->table.used, summary->table.max_flows);
	printf("JIT: %s; monitor: ", summary->jit ? "on" : "OFF");
	if (summary->monitor > 0)
		printf("pid %d\n", summary->monitor);
	else
		puts(summary->monitor
			     ? "running"
			     : "NOT RUNNING, so addresses are not followed");
}

static void put_interface(struct json_object *object,
			  const struct interface_summary *interface)
{
	const struct word address = address_word(interface->addr);
	struct json_object *notes;

	put_text(object, "name", interface->attachment->name);
	put_text(object, "role", role_name(interface->attachment->role));
	put_number(object, "ifindex", interface->ifindex);
	put_bool(object, "present", interface->ifindex);
	put_text(object, "mode", mode_names[interface->mode]);
	put_text(object, "reason", interface->reason);
	put_text(object, "address", interface->addr ? address.text : NULL);
	notes = put_array(object, "notes");
	for (size_t i = 0; i < interface->note_count; i++)
		json_object_array_add(
			notes, json_object_new_string(interface->notes[i]));
}

static void put_program(struct json_object *object,
			const struct program_info *program)
{
	put_text(object, "name", program->name);
	put_number(object, "id", program->id);
	put_bool(object, "jited", program->jited);
}

static void put_timeouts(struct json_object *object,
			 const struct settings *settings)
{
	put_number(object, "udp", settings->udp_timeout);
	put_number(object, "tcp", settings->tcp_timeout);
	put_number(object, "tcp_transitory", settings->tcp_transitory_timeout);
	put_number(object, "icmp", settings->icmp_timeout);
}

void summary_print_json(const struct summary *summary)
{
	const struct settings *settings = &summary->instance->settings;
	struct json_object *root = json_object_new_object(), *member;

	put_bool(root, "loaded", true);
	put_bool(root, "nat", !settings->no_nat);
	put_bool(root, "stateless", settings->stateless);
	put_text(root, "mode", mode_names[settings->mode]);
	put_bool(root, "jit", summary->jit);

	member = put_object(root, "monitor");
	put_bool(member, "running", summary->monitor);
	put_number(member, "pid", summary->monitor > 0 ? summary->monitor : 0);
	member = put_object(root, "flows");
	put_number(member, "used", summary->table.used);
	put_number(member, "max", summary->table.max_flows);
	put_timeouts(put_object(root, "timeouts"), settings);

	member = put_array(root, "interfaces");
	for (uint32_t i = 0; i < summary->instance->record.attachment_count;
	     i++)
		put_interface(append_object(member), &summary->interfaces[i]);
	member = put_array(root, "programs");
	for (size_t i = 0; i < summary->program_count; i++)
		put_program(append_object(member), &summary->programs[i]);
	print_json(root, "\n");
}
