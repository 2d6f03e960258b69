// SPDX-License-Identifier: GPL-2.0-only
#include "instance/modes.h"

#include "kernel/driver.h"

const char *mode_reason_text(enum mode_reason reason)
{
	static const char *const texts[] = {
		[REASON_ASKED] = "as asked",
		[REASON_NATIVE_WORKS] = "every driver supports it",
		[REASON_NOT_ETHERNET] =
			"not Ethernet, so the kernel carries it",
		[REASON_DRIVER] = "its driver cannot redirect natively",
		[REASON_VETH_PEER] = "native needs GRO or XDP on the veth peer",
		[REASON_OTHER_PORT] = "another interface rules native out",
		[REASON_NATIVE_REFUSED] = "its driver refused native XDP",
		[REASON_XDP_REFUSED] = "XDP could not be attached",
	};

	return reason < ARRAY_SIZE(texts) ? texts[reason] : "unknown";
}

void modes_give_up_native(struct instance *instance,
			  const struct xnat_attachment *culprit,
			  enum mode_reason reason)
{
	struct xnat_attachment *attachment;

	for_each_attachment(attachment, instance) {
		if (attachment->mode == XNAT_MODE_NATIVE) {
			attachment->mode = XNAT_MODE_GENERIC;
			attachment->reason = REASON_OTHER_PORT;
		}
		if (attachment == culprit)
			attachment->reason = reason;
	}
}

/* Hardware may admit to sending XDP frames only once it runs a program. */
static void check_driver(struct instance *instance,
			 const struct xnat_attachment *attachment,
			 const struct device *device)
{
	struct driver driver;

	driver_query(device, &driver);
	if (!driver.runs_xdp)
		modes_give_up_native(instance, attachment, REASON_DRIVER);
	else if (device_is_veth(device) && driver.sends_xdp != YES)
		modes_give_up_native(instance, attachment, REASON_VETH_PEER);
}

void modes_plan(struct instance *instance, const struct network *network)
{
	const bool automatic = instance->settings.mode == XNAT_MODE_AUTO;
	struct xnat_attachment *attachment;

	for_each_attachment(attachment, instance) {
		const struct device *device =
			network_device(network, attachment->ifindex);

		attachment->mode =
			automatic ? XNAT_MODE_NATIVE : instance->settings.mode;
		attachment->reason =
			automatic ? REASON_NATIVE_WORKS : REASON_ASKED;
		if (device && !device_is_ethernet(device)) {
			attachment->mode = XNAT_MODE_TC;
			attachment->reason = REASON_NOT_ETHERNET;
		}
	}
	for_each_attachment(attachment, instance) {
		const struct device *device =
			network_device(network, attachment->ifindex);

		if (automatic && device && attachment->mode != XNAT_MODE_TC)
			check_driver(instance, attachment, device);
	}
}

/* Where the kernel cannot tell, an owner who asked for native is believed. */
bool takes_native_frames(const struct instance *instance,
			 const struct device *device)
{
	struct driver driver;

	driver_query(device, &driver);
	return driver.sends_xdp == YES ||
	       (driver.sends_xdp == UNKNOWN &&
		instance->settings.mode == XNAT_MODE_NATIVE);
}

bool is_xdp_egress(const struct instance *instance, const struct device *device)
{
	const struct xnat_attachment *attachment;

	/* XDP skips the qdisc. */
	if (!device_is_ethernet(device) || *device->shaper)
		return false;
	for_each_attachment(attachment, instance)
		if (attachment->mode == XNAT_MODE_NATIVE)
			return takes_native_frames(instance, device);
	return true;
}
