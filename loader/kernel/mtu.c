// SPDX-License-Identifier: GPL-2.0-only
/* Lowering an interface's MTU, and restoring it. */
#include "kernel/mtu.h"

#include "kernel/network.h"
#include "util/report.h"

static void set_mtu(const struct device *dev, uint32_t mtu)
{
	const struct ifinfomsg header = { .ifi_index = (int)dev->ifindex };
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_ROUTE);
	struct nl_msg *request AUTO_MESSAGE =
		netlink_request(RTM_SETLINK, 0, &header, sizeof(header));

	if (!socket || !request || nla_put_u32(request, IFLA_MTU, mtu) ||
	    nl_send_auto(socket, request) < 0 || nl_wait_for_ack(socket))
		warn("%s: cannot set its MTU to %u", dev->name, mtu);
}

/* A bridge recovers by itself, and would stop following its ports if it were set. */
static void restore_upper_devices(const struct network *before)
{
	struct network net AUTO_NETWORK = {};

	if (network_read(&net))
		return;
	for_each_item(dev, net.devices) {
		const struct device *was = network_device(before, dev->ifindex);

		if (was && dev->mtu < was->mtu && dev->kind != KIND_BRIDGE)
			set_mtu(dev, was->mtu);
	}
}

int with_standard_mtu(const struct device *dev,
		      int (*action)(const struct device *dev))
{
	struct network before AUTO_NETWORK = {};
	int error = network_read(&before);

	if (error)
		return error;
	set_mtu(dev, ETH_DATA_LEN);
	error = action(dev);
	set_mtu(dev, dev->mtu);
	restore_upper_devices(&before);
	return error;
}
