// SPDX-License-Identifier: GPL-2.0-only
/* What a test can set and read, by QMP's qom-set and qom-get. */
#include "dp83816.h"

#include "qapi/error.h"
#include "qapi/visitor.h"

struct field {
	const char *name;
	size_t offset;
};

static const struct field settings[] = {
	/* Mbit/s. Above 100 stands for several ports' traffic in one. */
	{ "speed", offsetof(struct dp_settings, speed) },
	/* 1 keeps the backend's frames waiting. */
	{ "paused", offsetof(struct dp_settings, paused) },
	/* So many frames arrive before the interrupt does, as under a busy CPU. */
	{ "burst", offsetof(struct dp_settings, burst) },
	/* The least nanoseconds from the start of one burst to the next. */
	{ "period", offsetof(struct dp_settings, period) },
	/* With so many frames waiting, the backend must wait too. 0 is the most. */
	{ "window", offsetof(struct dp_settings, window) },
	/* The next so many frames have a bad CRC, or underrun. */
	{ "rx-errors", offsetof(struct dp_settings, rx_errors) },
	{ "tx-errors", offsetof(struct dp_settings, tx_errors) },
	/* 1 stops the transmitter until the chip is reset. */
	{ "tx-hung", offsetof(struct dp_settings, tx_hung) },
};

static const struct field counters[] = {
	/* How often the line was raised; accesses to registers. */
	{ "interrupts", offsetof(struct dp_counters, interrupts) },
	{ "reads", offsetof(struct dp_counters, reads) },
	{ "writes", offsetof(struct dp_counters, writes) },
	/* Of the chip or its receiver. */
	{ "resets", offsetof(struct dp_counters, resets) },
	/* See dp_misuse(). Never cleared. */
	{ "misuses", offsetof(struct dp_counters, misuses) },
	/* Written to memory; lost to a full FIFO. */
	{ "rx_frames", offsetof(struct dp_counters, rx_frames) },
	{ "rx_missed", offsetof(struct dp_counters, rx_missed) },
	{ "tx_frames", offsetof(struct dp_counters, tx_frames) },
	{ "tx_bytes", offsetof(struct dp_counters, tx_bytes) },
	/* The most that the transmit ring has held, as time on the wire. */
	{ "tx_queue_ns", offsetof(struct dp_counters, tx_queue_ns) },
	/* What the wire's last run took of the board's time and instructions. */
	{ "run_ns", offsetof(struct dp_counters, run_ns) },
	{ "run_instructions", offsetof(struct dp_counters, run_instructions) },
};

static void set_setting(Object *object, Visitor *visitor, const char *name,
			void *opaque, Error **error)
{
	struct dp83816 *dp = (struct dp83816 *)object;
	const struct field *field = opaque;
	uint32_t *setting = (void *)((char *)&dp->settings + field->offset);
	const bool is_speed = setting == &dp->settings.speed;
	uint32_t value;

	if (!visit_type_uint32(visitor, name, &value, error))
		return;
	if (is_speed && !value) {
		error_setg(error, "a wire has a speed");
		return;
	}
	*setting = value;
	if (is_speed && dp->nic)
		dp_phy_link_changed(dp);
	if (setting == &dp->settings.window && dp->nic)
		qemu_flush_queued_packets(qemu_get_queue(dp->nic));
	dp_wire_start(dp);
}

static void report(Visitor *visitor, const char *name, uint64_t value)
{
	visit_type_uint64(visitor, name, &value, &error_abort);
}

/* All at one instant, with the board's clock and the frames yet to arrive. */
static void get_counters(Object *object, Visitor *visitor, const char *name,
			 void *opaque G_GNUC_UNUSED, Error **error)
{
	const struct dp83816 *dp = (struct dp83816 *)object;

	if (!visit_start_struct(visitor, name, NULL, 0, error))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		report(visitor, counters[i].name,
		       ldq_he_p((const char *)&dp->counters +
				counters[i].offset));
	report(visitor, "ns", dp_now());
	report(visitor, "instructions", dp_instructions());
	report(visitor, "backlog", dp->wire.backlog.length);
	report(visitor, "running", dp->wire.running);
	visit_end_struct(visitor, NULL);
}

static void clear_counters(Object *object, Visitor *visitor G_GNUC_UNUSED,
			   const char *name G_GNUC_UNUSED,
			   void *opaque G_GNUC_UNUSED,
			   Error **error G_GNUC_UNUSED)
{
	struct dp83816 *dp = (struct dp83816 *)object;

	dp->counters = (struct dp_counters){ .misuses = dp->counters.misuses };
}

static void reset_phy(Object *object, Visitor *visitor G_GNUC_UNUSED,
		      const char *name G_GNUC_UNUSED,
		      void *opaque G_GNUC_UNUSED, Error **error G_GNUC_UNUSED)
{
	dp_phy_reset((struct dp83816 *)object);
}

void dp_add_controls(ObjectClass *class)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		object_class_property_add(class, settings[i].name, "uint32",
					  NULL, set_setting, NULL,
					  (void *)&settings[i]);
	/* Setting one of these to anything clears or resets it. */
	object_class_property_add(class, "counters", "struct", get_counters,
				  clear_counters, NULL, NULL);
	object_class_property_add(class, "phy-reset", "uint32", NULL, reset_phy,
				  NULL, NULL);
}
