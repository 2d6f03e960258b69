# SPDX-License-Identifier: GPL-2.0-only

# BENCH_HOST and BENCH_BOARD are arguments for tests/bench/host and board.
BENCH_RUN_HOST  = BUILD=$(BUILD) tests/bench/host $(BENCH_HOST)
BENCH_RUN_BOARD = BUILD=$(BUILD) tests/bench/board $(BENCH_BOARD)

BENCH_METERS  := $(BUILD)/bench/host_meter $(BUILD)/bench/board_meter
BENCH_BPF     := $(BUILD)/bench/bare.bpf.o $(BUILD)/bench/peers.bpf.o
BENCH_OBJECTS := $(patsubst %.c,$(BUILD)/%.o, \
	$(filter-out %.bpf.c,$(wildcard tests/bench/*.c)))

.PHONY: bench bench-host bench-board bench-tools

# One recipe, so that `make -j` never runs the two side by side.
bench: $(BUILD)/xnat board bench-tools
	$(BENCH_RUN_HOST)
	$(BENCH_RUN_BOARD)

bench-host: $(BUILD)/xnat bench-tools
	$(BENCH_RUN_HOST)

bench-board: board bench-tools
	$(BENCH_RUN_BOARD)

bench-tools: $(BENCH_METERS) $(BENCH_BPF)

$(BUILD)/bench/board_meter: $(BUILD)/tests/bench/qmp.o
$(BENCH_METERS): $(BUILD)/bench/%: \
		$(addprefix $(BUILD)/tests/bench/,%.o frame.o meter.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/bench/%.bpf.o: tests/bench/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -O2 -MMD -MP -c -o $@ $<

-include $(BENCH_OBJECTS:.o=.d) $(BENCH_BPF:.o=.d)
