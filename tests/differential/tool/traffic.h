/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <stdint.h>

#include "../../netns/tool/probe.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define NAME_SIZE 24
#define MAX_DATAGRAM 16384
/* Only a failing scenario waits this long. */
#define PATIENCE_MS 10000

enum side {
	CLIENT,
	SERVER
};

struct host {
	char name[NAME_SIZE];
	int netns;
	struct in_addr address;
};

/* A protocol's port on a host. A ping's identifier counts as its port. */
struct port {
	char name[NAME_SIZE];
	const struct host *host;
	int protocol;
	uint16_t number;
	int fd; /* of a datagram socket or a listener, or -1 */
};

struct flow {
	char name[NAME_SIZE];
	/* The server is whichever port the client has reached, or NULL. */
	struct port *port[2];
	/* Where each side sends to. The server's is the source that it saw. */
	struct sockaddr_in peer[2];
	int stream[2];
	/* What each side has sent, and how much of it the other has read. */
	uint32_t sent[2], delivered[2];
};

/* host.c */
void host_define(const char *name, const char *netns, struct in_addr address);
const struct host *host_find(const char *name);
void host_enter(const struct host *host);
struct port *port_get(const struct host *host, int protocol, uint16_t number,
		      const char *name);
/* Returns the next port that has a socket: the first if `port` is NULL. */
struct port *port_next_open(struct port *port);
void set_option(int fd, int level, int name, int value);

/* flow.c */
struct flow *flow_add(const char *name);
struct flow *flow_find(const char *name);
/* Notes that the client has reached `server`, and describes the source seen. */
const char *flow_arrived(struct flow *flow, struct port *server,
			 const struct sockaddr_in *source);
const char *endpoint_text(const struct sockaddr_in *endpoint);
uint8_t payload_byte(const struct flow *flow, uint32_t offset);

/* transcript.c */
void transcript_open(const char *path);
void transcript_mute(bool mute);
void record(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* settle.c */
void settle_init(void);
void settle(void);
void settle_every_cpu(void);
int64_t now_ms(void);

/* datagram.c */
struct datagram {
	uint16_t size;
	uint8_t ttl, tos;
	bool dont_fragment;
	/* If set, the fragments to send: "312" is three, the last one first. */
	const char *order;
	uint16_t id;
};

int datagram_socket(struct port *port);
/* Returns whether it arrived intact; for a ping, whether its answer did. */
bool datagram_send(struct flow *flow, enum side side, struct port *from,
		   const struct datagram *datagram);

/* fragment.c */
void fragments_send(const struct port *from, const struct sockaddr_in *to,
		    const uint8_t *payload, const struct datagram *datagram);

/* stream.c */
void stream_listen(struct port *port);
void stream_connect(struct flow *flow);
void stream_write(struct flow *flow, enum side side, uint32_t size);
/* Returns NULL once all that the side sent has arrived, or else why not. */
const char *stream_transfer(struct flow *flow, enum side side, uint32_t size);
void stream_close(struct flow *flow, enum side first);
void stream_reset(struct flow *flow, enum side side);
