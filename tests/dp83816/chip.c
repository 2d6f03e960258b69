// SPDX-License-Identifier: GPL-2.0-only
/* The registers, resets and the interrupt line. */
#include "dp83816.h"

#include "qemu/error-report.h"

void dp_update_irq(struct dp83816 *dp)
{
	const bool withheld = dp->wire.place_in_burst && !dp->interrupting;
	const bool level =
		REG(dp, IER) & 1 && REG(dp, ISR) & REG(dp, IMR) && !withheld;

	dp->counters.interrupts += level && !dp->interrupting;
	dp->interrupting = level;
	pci_set_irq(&dp->pci, level);
}

void dp_raise(struct dp83816 *dp, uint32_t events)
{
	REG(dp, ISR) |= events;
	dp_update_irq(dp);
}

void dp_misuse(struct dp83816 *dp, const char *what)
{
	if (!dp->counters.misuses++)
		warn_report("%s: %s", dp->pci.qdev.id, what);
}

/* The PHY is a chip of its own in this, and keeps its link. */
static void soft_reset(struct dp83816 *dp)
{
	dp_tx_disable(dp);
	dp_rx_reset(dp);
	memset(dp->registers, 0, sizeof(dp->registers));
	memset(dp->filter, 0, sizeof(dp->filter));
	dp->settings.tx_hung = false;
	dp->counters.resets++;
	dp_update_irq(dp);
}

static void load_eeprom(struct dp83816 *dp)
{
	memcpy(dp->filter, dp->conf.macaddr.a, ETH_ALEN);
}

void dp_power_on(struct dp83816 *dp)
{
	soft_reset(dp);
	load_eeprom(dp);
	dp_phy_reset(dp);
}

static void command(struct dp83816 *dp, uint32_t bits)
{
	if (bits & CR_RST) {
		soft_reset(dp);
		return;
	}
	if (bits & CR_RXR) {
		dp_rx_reset(dp);
		dp->rx.resetting = true;
		dp->counters.resets++;
		dp_raise(dp, ISR_RXRCMP);
	}
	if (bits & CR_RXD)
		dp->rx.active = false;
	else if (bits & CR_RXE)
		dp_rx_enable(dp);
	/* The stock driver says that this would restart the receiver too. */
	if (bits & CR_TXE && dp->rx.resetting)
		dp_misuse(
			dp,
			"the transmitter was kicked amid the receiver's reset");
	if (bits & CR_TXD)
		dp_tx_disable(dp);
	else if (bits & CR_TXE)
		dp_tx_enable(dp);
}

static uint8_t *filter_word(struct dp83816 *dp)
{
	return dp->filter + (REG(dp, RFCR) & RFCR_ADDRESS & ~1U);
}

static uint32_t read_and_clear(struct dp83816 *dp, enum dp_register offset)
{
	const uint32_t value = REG(dp, offset);

	REG(dp, offset) = 0;
	dp_update_irq(dp);
	return value;
}

static uint64_t mmio_read(void *opaque, hwaddr offset,
			  unsigned size G_GNUC_UNUSED)
{
	struct dp83816 *dp = opaque;

	dp->counters.reads++;
	switch (offset) {
	case CR:
		return (dp->tx.active ? CR_TXE : 0) |
		       (dp->rx.active ? CR_RXE : 0);
	case CFG:
		return (REG(dp, CFG) & ~CFG_STATUS) | dp_phy_status(dp);
	case MEAR:
		return (REG(dp, MEAR) & ~MEAR_EEDO) |
		       (eeprom93xx_read(dp->eeprom) ? MEAR_EEDO : 0);
	case ISR:
	case MIB_MISSED:
		return read_and_clear(dp, offset);
	case RFDR:
		return lduw_le_p(filter_word(dp));
	case SRR:
		return SRR_DP83816_A5;
	case PHY_BASE ... REGISTERS_END - 1:
		return dp_phy_read(dp, (offset - PHY_BASE) / 4);
	default:
		return offset < PHY_BASE ? REG(dp, offset) : 0;
	}
}

static void mmio_write(void *opaque, hwaddr offset, uint64_t value,
		       unsigned size G_GNUC_UNUSED)
{
	struct dp83816 *dp = opaque;

	dp->counters.writes++;
	if ((offset == TXDP && dp->tx.active) ||
	    (offset == RXDP && dp->rx.active))
		dp_misuse(dp, "a ring was moved while in use");
	if (offset == RXDP)
		dp->rx.resetting = false;
	switch (offset) {
	case CR:
		command(dp, value);
		break;
	case MEAR:
		REG(dp, MEAR) = value;
		eeprom93xx_write(dp->eeprom, !!(value & MEAR_EESEL),
				 !!(value & MEAR_EECLK), !!(value & MEAR_EEDI));
		break;
	case PTSCR:
		if (value & PTSCR_EELOAD)
			load_eeprom(dp);
		break;
	case RFDR:
		stw_le_p(filter_word(dp), value);
		break;
	case MIBC:
		if (value & MIBC_CLEAR)
			REG(dp, MIB_MISSED) = 0;
		break;
	case PHY_BASE ... REGISTERS_END - 1:
		dp_phy_write(dp, (offset - PHY_BASE) / 4, value);
		break;
	default:
		if (offset < PHY_BASE && offset != ISR)
			REG(dp, offset) = value;
		dp_update_irq(dp);
	}
}

const MemoryRegionOps dp_mmio_ops = {
	.read = mmio_read,
	.write = mmio_write,
	.endianness = DEVICE_LITTLE_ENDIAN,
};
