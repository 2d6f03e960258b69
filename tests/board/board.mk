# SPDX-License-Identifier: GPL-2.0-only

BOARD_TOOLS := $(addprefix $(BUILD)/tests/board/,udp-flows verified)

$(BOARD_TOOLS): %: %.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# kbuild writes beside the source, so it gets a copy.
build/tests/module/%/fail_function.ko: build/linux/%/recipe $(wildcard tests/board/module/*)
	install -D -m 644 -t $(@D) $(filter tests/%,$^)
	$(MAKE) -C $(<D)/kbuild $(KBUILD_FLAGS) M=$(CURDIR)/$(@D) modules
