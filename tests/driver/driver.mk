# SPDX-License-Identifier: GPL-2.0-only

DRIVER_TOOLS := $(addprefix $(BUILD)/tests/driver/,send sink)

.PHONY: driver-tools
driver-tools: $(DRIVER_TOOLS) $(BUILD)/tests/driver/actions.bpf.o

$(DRIVER_TOOLS): %: %.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(BUILD)/tests/driver/actions.bpf.o: tests/driver/actions.bpf.c tests/driver/frames.h \
		tests/lib/checksum.h
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) $(BPF_CFLAGS) -c -o $@ $<

-include $(DRIVER_TOOLS:=.d)
