// SPDX-License-Identifier: GPL-2.0-only
#include "instance/install.h"

#include "config/file.h"
#include "datapath/hot.h"
#include "datapath/upgrade.h"
#include "instance/attach.h"
#include "instance/modes.h"
#include "instance/monitor.h"
#include "instance/mtus.h"
#include "instance/nics.h"
#include "instance/pins.h"
#include "instance/publish.h"
#include "instance/retire.h"
#include "instance/survey.h"
#include "instance/switches.h"
#include "instance/vet.h"
#include "report.h"

static void begin_record(struct instance *next, const struct instance *old)
{
	next->record = old->record;
	next->record.layout_version = XNAT_LAYOUT_VERSION;
	next->record.generation++;
	next->record.settings_time = next->settings_time;
	if (!old->loaded) {
		next->record.carried_tag = random_word();
		next->record.secret = random_word();
	}
}

static bool has_new_table(const struct instance *next,
			  const struct instance *old)
{
	return old->loaded && map_id(next->maps.fd[MAP_TABLE]) !=
				      map_id(old->maps.fd[MAP_TABLE]);
}

static int copy_flows(struct instance *next, struct instance *old)
{
	int error;

	if (!has_new_table(next, old) || next->settings.stateless)
		return 0;
	if (old->maps.layout == 1)
		own_ports_upgrade(&next->maps, &old->maps);
	error = instance_open_table(old);
	return error ? error : table_copy(&next->table, &old->table);
}

/* The first of the running instance's maps that suit the new one, as do all after. */
static enum map first_kept_map(const struct instance *old,
			       const struct map_sizes *sizes)
{
	const enum map first = first_current_map(&old->maps);
	struct xnat_table table;

	if (!old->loaded || first != MAP_HALVES)
		return first;
	if (table_state(&old->table, &table) ||
	    table.max_flows != sizes->max_flows ||
	    table.has_permits != sizes->permits ||
	    maps_shape(&old->maps).ipv6 != sizes->shape.ipv6)
		return TABLE_MAP_COUNT;
	return MAP_HALVES;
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
	const enum map first = first_kept_map(old, &sizes);
	int error = first == MAP_HALVES ? 0 : vet_memory(sizes.max_flows);

	sizes.shape.hot_places =
		hot_places_for(sizes.max_flows, sizes.affordable_flows);
	if (!error)
		error = maps_share(&next->maps, &old->maps, first);
	if (error)
		return error;
	/* A table that is kept keeps its hot places, if it has any. */
	if (next->maps.fd[MAP_HOT] >= 0 || next->maps.fd[MAP_FEW_HOT] >= 0)
		sizes.shape.hot_places = maps_shape(&next->maps).hot_places;
	next->table.control_fd = control_load(&next->maps, &sizes);
	return next->table.control_fd < 0 ? next->table.control_fd : 0;
}

static uint32_t id_of(int program_fd)
{
	struct program_info info;

	program_info_by_fd(program_fd, &info);
	return info.id;
}

static int prepare_programs(struct instance *next)
{
	struct recipe recipe;
	uint32_t digest;
	int error;

	instance_recipe(next, &recipe);
	error = tc_programs_load(&next->programs, &next->maps, &recipe);
	if (error)
		return error;
	recipe_trim_for_xdp(&recipe);
	digest = xdp_digest(&next->maps, &recipe);
	next->record.ingress_id = id_of(next->programs.ingress_fd);
	next->record.egress_id = id_of(next->programs.egress_fd);
	/* Replacing native XDP may reset a NIC, so one that still fits is kept. */
	if (digest != next->record.xdp_build)
		for_each_attachment(attachment, next)
			attachment->xdp_id = 0;
	next->record.xdp_build = digest;
	return 0;
}

/* Nothing here is seen by a packet. */
static int prepare(struct instance *next, struct instance *old,
		   const struct shape *shape)
{
	int error = settings_to_text(&next->settings, next->stored.text,
				     sizeof(next->stored.text));

	if (!error)
		error = switch_jit_on(&next->record);
	if (!error)
		error = prepare_maps(next, old, shape);
	if (!error)
		error = prepare_programs(next);
	return error ? error : copy_flows(next, old);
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
	return old->loaded;
}

static int store(struct instance *instance)
{
	const int error =
		map_write(&instance->maps, MAP_SETTINGS, 0, &instance->stored);

	return error ? error : instance_write_record(instance);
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

static int attach_all(struct instance *instance, const struct network *network,
		      bool xdp_is_settled)
{
	int result = store(instance);

	if (!result)
		result = publish_mtus(instance);
	if (!result)
		result = publish(instance, network, xdp_is_settled);
	/* WANs come first, so that they are guarded before anything is sent to them. */
	if (result >= 0)
		result = attach_role(instance, network, XNAT_WAN)
				 ?: attach_role(instance, network, XNAT_LAN);
	if (result >= 0)
		result = attach_xdp_all(instance, network);
	if (result >= 0)
		result = publish(instance, network, true);
	return result < 0 ? result : instance_write_record(instance);
}

static void undo(struct instance *next, struct instance *old,
		 const struct network *network)
{
	switches_restore(&next->record, old->record.sysctl_count);
	detach_all(next, old, network);
	if (old->loaded) {
		nics_release(old, network);
		attach_all(old, network, false);
		nics_claim(old, network);
		instance_write_record(old);
		publish_prune(old);
	}
}

static void take_over(struct instance *next, struct instance *old,
		      const struct network *network)
{
	detach_all(old, next, network);
	publish_prune(next);
	/* Those that opened in the old table while the programs were swapped. */
	copy_flows(next, old);
	retire_flows(next, &old->settings);
}

static int plan(struct instance *next, const struct instance *old,
		struct network *network)
{
	const int error = survey(next, &old->roster, &old->maps, network);

	if (error)
		return error;
	begin_record(next, old);
	modes_plan(next, network);
	/* The programs are all that holds an instance, or leads to it. */
	for_each_link(attachment, next)
		if (attachment->ifindex)
			return 0;
	return fail(
		-ENODEV,
		"none of the interfaces is there; xnat needs one to start on");
}

/* A NIC that will not do fails the owner's load, but never the monitor's. */
static int attach_with_nics(struct instance *next, const struct instance *old,
			    const struct network *network, bool strict)
{
	int error = nics_release(next, network);

	if (error && strict)
		return error;
	error = attach_all(next, network, xdp_stays(next, old));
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
	int error = prepare(next, old, shape);

	if (error) {
		switches_restore(&next->record, old->record.sysctl_count);
		return error;
	}
	error = attach_with_nics(next, old, network, strict)
			?: switch_forwarding_on(next, network);
	if (error) {
		undo(next, old, network);
		return error;
	}

	/* The new instance runs. A failure now costs some flows, and not the load. */
	next->loaded = true;
	if (old->loaded)
		take_over(next, old, network);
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
	shape = shape_needed(next, network);
	error = replace(next, old, network, &shape, true);
	if (error)
		return error;
	monitor_stop(lock_fd);
	if (monitor_start())
		warn("cannot start the monitor, so changes of address are not followed; 'xnat monitor' shows why");
	return 0;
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
	shape = shape_joined(shape_needed(next, &network), *least);
	error = replace(next, old, &network, &shape, false);
	if (error)
		return error;
	*instance = next;
	next = NULL;
	instance_free(old);
	return 0;
}
