# SPDX-License-Identifier: GPL-2.0-only

TABLE_TEST_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/table/*.c))

# The datapath's source is written for clang's BPF target, and for x86's unaligned access.
$(TABLE_TEST_OBJECTS): override CFLAGS += -iquote bpf -fno-strict-aliasing \
	-fno-sanitize=alignment -Wno-pointer-arith -Wno-unknown-pragmas

$(BUILD)/tests/table-test: $(TABLE_TEST_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^

-include $(TABLE_TEST_OBJECTS:.o=.d)
