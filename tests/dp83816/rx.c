// SPDX-License-Identifier: GPL-2.0-only
/* The receiver: the address filter, the FIFO and the ring. */
#include "dp83816.h"

static bool filter_accepts(const struct dp83816 *dp, const uint8_t *address)
{
	const uint32_t control = REG(dp, RFCR);
	uint32_t hash;

	if (!(control & RFCR_ENABLE))
		return false;
	if (is_broadcast_ether_addr(address))
		return control & RFCR_BROADCAST;
	if (!is_multicast_ether_addr(address))
		return control & RFCR_ALL_UNICAST ||
		       (control & RFCR_PERFECT_MATCH &&
			memcmp(address, dp->filter, ETH_ALEN) == 0);
	hash = net_crc32(address, ETH_ALEN) >> 23;
	return control & RFCR_ALL_MULTICAST ||
	       (control & RFCR_MULTICAST_HASH &&
		dp->filter[FILTER_HASH + hash / 8] & BIT(hash % 8));
}

static uint32_t stored_size(const struct dp_frame *frame)
{
	return frame->size + CRC_BYTES;
}

/* At a descriptor that is still full it goes idle, until it is enabled again. */
static bool fetch(struct dp83816 *dp, struct dp_descriptor *descriptor)
{
	if (!dp->rx.active)
		return false;
	if (dp_read_descriptor(dp, REG(dp, RXDP), descriptor) &&
	    !(descriptor->cmdsts & CMDSTS_OWN))
		return true;
	dp->rx.active = false;
	dp_raise(dp, ISR_RXIDLE);
	return false;
}

/* Whole words are written, with junk in place of the CRC. */
static void fill_buffer(struct dp83816 *dp, uint32_t buffer,
			const struct dp_frame *frame, uint32_t size)
{
	uint8_t bytes[FIFO_BYTES];

	memset(bytes, 0xa5, ROUND_UP(size, 4));
	memcpy(bytes, frame->bytes, MIN(frame->size, size));
	if (buffer % 4)
		dp_misuse(dp, "a receive buffer is not aligned");
	else
		dp_dma(dp, buffer, bytes, ROUND_UP(size, 4),
		       DMA_DIRECTION_FROM_DEVICE);
}

/* A frame that overflows its buffer locks the receiver up: National's AN-1287. */
static void store(struct dp83816 *dp, const struct dp_descriptor *descriptor,
		  const struct dp_frame *frame)
{
	const uint32_t room = descriptor->cmdsts & CMDSTS_SIZE;
	const uint32_t size = MIN(stored_size(frame), room);
	uint32_t status = CMDSTS_OK;

	if (size < stored_size(frame)) {
		status = CMDSTS_MORE;
		dp->rx.locked_up = true;
	} else if (dp->settings.rx_errors) {
		status = CMDSTS_RX_CRC_ERROR;
		dp->settings.rx_errors--;
	}
	fill_buffer(dp, descriptor->buffer, frame, size);
	dp_write_status(dp, REG(dp, RXDP), CMDSTS_OWN | status | size);
	REG(dp, RXDP) = descriptor->link;
	dp->counters.rx_frames++;
	dp_raise(dp, status == CMDSTS_OK ? ISR_RXOK : ISR_RXERR);
}

/* It looks at the next descriptor before there is a frame for it. */
static void drain_fifo(struct dp83816 *dp)
{
	struct dp_descriptor descriptor;

	while (!dp->rx.locked_up && fetch(dp, &descriptor) &&
	       dp->rx.fifo.length) {
		struct dp_frame *frame = g_queue_pop_head(&dp->rx.fifo);

		dp->rx.fifo_bytes -= stored_size(frame);
		store(dp, &descriptor, frame);
		g_free(frame);
	}
}

static void overrun(struct dp83816 *dp)
{
	uint32_t *missed = &REG(dp, MIB_MISSED);

	dp->counters.rx_missed++;
	*missed = MIN(*missed + 1, MIB_MAX);
	dp_raise(dp, *missed >= MIB_WARNING ? ISR_RXORN | ISR_MIB : ISR_RXORN);
}

void dp_rx_take(struct dp83816 *dp, struct dp_frame *frame)
{
	const uint32_t longest = REG(dp, RXCFG) & RXCFG_ACCEPT_LONG
					 ? LONGEST_LONG_FRAME
					 : LONGEST_FRAME;

	if (!dp_has_link(dp) || stored_size(frame) > longest ||
	    !filter_accepts(dp, frame->bytes)) {
		g_free(frame);
	} else if (dp->rx.fifo_bytes + stored_size(frame) > FIFO_BYTES) {
		g_free(frame);
		overrun(dp);
	} else {
		dp->rx.fifo_bytes += stored_size(frame);
		g_queue_push_tail(&dp->rx.fifo, frame);
		drain_fifo(dp);
	}
}

void dp_rx_enable(struct dp83816 *dp)
{
	dp->rx.active = true;
	drain_fifo(dp);
}

void dp_rx_reset(struct dp83816 *dp)
{
	g_list_free_full(dp->rx.fifo.head, g_free);
	dp->rx = (struct dp_rx){};
}
