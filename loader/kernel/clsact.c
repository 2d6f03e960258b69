// SPDX-License-Identifier: GPL-2.0-only
/* Adding, finding and removing clsact filters. */
#include "kernel/clsact.h"

#include <bpf/libbpf.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <netlink/route/classifier.h>

#include "util/report.h"

/*
 * The earliest. Filters that share a priority are of one kind, and of BPF filters
 * the newest runs first.
 */
#define PRIORITY 1

static const uint32_t handles[] = {
	[TC_MAIN] = 0x786e,
	[TC_PAUSE] = 0x7870,
	[TC_DROP] = 0x7864,
};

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

static uint32_t parent_of(enum tc_side side)
{
	return TC_H_MAKE(TC_H_CLSACT, side == TC_INGRESS ? TC_H_MIN_INGRESS
							 : TC_H_MIN_EGRESS);
}

uint32_t clsact_find(const struct device *dev, enum tc_side side,
		     enum tc_job job)
{
	const struct bpf_tc_hook hook = hook_of(dev, side);
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = handles[job],
		    .priority = PRIORITY);

	if (dev->has_plain_ingress || bpf_tc_query(&hook, &filter))
		return 0;
	return filter.prog_id;
}

int clsact_add(const struct device *dev, bool *made)
{
	struct bpf_tc_hook hook = hook_at(dev, BPF_TC_INGRESS | BPF_TC_EGRESS);
	int error;

	/* It would take an egress filter too, and run it on ingress. */
	if (dev->has_plain_ingress)
		return fail(
			-EEXIST,
			"%s has a plain ingress qdisc, and this kernel has no tcx; replace the qdisc with clsact ('tc qdisc del dev %s ingress; tc qdisc add dev %s clsact') and add its filters again",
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

int clsact_attach(const struct device *dev, enum tc_side side, enum tc_job job,
		  int program_fd)
{
	const struct bpf_tc_hook hook = hook_of(dev, side);
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = handles[job],
		    .priority = PRIORITY, .prog_fd = program_fd,
		    .flags = BPF_TC_F_REPLACE);
	const int error = bpf_tc_attach(&hook, &filter);

	if (error == -ENOENT)
		return fail(
			error,
			"this kernel lacks the BPF classifier (CONFIG_NET_CLS_BPF); install its cls_bpf module");
	if (error == -EINVAL)
		return fail(
			error,
			"%s: another %s filter has priority %d, and xnat must run first; give it a later one (see 'tc filter show dev %s %s')",
			dev->name, tc_side_name(side), PRIORITY, dev->name,
			tc_side_name(side));
	if (error)
		return fail_with(error, "%s: cannot attach the %s filter",
				 dev->name, tc_side_name(side));
	return 0;
}

int clsact_detach(const struct device *dev, enum tc_side side, enum tc_job job)
{
	const struct bpf_tc_hook hook = hook_of(dev, side);
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = handles[job],
		    .priority = PRIORITY);
	const int error =
		clsact_find(dev, side, job) ? bpf_tc_detach(&hook, &filter) : 0;

	if (error && error != -ENODEV)
		return fail_with(error, "%s: cannot remove the %s filter",
				 dev->name, tc_side_name(side));
	return 0;
}

static int list_filters(const struct device *dev, enum tc_side side,
			struct nl_sock *socket, struct nl_cache **cache)
{
	return socket ? rtnl_cls_alloc_cache(socket, (int)dev->ifindex,
					     parent_of(side), cache)
		      : -NLE_BAD_SOCK;
}

static bool may_have_filters(const struct device *dev, enum tc_side side)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_ROUTE);
	struct nl_cache *cache CLEANUP(free_cache) = NULL;

	return list_filters(dev, side, socket, &cache) ||
	       !nl_cache_is_empty(cache);
}

void clsact_remove_if_empty(const struct device *dev)
{
	struct bpf_tc_hook hook = hook_at(dev, BPF_TC_INGRESS | BPF_TC_EGRESS);

	if (!dev->has_plain_ingress && !may_have_filters(dev, TC_INGRESS) &&
	    !may_have_filters(dev, TC_EGRESS))
		bpf_tc_hook_destroy(&hook);
}

static bool holds_filters(const struct device *dev, enum tc_side side)
{
	return dev->has_clsact ||
	       (dev->has_plain_ingress && side == TC_INGRESS);
}

/* A BPF filter is taken to only watch or classify, as most do. */
bool clsact_diverts(const struct device *dev, enum tc_side side,
		    struct nl_sock *socket)
{
	struct nl_cache *cache CLEANUP(free_cache) = NULL;
	struct rtnl_tc *filter;

	if (!holds_filters(dev, side) ||
	    list_filters(dev, side, socket, &cache))
		return false;
	for_each_cached(filter, cache)
		if (strcmp(rtnl_tc_get_kind(filter) ?: "", "bpf") != 0)
			return true;
	return false;
}

static bool has_first_priority(const struct tcmsg *filter)
{
	return TC_H_MAJ(filter->tcm_info) >> 16 == PRIORITY;
}

static enum tc_job job_of(const struct tcmsg *filter)
{
	for (enum tc_job job = TC_MAIN; job < ARRAY_SIZE(handles); job++)
		if (has_first_priority(filter) &&
		    filter->tcm_handle == handles[job])
			return job;
	return TC_OTHER;
}

static struct nlattr *filter_attribute(struct nlmsghdr *header, int type)
{
	return nlmsg_find_attr(header, sizeof(struct tcmsg), type);
}

/* The kernel lists filters as they run, after a heading with no handle. */
static int find_other(struct nl_msg *message, void *ctx)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	const struct tcmsg *filter = nlmsg_data(header);
	const struct nlattr *kind = filter_attribute(header, TCA_KIND);
	struct tc_other *other = ctx;

	if (other->exists || !filter->tcm_handle || !kind ||
	    nla_strcmp(kind, "bpf") != 0 ||
	    attribute_value(filter_attribute(header, TCA_CHAIN)))
		return NL_OK;
	other->ahead &= job_of(filter) != TC_MAIN;
	other->exists = job_of(filter) == TC_OTHER;
	other->id =
		nested_value(filter_attribute(header, TCA_OPTIONS), TCA_BPF_ID);
	return NL_OK;
}

struct tc_other clsact_first_other(const struct device *dev, enum tc_side side)
{
	const struct tcmsg header = { .tcm_ifindex = (int)dev->ifindex,
				      .tcm_parent = parent_of(side) };
	struct tc_other other = { .ahead = true };

	if (holds_filters(dev, side))
		netlink_dump("list the TC filters", RTM_GETTFILTER, &header,
			     sizeof(header), find_other, &other);
	return other.exists ? other : (struct tc_other){};
}

bool clsact_event_displaces(const struct nlmsghdr *event)
{
	const struct tcmsg *filter = nlmsg_data(event);

	if (event->nlmsg_type == RTM_NEWTFILTER)
		return has_first_priority(filter) && job_of(filter) == TC_OTHER;
	return event->nlmsg_type == RTM_DELTFILTER ||
	       event->nlmsg_type == RTM_DELQDISC;
}
