// SPDX-License-Identifier: GPL-2.0-only
/*
 * The internal PHY. It negotiates at once, and always full duplex. Its second
 * page holds the DSP's settings, which the driver watches for a stray reset.
 */
#include "dp83816.h"

#include "hw/net/mii.h"

#define ABILITIES_10 (MII_ANAR_CSMACD | MII_ANAR_10 | MII_ANAR_10FD)
#define ABILITIES_100 (ABILITIES_10 | MII_ANAR_TX | MII_ANAR_TXFD)

bool dp_has_link(const struct dp83816 *dp)
{
	return !qemu_get_queue(dp->nic)->link_down;
}

static bool is_fast(const struct dp83816 *dp)
{
	return dp->settings.speed >= 100;
}

void dp_phy_reset(struct dp83816 *dp)
{
	memset(dp->phy, 0, sizeof(dp->phy));
	dp->phy[0][MII_BMCR] =
		MII_BMCR_AUTOEN | MII_BMCR_SPEED100 | MII_BMCR_FD;
	dp->phy[0][MII_PHYID1] = 0x2000;
	dp->phy[0][MII_PHYID2] = 0x5c21;
	dp->phy[0][MII_ANAR] = ABILITIES_100;
}

static uint16_t *paged(struct dp83816 *dp, uint32_t number)
{
	return &dp->phy[number > PHY_PGSEL && dp->phy[0][PHY_PGSEL]][number];
}

/* A lost link shows until it has been read. */
static uint16_t read_status(struct dp83816 *dp)
{
	const bool up = dp_has_link(dp) && !dp->link_was_lost;

	dp->link_was_lost = false;
	return MII_BMSR_100TX_FD | MII_BMSR_100TX_HD | MII_BMSR_10T_FD |
	       MII_BMSR_10T_HD | MII_BMSR_AUTONEG |
	       (up ? MII_BMSR_AN_COMP | MII_BMSR_LINK_ST : 0);
}

uint16_t dp_phy_read(struct dp83816 *dp, uint32_t number)
{
	if (number == MII_BMSR)
		return read_status(dp);
	if (number != MII_ANLPAR)
		return *paged(dp, number);
	if (!dp_has_link(dp))
		return 0;
	return is_fast(dp) ? ABILITIES_100 : ABILITIES_10;
}

void dp_phy_write(struct dp83816 *dp, uint32_t number, uint16_t value)
{
	if (number != MII_BMCR)
		*paged(dp, number) = value;
	else if (value & MII_BMCR_RESET)
		dp_phy_reset(dp);
	else
		dp->phy[0][MII_BMCR] = value & ~MII_BMCR_ANRESTART;
}

uint32_t dp_phy_status(const struct dp83816 *dp)
{
	if (!dp_has_link(dp))
		return 0;
	return is_fast(dp) ? CFG_STATUS : CFG_STATUS & ~CFG_SPEED100;
}

void dp_phy_link_changed(struct dp83816 *dp)
{
	dp->link_was_lost |= !dp_has_link(dp);
	if (dp->phy[0][PHY_MICR] & MICR_ENABLE)
		dp_raise(dp, ISR_PHY);
}
