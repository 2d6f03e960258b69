// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plays a household's hosts and their servers, on both sides of the emulated
 * board, and reports the instructions that the board ran. Eight conversations go
 * in step, so that frames arrive in bursts of 8. Each burst waits for the last.
 */
#include <err.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "conversation.h"
#include "meter.h"
#include "qmp.h"

#define BURST 8
#define MANY_FLOWS 4000
/* The emulator may be waiting for a CPU, so give up on a frame only late. */
#define PATIENCE_MS 2000
/* pcnet loses a rare frame, which is sent again. */
#define MAX_RESENT 20
/* The board must be idle again, or the host's speed would decide the batching. */
#define PAUSE_US 400

/* A round of the mix has 2,000 packets. These count bursts of each script. */
#define MIX_QUERIES 5
#define MIX_CONNECTIONS 3
#define MIX_DOWNLOADS 70

#define PORT_DNS 53
#define PORT_HTTPS 443

enum argument {
	ARG_QMP = 1,
	ARG_LAN,
	ARG_WAN,
	ARG_LOAD,
	ARG_FIRST,
	ARG_COUNT,
	ARGUMENTS,
};

/* A script ends with a turn of neither party. */
#define END                   \
	{                     \
		PARTIES, 0, 0 \
	}

static const struct turn query[] = { { CLIENT, 0, 32 },
				     { SERVER, 0, 80 },
				     END };
static const struct turn one_way[] = { { CLIENT, 0, 18 }, END };
static const struct turn handshake[] = {
	{ CLIENT, SYN, 0 }, { SERVER, SYN | ACK, 0 }, { CLIENT, ACK, 0 }, END
};
static const struct turn request_and_close[] = {
	{ CLIENT, PSH | ACK, 100 }, { SERVER, ACK, 0 },
	{ SERVER, PSH | ACK, 300 }, { CLIENT, ACK, 0 },
	{ CLIENT, FIN | ACK, 0 },   { SERVER, FIN | ACK, 0 },
	{ CLIENT, ACK, 0 },	    END,
};
static const struct turn download[] = {
	{ SERVER, ACK, 1460 }, { SERVER, ACK, 1460 }, { CLIENT, ACK, 0 }, END
};

struct meter {
	FILE *qmp;
	int sockets[PARTIES];
	__u32 next_number;
	__u16 next_id;
	__u32 resent;
	__u64 began, sent, arrivals[ARRIVAL_KINDS];
};

static void send_missing(const struct meter *meter,
			 const struct conversation burst[BURST],
			 const struct turn *turn, __u32 missing)
{
	for (__u16 i = 0; i < BURST; i++) {
		__u8 frame[ETH_FRAME_LEN];
		const size_t size = conversation_build(
			&burst[i], turn, (__u16)(meter->next_id + i), frame);

		if (missing >> i & 1 &&
		    send(meter->sockets[turn->from], frame, size, 0) < 0)
			err(1, "cannot send");
	}
}

/* Returns which are still missing once the board has gone quiet. */
static __u32 receive_missing(struct meter *meter,
			     struct conversation burst[BURST],
			     const struct turn *turn, __u32 missing)
{
	struct pollfd sink = { meter->sockets[!turn->from], POLLIN, 0 };

	while (missing && poll(&sink, 1, PATIENCE_MS) == 1) {
		__u8 frame[ETH_FRAME_LEN] = { 0 };
		const ssize_t size = recv(sink.fd, frame, sizeof(frame), 0);
		const __u16 i = (__u16)(frame_id(frame) - meter->next_id);

		if (size < 0)
			err(1, "cannot receive");
		if (i >= BURST || !(missing >> i & 1))
			continue;
		missing &= ~(1U << i);
		meter->arrivals[conversation_receive(&burst[i], turn, frame,
						     (size_t)size)]++;
	}
	return missing;
}

static void play(struct meter *meter, struct conversation burst[BURST],
		 const struct turn *script)
{
	for (const struct turn *turn = script; turn->from != PARTIES; turn++) {
		__u32 missing = (1U << BURST) - 1;

		do {
			send_missing(meter, burst, turn, missing);
			missing = receive_missing(meter, burst, turn, missing);
			if (missing && ++meter->resent > MAX_RESENT)
				errx(1, "the board keeps losing packets");
		} while (missing);
		meter->sent += BURST;
		meter->next_id += BURST;
		usleep(PAUSE_US);
	}
}

static void start_burst(struct meter *meter, struct conversation burst[BURST],
			__u8 protocol, __u16 port)
{
	for (int i = 0; i < BURST; i++)
		burst[i] = conversation_start(meter->next_number++, protocol,
					      port);
}

/* What came before was only preparation. */
static void begin_sample(struct meter *meter)
{
	if (meter->arrivals[ARRIVAL_DAMAGED])
		errx(1, "the board damages packets");
	memset(meter->arrivals, 0, sizeof(meter->arrivals));
	meter->sent = 0;
	meter->began = qmp_instructions(meter->qmp);
}

static void play_queries(struct meter *meter, __u32 count)
{
	struct conversation burst[BURST];

	for (__u32 done = 0; done < count; done += BURST) {
		start_burst(meter, burst, IPPROTO_UDP, PORT_DNS);
		play(meter, burst, query);
	}
}

static void play_connections(struct meter *meter, __u32 count)
{
	struct conversation burst[BURST];

	for (__u32 done = 0; done < count; done += BURST) {
		start_burst(meter, burst, IPPROTO_TCP, PORT_HTTPS);
		play(meter, burst, handshake);
		play(meter, burst, request_and_close);
	}
}

static struct conversation many[MANY_FLOWS];

/* Twice over, since the flowtable takes a flow only at its second exchange. */
static void open_many(struct meter *meter, __u32 exchanges)
{
	for (__u32 i = 0; i < MANY_FLOWS; i += BURST) {
		start_burst(meter, &many[i], IPPROTO_UDP, PORT_HTTPS);
		for (__u32 exchange = 0; exchange < exchanges; exchange++)
			play(meter, &many[i], query);
	}
}

static void play_many(struct meter *meter, __u32 count)
{
	open_many(meter, 0);
	/* Whatever expired between the samples is not this one's cost. */
	for (__u32 i = 0; i < MANY_FLOWS; i += BURST)
		play(meter, &many[i], one_way);
	begin_sample(meter);
	for (__u32 done = 0; done < count; done += BURST)
		play(meter, &many[done % MANY_FLOWS], one_way);
}

static void play_mix(struct meter *meter, __u32 count)
{
	struct conversation bulk[BURST];

	start_burst(meter, bulk, IPPROTO_TCP, PORT_HTTPS);
	play(meter, bulk, handshake);
	play(meter, bulk, download);
	begin_sample(meter);
	while (meter->sent < count) {
		play_queries(meter, MIX_QUERIES * BURST);
		play_connections(meter, MIX_CONNECTIONS * BURST);
		for (int i = 0; i < MIX_DOWNLOADS; i++)
			play(meter, bulk, download);
	}
}

/* Returns how many packets the load's figure is for. */
static __u32 play_load(struct meter *meter, const char *load, __u32 packets)
{
	if (strcmp(load, "dns") == 0) {
		play_queries(meter, packets / 2);
		return 2;
	}
	if (strcmp(load, "tcp") == 0) {
		play_connections(meter, packets / 10);
		return 10;
	}
	if (strcmp(load, "open-many") == 0)
		open_many(meter, 2);
	else if (strcmp(load, "many") == 0)
		play_many(meter, packets);
	else if (strcmp(load, "mix") == 0)
		play_mix(meter, packets);
	else
		errx(2, "'%s' is no load", load);
	return 1;
}

int main(int argc, char *argv[])
{
	struct meter meter = { 0 };
	__u32 unit;
	__u64 cost;

	if (argc != ARGUMENTS)
		errx(2, "usage: QMP-SOCKET LAN WAN dns|tcp|open-many|many|mix "
			"FIRST-CONVERSATION PACKETS");
	meter.qmp = qmp_connect(argv[ARG_QMP]);
	meter.sockets[CLIENT] = meter_socket(argv[ARG_LAN], ETH_P_IP);
	meter.sockets[SERVER] = meter_socket(argv[ARG_WAN], ETH_P_IP);
	meter.next_number = meter_number(argv[ARG_FIRST], 0, 100000000);
	begin_sample(&meter);
	unit = play_load(&meter, argv[ARG_LOAD],
			 meter_number(argv[ARG_COUNT], 1, 100000000));
	cost = qmp_instructions(meter.qmp) - meter.began;
	if (!meter.sent)
		errx(2, "the load needs more packets");
	meter_print_sample(cost, meter.sent, meter.arrivals);
	printf(",\"figure\":%llu,\"next\":%u}\n", cost * unit / meter.sent,
	       meter.next_number);
	return 0;
}
