// SPDX-License-Identifier: GPL-2.0-only
/* Asking about a driver, through the netdev family and ethtool. */
#include "kernel/driver.h"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include <linux/ethtool.h>
#include <linux/if.h>
#include <linux/sockios.h>

#include <bpf/libbpf.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "kernel/napi.h"
#include "kernel/netlink.h"

/* From linux/netdev.h, which came with Linux 6.3. */
#define NETDEV_FAMILY "netdev"
#define NETDEV_GROUP "mgmt"
#define NETDEV_CMD_DEV_GET 1
#define NETDEV_A_DEV_IFINDEX 1
#define NETDEV_A_DEV_XDP_FEATURES 3
#define NETDEV_XDP_ACT_REDIRECT 2
#define NETDEV_XDP_ACT_NDO_XMIT 4

static bool ask_kernel(const struct device *dev, struct driver *driver)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_GENERIC);
	struct nl_msg *request AUTO_MESSAGE = netlink_generic_request(
		socket, NETDEV_FAMILY, NETDEV_CMD_DEV_GET, 0);
	uint64_t features = 0;

	if (!request ||
	    nla_put_u32(request, NETDEV_A_DEV_IFINDEX, dev->ifindex) ||
	    netlink_fetch(socket, request, GENL_HDRLEN,
			  NETDEV_A_DEV_XDP_FEATURES, &features,
			  sizeof(features)) < 0)
		return false;
	driver->runs_xdp = features & NETDEV_XDP_ACT_REDIRECT;
	driver->sends_xdp = features & NETDEV_XDP_ACT_NDO_XMIT ? YES : NO;
	return true;
}

static bool ethtool(const struct device *dev, void *command)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { .ifr_data = command };

	SET_TEXT(request.ifr_name, dev->name);
	return fd >= 0 && !ioctl(fd, SIOCETHTOOL, &request);
}

/* With XDP, natsemi keeps its name and adds this to its version. */
static bool is_natsemi(const struct ethtool_drvinfo *info, bool patched)
{
	return strcmp(info->driver, "natsemi") == 0 &&
	       (strstr(info->version, "+xdp") != NULL) == patched;
}

/* Older kernels cannot be asked. These drivers do both in Linux 6.1. */
static bool is_known_driver(const struct device *dev)
{
	static const char *const known[] = {
		"atlantic",   "bnxt_en", "ena",	 "fsl_dpaa2_eth", "i40e",
		"ice",	      "igb",	 "igc",	 "ixgbe",	  "mlx5_core",
		"mvneta",     "mvpp2",	 "qede", "sfc",		  "st_gmac",
		"virtio_net", NULL,
	};
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };

	return ethtool(dev, &info) &&
	       (is_one_of(info.driver, known) || is_natsemi(&info, true));
}

bool driver_is_stock_natsemi(const struct device *dev)
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };

	return dev->kind == KIND_HARDWARE && ethtool(dev, &info) &&
	       is_natsemi(&info, false);
}

/*
 * Generic XDP transmits even while BQL has stopped the queue, so the stack's own
 * packets never leave; and it turns GRO off. Nearly every NIC's driver has one or
 * both, and the kernel does not say which, so this lists those that have neither.
 */
bool driver_suits_generic_xdp(const struct device *dev)
{
	static const char *const suited[] = { "natsemi", "pcnet32", NULL };
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };

	/* A bond's members have merged packets that generic XDP would copy. */
	if (dev->kind == KIND_BOND)
		return false;
	return dev->kind != KIND_HARDWARE ||
	       (ethtool(dev, &info) && is_one_of(info.driver, suited));
}

void driver_query(const struct device *dev, struct driver *driver)
{
	bool known;

	driver->certain = ask_kernel(dev, driver);
	if (driver->certain)
		return;
	known = is_known_driver(dev);
	driver->runs_xdp = known || dev->kind == KIND_VETH;
	driver->sends_xdp = known ? YES : UNKNOWN;
}

/*
 * It gives XDP a queue for each possible CPU if that many are unused, and else none.
 * Once it has, ethtool counts those as well, and only sysfs does not.
 */
static bool virtio_shares_queues(const struct device *dev,
				 const struct ethtool_channels *channels)
{
	const uint32_t used = napi_tx_queues(dev) ?: channels->combined_count;
	const int cpus = libbpf_num_possible_cpus();

	return used + (uint32_t)MAX(cpus, 1) > channels->max_combined;
}

struct xdp_queues driver_xdp_queues(const struct device *dev)
{
	static const char *const by_cpu[] = { "i40e", "mlx5_core", NULL };
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	struct xdp_queues queues = {};

	if (!ethtool(dev, &info) || !ethtool(dev, &channels))
		return queues;
	if (is_one_of(info.driver, by_cpu)) {
		queues.count = channels.combined_count;
		queues.max = channels.max_combined;
		queues.cpus = (uint32_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
		if (queues.count < queues.cpus)
			queues.shortage = QUEUES_MISSING;
	} else if (strcmp(info.driver, "virtio_net") == 0 &&
		   virtio_shares_queues(dev, &channels)) {
		queues.shortage = QUEUES_SHARED;
	}
	return queues;
}

int driver_event_group(void)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_GENERIC);

	return socket ? genl_ctrl_resolve_grp(socket, NETDEV_FAMILY,
					      NETDEV_GROUP)
		      : -1;
}

/* On a veth that depends on the peer, which cannot be seen from here. */
bool driver_may_strip_tags(const struct device *dev)
{
	struct ethtool_value flags = { .cmd = ETHTOOL_GFLAGS };

	return dev->kind == KIND_VETH || !ethtool(dev, &flags) ||
	       flags.data & ETH_FLAG_RXVLAN;
}

bool driver_set_stripping(const struct device *dev, bool on)
{
	struct ethtool_value flags = { .cmd = ETHTOOL_GFLAGS };

	if (dev->kind == KIND_VETH || !ethtool(dev, &flags) ||
	    !!(flags.data & ETH_FLAG_RXVLAN) == on)
		return false;
	flags.cmd = ETHTOOL_SFLAGS;
	flags.data ^= ETH_FLAG_RXVLAN;
	return ethtool(dev, &flags);
}

/* Asking nl80211 would load it, on a router that has no radio. */
bool device_is_wireless(const struct device *dev)
{
	const struct word path =
		word_printf("/sys/class/net/%s/phy80211", dev->name);

	return dev->kind == KIND_HARDWARE && !access(path.text, F_OK);
}
