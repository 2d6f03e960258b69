# SPDX-License-Identifier: GPL-2.0-only

netns-tools: $(BUILD)/tests/flood

$(BUILD)/tests/flood: $(BUILD)/tests/load/flood.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

-include $(BUILD)/tests/load/flood.d
