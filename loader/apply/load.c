// SPDX-License-Identifier: GPL-2.0-only
#include "apply/load.h"

#include "apply/attach.h"
#include "apply/handover.h"
#include "apply/nic_tuning.h"
#include "apply/publish.h"
#include "apply/publish_mtus.h"
#include "apply/revalidate.h"
#include "apply/spawn.h"
#include "apply/sysctls.h"
#include "config/file.h"
#include "datapath/hot.h"
#include "datapath/sizing.h"
#include "state/lock.h"
#include "state/pins.h"
#include "state/undo_log.h"
#include "topology/discover.h"
#include "topology/modes.h"
#include "util/report.h"

static void begin_record(struct instance *next, const struct instance *old)
{
	next->record = old->record;
	next->record.layout_version = XNAT_LAYOUT_VERSION;
	next->record.generation++;
	next->record.settings_time = next->settings_time;
	if (!old->loaded) {
		next->record.offload_tag = random_word();
		next->record.secret = random_word();
	}
}

static bool table_must_be_replaced(const struct instance *old,
				   const struct map_sizes *sizes)
{
	struct xnat_table table;

	return old->loaded &&
	       (!map_is_current(&old->maps, MAP_TABLE) ||
		table_state(&old->table, &table) ||
		table.max_flows != sizes->max_flows ||
		table.has_permits != sizes->permits ||
		maps_shape(&old->maps).ipv6 != sizes->shape.ipv6);
}

static int prepare_maps(struct instance *next, const struct instance *old,
			const struct shape *shape)
{
	struct map_sizes sizes = {
		.max_flows = max_flows_for(&next->settings),
		.affordable_flows = affordable_flows(),
		.permits = next->settings.filtering == XNAT_FILTER_ADDRESS,
		.stateless = next->settings.stateless,
		.shape = *shape,
	};
	const bool replace_table = table_must_be_replaced(old, &sizes);
	int error = replace_table ? vet_memory(sizes.max_flows) : 0;

	sizes.shape.hot_places =
		hot_places_for(sizes.max_flows, sizes.affordable_flows);
	if (!error)
		error = maps_share(&next->maps, &old->maps, !replace_table);
	if (error)
		return error;
	/* A table that is kept keeps its hot places, if it has any. */
	if (next->maps.fd[MAP_HOT] >= 0 || next->maps.fd[MAP_SMALL_HOT] >= 0)
		sizes.shape.hot_places = maps_shape(&next->maps).hot_places;
	next->table.control_fd = control_load(&next->maps, &sizes);
	return next->table.control_fd < 0 ? next->table.control_fd : 0;
}

static int prepare_programs(struct instance *next)
{
	struct program_info ingress, egress;
	struct recipe recipe;
	uint32_t digest;
	int error;

	instance_recipe(next, &recipe);
	error = tc_programs_load(&next->programs, &next->maps, &recipe);
	if (error)
		return error;
	recipe_trim_for_xdp(&recipe);
	program_info_by_fd(next->programs.ingress_fd, &ingress);
	program_info_by_fd(next->programs.egress_fd, &egress);
	next->record.ingress_id = ingress.id;
	next->record.egress_id = egress.id;
	/* One that is interpreted does not fit once the JIT is on. */
	digest = xdp_digest(&next->maps, &recipe) + egress.jited;
	/* Replacing native XDP may reset a NIC, so one that still fits is kept. */
	if (digest != next->record.xdp_build)
		for_each_attachment(attachment, next)
			attachment->xdp_id = 0;
	next->record.xdp_build = digest;
	return 0;
}

/* Nothing here is seen by a packet. */
static int prepare(struct instance *next, const struct instance *old,
		   const struct shape *shape)
{
	int error = settings_to_text(&next->settings, next->stored.text,
				     sizeof(next->stored.text))
			    ?: switch_jit_on(&next->record)
			    ?: prepare_maps(next, old, shape);

	return error ?: prepare_programs(next);
}

/* While modes change, a native program may face a port that is not ready. */
static bool xdp_stays(const struct instance *next, const struct instance *old)
{
	for_each_attachment(attachment, next) {
		const struct xnat_attachment *before =
			instance_attachment(old, attachment->ifindex);

		if (attachment->mode !=
			    (before ? before->mode : XNAT_MODE_TC) ||
		    (attachment->mode != XNAT_MODE_TC && !attachment->xdp_id))
			return false;
	}
	return old->loaded && !old->interrupted;
}

static int store(struct instance *instance)
{
	return instance_write_record(instance)
		       ?: map_write(&instance->maps, MAP_SETTINGS, 0,
				    &instance->stored);
}

static int attach_role(struct instance *instance, const struct network *network,
		       enum xnat_role role)
{
	int error = 0;

	for_each_attachment(attachment, instance) {
		const struct device *device =
			network_device(network, attachment->ifindex);

		if (!error && device && attachment->role == role)
			error = attach_tc(instance, attachment, device);
	}
	return error;
}

static struct xnat_attachment *first_of_role(const struct instance *instance,
					     const struct network *network,
					     enum xnat_role role)
{
	for_each_attachment(attachment, instance)
		if (attachment->role == role &&
		    network_device(network, attachment->ifindex))
			return attachment;
	return NULL;
}

/*
 * The point at which this becomes the instance that commands find. One program
 * is attached before it, so the record never names any that a kill would free.
 */
static int commit(struct instance *instance, const struct network *network)
{
	struct xnat_attachment *first =
		first_of_role(instance, network, XNAT_WAN)
			?: first_of_role(instance, network, XNAT_LAN);
	const int error =
		first ? attach_egress(instance, first,
				      network_device(network, first->ifindex))
		      : 0;

	return error ?: store(instance);
}

static int publish_all(const struct instance *instance,
		       const struct network *network, bool xdp_is_settled)
{
	const int result =
		publish_mtus(instance)
			?: publish(instance, network, xdp_is_settled);

	return result < 0 ? result : 0;
}

/* WANs come first, so that they are guarded before anything is sent to them. */
static int attach_filters(struct instance *instance,
			  const struct network *network)
{
	return commit(instance, network)
		       ?: attach_role(instance, network, XNAT_WAN)
		       ?: attach_role(instance, network, XNAT_LAN);
}

static int attach_accelerator(struct instance *instance,
			      const struct network *network)
{
	const int result = attach_xdp_all(instance, network)
				   ?: publish(instance, network, true);

	return result < 0 ? result : instance_write_record(instance);
}

static int attach_all(struct handover *handover)
{
	struct instance *next = handover->next;
	const struct network *network = handover->network;
	int error = handover->old->loaded ? 0 : store(next);

	if (!error)
		error = publish_all(next, network,
				    xdp_stays(next, handover->old))
				?: handover_pause(handover)
				?: attach_filters(next, network);
	handover_resume(handover);
	return error ?: attach_accelerator(next, network);
}

static void undo(struct handover *handover)
{
	struct instance *next = handover->next, *old = handover->old;
	const struct network *network = handover->network;

	switches_restore(&next->record, old->record.sysctl_count);
	detach_all(next, old->loaded ? old : NULL, network);
	if (!old->loaded)
		return;
	nics_release(old, network);
	if (!publish_all(old, network, false) && !attach_filters(old, network))
		attach_accelerator(old, network);
	nics_claim(old, network);
	store(old);
	publish_prune(old);
	handover_revert(handover);
}

static void take_over(struct handover *handover)
{
	struct instance *next = handover->next, *old = handover->old;

	if (old->loaded || old->interrupted)
		detach_all(old, next, handover->network);
	if (!old->loaded)
		return;
	publish_prune(next);
	handover_finish(handover);
	/* The killed load may have stored the default, and not ended what that bars. */
	if (old->interrupted &&
	    old->settings.filtering == XNAT_FILTER_ADDRESS_PORT &&
	    next->settings.filtering == XNAT_FILTER_ADDRESS_PORT)
		old->settings.filtering = XNAT_FILTER_ENDPOINT;
	retire_flows(next, &old->settings);
}

static int plan(struct instance *next, struct instance *old,
		struct network *network)
{
	const int error = ledger_recall(old)
				  ?: survey(&next->settings, &next->roster,
					    &old->roster, &old->maps, network);

	if (error)
		return error;
	begin_record(next, old);
	modes_plan(&next->roster, next->settings.mode, network);
	/* The programs are all that holds an instance, or leads to it. */
	for_each_link(attachment, next)
		if (attachment->ifindex)
			return 0;
	return fail(
		-ENODEV,
		"none of the interfaces is there; xnat needs one to start on");
}

/* A NIC that will not do fails the owner's load, but never the monitor's. */
static int attach_with_nics(struct handover *handover, bool strict)
{
	struct instance *next = handover->next;
	const struct network *network = handover->network;
	int error = nics_release(next, network);

	if (error && strict)
		return error;
	error = attach_all(handover);
	if (error)
		return error;
	error = nics_claim(next, network);
	if (strict)
		error = error ?: nics_vet(next, network);
	return error && strict ? error : instance_write_record(next);
}

static int replace(struct instance *next, struct instance *old,
		   const struct network *network, const struct shape *shape,
		   bool strict)
{
	struct handover handover CLEANUP(handover_close) = {
		.next = next,
		.old = old,
		.network = network,
	};
	int error = prepare(next, old, shape) ?: handover_prepare(&handover);

	if (error) {
		switches_restore(&next->record, old->record.sysctl_count);
		return error;
	}
	error = attach_with_nics(&handover, strict)
			?: switch_forwarding_on(next, network);
	if (error) {
		undo(&handover);
		return error;
	}

	/* The new instance runs. A failure now costs some flows, and not the load. */
	next->loaded = true;
	take_over(&handover);
	pins_add(&next->maps);
	return 0;
}

int install(struct instance *next, struct instance *old,
	    struct network *network, int lock_fd)
{
	struct shape shape;
	int error = plan(next, old, network);

	if (error)
		return error;
	shape = shape_needed(&next->settings, &next->roster, network);
	ledger_begin(INTENT_LOAD, &old->roster);
	error = replace(next, old, network, &shape, true);
	if (!error)
		lock_stamp(lock_fd);
	ledger_end(!error || !old->interrupted);
	if (!error)
		monitor_renew(lock_fd);
	return error;
}

int install_larger(struct instance **instance, const struct shape *least)
{
	struct instance *next AUTO_INSTANCE = instance_new(), *old = *instance;
	struct network network AUTO_NETWORK = {};
	struct shape shape;
	int error;

	if (!next)
		return -ENOMEM;
	next->settings = old->settings;
	next->leaves_forwarding = true;
	next->settings_time = old->settings_time;
	error = network_read(&network) ?: plan(next, old, &network);
	if (error)
		return error;
	shape = shape_joined(
		shape_needed(&next->settings, &next->roster, &network), *least);
	ledger_begin(INTENT_LOAD, &old->roster);
	error = replace(next, old, &network, &shape, false);
	ledger_end(!error || !old->interrupted);
	if (error)
		return error;
	*instance = next;
	next = NULL;
	instance_free(old);
	return 0;
}
