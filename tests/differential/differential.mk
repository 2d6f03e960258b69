# SPDX-License-Identifier: GPL-2.0-only

TRAFFIC_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/differential/tool/*.c))

$(BUILD)/tests/traffic: $(TRAFFIC_OBJECTS) $(BUILD)/tests/netns/tool/args.o \
		$(BUILD)/tests/netns/tool/socket.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

-include $(TRAFFIC_OBJECTS:.o=.d)
