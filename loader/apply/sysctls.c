// SPDX-License-Identifier: GPL-2.0-only
/* Turning on forwarding and the JIT, and restoring the old values. */
#include "apply/sysctls.h"

#include "kernel/sysctl.h"
#include "state/undo_log.h"
#include "util/report.h"

#define JIT "core/bpf_jit_enable"
#define LEARNT_MTUS "ipv4/ip_forward_use_pmtu"
#define FORWARDING "ipv4/ip_forward"

static int save_sysctl(struct xnat_instance *record, const char *path,
		       int32_t value)
{
	struct xnat_sysctl *saved;

	if (record->sysctl_count == XNAT_MAX_SYSCTLS)
		return fail(
			-E2BIG,
			"xnat can remember only %d sysctls for 'xnat unload' to restore; run 'sysctl net.ipv4.ip_forward=1', then load again",
			XNAT_MAX_SYSCTLS);
	saved = &record->sysctls[record->sysctl_count++];
	SET_TEXT(saved->path, path);
	saved->value = value;
	return 0;
}

static int turn_on(const char *path)
{
	const int error = sysctl_write(path, 1);

	return error ? fail_with(error, "cannot set /proc/sys/net/%s to 1",
				 path)
		     : 0;
}

int sysctls_enable_jit(struct xnat_instance *record)
{
	int32_t value;
	int error;

	if (sysctl_read(JIT, &value) || value)
		return 0;
	error = save_sysctl(record, JIT, value);
	if (error)
		return error;
	/* The programs need it before there is a record to store. */
	undo_log_sysctl(&record->sysctls[record->sysctl_count - 1]);
	return turn_on(JIT);
}

/* Saves a value that turning ip_forward off again would not restore. */
static int save_unless(struct xnat_instance *record, const char *dev,
		       const char *name, int32_t left_as)
{
	const int32_t value = sysctl_ipv4(dev, name);
	char path[SYSCTL_PATH_SIZE];

	sysctl_ipv4_path(path, dev, name);
	return value == left_as ? 0 : save_sysctl(record, path, value);
}

/* Writing ip_forward overwrites all of these. */
static int save_global(struct xnat_instance *record, const struct network *net)
{
	int error = save_unless(record, "all", "accept_redirects", 1);

	for_each_item(dev, net->devices)
		error = error
				?: save_unless(record, dev->name, "forwarding",
					       0);
	error = error ?: save_unless(record, "default", "forwarding", 0);
	return error ?: save_sysctl(record, FORWARDING, 0);
}

/* The record is stored first, so `unload` can undo even a load that is killed. */
static int forward_on_device(struct instance *instance,
			     const struct network *net, const char *dev)
{
	char path[SYSCTL_PATH_SIZE] = FORWARDING;
	int error;

	if (sysctl_ipv4(dev, "forwarding"))
		return 0;
	if (sysctl_ipv4("all", "forwarding")) {
		sysctl_ipv4_path(path, dev, "forwarding");
		error = save_sysctl(&instance->record, path, 0);
	} else if (instance->leaves_forwarding) {
		return 0;
	} else {
		error = save_global(&instance->record, net);
	}
	return error ?: instance_write_record(instance) ?: turn_on(path);
}

/*
 * A tunnel that finds a packet too big tells its source, which by then is the
 * WAN's address. With this, forwarding obeys what the tunnel has learnt.
 */
static int use_learnt_pmtu(struct instance *instance)
{
	int32_t value;

	if (sysctl_read(LEARNT_MTUS, &value) || value)
		return 0;
	return save_sysctl(&instance->record, LEARNT_MTUS, value)
		       ?: instance_write_record(instance)
		       ?: turn_on(LEARNT_MTUS);
}

static int prepare_tunnel(struct instance *instance, const struct network *net,
			  const struct device *tunnel, enum xnat_role role)
{
	const struct device *bound = network_device(net, tunnel->gre.bound);
	int error = 0;

	/* bpf_fib_lookup asks this of the interface that it starts from. */
	if (tunnel->kind == KIND_GRE)
		error = forward_on_device(instance, net,
					  bound ? bound->name : "lo");
	if (!error && role == XNAT_WAN && !instance->settings.no_nat)
		error = use_learnt_pmtu(instance);
	return error;
}

static bool is_tunnel(const struct device *dev)
{
	return dev->kind == KIND_GRE || device_is_other_tunnel(dev);
}

int sysctls_enable_for_tunnels(struct instance *instance,
			       const struct network *net)
{
	int error = 0;

	for_each_link(iface, instance) {
		const struct device *dev = network_device(net, iface->ifindex);

		if (!error && dev && is_tunnel(dev))
			error = prepare_tunnel(instance, net, dev, iface->role);
	}
	return error;
}

int sysctls_enable_forwarding(struct instance *instance,
			      const struct network *net)
{
	const struct settings *settings = &instance->settings;
	int error = 0;

	/* An interface that is made later starts from the default. */
	if (settings_have_pattern(settings, XNAT_LAN) ||
	    settings_have_pattern(settings, XNAT_WAN))
		error = forward_on_device(instance, net, "default");
	for_each_link(iface, instance) {
		const struct device *dev = network_device(net, iface->ifindex);

		error = error
				?: forward_on_device(instance, net,
						     dev ? dev->name
							 : "default");
	}
	return error ?: sysctls_enable_for_tunnels(instance, net);
}

void sysctls_restore(struct xnat_instance *record, uint32_t keep)
{
	while (record->sysctl_count > keep) {
		const struct xnat_sysctl *saved =
			&record->sysctls[--record->sysctl_count];
		int32_t value;
		int error;

		/* Its interface may be gone. */
		if (sysctl_read(saved->path, &value) || value == saved->value)
			continue;
		error = sysctl_write(saved->path, saved->value);
		if (error)
			warn("cannot set /proc/sys/net/%s back to %d: %s",
			     saved->path, saved->value, strerror(-error));
	}
}

int sysctls_keep_forwarding(struct instance *instance)
{
	struct xnat_instance *record = &instance->record;
	uint32_t kept = 0;

	for (uint32_t i = 0; i < record->sysctl_count; i++) {
		const struct xnat_sysctl *saved = &record->sysctls[i];

		if (strcmp(saved->path, JIT) == 0 ||
		    strcmp(saved->path, LEARNT_MTUS) == 0)
			record->sysctls[kept++] = *saved;
	}
	record->sysctl_count = kept;
	return instance_write_record(instance);
}
