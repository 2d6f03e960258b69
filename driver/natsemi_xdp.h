/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Native XDP for natsemi: the state that it adds, and the hooks that natsemi.c
 * calls. natsemi_rx.c, natsemi_tx.c and natsemi_napi.c define them, and are
 * included by natsemi.c, which keeps its registers and its state to itself.
 *
 * Locks are taken in this order:
 *
 *   rx.lock               the receive ring and its page pool; held by the poll
 *   the Tx queue's lock   the transmit ring, which XDP shares with the stack,
 *                         and intr_mask
 *   np->lock              the PHY and the other registers
 */
#ifndef NATSEMI_XDP_H
#define NATSEMI_XDP_H

#include <linux/bpf.h>
#include <linux/bpf_trace.h>
#include <linux/filter.h>
#include <linux/netpoll.h>
#include <net/xdp.h>

#if __has_include("net/page_pool/helpers.h")
#include <net/page_pool/helpers.h>
#else
#include <net/page_pool.h>
#endif

#ifndef CONFIG_PAGE_POOL
#error "natsemi's XDP needs a kernel with CONFIG_PAGE_POOL"
#endif

/* Before Linux 6.3, userspace can tell only by ethtool's driver version. */
#define NATSEMI_XDP_VERSION DRV_VERSION "+xdp"
#define NATSEMI_HAS_XDP_FEATURES __has_include("uapi/linux/netdev.h")

struct natsemi_rx {
	spinlock_t lock; /* see above */
	bool redirected; /* since the last xdp_do_flush() */
	struct bpf_prog *prog;
	struct page_pool *pool;
	struct xdp_buff xdp; /* not on the stack, where it would be zeroed */
	struct page *page[RX_RING_SIZE];
	/* Pages that came back from a transmit ring during this port's poll. */
	u32 spares;
	struct page *spare[RX_RING_SIZE];
	struct xdp_rxq_info rxq;
};

/* It holds an skb or an XDP frame, or neither. */
struct natsemi_tx_slot {
	struct sk_buff *skb;
	struct xdp_frame *frame;
	dma_addr_t dma;
	u32 len;
};

struct natsemi_tx {
	u32 skbs;
	u32 xdp_bytes;
	u32 max_xdp_bytes;
	/* With IntrTxDone unmasked: the dirty_tx at which to mask it again. */
	u32 awaited;
	/* Where the timer last found dirty_tx, and since when. */
	u32 seen;
	unsigned long seen_at;
	struct timer_list timer;
	struct natsemi_tx_slot slot[TX_RING_SIZE];
};

/* The port whose poll this CPU is in, or NULL. */
static DEFINE_PER_CPU(struct natsemi_rx *, natsemi_polling);

struct netdev_private;

static void natsemi_xdp_init(struct net_device *dev);
static void natsemi_start(struct netdev_private *np);
static void natsemi_stop(struct netdev_private *np);
static void natsemi_lock_rings(struct netdev_private *np);
static void natsemi_unlock_rings(struct netdev_private *np);

static int natsemi_bpf(struct net_device *dev, struct netdev_bpf *bpf);
static int natsemi_rx_create_pool(struct netdev_private *np);
static void natsemi_rx_destroy_pool(struct netdev_private *np);
static bool natsemi_rx_fill(struct netdev_private *np, int entry);
static void natsemi_rx_release(struct netdev_private *np, int entry);
static void natsemi_rx_frame(struct netdev_private *np, int entry, u32 len);

static int natsemi_xdp_xmit(struct net_device *dev, int n,
			    struct xdp_frame **frames, u32 flags);
static void natsemi_tx_release(struct netdev_private *np, int entry);
static void natsemi_tx_fit_link(struct net_device *dev);

#endif /* NATSEMI_XDP_H */
