// SPDX-License-Identifier: GPL-2.0-only
/* xnat unload: leaves the flows to netfilter, removes xnat, and says what changed. */
#include "apply/export.h"
#include "apply/sysctls.h"
#include "apply/unload.h"
#include "cmd/verbs.h"
#include "doctor/environment.h"
#include "kernel/netfilter.h"
#include "kernel/sysctl.h"
#include "output/json.h"
#include "state/lock.h"
#include "state/undo_log.h"
#include "util/report.h"

struct unloading {
	struct instance *instance;
	struct export_result exported;
	bool found;
	bool masquerades;
	bool was_forwarding;
};

static void unloading_close(struct unloading *unloading)
{
	free_instance(&unloading->instance);
}

static bool lan_forwards(const struct instance *instance)
{
	for_each_attachment(iface, instance)
		if (iface->role == XNAT_LAN &&
		    sysctl_ipv4(iface->name, "forwarding"))
			return true;
	return false;
}

static bool masquerades(const struct instance *instance,
			const struct network *net)
{
	struct environment env CLEANUP(environment_free) = {};
	struct culprit culprit;

	environment_read(&env, &instance->settings, net);
	for_each_link(lan, instance) {
		const struct device *in = network_device(net, lan->ifindex);

		for (size_t i = 0; i < instance->iflist.named; i++) {
			const struct xnat_attachment *wan =
				&instance->iflist.items[i];
			const struct device *out =
				network_device(net, wan->ifindex);

			if (in && out && lan->role == XNAT_LAN &&
			    wan->role == XNAT_WAN &&
			    is_shadowed(&env, in, out, &culprit))
				return true;
		}
	}
	return false;
}

/* A failure here costs connections, and does not stop the unload. */
static int hand_over(struct unloading *unloading)
{
	struct network net AUTO_NETWORK = {};
	const int error = instance_find(&unloading->instance, &net);
	struct instance *instance = unloading->instance;

	if (error || !instance->loaded)
		return error;
	unloading->was_forwarding = lan_forwards(instance);
	unloading->masquerades = masquerades(instance, &net);
	export_flows(instance,
		     unloading->masquerades || has_legacy_table("nat"),
		     &unloading->exported);
	/* The owner has put masquerade back, and so wants a router still. */
	if (unloading->masquerades && unloading->exported.handed &&
	    undo_log_intent() != INTENT_UNLOAD)
		sysctls_keep_forwarding(instance);
	return 0;
}

static void print_as_json(const struct unloading *unloading, bool forwards)
{
	struct json_object *root = json_object_new_object();

	put_bool(root, "unloaded", unloading->found);
	if (unloading->instance->loaded) {
		put_number(root, "handed_over", unloading->exported.handed);
		put_number(root, "left_out", unloading->exported.left);
		put_number(root, "entries_removed",
			   unloading->exported.removed);
		put_bool(root, "forwarding", forwards);
	}
	print_json(root, "\n");
}

static void print_as_text(const struct unloading *unloading, bool forwards)
{
	const struct export_result *exported = &unloading->exported;

	if (exported->handed)
		printf("connections handed to netfilter's NAT: %u\n",
		       exported->handed);
	if (exported->removed)
		printf("conntrack entries removed, which would have left untranslated: %u\n",
		       exported->removed);
	if (unloading->was_forwarding && !forwards)
		puts("turned IP forwarding off, as it was before 'xnat load'");
	else if (forwards && unloading->masquerades)
		puts("IP forwarding stays on, for your masquerade rule");
}

static void print_result(const struct command *command,
			 const struct unloading *unloading)
{
	const bool forwards = lan_forwards(unloading->instance);

	if (!unloading->found)
		warn("not loaded in this network namespace; nothing to do");
	if (unloading->exported.left)
		warn("connections that end because conntrack did not take them: %u; its size is net.netfilter.nf_conntrack_max",
		     unloading->exported.left);
	if (forwards && !unloading->masquerades &&
	    !unloading->instance->settings.no_nat)
		warn("IP forwarding stays on, as it was before 'xnat load', but xnat no longer translates LAN addresses; to turn it off, run 'sysctl net.ipv4.ip_forward=0'");
	(command->json ? print_as_json : print_as_text)(unloading, forwards);
}

int verb_unload(const struct command *command)
{
	AUTO_CLOSE int lock_fd = lock_for_change();
	struct unloading unloading CLEANUP(unloading_close) = {};
	const int error =
		lock_fd < 0 ? lock_fd
			    : hand_over(&unloading)
				      ?: apply_unload(lock_fd, &unloading.found);

	if (!error)
		print_result(command, &unloading);
	return error;
}
