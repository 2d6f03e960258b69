# SPDX-License-Identifier: GPL-2.0-only

# BENCH_LIVELOCK is the arguments for tests/bench/livelock.
.PHONY: bench-livelock
bench-livelock: board bench-tools build/geode/bench/sleeper
	BUILD=$(BUILD) tests/bench/livelock $(BENCH_LIVELOCK)

$(BUILD)/bench/sleeper: $(BUILD)/tests/bench/sleeper.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^
