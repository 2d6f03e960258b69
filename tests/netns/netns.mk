# SPDX-License-Identifier: GPL-2.0-only

PROBE_SOURCES := $(filter-out %.bpf.c,$(wildcard tests/netns/tool/*.c))
PROBE_OBJECTS := $(PROBE_SOURCES:%.c=$(BUILD)/%.o)

.PHONY: netns-tools
netns-tools: $(BUILD)/tests/probe $(BUILD)/tests/foreign.bpf.o

$(BUILD)/tests/probe: $(PROBE_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(BUILD)/tests/foreign.bpf.o: tests/netns/tool/foreign.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) $(BPF_CFLAGS) -c -o $@ $<

-include $(PROBE_OBJECTS:.o=.d)
