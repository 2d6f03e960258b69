// SPDX-License-Identifier: GPL-2.0-only
/* With this in LD_PRELOAD, ethtool's calls describe wan0 as an i40e with one queue. */
#include <linux/ethtool.h>
#include <linux/if.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc's declaration, in sys/ioctl.h, is variadic. */
int ioctl(int fd, unsigned long request, void *argument);

static void disguise(void *answer)
{
	struct ethtool_channels *channels = answer;
	struct ethtool_drvinfo *info = answer;

	if (info->cmd == ETHTOOL_GDRVINFO)
		memcpy(info->driver, "i40e", sizeof("i40e"));
	if (channels->cmd == ETHTOOL_GCHANNELS)
		channels->combined_count = channels->max_combined = 1;
}

int ioctl(int fd, unsigned long request, void *argument)
{
	const int result = (int)syscall(SYS_ioctl, fd, request, argument);
	const struct ifreq *interface = argument;

	if (!result && request == SIOCETHTOOL &&
	    strcmp(interface->ifr_name, "wan0") == 0)
		disguise(interface->ifr_data);
	return result;
}
