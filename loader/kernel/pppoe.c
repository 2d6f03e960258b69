// SPDX-License-Identifier: GPL-2.0-only
/* Finding the PPPoE session of a PPP interface with a probe. */
/* musl and the kernel both define struct ethhdr, unless this comes first. */
#include <netinet/ether.h>

#include "kernel/pppoe.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <linux/filter.h>
#include <linux/if_packet.h>
#include <zlib.h>

#define SESSIONS "/proc/net/pppoe"
/* RFC 7600's dummy address, and the discard port. */
#define PROBE_ADDRESS 0xc0000008
#define PROBE_PORT 9
/* A shaper may have a queue for it to wait in. */
#define PROBE_WAIT_MS 200

struct probe_frame {
	struct ethhdr eth;
	__be16 form, session, length, protocol;
	uint8_t ip_and_udp[28];
	__be32 nonce;
} __attribute__((packed));

uint32_t pppoe_digest(void)
{
	FILE *file CLEANUP(close_stream) = fopen(SESSIONS, "re");
	uLong digest = 0;
	char line[80];

	/* The first line is a heading. */
	for (int i = 0; file && fgets(line, sizeof(line), file); i++)
		if (i)
			digest = crc32_z(digest, (Bytef *)line, strlen(line)) |
				 1;
	return (uint32_t)digest;
}

/* A line has the id in hexadecimal, in the network's byte order, and the peer. */
bool pppoe_is_open(const struct xnat_session *session)
{
	FILE *file CLEANUP(close_stream) = fopen(SESSIONS, "re");
	struct ether_addr peer;
	char line[80], *rest;

	while (file && fgets(line, sizeof(line), file))
		if (strtoul(line, &rest, 16) == session->id && *rest == ' ' &&
		    ether_aton_r(rest + 1, &peer) &&
		    memcmp(&peer, session->peer, ETH_ALEN) == 0)
			return true;
	return false;
}

static int watch_for(__be32 nonce)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_PKTTYPE),
		BPF_JUMP(BPF_JMP | BPF_JEQ, PACKET_OUTGOING, 0, 5),
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS,
			 offsetof(struct ethhdr, h_proto)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, ETH_P_PPP_SES, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct probe_frame, nonce)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, ntohl(nonce), 0, 1),
		BPF_STMT(BPF_RET, sizeof(struct probe_frame)),
		BPF_STMT(BPF_RET, 0),
	};
	const struct sock_fprog filter = { ARRAY_SIZE(code), code };
	const struct sockaddr_ll everywhere = { .sll_family = AF_PACKET,
						.sll_protocol =
							htons(ETH_P_ALL) };
	int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);

	if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter,
				   sizeof(filter)) ||
			bind(fd, (const struct sockaddr *)&everywhere,
			     sizeof(everywhere))))
		close_fd(&fd);
	return fd;
}

/* With a TTL of 1, it ends at the peer. */
static bool send_probe(const struct device *ppp, __be32 nonce)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	const struct sockaddr_in nowhere = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(PROBE_ADDRESS),
		.sin_port = htons(PROBE_PORT),
	};
	const int ttl = 1;

	return fd >= 0 &&
	       !setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &ppp->ifindex,
			   sizeof(ppp->ifindex)) &&
	       !setsockopt(fd, IPPROTO_IP, IP_TTL, &ttl, sizeof(ttl)) &&
	       sendto(fd, &nonce, sizeof(nonce), MSG_DONTWAIT,
		      (const struct sockaddr *)&nowhere, sizeof(nowhere)) > 0;
}

/* The first to show the frame is the session's own interface, above any port. */
bool pppoe_probe(const struct device *ppp, struct xnat_session *session)
{
	const __be32 nonce = random_word();
	AUTO_CLOSE int fd = watch_for(nonce);
	struct pollfd seen = { .fd = fd, .events = POLLIN };
	struct sockaddr_ll where = {};
	socklen_t size = sizeof(where);
	struct probe_frame frame;

	if (fd < 0 || !send_probe(ppp, nonce) ||
	    poll(&seen, 1, PROBE_WAIT_MS) <= 0 ||
	    recvfrom(fd, &frame, sizeof(frame), 0, (struct sockaddr *)&where,
		     &size) != sizeof(frame))
		return false;
	session->lower = (uint32_t)where.sll_ifindex;
	session->id = frame.session;
	memcpy(session->peer, frame.eth.h_dest, ETH_ALEN);
	return true;
}
