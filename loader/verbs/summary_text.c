// SPDX-License-Identifier: GPL-2.0-only
#include "verbs/summary.h"

/* With more matches of patterns than this, those that are alike share a line. */
#define MOST_LISTED 8
#define MOST_OTHERS 4

static const char *const modes[] = {
	[XNAT_MODE_NATIVE] = "native XDP",
	[XNAT_MODE_GENERIC] = "generic XDP",
	[XNAT_MODE_TC] = "tc",
};

static void print_access(const struct interface_summary *interface)
{
	printf("%s (%s)\n",
	       interface->kernel_carries ? "kernel" : modes[interface->mode],
	       interface->reason);
	for_each_item(port, interface->ports)
		printf("     port %s: %s (%s)\n", port->name, modes[port->mode],
		       port->reason);
	for (size_t i = 0; i < interface->note_count; i++)
		printf("     %s\n", interface->notes[i]);
}

static bool is_match(const struct summary *summary,
		     const struct interface_summary *interface)
{
	return roster_has_found(&summary->instance->roster,
				interface->attachment);
}

static bool are_alike(const struct interface_summary *a,
		      const struct interface_summary *b)
{
	return a->attachment->role == b->attachment->role &&
	       a->mode == b->mode && a->reason == b->reason &&
	       a->kernel_carries == b->kernel_carries &&
	       a->note_count == b->note_count;
}

/* Counts and marks the later matches that are like `first`. */
static size_t gather_likes(const struct summary *summary, size_t first,
			   bool *shown)
{
	const struct interface_summary *all = summary->interfaces.items;
	size_t likes = 0;

	for (size_t i = first + 1; i < summary->interfaces.count; i++) {
		if (is_match(summary, &all[i]) &&
		    are_alike(&all[first], &all[i])) {
			shown[i] = true;
			likes++;
		}
	}
	return likes;
}

static void print_interfaces(const struct summary *summary)
{
	bool *shown = calloc(summary->interfaces.count + 1, sizeof(bool));
	size_t matches = 0;

	for_each_item(interface, summary->interfaces)
		matches += is_match(summary, interface);
	for (size_t i = 0; shown && i < summary->interfaces.count; i++) {
		const struct interface_summary *interface =
			&summary->interfaces.items[i];
		const struct word address = address_word(interface->addr);
		size_t likes = 0;

		if (shown[i])
			continue;
		if (matches > MOST_LISTED && is_match(summary, interface))
			likes = gather_likes(summary, i, shown);
		printf("%s: %s", role_name(interface->attachment->role),
		       interface->attachment->name);
		if (likes)
			printf(" and %zu like it, ", likes);
		else
			printf(", %s, ",
			       interface->addr ? address.text : "no address");
		print_access(interface);
	}
	free(shown);
}

static void print_patterns(const struct settings *settings)
{
	for (uint32_t i = 0; i < settings->interface_count; i++)
		if (is_pattern(settings->interfaces[i].name))
			printf("%s: any new interface that matches %s\n",
			       role_name(settings->interfaces[i].role),
			       settings->interfaces[i].name);
}

static void print_nic(const struct nic *nic)
{
	const char *name = nic->device->name;

	if (nic->polled)
		printf("poll: %s receives in a kernel thread\n", name);
	else if (nic->poll_obstacle)
		printf("poll: not on %s (%s)\n", name, nic->poll_obstacle);
	if (nic->dispatch_obstacle)
		printf("dispatch: %s is left as it is (%s)\n", name,
		       nic->dispatch_obstacle);
	else if (nic->deferred)
		printf("dispatch: deferred on %s\n", name);
}

static void print_others(const struct summary *summary)
{
	size_t count = 0;

	for_each_item(device, summary->network->devices)
		if (summary_leaves_out(summary, device) &&
		    count++ < MOST_OTHERS)
			printf("%s%s", count == 1 ? "not given: " : ", ",
			       device->name);
	if (count > MOST_OTHERS)
		printf(" and %zu more", count - MOST_OTHERS);
	if (count)
		puts(" (the kernel carries their flows)");
}

void summary_print(const struct summary *summary)
{
	const struct instance *instance = summary->instance;

	print_interfaces(summary);
	print_patterns(&instance->settings);
	print_others(summary);
	for_each_item(nic, summary->nics)
		print_nic(nic);
	if (instance->settings.stateless)
		printf("stateless routing: no NAT and no flow table");
	else
		printf("%s: %u of %u flows",
		       instance->settings.no_nat ? "routing, no NAT" : "NAT",
		       summary->table.used, summary->table.max_flows);
	puts(maps_shape(&instance->maps).ipv6 ? "; IPv6 is routed" : "");
	printf("JIT: %s; monitor: ", summary->jit ? "on" : "OFF");
	if (summary->monitor > 0)
		printf("pid %d\n", summary->monitor);
	else
		puts(summary->monitor
			     ? "running"
			     : "NOT RUNNING, so addresses are not followed");
}
