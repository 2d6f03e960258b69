// SPDX-License-Identifier: GPL-2.0-only
/*
 * Receive buffers, and what becomes of a good frame. Each buffer is a page laid
 * out for XDP, with or without a program, so attaching one resets nothing.
 */

#define NATSEMI_HEADROOM XDP_PACKET_HEADROOM
#define NATSEMI_RX_ROOM (NATSEMI_RX_LIMIT + NATSEMI_PADDING)

/* Enough for every page that a full transmit ring can give back at once. */
#define NATSEMI_POOL_SIZE TX_RING_SIZE

static_assert(NATSEMI_HEADROOM % 4 == 0, "the chip writes whole words");
static_assert(NATSEMI_HEADROOM + NATSEMI_RX_ROOM <=
	      SKB_WITH_OVERHEAD(PAGE_SIZE));

static int natsemi_rx_create_pool(struct netdev_private *np)
{
	const struct page_pool_params params = {
		.flags = PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV,
		.pool_size = NATSEMI_POOL_SIZE,
		.nid = NUMA_NO_NODE,
		.dev = &np->pci_dev->dev,
		.dma_dir = DMA_FROM_DEVICE,
		.offset = NATSEMI_HEADROOM,
		.max_len = NATSEMI_RX_ROOM,
	};
	struct natsemi_rx *rx = &np->rx;
	int err;

	rx->pool = page_pool_create(&params);
	if (IS_ERR(rx->pool))
		return PTR_ERR(rx->pool);

	err = xdp_rxq_info_reg(&rx->rxq, np->dev, 0, np->napi.napi_id);
	if (err)
		goto destroy_pool;
	err = xdp_rxq_info_reg_mem_model(&rx->rxq, MEM_TYPE_PAGE_POOL,
					 rx->pool);
	if (err)
		goto unregister;
	xdp_init_buff(&rx->xdp, PAGE_SIZE, &rx->rxq);
	return 0;

unregister:
	xdp_rxq_info_unreg(&rx->rxq);
destroy_pool:
	page_pool_destroy(rx->pool);
	return err;
}

static void natsemi_rx_destroy_pool(struct netdev_private *np)
{
	struct natsemi_rx *rx = &np->rx;

	while (rx->spares)
		page_pool_put_full_page(rx->pool, rx->spare[--rx->spares],
					false);
	xdp_rxq_info_unreg(&rx->rxq);
	page_pool_destroy(rx->pool);
}

/*
 * On a Geode, a page's trip through the pool is 5% of a forwarded frame's cost.
 * So a frame that is reclaimed during its own port's poll skips that.
 */
static __always_inline bool natsemi_rx_keep_page(struct xdp_frame *frame)
{
	struct natsemi_rx *rx = this_cpu_read(natsemi_polling);
	struct page *page = virt_to_page(frame);

	if (unlikely(!rx || frame->mem.id != rx->rxq.mem.id ||
		     rx->spares == ARRAY_SIZE(rx->spare) ||
		     page_is_pfmemalloc(page)))
		return false;
	rx->spare[rx->spares++] = page;
	return true;
}

static __always_inline struct page *natsemi_rx_page(struct netdev_private *np)
{
	struct device *dev = &np->pci_dev->dev;
	struct natsemi_rx *rx = &np->rx;
	struct page *page;
	dma_addr_t dma;

	if (unlikely(!rx->spares))
		return page_pool_dev_alloc_pages(rx->pool);
	page = rx->spare[--rx->spares];
	dma = page_pool_get_dma_addr(page) + NATSEMI_HEADROOM;
	dma_sync_single_for_device(dev, dma, NATSEMI_RX_ROOM, DMA_FROM_DEVICE);
	return page;
}

/* On success the caller may hand the descriptor to the chip. */
static __always_inline bool natsemi_rx_fill(struct netdev_private *np,
					    int entry)
{
	struct page *page = np->rx.page[entry];

	if (unlikely(page))
		return true;
	page = natsemi_rx_page(np);
	if (unlikely(!page))
		return false;

	np->rx.page[entry] = page;
	np->rx_ring[entry].addr =
		cpu_to_le32(page_pool_get_dma_addr(page) + NATSEMI_HEADROOM);
	dma_wmb();
	return true;
}

static void natsemi_rx_release(struct netdev_private *np, int entry)
{
	if (np->rx.page[entry])
		page_pool_put_full_page(np->rx.pool, np->rx.page[entry], false);
	np->rx.page[entry] = NULL;
}

static void natsemi_rx_flush(struct netdev_private *np)
{
	if (np->rx.redirected) {
		np->rx.redirected = false;
		xdp_do_flush();
	}
}

/* The copy has its IP header aligned, which the chip cannot do. */
static struct sk_buff *natsemi_rx_copy(struct netdev_private *np,
				       const struct xdp_buff *xdp)
{
	const u32 len = xdp->data_end - xdp->data_meta;
	struct sk_buff *skb = netdev_alloc_skb(np->dev, len + RX_OFFSET);

	if (skb) {
		skb_reserve(skb, RX_OFFSET);
		skb_put_data(skb, xdp->data_meta, len);
	}
	return skb;
}

static struct sk_buff *natsemi_rx_wrap(const struct xdp_buff *xdp)
{
	struct sk_buff *skb = napi_build_skb(xdp->data_hard_start, PAGE_SIZE);

	if (likely(skb)) {
		skb_mark_for_recycle(skb);
		skb_reserve(skb, xdp->data_meta - xdp->data_hard_start);
		__skb_put(skb, xdp->data_end - xdp->data_meta);
	}
	return skb;
}

/* This and the next return whether the page has a new owner. */
static bool natsemi_rx_pass(struct netdev_private *np,
			    const struct xdp_buff *xdp)
{
	const bool copy = xdp->data_end - xdp->data < rx_copybreak;
	const u32 metasize = xdp->data - xdp->data_meta;
	struct sk_buff *skb;

	skb = copy ? natsemi_rx_copy(np, xdp) : natsemi_rx_wrap(xdp);
	if (unlikely(!skb)) {
		np->dev->stats.rx_dropped++;
		return false;
	}
	if (metasize) {
		__skb_pull(skb, metasize);
		skb_metadata_set(skb, metasize);
	}
	skb->protocol = eth_type_trans(skb, np->dev);

	/* Or the stack could send this frame ahead of those before it. */
	natsemi_rx_flush(np);
	netif_receive_skb(skb);
	return !copy;
}

static bool natsemi_rx_run(struct netdev_private *np, struct bpf_prog *prog,
			   struct xdp_buff *xdp)
{
	const u32 action = bpf_prog_run_xdp(prog, xdp);
	struct xdp_frame *frame;

	if (likely(action == XDP_REDIRECT)) {
		if (unlikely(xdp_do_redirect(np->dev, xdp, prog))) {
			np->dev->stats.rx_dropped++;
			return false;
		}
		np->rx.redirected = true;
		return true;
	}

	switch (action) {
	case XDP_PASS:
		return natsemi_rx_pass(np, xdp);
	case XDP_DROP:
		return false;
	case XDP_TX:
		frame = xdp_convert_buff_to_frame(xdp);
		if (frame && natsemi_xdp_xmit(np->dev, 1, &frame, 0) == 1)
			return true;
		break;
	case XDP_ABORTED:
		break;
	default:
		bpf_warn_invalid_xdp_action(np->dev, prog, action);
	}
	trace_xdp_exception(np->dev, prog, action);
	return false;
}

static void natsemi_rx_frame(struct netdev_private *np, int entry, u32 len)
{
	struct bpf_prog *prog = READ_ONCE(np->rx.prog);
	struct page *page = np->rx.page[entry];
	struct xdp_buff *xdp = &np->rx.xdp;

	np->rx.page[entry] = NULL;
	/* Read the frame only after the status that announced it. */
	dma_rmb();
	dma_sync_single_range_for_cpu(&np->pci_dev->dev,
				      page_pool_get_dma_addr(page),
				      NATSEMI_HEADROOM, len, DMA_FROM_DEVICE);
	xdp_prepare_buff(xdp, lowmem_page_address(page), NATSEMI_HEADROOM, len,
			 true);

	if (!(prog ? natsemi_rx_run(np, prog, xdp) : natsemi_rx_pass(np, xdp)))
		page_pool_recycle_direct(np->rx.pool, page);
}

/* Every MTU fits a page, so any program will do at any time. */
static int natsemi_bpf(struct net_device *dev, struct netdev_bpf *bpf)
{
	struct netdev_private *np = netdev_priv(dev);
	struct bpf_prog *old;

	if (bpf->command != XDP_SETUP_PROG)
		return -EINVAL;
	old = xchg(&np->rx.prog, bpf->prog);
	if (old)
		bpf_prog_put(old);
	return 0;
}
