# SPDX-License-Identifier: GPL-2.0-only

# BENCH_HOST, BENCH_BOARD and so on are arguments for those scripts.
BENCH_RUN_HOST   = BUILD=$(BUILD) tests/bench/host $(BENCH_HOST)
BENCH_RUN_BOARD  = BUILD=$(BUILD) tests/bench/board $(BENCH_BOARD)
BENCH_RUN_HOUSEHOLD = BUILD=$(BUILD) tests/bench/household $(BENCH_HOUSEHOLD)
BENCH_RUN_LINKS  = BUILD=$(BUILD) tests/bench/links $(BENCH_LINKS)
BENCH_RUN_SPLIT  = BUILD=$(BUILD) tests/bench/split $(BENCH_SPLIT)
BENCH_RUN_LEVELS = BUILD=$(BUILD) tests/bench/levels $(BENCH_LEVELS)
BENCH_RUN_DISPATCHER = BUILD=$(BUILD) tests/bench/dispatcher $(BENCH_DISPATCHER)
BENCH_RUN_QUEUES = BUILD=$(BUILD) tests/bench/queues $(BENCH_QUEUES)
BENCH_RUN_STREAM = BUILD=$(BUILD) tests/bench/stream $(BENCH_STREAM)

BENCH_METERS  := $(patsubst %,$(BUILD)/bench/%_meter,host board household links wire)
BENCH_BPF     := $(patsubst %,$(BUILD)/bench/%.bpf.o,bare one_miss peers)
BENCH_OBJECTS := $(patsubst %.c,$(BUILD)/%.o, \
	$(filter-out %.bpf.c,$(wildcard tests/bench/*.c)))

.PHONY: bench bench-host bench-board bench-links bench-dispatcher bench-tools
.PHONY: experiments bench-household bench-split bench-levels bench-queues bench-stream

# One recipe, so that `make -j` never runs two side by side.
bench: $(BUILD)/xnat board bench-tools build/geode/bench/dial build/geode/bench/natd
	$(BENCH_RUN_HOST)
	$(BENCH_RUN_BOARD)
	$(BENCH_RUN_LINKS)

experiments: $(BUILD)/xnat board bench-tools build/geode/bench/natd
	$(BENCH_RUN_HOST)
	$(BENCH_RUN_BOARD)
	$(BENCH_RUN_HOUSEHOLD)
	$(BENCH_RUN_SPLIT)
	$(BENCH_RUN_LEVELS)
	$(BENCH_RUN_QUEUES)
	$(BENCH_RUN_STREAM)
	@echo
	@grep -h '^Target' $(patsubst %,$(BUILD)/bench/results/%-latest/tables.md,host board household queues stream)

bench-host: $(BUILD)/xnat bench-tools
	$(BENCH_RUN_HOST)

bench-board: board bench-tools build/geode/bench/natd
	$(BENCH_RUN_BOARD)

bench-household: board bench-tools
	$(BENCH_RUN_HOUSEHOLD)

bench-links: board bench-tools build/geode/bench/dial
	$(BENCH_RUN_LINKS)

bench-split: board bench-tools
	$(BENCH_RUN_SPLIT)

bench-levels: board bench-tools
	$(BENCH_RUN_LEVELS)

bench-dispatcher: board bench-tools build/modules/6.12/natsemi.ko
	$(BENCH_RUN_DISPATCHER)

bench-queues: board bench-tools
	$(BENCH_RUN_QUEUES)

bench-stream: board bench-tools build/geode/bench/natd
	$(BENCH_RUN_STREAM)

bench-tools: $(BENCH_METERS) $(BENCH_BPF) $(BUILD)/bench/natd $(BUILD)/bench/steer

$(BUILD)/bench/dial $(BUILD)/bench/natd: $(BUILD)/bench/%: $(BUILD)/tests/bench/%.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(BUILD)/bench/steer: $(addprefix $(BUILD)/tests/bench/,steer.o qmp.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/bench/links_meter: $(BUILD)/tests/bench/link.o
$(BUILD)/bench/household_meter: $(addprefix $(BUILD)/tests/bench/,conversation.o qmp.o)
$(BUILD)/bench/board_meter $(BUILD)/bench/links_meter: \
		$(addprefix $(BUILD)/tests/bench/,replay.o qmp.o)
$(BENCH_METERS): $(BUILD)/bench/%: \
		$(addprefix $(BUILD)/tests/bench/,%.o frame.o meter.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/bench/%.bpf.o: tests/bench/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -O2 -MMD -MP -c -o $@ $<

-include $(BENCH_OBJECTS:.o=.d) $(BENCH_BPF:.o=.d)
