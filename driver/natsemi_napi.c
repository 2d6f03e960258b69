// SPDX-License-Identifier: GPL-2.0-only
/*
 * The interrupt and the poll, and how the rest of the driver keeps them out.
 *
 * A register read stalls the CPU for a round trip on the PCI bus, so a lone frame
 * costs one: the handler's, of IntrStatus. No write to IntrEnable is read back.
 * If a write that disables is slow to land, the handler runs once more.
 */

#define NATSEMI_INTR_RX (IntrRxDone | IntrRxErr)
#define NATSEMI_INTR_TX (IntrTxDone | IntrTxErr)

static irqreturn_t intr_handler(int irq, void *dev_instance)
{
	struct netdev_private *np = netdev_priv(dev_instance);
	u32 status;

	if (unlikely(np->hands_off))
		return IRQ_NONE;
	/* Reading IntrStatus clears it: leave that to a poll that is under way. */
	if (unlikely(test_bit(NAPI_STATE_SCHED, &np->napi.state)) &&
	    !readl(np->ioaddr + IntrEnable))
		return IRQ_NONE;

	status = readl(np->ioaddr + IntrStatus);
	status &= READ_ONCE(np->intr_mask);
	if (!status)
		return IRQ_NONE;

	atomic_or(status, &np->intr_pending);
	writel(0, np->ioaddr + IntrEnable);
	napi_schedule(&np->napi);
	return IRQ_HANDLED;
}

/* Returns whether it took frames that np->intr_status did not announce. */
static bool natsemi_poll_once(struct netdev_private *np, int *done, int budget)
{
	const int announced = *done + !!(np->intr_status & NATSEMI_INTR_RX);

	/* First, as it adds to intr_status if it has to reset the receiver. */
	netdev_rx(np->dev, done, budget);
	natsemi_rx_flush(np);

	if (np->intr_status & NATSEMI_INTR_TX & READ_ONCE(np->intr_mask))
		natsemi_tx_poll(np);
	if (unlikely(np->intr_status & IntrAbnormalSummary))
		netdev_error(np->dev, np->intr_status);
	return *done > announced;
}

/*
 * Whatever happens after the last read of IntrStatus interrupts again. That is
 * read anew only after further frames, whose interrupt would find nothing to do.
 */
static int natsemi_poll(struct napi_struct *napi, int budget)
{
	struct netdev_private *np = container_of(napi, typeof(*np), napi);
	int done = 0;
	u32 status;

	if (unlikely(!budget)) {
		natsemi_tx_netpoll(np);
		return 0;
	}

	spin_lock(&np->rx.lock);
	this_cpu_write(natsemi_polling, &np->rx);
	status = atomic_xchg(&np->intr_pending, 0);
	while (likely(np->running)) {
		np->intr_status = status ?: readl(np->ioaddr + IntrStatus);
		status = 0;
		if (!natsemi_poll_once(np, &done, budget) || done == budget)
			break;
	}
	this_cpu_write(natsemi_polling, NULL);
	/* A NAPI thread that is woken before it sleeps yields only to poll again. */
	if (unlikely(need_resched()) && !in_serving_softirq() && np->running)
		done = budget;
	if (done < budget && napi_complete_done(napi, done) && np->running)
		writel(1, np->ioaddr + IntrEnable);
	spin_unlock(&np->rx.lock);
	return done;
}

/* Disabling the interrupt keeps out neither a poll nor a sender. */
static void natsemi_lock_rings(struct netdev_private *np)
{
	spin_lock_bh(&np->rx.lock);
	natsemi_tx_lock(np);
}

static void natsemi_unlock_rings(struct netdev_private *np)
{
	/* reinit_ring() has interrupts off, so it only empties the ring. */
	if (!natsemi_tx_used(np))
		drain_tx(np->dev);
	if (np->running)
		natsemi_tx_reclaim(np);
	natsemi_tx_unlock(np);
	spin_unlock_bh(&np->rx.lock);
}

static void natsemi_start(struct netdev_private *np)
{
	natsemi_lock_rings(np);
	np->running = true;
	/* A poll that came before has left interrupts disabled. */
	napi_schedule(&np->napi);
	natsemi_unlock_rings(np);
}

/* From here on, no poll, sender or Tx timer touches the rings or the chip. */
static void natsemi_stop(struct netdev_private *np)
{
	natsemi_lock_rings(np);
	if (np->running)
		natsemi_tx_reclaim(np);
	np->running = false;
	natsemi_unlock_rings(np);
	del_timer_sync(&np->tx.timer);
}

static void natsemi_xdp_init(struct net_device *dev)
{
	struct netdev_private *np = netdev_priv(dev);

	spin_lock_init(&np->rx.lock);
	timer_setup(&np->tx.timer, natsemi_tx_timer, 0);
	np->intr_mask = DEFAULT_INTR;
	/* Behind natsemi_tx_timer(), which times out XDP's frames as well. */
	dev->watchdog_timeo = 2 * TX_TIMEOUT;
#if NATSEMI_HAS_XDP_FEATURES
	dev->xdp_features = NETDEV_XDP_ACT_BASIC | NETDEV_XDP_ACT_REDIRECT |
			    NETDEV_XDP_ACT_NDO_XMIT;
#endif
}
