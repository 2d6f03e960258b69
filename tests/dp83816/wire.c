// SPDX-License-Identifier: GPL-2.0-only
/*
 * The far end of the cable. It queues what the backend sends, and puts it on the
 * wire by the board's clock, so a load that was queued beforehand arrives the same
 * way whatever the host is doing.
 */
#include "dp83816.h"

#define MOST_BACKLOG (1 << 17)
/* The preamble, the CRC and the gap between frames. */
#define FRAMING_BYTES 24

int64_t dp_wire_time(const struct dp83816 *dp, uint32_t size)
{
	return (MAX(size, ETH_ZLEN) + FRAMING_BYTES) * 8000LL /
	       dp->settings.speed;
}

static uint32_t window(const struct dp83816 *dp)
{
	return MIN_NON_ZERO(dp->settings.window, MOST_BACKLOG);
}

bool dp_wire_has_room(const struct dp83816 *dp)
{
	return dp->wire.backlog.length < window(dp);
}

static void end_run(struct dp83816 *dp)
{
	struct dp_wire *wire = &dp->wire;

	wire->running = false;
	dp->counters.run_ns = dp_now() - wire->run_began;
	dp->counters.run_instructions =
		dp_instructions() - wire->run_first_instruction;
}

/* Call it last: arming a timer lets the clock of an idle board jump. */
static void send_next(struct dp83816 *dp)
{
	struct dp_wire *wire = &dp->wire;
	const struct dp_frame *frame = g_queue_peek_head(&wire->backlog);

	wire->carrying = frame && !dp->settings.paused;
	if (wire->carrying) {
		wire->free_at = dp_on_time(wire->free_at);
		if (!wire->place_in_burst)
			wire->burst_began = wire->free_at;
		wire->free_at += dp_wire_time(dp, frame->size);
	} else if (wire->free_at <= dp_now()) {
		end_run(dp);
		return;
	}
	timer_mod(wire->timer, wire->free_at);
}

static void deliver(struct dp83816 *dp)
{
	struct dp_wire *wire = &dp->wire;
	struct dp_frame *frame = g_queue_pop_head(&wire->backlog);

	if (++wire->place_in_burst >= dp->settings.burst ||
	    !wire->backlog.length || dp->settings.paused) {
		wire->place_in_burst = 0;
		wire->free_at = MAX(wire->free_at,
				    wire->burst_began + dp->settings.period);
	}
	dp_rx_take(dp, frame);
	dp_update_irq(dp);
	if (wire->backlog.length == window(dp) - 1)
		qemu_flush_queued_packets(qemu_get_queue(dp->nic));
}

void dp_wire_timer(void *opaque)
{
	struct dp83816 *dp = opaque;

	if (dp->wire.carrying)
		deliver(dp);
	send_next(dp);
}

void dp_wire_start(struct dp83816 *dp)
{
	struct dp_wire *wire = &dp->wire;

	if (wire->running || !wire->backlog.length || dp->settings.paused)
		return;
	wire->running = true;
	wire->free_at = wire->run_began = dp_now();
	wire->run_first_instruction = dp_instructions();
	send_next(dp);
}

/* A tap hands over short frames as they are; a NIC would pad them. */
void dp_wire_add(struct dp83816 *dp, const uint8_t *bytes, uint32_t size)
{
	const uint32_t padded = MAX(size, ETH_ZLEN);
	struct dp_frame *frame = g_malloc0(sizeof(*frame) + padded);

	frame->size = padded;
	memcpy(frame->bytes, bytes, size);
	g_queue_push_tail(&dp->wire.backlog, frame);
	dp_wire_start(dp);
}
