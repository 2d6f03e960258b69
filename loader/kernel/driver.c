// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/driver.h"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include <linux/ethtool.h>
#include <linux/if.h>
#include <linux/sockios.h>

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "kernel/netlink.h"

/* From linux/netdev.h, which came with Linux 6.3. */
#define NETDEV_FAMILY "netdev"
#define NETDEV_GROUP "mgmt"
#define NETDEV_CMD_DEV_GET 1
#define NETDEV_A_DEV_IFINDEX 1
#define NETDEV_A_DEV_XDP_FEATURES 3
#define NETDEV_XDP_ACT_REDIRECT 2
#define NETDEV_XDP_ACT_NDO_XMIT 4

bool device_is_veth(const struct device *device)
{
	return strcmp(device->kind, "veth") == 0;
}

static int take_features(struct nl_msg *message, void *features)
{
	const struct nlattr *attribute = nlmsg_find_attr(
		nlmsg_hdr(message), GENL_HDRLEN, NETDEV_A_DEV_XDP_FEATURES);

	if (attribute)
		*(uint64_t *)features = nla_get_u64(attribute);
	return NL_OK;
}

static bool ask_kernel(const struct device *device, struct driver *driver)
{
	struct nl_sock *socket CLEANUP(free_socket) =
		netlink_connect(NETLINK_GENERIC);
	struct nl_msg *request CLEANUP(free_message) = nlmsg_alloc();
	const int family =
		socket ? genl_ctrl_resolve(socket, NETDEV_FAMILY) : -1;
	uint64_t features = 0;

	if (family < 0 || !request ||
	    !genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, 0,
			 NETDEV_CMD_DEV_GET, 1) ||
	    nla_put_u32(request, NETDEV_A_DEV_IFINDEX, device->ifindex) ||
	    netlink_ask(socket, request, take_features, &features) < 0)
		return false;
	driver->runs_xdp = features & NETDEV_XDP_ACT_REDIRECT;
	driver->sends_xdp = features & NETDEV_XDP_ACT_NDO_XMIT ? YES : NO;
	return true;
}

/* Older kernels cannot be asked. These drivers do both in Linux 6.1. */
static bool is_known_driver(const struct device *device)
{
	static const char *const known[] = {
		"atlantic",   "bnxt_en", "ena",	 "fsl_dpaa2_eth", "i40e",
		"ice",	      "igb",	 "igc",	 "ixgbe",	  "mlx5_core",
		"mvneta",     "mvpp2",	 "qede", "sfc",		  "st_gmac",
		"virtio_net", NULL,
	};
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	struct ifreq request = { .ifr_data = &info };

	SET_TEXT(request.ifr_name, device->name);
	return fd >= 0 && !ioctl(fd, SIOCETHTOOL, &request) &&
	       is_one_of(info.driver, known);
}

void driver_query(const struct device *device, struct driver *driver)
{
	bool known;

	driver->certain = ask_kernel(device, driver);
	if (driver->certain)
		return;
	known = is_known_driver(device);
	driver->runs_xdp = known || device_is_veth(device);
	driver->sends_xdp = known ? YES : UNKNOWN;
}

int driver_event_group(void)
{
	struct nl_sock *socket CLEANUP(free_socket) =
		netlink_connect(NETLINK_GENERIC);

	return socket ? genl_ctrl_resolve_grp(socket, NETDEV_FAMILY,
					      NETDEV_GROUP)
		      : -1;
}
