// SPDX-License-Identifier: GPL-2.0-only
#include "topology/modes.h"

#include <sys/utsname.h>

#include "kernel/driver.h"
#include "kernel/xdp.h"

const char *mode_reason_text(enum mode_reason reason)
{
	static const char *const texts[] = {
		[REASON_ASKED] = "as asked",
		[REASON_NATIVE_WORKS] = "every driver supports it",
		[REASON_NOT_ETHERNET] = "no Ethernet beneath it",
		[REASON_DRIVER] = "its driver cannot redirect natively",
		[REASON_VETH_PEER] = "native needs GRO or XDP on the veth peer",
		[REASON_OTHER_PORT] = "another interface rules native out",
		[REASON_NATIVE_REFUSED] = "its driver refused native XDP",
		[REASON_XDP_REFUSED] = "XDP could not be attached",
		[REASON_BENEATH] = "on the ports beneath it",
		[REASON_MISSING] = "not there yet",
		[REASON_WIRELESS] = "Wi-Fi has queues that XDP would skip",
		[REASON_XDP_TAKEN] = "it runs another XDP program",
		[REASON_NO_PORTS] = "it has no ports",
		[REASON_NO_SESSION] = "no PPPoE session was seen beneath it",
		[REASON_ODD_LAYERS] = "XDP takes one bridge and one 802.1Q tag",
		[REASON_NO_UNDERLAY] = "no route to its far end",
		[REASON_IPSEC] = "an IPsec policy may cover it",
		[REASON_GRE_OPTIONS] =
			"checksums, sequence numbers or other options",
		[REASON_KERNEL_ONLY] =
			"this kind of tunnel needs the kernel's route",
		[REASON_OLD_PPP] = "this kernel cannot redirect to PPP",
	};

	return reason < ARRAY_SIZE(texts) ? texts[reason] : "unknown";
}

/* Earlier kernels leave the Ethernet header on what is redirected to PPP. */
static bool kernel_redirects_to_ppp(void)
{
	unsigned long part[3];
	struct utsname name;
	char *rest = name.release;

	uname(&name);
	for (size_t i = 0; i < ARRAY_SIZE(part); i++)
		part[i] = strtoul(rest + (*rest == '.'), &rest, 10);
	if (part[0] != 6 || part[1] != 1)
		return part[0] * 1000 + part[1] >= 6006;
	/* Debian's release has a 0 there, and the true one is in its version. */
	rest = strstr(name.version, " 6.1.");
	return (rest ? strtoul(rest + strlen(" 6.1."), NULL, 10) : part[2]) >=
	       53;
}

enum mode_reason link_obstacle(const struct network *network,
			       const struct device *device)
{
	if (device->kind == KIND_GRE && device->gre.unusual)
		return REASON_GRE_OPTIONS;
	if (device->kind == KIND_GRE && network->has_ipsec)
		return REASON_IPSEC;
	if (device->kind == KIND_PPP && !kernel_redirects_to_ppp())
		return REASON_OLD_PPP;
	if (device->kind == KIND_OTHER && !device_is_ethernet(device))
		return REASON_KERNEL_ONLY;
	return paths_walk(network, device, NULL, NULL);
}

enum xnat_offload link_carriage(const struct network *network,
				const struct device *device)
{
	switch (device_is_ethernet(device) ? REASON_BENEATH
					   : link_obstacle(network, device)) {
	case REASON_GRE_OPTIONS:
	case REASON_KERNEL_ONLY:
	case REASON_OLD_PPP:
		return XNAT_OFFLOAD_NONE;
	case REASON_IPSEC:
		return XNAT_OFFLOAD_NO_NEW;
	default:
		return device->diverts ? XNAT_OFFLOAD_NO_NEW : XNAT_OFFLOAD_ALL;
	}
}

void modes_give_up_native(struct roster *roster,
			  const struct xnat_attachment *culprit,
			  enum mode_reason reason)
{
	for_each_item(attachment, *roster) {
		if (attachment->mode == XNAT_MODE_NATIVE) {
			attachment->mode = XNAT_MODE_GENERIC;
			attachment->reason = REASON_OTHER_PORT;
		}
		if (attachment == culprit)
			attachment->reason = reason;
	}
}

/* Hardware may admit to sending XDP frames only once it runs a program. */
static enum mode_reason judge_driver(const struct device *device)
{
	struct driver driver;

	driver_query(device, &driver);
	if (!driver.runs_xdp)
		return REASON_DRIVER;
	return device->kind == KIND_VETH && driver.sends_xdp != YES
		       ? REASON_VETH_PEER
		       : REASON_NATIVE_WORKS;
}

/* Returns REASON_ASKED if XDP may go on the interface itself. */
static enum mode_reason find_obstacle(const struct roster *roster,
				      enum xnat_mode requested,
				      const struct xnat_attachment *attachment,
				      const struct network *network,
				      const struct device *device)
{
	const bool found = roster_has_found(roster, attachment);
	const bool wanted = requested != XNAT_MODE_TC;
	struct xdp_state xdp = {};

	if (device_has_layers(device) || !device_is_ethernet(device))
		return wanted || link_carriage(network, device)
			       ? link_obstacle(network, device)
			       : REASON_ASKED;
	if (wanted && (found || requested == XNAT_MODE_AUTO) &&
	    device_is_wireless(device))
		return REASON_WIRELESS;
	if (wanted && found && !attachment->xdp_id)
		xdp_query(device, &xdp);
	return xdp.other_id ? REASON_XDP_TAKEN : REASON_ASKED;
}

/* Returns whether it is left for the caller to choose a mode of XDP. */
static bool rule_out_xdp(const struct roster *roster, enum xnat_mode requested,
			 struct xnat_attachment *attachment,
			 const struct network *network)
{
	const struct device *device =
		network_device(network, attachment->ifindex);
	enum mode_reason obstacle;

	if (!device)
		return false;
	obstacle =
		find_obstacle(roster, requested, attachment, network, device);
	if (obstacle == REASON_ASKED && requested != XNAT_MODE_TC)
		return true;
	attachment->mode = XNAT_MODE_TC;
	attachment->reason = obstacle;
	return false;
}

static bool has_mode(const struct roster *roster, enum xnat_mode mode)
{
	for_each_item(attachment, *roster)
		if (attachment->ifindex && attachment->mode == mode)
			return true;
	return false;
}

static void aim_high(enum xnat_mode requested,
		     struct xnat_attachment *attachment)
{
	const bool automatic = requested == XNAT_MODE_AUTO;

	attachment->mode = automatic ? XNAT_MODE_NATIVE : requested;
	attachment->reason = automatic ? REASON_NATIVE_WORKS : REASON_ASKED;
}

void modes_plan(struct roster *roster, enum xnat_mode requested,
		const struct network *network)
{
	for_each_item(attachment, *roster) {
		if (!attachment->ifindex) {
			attachment->mode = XNAT_MODE_TC;
			attachment->reason = REASON_MISSING;
		} else if (rule_out_xdp(roster, requested, attachment,
					network)) {
			aim_high(requested, attachment);
		}
	}
	for_each_item(attachment, *roster) {
		enum mode_reason verdict;

		if (requested != XNAT_MODE_AUTO ||
		    attachment->mode == XNAT_MODE_TC)
			continue;
		verdict = judge_driver(
			network_device(network, attachment->ifindex));
		if (verdict != REASON_NATIVE_WORKS)
			modes_give_up_native(roster, attachment, verdict);
	}
}

static bool is_unplanned(const struct xnat_attachment *attachment)
{
	return attachment->reason >= REASON_BENEATH ||
	       attachment->reason == REASON_NOT_ETHERNET;
}

/* A newcomer changes no other port's mode, as that may reset a NIC. */
void modes_update(struct roster *roster, enum xnat_mode requested,
		  const struct network *network)
{
	for_each_item(attachment, *roster) {
		bool among_generic;

		if (!rule_out_xdp(roster, requested, attachment, network) ||
		    !is_unplanned(attachment))
			continue;
		among_generic = !has_mode(roster, XNAT_MODE_NATIVE) &&
				has_mode(roster, XNAT_MODE_GENERIC);
		aim_high(requested, attachment);
		if (requested != XNAT_MODE_AUTO)
			continue;
		attachment->reason = judge_driver(
			network_device(network, attachment->ifindex));
		if (attachment->reason == REASON_NATIVE_WORKS && among_generic)
			attachment->reason = REASON_OTHER_PORT;
		if (attachment->reason != REASON_NATIVE_WORKS)
			attachment->mode = XNAT_MODE_GENERIC;
	}
}

/* Where the kernel cannot tell, an owner who asked for native is believed. */
bool takes_native_frames(enum xnat_mode requested, const struct device *device)
{
	struct driver driver;

	driver_query(device, &driver);
	return driver.sends_xdp == YES ||
	       (driver.sends_xdp == UNKNOWN && requested == XNAT_MODE_NATIVE);
}

bool is_xdp_egress(const struct roster *roster, enum xnat_mode requested,
		   const struct device *device)
{
	const struct xnat_attachment *attachment =
		roster_find(roster, device->ifindex);

	/* XDP skips the qdisc. */
	if (!device_is_ethernet(device) || *device->shaper || !attachment ||
	    attachment->reason == REASON_WIRELESS)
		return false;
	return !has_mode(roster, XNAT_MODE_NATIVE) ||
	       takes_native_frames(requested, device);
}

bool path_lets_out(const struct roster *roster, enum xnat_mode requested,
		   const struct path *path)
{
	return !path->closed && !path->shaped &&
	       is_xdp_egress(roster, requested, path->port);
}
