// SPDX-License-Identifier: GPL-2.0-only
/* Adding, finding and removing TC filters. */
#include "kernel/tc.h"

#include <bpf/libbpf.h>
#include <linux/pkt_sched.h>
#include <netlink/route/classifier.h>

#include "util/report.h"

/* A filter ahead of xnat's could end the chain, and let packets leak past. */
#define PRIORITY 1
#define HANDLE 0x786e
/* Of filters with one priority, the newest runs first. */
#define PAUSE_HANDLE 0x7870

static const char *const side_names[] = { "ingress", "egress" };

static struct bpf_tc_hook hook_at(const struct device *dev,
				  enum bpf_tc_attach_point point)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = (int)dev->ifindex,
		    .attach_point = point);

	return hook;
}

static struct bpf_tc_hook hook_of(const struct device *dev, enum tc_side side)
{
	return hook_at(dev,
		       side == TC_INGRESS ? BPF_TC_INGRESS : BPF_TC_EGRESS);
}

uint32_t tc_program(const struct device *dev, enum tc_side side)
{
	const struct bpf_tc_hook hook = hook_of(dev, side);
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = HANDLE,
		    .priority = PRIORITY);

	if (dev->has_plain_ingress || bpf_tc_query(&hook, &filter))
		return 0;
	return filter.prog_id;
}

int tc_add_clsact(const struct device *dev, bool *made)
{
	struct bpf_tc_hook hook = hook_at(dev, BPF_TC_INGRESS | BPF_TC_EGRESS);
	int error;

	/* It would take an egress filter too, and run it on ingress. */
	if (dev->has_plain_ingress)
		return fail(
			-EEXIST,
			"%s has a plain ingress qdisc; replace it with clsact ('tc qdisc del dev %s ingress; tc qdisc add dev %s clsact') and add its filters again",
			dev->name, dev->name, dev->name);

	error = bpf_tc_hook_create(&hook);
	*made = !error;
	if (error == -ENOENT || error == -EOPNOTSUPP)
		return fail(
			error,
			"this kernel lacks the clsact qdisc (CONFIG_NET_SCH_INGRESS); install its sch_ingress module");
	if (error && error != -EEXIST)
		return fail_with(error, "%s: cannot add a clsact qdisc",
				 dev->name);
	return 0;
}

int tc_attach(const struct device *dev, enum tc_side side, int program_fd)
{
	const struct bpf_tc_hook hook = hook_of(dev, side);
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = HANDLE, .priority = PRIORITY,
		    .prog_fd = program_fd, .flags = BPF_TC_F_REPLACE);
	const int error = bpf_tc_attach(&hook, &filter);

	if (error == -ENOENT)
		return fail(
			error,
			"this kernel lacks the BPF classifier (CONFIG_NET_CLS_BPF); install its cls_bpf module");
	if (error == -EINVAL)
		return fail(
			error,
			"%s: another %s filter has priority %d, and xnat must run first; give it a later one (see 'tc filter show dev %s %s')",
			dev->name, side_names[side], PRIORITY, dev->name,
			side_names[side]);
	if (error)
		return fail_with(error, "%s: cannot attach the %s filter",
				 dev->name, side_names[side]);
	return 0;
}

int tc_pause(const struct device *dev, int program_fd)
{
	const struct bpf_tc_hook hook = hook_of(dev, TC_EGRESS);
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = PAUSE_HANDLE,
		    .priority = PRIORITY, .prog_fd = program_fd,
		    .flags = BPF_TC_F_REPLACE);
	const int error = bpf_tc_attach(&hook, &filter);

	return error ? fail_with(error, "%s: cannot attach xnat_pause",
				 dev->name)
		     : 0;
}

void tc_resume(const struct device *dev)
{
	const struct bpf_tc_hook hook = hook_of(dev, TC_EGRESS);
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = PAUSE_HANDLE,
		    .priority = PRIORITY);

	bpf_tc_detach(&hook, &filter);
}

static int list_filters(const struct device *dev, uint32_t minor,
			struct nl_sock *socket, struct nl_cache **cache)
{
	return socket ? rtnl_cls_alloc_cache(socket, (int)dev->ifindex,
					     TC_H_MAKE(TC_H_CLSACT, minor),
					     cache)
		      : -NLE_BAD_SOCK;
}

static bool may_have_filters(const struct device *dev, uint32_t minor)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_ROUTE);
	struct nl_cache *cache CLEANUP(free_cache) = NULL;

	return list_filters(dev, minor, socket, &cache) ||
	       !nl_cache_is_empty(cache);
}

/* A BPF filter is taken to only watch or classify, as most do. */
bool tc_diverts(const struct device *dev, enum tc_side side,
		struct nl_sock *socket)
{
	struct nl_cache *cache CLEANUP(free_cache) = NULL;
	struct rtnl_tc *filter;

	if (!(dev->has_clsact ||
	      (dev->has_plain_ingress && side == TC_INGRESS)) ||
	    list_filters(dev,
			 side == TC_INGRESS ? TC_H_MIN_INGRESS
					    : TC_H_MIN_EGRESS,
			 socket, &cache))
		return false;
	for_each_cached(filter, cache)
		if (strcmp(rtnl_tc_get_kind(filter) ?: "", "bpf") != 0)
			return true;
	return false;
}

static int detach_side(const struct device *dev, enum tc_side side)
{
	const struct bpf_tc_hook hook = hook_of(dev, side);
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = HANDLE,
		    .priority = PRIORITY);
	const int error =
		tc_program(dev, side) ? bpf_tc_detach(&hook, &filter) : 0;

	if (error && error != -ENODEV)
		return fail_with(error, "%s: cannot remove the %s filter",
				 dev->name, side_names[side]);
	return 0;
}

int tc_detach(const struct device *dev, bool and_clsact)
{
	struct bpf_tc_hook hook = hook_at(dev, BPF_TC_INGRESS | BPF_TC_EGRESS);
	int error = detach_side(dev, TC_INGRESS);

	tc_resume(dev);
	if (!error)
		error = detach_side(dev, TC_EGRESS);
	if (!error && and_clsact && !dev->has_plain_ingress &&
	    !may_have_filters(dev, TC_H_MIN_INGRESS) &&
	    !may_have_filters(dev, TC_H_MIN_EGRESS))
		bpf_tc_hook_destroy(&hook);
	return error;
}
