// SPDX-License-Identifier: GPL-2.0-only
/* Choosing between tcx and clsact for each link, and attaching there. */
#include "apply/attach_tc.h"

#include "kernel/clsact.h"
#include "kernel/tc.h"
#include "kernel/tc_order.h"
#include "kernel/tcx.h"
#include "state/undo_log.h"
#include "util/report.h"

static uint32_t program_id(const struct instance *instance, enum tc_side side)
{
	return side == TC_INGRESS ? instance->record.ingress_id
				  : instance->record.egress_id;
}

static int program_fd(const struct instance *instance, enum tc_side side)
{
	return side == TC_INGRESS ? instance->programs.ingress_fd
				  : instance->programs.egress_fd;
}

/* The releases with former layouts look for their programs only in clsact. */
static bool may_use_tcx(const struct instance *instance)
{
	return tcx_is_supported() &&
	       instance->record.layout_version == XNAT_LAYOUT_VERSION;
}

/*
 * There may be thousands of these, and each tcx attachment waits for an RCU grace
 * period. So they get a clsact filter, as long as that runs first.
 */
static bool is_matched_lan(const struct instance *instance,
			   const struct xnat_attachment *iface)
{
	return iface->role == XNAT_LAN &&
	       iflist_is_discovered(&instance->iflist, iface);
}

static bool needs_tcx(const struct instance *instance,
		      const struct xnat_attachment *iface,
		      const struct device *dev, enum tc_side side)
{
	return may_use_tcx(instance) &&
	       (!is_matched_lan(instance, iface) || dev->has_plain_ingress ||
		tcx_query(dev->ifindex, side).count);
}

static int add_filter(struct xnat_attachment *iface, const struct device *dev,
		      enum tc_side side, int fd)
{
	bool made = false;
	int error;

	if (!dev->has_clsact && !(iface->changes & XNAT_MADE_CLSACT))
		undo_log_device(dev->ifindex, XNAT_MADE_CLSACT);
	error = clsact_add(dev, &made);
	if (made)
		iface->changes |= XNAT_MADE_CLSACT;
	return error ?: clsact_attach(dev, side, TC_MAIN, fd);
}

static int attach_side(const struct instance *instance,
		       struct xnat_attachment *iface, const struct device *dev,
		       enum tc_side side)
{
	const int fd = program_fd(instance, side);
	const int error = tc_settle(dev, side);
	const uint32_t present = tc_program(dev, side);

	if (error || (present && present == program_id(instance, side)))
		return error;
	if (present)
		return tc_replace(dev, side, fd);
	return needs_tcx(instance, iface, dev, side)
		       ? tcx_prepend(dev, side, fd)
		       : add_filter(iface, dev, side, fd);
}

int attach_egress(const struct instance *instance,
		  struct xnat_attachment *iface, const struct device *dev)
{
	return attach_side(instance, iface, dev, TC_EGRESS);
}

/* Egress goes first: it is what keeps inside addresses off a WAN. */
int attach_tc(const struct instance *instance, struct xnat_attachment *iface,
	      const struct device *dev)
{
	return attach_egress(instance, iface, dev)
		       ?: attach_side(instance, iface, dev, TC_INGRESS);
}

static int put_first(const struct instance *instance,
		     const struct xnat_attachment *iface,
		     const struct device *dev, enum tc_side side)
{
	const int fd = program_fd(instance, side);
	struct tc_other other;
	int error = tc_remove_leftovers(dev, side);

	if (!error && needs_tcx(instance, iface, dev, side) &&
	    !tcx_find(dev, side, TC_MAIN))
		error = tc_move_to_tcx(dev, side, fd);
	other = tc_first_other(dev, side);
	if (error || !other.ahead)
		return error;
	warn("%s: %s ran before xnat's %s program, so packets may have passed untranslated; putting xnat first",
	     dev->name, tc_other_name(&other).text, tc_side_name(side));
	return tc_move_ahead(dev, side, fd);
}

/* An emptied clsact stays until `unload`: removing a qdisc drops packets. */
int attach_tc_first(const struct instance *instance,
		    const struct xnat_attachment *iface,
		    const struct device *dev)
{
	/* It could not get ahead of a tcx program. */
	if (tcx_is_supported() && !may_use_tcx(instance))
		return 0;
	return put_first(instance, iface, dev, TC_EGRESS)
		       ?: put_first(instance, iface, dev, TC_INGRESS);
}

static bool side_is_displaced(const struct instance *instance,
			      const struct xnat_attachment *iface,
			      enum tc_side side)
{
	const struct tcx_chain chain = tcx_query(iface->ifindex, side);

	return chain.count ? chain.ids[0] != program_id(instance, side)
			   : !is_matched_lan(instance, iface);
}

bool tcx_is_displaced(const struct instance *instance, bool all)
{
	if (!may_use_tcx(instance))
		return false;
	for_each_link(iface, instance)
		if (iface->ifindex &&
		    (all || !is_matched_lan(instance, iface)) &&
		    (side_is_displaced(instance, iface, TC_EGRESS) ||
		     side_is_displaced(instance, iface, TC_INGRESS)))
			return true;
	return false;
}
