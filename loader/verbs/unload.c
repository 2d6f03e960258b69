// SPDX-License-Identifier: GPL-2.0-only
#include "instance/attach.h"
#include "instance/lock.h"
#include "instance/monitor.h"
#include "instance/pins.h"
#include "instance/switches.h"
#include "kernel/sysctl.h"
#include "report.h"
#include "verbs/output.h"
#include "verbs/verbs.h"

static bool lan_still_forwards(const struct instance *instance)
{
	for_each_attachment(attachment, instance)
		if (attachment->role == XNAT_LAN &&
		    sysctl_ipv4(attachment->name, "forwarding"))
			return true;
	return false;
}

static int remove_instance(struct instance *instance,
			   const struct network *network)
{
	int error;

	/* Forwarding goes off first, so that nothing leaves untranslated. */
	switches_restore(&instance->record, 0);
	/* This also ends a monitor that cannot be signalled from here. */
	instance->record.generation++;
	instance_write_record(instance);
	pins_remove(&instance->maps);
	error = detach_all(instance, NULL, network);

	if (!error && !instance->settings.no_nat &&
	    lan_still_forwards(instance))
		warn("forwarding stays on, as it was before load, and now without NAT; 'sysctl net.ipv4.ip_forward=0' turns it off");
	return error;
}

static int unload(const struct command *command, int lock_fd)
{
	struct instance *instance AUTO_INSTANCE = NULL;
	struct network network AUTO_NETWORK = {};
	int error = instance_find(&instance, &network);

	if (error)
		return error;
	monitor_stop(lock_fd);
	if (instance->loaded)
		error = remove_instance(instance, &network);
	else
		warn("not loaded in this network namespace; nothing to do");
	lock_remove();

	if (!error && command->json)
		print_json_flag("unloaded", instance->loaded);
	return error;
}

int verb_unload(const struct command *command)
{
	AUTO_CLOSE int lock_fd = lock_for_change();

	return lock_fd < 0 ? lock_fd : unload(command, lock_fd);
}
