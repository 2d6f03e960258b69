// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes a PPP interface on a PPPoE session that was never negotiated, and stays
 * in the background to hold it. The kernel's data path is the one that pppd gets.
 */
#include <err.h>
#include <fcntl.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <linux/if_pppox.h>
#include <linux/ppp-ioctl.h>

enum argument {
	ARG_INTERFACE = 1,
	ARG_PEER,
	ARG_SESSION,
	ARG_COUNT,
};

/* Returns the number of the session's PPP channel. */
static int open_session(char *const argv[])
{
	struct sockaddr_pppox address = { .sa_family = AF_PPPOX,
					  .sa_protocol = PX_PROTO_OE };
	const struct ether_addr *peer = ether_aton(argv[ARG_PEER]);
	char *end;
	unsigned long id = strtoul(argv[ARG_SESSION], &end, 0);
	int fd, channel;

	if (!peer || *end || !id || id >= UINT16_MAX)
		errx(2, "bad peer or session id");
	address.sa_addr.pppoe.sid = htons((uint16_t)id);
	memcpy(address.sa_addr.pppoe.remote, peer, ETH_ALEN);
	snprintf(address.sa_addr.pppoe.dev, IFNAMSIZ, "%s",
		 argv[ARG_INTERFACE]);

	fd = socket(AF_PPPOX, SOCK_STREAM, PX_PROTO_OE);
	if (fd < 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    ioctl(fd, PPPIOCGCHAN, &channel))
		err(1, "cannot open a session on %s", argv[ARG_INTERFACE]);
	return channel;
}

static int open_ppp(unsigned long request, int *number)
{
	int fd = open("/dev/ppp", O_RDWR);

	if (fd < 0 || ioctl(fd, request, number))
		err(1, "/dev/ppp");
	return fd;
}

int main(int argc, char *argv[])
{
	int channel, unit = 0;

	if (argc != ARG_COUNT)
		errx(2, "usage: INTERFACE PEER-MAC SESSION-ID");
	channel = open_session(argv);
	open_ppp(PPPIOCNEWUNIT, &unit);
	if (ioctl(open_ppp(PPPIOCATTCHAN, &channel), PPPIOCCONNECT, &unit))
		err(1, "cannot connect the session to ppp%d", unit);
	if (daemon(0, 0))
		err(1, "cannot go into the background");
	pause();
	return 0;
}
