// SPDX-License-Identifier: GPL-2.0-only
/*
 * The transmitter. It reads a buffer only as the frame's last bit leaves, so one
 * that a driver reuses too early reaches the backend damaged.
 */
#include "dp83816.h"

#define LONGEST_RING 1024

static uint32_t size_of(const struct dp_descriptor *descriptor)
{
	return descriptor->cmdsts & CMDSTS_SIZE;
}

/* Call it last: arming a timer lets the clock of an idle board jump. */
static void start_frame(struct dp83816 *dp)
{
	struct dp_tx *tx = &dp->tx;

	if (dp->settings.tx_hung)
		return;
	tx->active = dp_read_descriptor(dp, REG(dp, TXDP), &tx->current) &&
		     tx->current.cmdsts & CMDSTS_OWN;
	if (!tx->active) {
		dp_raise(dp, ISR_TXIDLE);
		return;
	}
	tx->free_at = dp_on_time(tx->free_at) +
		      dp_wire_time(dp, size_of(&tx->current));
	timer_mod(tx->timer, tx->free_at);
}

static void send_frame(struct dp83816 *dp)
{
	const struct dp_descriptor *descriptor = &dp->tx.current;
	uint32_t size = size_of(descriptor);
	uint8_t bytes[CMDSTS_SIZE];

	memset(bytes, 0, ETH_ZLEN);
	if (!dp_dma(dp, descriptor->buffer, bytes, size,
		    DMA_DIRECTION_TO_DEVICE))
		return;
	if (REG(dp, TXCFG) & TXCFG_AUTO_PAD)
		size = MAX(size, ETH_ZLEN);
	if (size < ETH_ZLEN || size + CRC_BYTES > LONGEST_LONG_FRAME)
		dp_misuse(dp, "a runt or a giant was sent");
	dp->counters.tx_frames++;
	dp->counters.tx_bytes += size;
	qemu_send_packet(qemu_get_queue(dp->nic), bytes, (int)size);
}

static void check_descriptor(struct dp83816 *dp)
{
	struct dp_descriptor now;

	if (dp_read_descriptor(dp, REG(dp, TXDP), &now) &&
	    memcmp(&now, &dp->tx.current, sizeof(now)) != 0)
		dp_misuse(dp,
			  "a descriptor was changed while it was being sent");
}

void dp_tx_timer(void *opaque)
{
	struct dp83816 *dp = opaque;
	const bool fails = dp->settings.tx_errors;

	check_descriptor(dp);
	if (fails)
		dp->settings.tx_errors--;
	else
		send_frame(dp);
	dp_write_status(dp, REG(dp, TXDP),
			size_of(&dp->tx.current) |
				(fails ? CMDSTS_TX_UNDERRUN : CMDSTS_OK));
	REG(dp, TXDP) = dp->tx.current.link;
	dp_raise(dp, fails ? ISR_TXERR | ISR_TXURN : ISR_TXOK);
	start_frame(dp);
}

/* How long the wire will take over all that is in the ring. */
static uint64_t queued_time(struct dp83816 *dp)
{
	struct dp_descriptor descriptor = { .link = REG(dp, TXDP) };
	uint64_t time = 0;

	for (uint32_t i = 0; i < LONGEST_RING; i++) {
		if (!dp_read_descriptor(dp, descriptor.link, &descriptor) ||
		    !(descriptor.cmdsts & CMDSTS_OWN))
			return time;
		time += dp_wire_time(dp, size_of(&descriptor));
	}
	dp_misuse(dp, "the transmit ring has no free descriptor");
	return time;
}

void dp_tx_enable(struct dp83816 *dp)
{
	const uint64_t queued = queued_time(dp);

	dp->counters.tx_queue_ns = MAX(dp->counters.tx_queue_ns, queued);
	if (dp->tx.active)
		return;
	dp->tx.active = true;
	dp->tx.free_at = dp_now();
	start_frame(dp);
}

/* The frame that was being sent stays in the ring. */
void dp_tx_disable(struct dp83816 *dp)
{
	timer_del(dp->tx.timer);
	dp->tx.active = false;
}
