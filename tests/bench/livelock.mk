# SPDX-License-Identifier: GPL-2.0-only

# BENCH_LIVELOCK is the arguments for tests/bench/livelock.
.PHONY: bench-livelock
bench-livelock: board $(BUILD)/bench/board_meter $(BUILD)/bench/livelock_meter \
		build/geode/bench/sleeper
	BUILD=$(BUILD) tests/bench/livelock $(BENCH_LIVELOCK)

$(BUILD)/bench/sleeper: $(BUILD)/tests/bench/sleeper.o
$(BUILD)/bench/livelock_meter: \
		$(addprefix $(BUILD)/tests/bench/,livelock_meter.o frame.o meter.o qmp.o)
$(BUILD)/bench/sleeper $(BUILD)/bench/livelock_meter:
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(if $(filter %_meter,$@),$(LDLIBS))
