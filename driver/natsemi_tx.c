// SPDX-License-Identifier: GPL-2.0-only
/*
 * The transmit ring, which the stack and XDP share.
 *
 * Each has its own quota, so a flood of XDP frames cannot shut the stack out.
 *
 * At 100 Mbit/s an interrupt for each sent frame would double a packet's cost,
 * so IntrTxDone is unmasked only while a socket or the stopped queue waits for
 * one. Other frames are reclaimed in batches by later ones, or else by a timer:
 * they hold pages of another port's pool, which cannot shut down without them.
 */

#define NATSEMI_MAX_SKBS (TX_QUEUE_LEN - 1)
#define NATSEMI_WAKE_SKBS (TX_QUEUE_LEN - 4)
/* One descriptor always stays free, to stop the chip. */
#define NATSEMI_MAX_FRAMES (TX_RING_SIZE - 1 - NATSEMI_MAX_SKBS)
/* At 100 Mbit/s, a whole receive ring of full frames fits in this time. */
#define NATSEMI_XDP_QUEUE_US 4000

#define NATSEMI_RECLAIM_BATCH 16
#define NATSEMI_RECLAIM_DELAY msecs_to_jiffies(20)

static __always_inline void natsemi_tx_lock(const struct netdev_private *np)
{
	__netif_tx_lock(netdev_get_tx_queue(np->dev, 0), smp_processor_id());
}

static __always_inline void natsemi_tx_unlock(const struct netdev_private *np)
{
	__netif_tx_unlock(netdev_get_tx_queue(np->dev, 0));
}

static u32 natsemi_tx_used(const struct netdev_private *np)
{
	return np->cur_tx - np->dirty_tx;
}

/* Called with np->lock held, whenever the link is found to be up. */
static void natsemi_tx_fit_link(struct net_device *dev)
{
	struct netdev_private *np = netdev_priv(dev);
	struct ethtool_link_ksettings link = {};
	u32 mbits;

	if (!np->ignore_phy)
		netdev_get_ecmd(dev, &link);
	mbits = link.base.speed == SPEED_10 ? 10 : 100;
	WRITE_ONCE(np->tx.max_xdp_bytes,
		   NATSEMI_XDP_QUEUE_US * mbits / BITS_PER_BYTE);
}

static void natsemi_set_intr_mask(struct netdev_private *np, u32 mask)
{
	if (np->intr_mask != mask) {
		WRITE_ONCE(np->intr_mask, mask);
		writel(mask, np->ioaddr + IntrMask);
	}
}

static __always_inline void natsemi_tx_release(struct netdev_private *np,
					       int entry)
{
	struct natsemi_tx *tx = &np->tx;
	struct natsemi_tx_slot *slot = &tx->slot[entry];
	struct xdp_frame *frame = slot->frame;

	dma_unmap_page(&np->pci_dev->dev, slot->dma, slot->len, DMA_TO_DEVICE);
	if (!frame) {
		dev_consume_skb_any(slot->skb);
		slot->skb = NULL;
		tx->skbs--;
		return;
	}
	slot->frame = NULL;
	tx->xdp_bytes -= slot->len;
	if (!natsemi_rx_keep_page(frame))
		xdp_return_frame(frame);
}

/* Frees every buffer, sent or not. The chip must have let go of them. */
static void drain_tx(struct net_device *dev)
{
	struct netdev_private *np = netdev_priv(dev);
	int i;

	for (i = 0; i < TX_RING_SIZE; i++) {
		if (np->tx.slot[i].skb || np->tx.slot[i].frame) {
			natsemi_tx_release(np, i);
			dev->stats.tx_dropped++;
		}
	}
}

/* A forwarded skb holds a pool's page, as an XDP frame does. */
static bool natsemi_tx_holds_pages(const struct netdev_private *np)
{
	int i;

	for (i = 0; i < TX_RING_SIZE; i++) {
		const struct natsemi_tx_slot *slot = &np->tx.slot[i];

		if (slot->frame || (slot->skb && slot->skb->pp_recycle))
			return true;
	}
	return false;
}

static void natsemi_tx_reclaim(struct netdev_private *np)
{
	struct natsemi_tx *tx = &np->tx;

	/* netpoll has interrupts off, and no pool takes a page back then. */
	if (unlikely(netpoll_tx_running(np->dev)) && natsemi_tx_holds_pages(np))
		return;

	netdev_tx_done(np->dev);
	if (tx->awaited - np->dirty_tx - 1 >= natsemi_tx_used(np))
		natsemi_set_intr_mask(np, DEFAULT_INTR & ~IntrTxDone);
	if (netif_queue_stopped(np->dev) && tx->skbs < NATSEMI_WAKE_SKBS)
		netif_wake_queue(np->dev);
}

static void natsemi_tx_poll(struct netdev_private *np)
{
	natsemi_tx_lock(np);
	if (np->running)
		natsemi_tx_reclaim(np);
	natsemi_tx_unlock(np);
}

/* netpoll must not wait: the lock's holder may be waiting for the console. */
static void natsemi_tx_netpoll(struct netdev_private *np)
{
	if (!__netif_tx_trylock(netdev_get_tx_queue(np->dev, 0)))
		return;
	if (np->running)
		natsemi_tx_reclaim(np);
	natsemi_tx_unlock(np);
}

/* Returns the next slot, with the buffer mapped, or NULL. */
static __always_inline struct natsemi_tx_slot *
natsemi_tx_map(struct netdev_private *np, void *data, u32 len)
{
	struct natsemi_tx_slot *slot = &np->tx.slot[np->cur_tx % TX_RING_SIZE];

	slot->dma = dma_map_page(&np->pci_dev->dev, virt_to_page(data),
				 offset_in_page(data), len, DMA_TO_DEVICE);
	slot->len = len;
	return dma_mapping_error(&np->pci_dev->dev, slot->dma) ? NULL : slot;
}

static __always_inline void natsemi_tx_post(struct netdev_private *np,
					    const struct natsemi_tx_slot *slot)
{
	struct netdev_desc *desc = &np->tx_ring[np->cur_tx++ % TX_RING_SIZE];

	desc->addr = cpu_to_le32(slot->dma);
	/* A busy chip may take the descriptor as soon as it owns it. */
	dma_wmb();
	desc->cmd_status = cpu_to_le32(DescOwn | slot->len);
}

static void natsemi_tx_kick(struct netdev_private *np)
{
	struct natsemi_tx *tx = &np->tx;

	writel(TxOn, np->ioaddr + ChipCmd);
	if (unlikely(!timer_pending(&tx->timer))) {
		tx->seen = np->dirty_tx;
		tx->seen_at = jiffies;
		mod_timer(&tx->timer, jiffies + NATSEMI_RECLAIM_DELAY);
	}
}

static netdev_tx_t start_tx(struct sk_buff *skb, struct net_device *dev)
{
	struct netdev_private *np = netdev_priv(dev);
	struct natsemi_tx *tx = &np->tx;
	struct natsemi_tx_slot *slot;

	if (unlikely(!np->running))
		goto drop;
	if (tx->skbs + 1 >= NATSEMI_MAX_SKBS)
		natsemi_tx_reclaim(np);
	slot = natsemi_tx_map(np, skb->data, skb->len);
	if (unlikely(!slot))
		goto drop;

	slot->skb = skb;
	if (++tx->skbs >= NATSEMI_MAX_SKBS)
		netif_stop_queue(dev);
	/* Unmask first, so that the interrupt does not depend on the order. */
	if (skb->destructor || netif_queue_stopped(dev)) {
		tx->awaited = np->cur_tx + 1;
		natsemi_set_intr_mask(np, DEFAULT_INTR);
	}
	natsemi_tx_post(np, slot);
	natsemi_tx_kick(np);
	return NETDEV_TX_OK;

drop:
	dev_kfree_skb_any(skb);
	dev->stats.tx_dropped++;
	return NETDEV_TX_OK;
}

static bool natsemi_xdp_has_room(const struct netdev_private *np, u32 len)
{
	const struct natsemi_tx *tx = &np->tx;

	return natsemi_tx_used(np) - tx->skbs < NATSEMI_MAX_FRAMES &&
	       tx->xdp_bytes + len <= READ_ONCE(tx->max_xdp_bytes);
}

static bool natsemi_xdp_post(struct netdev_private *np, struct xdp_frame *frame)
{
	struct natsemi_tx_slot *slot;

	/* A program can grow a frame, and only a redirect is checked for it. */
	if (unlikely(frame->len > np->rx_buf_sz - ETH_FCS_LEN))
		return false;
	if (unlikely(!natsemi_xdp_has_room(np, frame->len))) {
		natsemi_tx_reclaim(np);
		if (!natsemi_xdp_has_room(np, frame->len))
			return false;
	}
	slot = natsemi_tx_map(np, frame->data, frame->len);
	if (unlikely(!slot))
		return false;

	slot->frame = frame;
	np->tx.xdp_bytes += slot->len;
	natsemi_tx_post(np, slot);
	return true;
}

/* The chip is kicked even without XDP_XMIT_FLUSH, so that it starts early. */
static int natsemi_xdp_xmit(struct net_device *dev, int n,
			    struct xdp_frame **frames, u32 flags)
{
	struct netdev_private *np = netdev_priv(dev);
	int sent = 0;

	if (unlikely(flags & ~XDP_XMIT_FLAGS_MASK))
		return -EINVAL;

	natsemi_tx_lock(np);
	if (likely(np->running && netif_carrier_ok(dev))) {
		while (sent < n && natsemi_xdp_post(np, frames[sent]))
			sent++;
		if (sent)
			natsemi_tx_kick(np);
		if (natsemi_tx_used(np) >= NATSEMI_RECLAIM_BATCH + sent)
			natsemi_tx_reclaim(np);
	}
	dev->stats.tx_dropped += n - sent;
	natsemi_tx_unlock(np);
	return sent;
}

/* Returns whether the chip has had a link and sent nothing for TX_TIMEOUT. */
static bool natsemi_tx_watch(struct netdev_private *np)
{
	struct natsemi_tx *tx = &np->tx;

	natsemi_tx_reclaim(np);
	if (!natsemi_tx_used(np))
		return false;
	if (tx->seen != np->dirty_tx || !netif_carrier_ok(np->dev)) {
		tx->seen = np->dirty_tx;
		tx->seen_at = jiffies;
	}
	if (time_after(jiffies, tx->seen_at + TX_TIMEOUT))
		return true;
	mod_timer(&tx->timer, jiffies + NATSEMI_RECLAIM_DELAY);
	return false;
}

/* The core's watchdog sees only a stopped queue, which XDP never causes. */
static void natsemi_tx_timer(struct timer_list *timer)
{
	struct netdev_private *np = from_timer(np, timer, tx.timer);
	bool hung;

	natsemi_tx_lock(np);
	hung = np->running && natsemi_tx_watch(np);
	natsemi_tx_unlock(np);
	if (hung)
		ns_tx_timeout(np->dev, 0);
}
