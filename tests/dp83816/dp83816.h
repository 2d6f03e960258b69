/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A DP83816 for QEMU, with the wire that it is plugged into.
 *
 *   backend -> wire.c -> rx.c -> memory -> tx.c -> backend
 *
 * It is written from what Linux's natsemi driver expects, not from silicon. Where
 * that leaves a choice, it takes the one that is harder on a driver.
 */
#pragma once

#include "qemu/osdep.h"
#include "hw/nvram/eeprom93xx.h"
#include "hw/pci/pci.h"
#include "net/eth.h"
#include "net/net.h"
#include "qemu/timer.h"

#include "registers.h"

#define CRC_BYTES 4

struct dp_frame {
	uint32_t size; /* without the CRC */
	uint8_t bytes[];
};

/* What a test may set. controls.c says what each does. */
struct dp_settings {
	uint32_t speed;
	uint32_t paused;
	uint32_t burst;
	uint32_t period;
	uint32_t window;
	uint32_t rx_errors;
	uint32_t tx_errors;
	uint32_t tx_hung;
};

/* What a test may read. controls.c says what each counts. */
struct dp_counters {
	uint64_t interrupts, reads, writes, resets, misuses;
	uint64_t rx_frames, rx_missed;
	uint64_t tx_frames, tx_bytes, tx_queue_ns;
	uint64_t run_ns, run_instructions;
};

/* A run lasts from a first frame until the wire has no more to do. */
struct dp_wire {
	GQueue backlog;
	QEMUTimer *timer;
	int64_t free_at, burst_began, run_began, run_first_instruction;
	uint32_t place_in_burst;
	bool running, carrying;
};

struct dp_rx {
	GQueue fifo;
	uint32_t fifo_bytes;
	bool active, locked_up;
	bool resetting; /* from its reset until it is given a ring */
};

struct dp_tx {
	QEMUTimer *timer;
	struct dp_descriptor current;
	int64_t free_at;
	bool active;
};

struct dp83816 {
	PCIDevice pci;
	MemoryRegion mmio;
	NICConf conf;
	NICState *nic;
	eeprom_t *eeprom;

	uint32_t registers[PHY_BASE / 4];
	uint16_t phy[2][PHY_REGISTERS];
	uint8_t filter[RFCR_ADDRESS + 1];
	bool link_was_lost, interrupting;

	struct dp_wire wire;
	struct dp_rx rx;
	struct dp_tx tx;
	struct dp_settings settings;
	struct dp_counters counters;
};

#define REG(dp, offset) ((dp)->registers[(offset) / 4])

/* chip.c */
extern const MemoryRegionOps dp_mmio_ops;
void dp_power_on(struct dp83816 *dp);
void dp_raise(struct dp83816 *dp, uint32_t events);
void dp_update_irq(struct dp83816 *dp);
/* For what would corrupt memory or frames on a real board. */
void dp_misuse(struct dp83816 *dp, const char *what);

/* dma.c: false is a misuse. */
bool dp_dma(struct dp83816 *dp, uint32_t address, void *bytes, uint32_t size,
	    DMADirection direction);
bool dp_read_descriptor(struct dp83816 *dp, uint32_t address,
			struct dp_descriptor *descriptor);
void dp_write_status(struct dp83816 *dp, uint32_t address, uint32_t cmdsts);

/* phy.c */
void dp_phy_reset(struct dp83816 *dp);
uint16_t dp_phy_read(struct dp83816 *dp, uint32_t number);
void dp_phy_write(struct dp83816 *dp, uint32_t number, uint16_t value);
uint32_t dp_phy_status(const struct dp83816 *dp);
void dp_phy_link_changed(struct dp83816 *dp);
bool dp_has_link(const struct dp83816 *dp);

/* wire.c */
int64_t dp_wire_time(const struct dp83816 *dp, uint32_t size);
bool dp_wire_has_room(const struct dp83816 *dp);
void dp_wire_add(struct dp83816 *dp, const uint8_t *bytes, uint32_t size);
void dp_wire_start(struct dp83816 *dp);
void dp_wire_timer(void *opaque);

/* rx.c */
void dp_rx_take(struct dp83816 *dp, struct dp_frame *frame);
void dp_rx_enable(struct dp83816 *dp);
void dp_rx_reset(struct dp83816 *dp);

/* tx.c */
void dp_tx_enable(struct dp83816 *dp);
void dp_tx_disable(struct dp83816 *dp);
void dp_tx_timer(void *opaque);

/* controls.c */
void dp_add_controls(ObjectClass *class);

/* clock.c */
void dp_clock_start(void);
int64_t dp_now(void);
int64_t dp_instructions(void);
/* When something that was due at @due really begins. */
int64_t dp_on_time(int64_t due);
