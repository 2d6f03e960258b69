// SPDX-License-Identifier: GPL-2.0-only
/*
 * send TAP HEADER SOURCE DESTINATION ACTION[,ACTION...] COUNT SIZE[-SIZE]
 *
 * Sends numbered datagrams behind HEADER, which is in hex. They take the actions
 * in turn. SIZE counts a plain Ethernet header, whatever HEADER is. It waits
 * while the tap is full, so no frame is lost on the host.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "frames.h"

#define LONGEST 2048
#define MOST_HEADER 128
#define MOST_SECONDS 600

static const char *const action_names[ACTIONS] = {
	[ACTION_PASS] = "pass",
	[ACTION_DROP] = "drop",
	[ACTION_TX] = "tx",
	[ACTION_ABORT] = "abort",
	[ACTION_REDIRECT] = "redirect",
	[ACTION_INVALID] = "invalid",
	[ACTION_NOWHERE] = "nowhere",
	[ACTION_PUSH] = "push",
	[ACTION_GROW] = "grow",
	[ACTION_META] = "meta",
	[ACTION_MARK] = "mark",
};

struct plan {
	__u8 header[MOST_HEADER];
	size_t header_size;
	__be32 saddr, daddr;
	enum action actions[16];
	size_t action_count;
	unsigned long least, most;
};

static void parse_header(struct plan *plan, const char *hex)
{
	const size_t digits = strlen(hex);

	if (digits % 2 || digits > 2 * sizeof(plan->header) ||
	    hex[strspn(hex, "0123456789abcdef")])
		errx(2, "%s is not a header in hex", hex);
	for (; *hex; hex += 2)
		plan->header[plan->header_size++] =
			strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
}

static void parse_actions(struct plan *plan, char *list)
{
	const size_t most = sizeof(plan->actions) / sizeof(plan->actions[0]);

	for (const char *name; (name = strsep(&list, ","));) {
		enum action action = 0;

		while (action < ACTIONS &&
		       strcmp(name, action_names[action]) != 0)
			action++;
		if (action == ACTIONS || plan->action_count == most)
			errx(2, "cannot take the action %s", name);
		plan->actions[plan->action_count++] = action;
	}
}

static void parse_sizes(struct plan *plan, const char *text)
{
	char *end;

	plan->least = plan->most = strtoul(text, &end, 10);
	if (*end == '-')
		plan->most = strtoul(end + 1, &end, 10);
	if (*end || plan->least < ETH_ZLEN || plan->least > plan->most ||
	    plan->most > LONGEST)
		errx(2, "%s is not within %d-%d", text, ETH_ZLEN, LONGEST);
}

static __be32 parse_address(const char *text)
{
	struct in_addr address;

	if (!inet_aton(text, &address))
		errx(2, "%s is not an IPv4 address", text);
	return address.s_addr;
}

/* Past the qdisc, a full tap is an error that the sender sees. */
static int open_tap(const char *name)
{
	const struct sockaddr_ll tap = {
		.sll_family = AF_PACKET,
		.sll_ifindex = (int)if_nametoindex(name),
	};
	const int fd = socket(AF_PACKET, SOCK_RAW, 0), on = 1;

	if (fd < 0 || !tap.sll_ifindex ||
	    setsockopt(fd, SOL_PACKET, PACKET_QDISC_BYPASS, &on, sizeof(on)) ||
	    bind(fd, (const struct sockaddr *)&tap, sizeof(tap)))
		err(1, "%s", name);
	return fd;
}

static void build(struct datagram *datagram, const struct plan *plan,
		  __u32 number, __u32 size)
{
	const __be16 port =
		htons(FIRST_PORT + plan->actions[number % plan->action_count]);

	*datagram = (struct datagram){
		.ip = { .version = 4,
			.ihl = 5,
			.tot_len = htons(size),
			.ttl = FIRST_TTL,
			.protocol = IPPROTO_UDP,
			.saddr = plan->saddr,
			.daddr = plan->daddr },
		.udp = { .source = port,
			 .dest = port,
			 .len = htons(size - sizeof(struct iphdr)) },
		.number = number,
		.saddr = plan->saddr,
		.daddr = plan->daddr,
	};
	for (__u32 i = 0; i < size - sizeof(*datagram); i++)
		datagram->rest[i] = filler(number, i);
	datagram->ip.check = htons(checksum(datagram, sizeof(struct iphdr), 0));
	datagram->udp.check = htons(udp_checksum(datagram, size) ?: 0xffff);
}

/* The step is a prime, so that a few frames have sizes of all kinds. */
static void send_one(int fd, struct plan *plan, __u32 number)
{
	static _Alignas(struct datagram) __u8 bytes[LONGEST];
	const __u32 size = plan->most - ETH_HLEN -
			   number * 397UL % (plan->most - plan->least + 1);
	const struct iovec parts[] = { { plan->header, plan->header_size },
				       { bytes, size } };

	build((struct datagram *)bytes, plan, number, size);
	while (writev(fd, parts, 2) < 0) {
		if (errno != ENOBUFS)
			err(1, "sending frame %u", number);
		usleep(2000);
	}
}

int main(int argc, char **argv)
{
	struct plan plan = {};
	unsigned long count;
	int fd;

	if (argc != 8)
		errx(2,
		     "usage: TAP HEADER SOURCE DESTINATION ACTIONS COUNT SIZES");
	parse_header(&plan, argv[2]);
	plan.saddr = parse_address(argv[3]);
	plan.daddr = parse_address(argv[4]);
	parse_actions(&plan, argv[5]);
	count = strtoul(argv[6], NULL, 10);
	parse_sizes(&plan, argv[7]);

	alarm(MOST_SECONDS);
	fd = open_tap(argv[1]);
	for (__u32 number = 0; number < count; number++)
		send_one(fd, &plan, number);
	return 0;
}
