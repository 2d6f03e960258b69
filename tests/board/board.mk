# SPDX-License-Identifier: GPL-2.0-only

BOARD_TOOLS := $(addprefix $(BUILD)/tests/board/,udp-flows verified)

$(BOARD_TOOLS): %: %.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)
