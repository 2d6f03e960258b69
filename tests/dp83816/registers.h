/* SPDX-License-Identifier: GPL-2.0-only */
/* The DP83816's registers and descriptors, as far as Linux's driver uses them. */
#pragma once

enum dp_register {
	CR = 0x00, /* command */
	CFG = 0x04,
	MEAR = 0x08, /* the EEPROM's pins */
	PTSCR = 0x0c,
	ISR = 0x10,
	IMR = 0x14,
	IER = 0x18,
	TXDP = 0x20, /* descriptor pointer */
	TXCFG = 0x24,
	RXDP = 0x30,
	RXCFG = 0x34,
	RFCR = 0x48, /* receive filter: control, and an address in its memory */
	RFDR = 0x4c, /* the word at that address */
	SRR = 0x58, /* silicon revision */
	MIBC = 0x5c,
	MIB_MISSED = 0x68,
	PHY_BASE = 0x80,
	REGISTERS_END = 0x100,
};

/* The PHY's, by their MII numbers. */
enum dp_phy_register {
	PHY_MICR = 0x11,
	PHY_PGSEL = 0x13,
	PHY_REGISTERS = 0x20,
};

#define CR_TXE BIT(0)
#define CR_TXD BIT(1)
#define CR_RXE BIT(2)
#define CR_RXD BIT(3)
#define CR_RXR BIT(5)
#define CR_RST BIT(8)

#define CFG_ANEG_DONE BIT(27)
#define CFG_FULL_DUPLEX BIT(29)
#define CFG_SPEED100 BIT(30)
#define CFG_LINK BIT(31)
#define CFG_STATUS (CFG_ANEG_DONE | CFG_FULL_DUPLEX | CFG_SPEED100 | CFG_LINK)

#define MEAR_EEDI BIT(0)
#define MEAR_EEDO BIT(1)
#define MEAR_EECLK BIT(2)
#define MEAR_EESEL BIT(3)

#define PTSCR_EELOAD BIT(2)

#define ISR_RXOK BIT(0)
#define ISR_RXERR BIT(2)
#define ISR_RXIDLE BIT(4)
#define ISR_RXORN BIT(5)
#define ISR_TXOK BIT(6)
#define ISR_TXERR BIT(8)
#define ISR_TXIDLE BIT(9)
#define ISR_TXURN BIT(10)
#define ISR_MIB BIT(11)
#define ISR_PHY BIT(14)
#define ISR_RXRCMP BIT(24)

#define TXCFG_AUTO_PAD BIT(28)
#define RXCFG_ACCEPT_LONG BIT(27)

#define RFCR_ADDRESS 0x3ff
#define RFCR_MULTICAST_HASH BIT(21)
#define RFCR_PERFECT_MATCH BIT(27)
#define RFCR_ALL_UNICAST BIT(28)
#define RFCR_ALL_MULTICAST BIT(29)
#define RFCR_BROADCAST BIT(30)
#define RFCR_ENABLE BIT(31)
/* The MAC address is at 0. */
#define FILTER_HASH 0x200

#define MIBC_CLEAR BIT(2)
#define MIB_WARNING 0xc0
#define MIB_MAX 0xff

#define MICR_ENABLE BIT(1)

#define SRR_DP83816_A5 0x0505

/* In memory each field is little-endian. */
struct dp_descriptor {
	uint32_t link;
	uint32_t cmdsts;
	uint32_t buffer;
};

#define CMDSTS_SIZE 0xfff
#define CMDSTS_RX_CRC_ERROR BIT(19)
#define CMDSTS_TX_UNDERRUN BIT(25)
#define CMDSTS_OK BIT(27)
#define CMDSTS_MORE BIT(30)
/* Set by whoever filled the buffer, and cleared by whoever emptied it. */
#define CMDSTS_OWN BIT(31)

#define FIFO_BYTES 2048
/* With the CRC. */
#define LONGEST_FRAME 1518
#define LONGEST_LONG_FRAME 2046
