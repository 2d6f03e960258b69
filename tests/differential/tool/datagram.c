// SPDX-License-Identifier: GPL-2.0-only
/*
 * UDP and ping. After each datagram, every socket of every host is read, so one
 * that goes astray is recorded where it lands.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/ip_icmp.h>
#include <string.h>
#include <time.h>
#include <linux/errqueue.h>

#include "traffic.h"

/* The start of every payload. */
struct label {
	struct icmphdr echo; /* only a ping needs it */
	char flow[NAME_SIZE];
	uint32_t serial;
	uint16_t size;
	uint16_t side;
};

union payload {
	struct label label;
	uint8_t bytes[MAX_DATAGRAM];
};

struct arrival {
	union payload payload;
	ssize_t size;
	struct sockaddr_in peer;
	int ttl;
	uint8_t tos;
	struct {
		struct sock_extended_err icmp;
		struct sockaddr_in sender;
	} error;
};

static int ping_socket(uint16_t id)
{
	union endpoint local = { .v4 = { AF_INET, .sin_port = htons(id) } };
	int fd = (int)must(socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP), "socket");

	must(bind(fd, &local.any, sizeof(local)), "bind");
	return fd;
}

int datagram_socket(struct port *port)
{
	if (port->fd >= 0)
		return port->fd;
	host_enter(port->host);
	if (port->protocol == IPPROTO_ICMP)
		port->fd = ping_socket(port->number);
	else
		port->fd = bound_socket(AF_INET, IPPROTO_UDP, port->number);
	set_option(port->fd, SOL_IP, IP_RECVERR, 1);
	set_option(port->fd, SOL_IP, IP_RECVTTL, 1);
	set_option(port->fd, SOL_IP, IP_RECVTOS, 1);
	return port->fd;
}

static void read_control(struct msghdr *message, struct arrival *arrival)
{
	for (struct cmsghdr *item = CMSG_FIRSTHDR(message); item;
	     item = CMSG_NXTHDR(message, item)) {
		const uint8_t *data = CMSG_DATA(item);

		if (item->cmsg_type == IP_TTL)
			memcpy(&arrival->ttl, data, sizeof(arrival->ttl));
		else if (item->cmsg_type == IP_TOS)
			arrival->tos = *data;
		else if (item->cmsg_type == IP_RECVERR)
			memcpy(&arrival->error, data, sizeof(arrival->error));
	}
}

static bool take(const struct port *port, int flags, struct arrival *arrival)
{
	struct iovec data = { &arrival->payload, sizeof(arrival->payload) };
	struct cmsghdr control[16];
	struct msghdr message = { .msg_name = &arrival->peer,
				  .msg_namelen = sizeof(arrival->peer),
				  .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };

	arrival->payload.label = (struct label){ 0 };
	arrival->size = recvmsg(port->fd, &message, flags | MSG_DONTWAIT);
	if (arrival->size < 0)
		return false;
	read_control(&message, arrival);
	return true;
}

static bool is_intact(const struct flow *flow, const struct arrival *arrival)
{
	const union payload *payload = &arrival->payload;

	if (arrival->size != payload->label.size)
		return false;
	for (uint32_t i = sizeof(struct label); i < payload->label.size; i++)
		if (payload->bytes[i] !=
		    payload_byte(flow, payload->label.serial + i))
			return false;
	return true;
}

static bool record_datagram(struct port *port, const struct arrival *arrival)
{
	const struct label *label = &arrival->payload.label;
	struct flow *flow = flow_find(label->flow);
	const char *source = endpoint_text(&arrival->peer);

	if (!flow || !is_intact(flow, arrival)) {
		record("%s got %zd damaged bytes from %s", port->name,
		       arrival->size, source);
		return false;
	}
	if (label->side == CLIENT && port->protocol == IPPROTO_UDP)
		source = flow_arrived(flow, port, &arrival->peer);
	record("%s: %s got %zd bytes from %s, ttl %d, tos %#x", flow->name,
	       port->name, arrival->size, source, arrival->ttl, arrival->tos);
	return true;
}

static void record_error(const struct port *port, const struct arrival *arrival)
{
	const struct sock_extended_err *icmp = &arrival->error.icmp;
	const struct flow *flow = flow_find(arrival->payload.label.flow);

	record("%s: %s got ICMP %u/%u (%u) from %s", flow ? flow->name : "?",
	       port->name, icmp->ee_type, icmp->ee_code, icmp->ee_info,
	       inet_ntoa(arrival->error.sender.sin_addr));
}

/* Returns how many things arrived, and sets `intact` if a datagram did. */
static unsigned int collect(bool *intact)
{
	static struct arrival arrival;
	struct port *port = NULL;
	unsigned int count = 0;

	while ((port = port_next_open(port))) {
		if (port->protocol == IPPROTO_TCP)
			continue;
		for (; take(port, MSG_ERRQUEUE, &arrival); count++)
			record_error(port, &arrival);
		for (; take(port, 0, &arrival); count++)
			*intact |= record_datagram(port, &arrival);
	}
	return count;
}

static void fill(union payload *payload, struct flow *flow, enum side side,
		 uint16_t size)
{
	if (size < sizeof(struct label) || size > sizeof(*payload))
		errx(EXIT_BROKEN, "a datagram cannot have %u bytes", size);
	payload->label = (struct label){ .echo.type = ICMP_ECHO,
					 .serial = ++flow->sent[side],
					 .size = size,
					 .side = side };
	memcpy(payload->label.flow, flow->name, NAME_SIZE);
	for (uint32_t i = sizeof(struct label); i < size; i++)
		payload->bytes[i] = payload_byte(flow, flow->sent[side] + i);
}

/* Both modes ignore a learnt path MTU, so that earlier steps do not matter. */
static void send_whole(struct port *from, const struct sockaddr_in *to,
		       const uint8_t *payload, const struct datagram *datagram)
{
	int fd = datagram_socket(from);

	set_option(fd, SOL_IP, IP_TTL, datagram->ttl);
	set_option(fd, SOL_IP, IP_TOS, datagram->tos);
	set_option(fd, SOL_IP, IP_MTU_DISCOVER,
		   datagram->dont_fragment ? IP_PMTUDISC_PROBE
					   : IP_PMTUDISC_OMIT);
	if (sendto(fd, payload, datagram->size, 0, (const struct sockaddr *)to,
		   sizeof(*to)) < 0)
		record("%s cannot send: %s", from->name, strerror(errno));
}

bool datagram_send(struct flow *flow, enum side side, struct port *from,
		   const struct datagram *datagram)
{
	static union payload payload;
	bool intact = false;

	fill(&payload, flow, side, datagram->size);
	datagram_socket(from);
	if (*datagram->order)
		fragments_send(from, &flow->peer[side], payload.bytes,
			       datagram);
	else
		send_whole(from, &flow->peer[side], payload.bytes, datagram);
	settle();
	if (collect(&intact))
		return intact;
	settle_every_cpu();
	if (!collect(&intact))
		record("%s: nothing arrived", flow->name);
	return intact;
}
