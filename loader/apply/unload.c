// SPDX-License-Identifier: GPL-2.0-only
/* The steps of an unload: restore the sysctls, unpin and detach. */
#include "apply/unload.h"

#include "apply/attach.h"
#include "apply/spawn.h"
#include "apply/sysctls.h"
#include "state/kept.h"
#include "state/lock.h"
#include "state/pins.h"
#include "state/undo_log.h"

static void announce_change(struct instance *instance)
{
	instance->record.generation++;
	if (instance->loaded)
		map_write(&instance->maps, MAP_INSTANCE, 0, &instance->record);
}

static int remove_instance(struct instance *instance, const struct network *net)
{
	int error;

	undo_log_begin(INTENT_UNLOAD, &instance->iflist);
	/* Forwarding goes off first, so that nothing leaves untranslated. */
	sysctls_restore(&instance->record, 0);
	/* This also ends a monitor that cannot be signalled from here. */
	announce_change(instance);
	pins_remove(&instance->maps);
	error = detach_all(instance, NULL, net);
	/* For `xnat events`, which may have looked in between. */
	announce_change(instance);
	undo_log_end(!error);
	return error;
}

int apply_unload(int lock_fd, bool *found)
{
	struct instance *instance AUTO_INSTANCE = NULL;
	struct network net AUTO_NETWORK = {};
	int error = instance_find(&instance, &net) ?: undo_log_merge(instance);

	if (error)
		return error;
	monitor_stop(lock_fd);
	*found = instance->loaded || instance->interrupted;
	if (*found)
		error = remove_instance(instance, &net);
	else
		undo_log_end(true);
	kept_checkpoint();
	lock_remove();
	return error;
}
