# SPDX-License-Identifier: GPL-2.0-only

PACKET_TEST_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,\
	$(wildcard tests/packet/*.c tests/packet/*/*.c))

$(PACKET_TEST_OBJECTS): HOST_FLAGS += -Itests/packet

$(BUILD)/tests/packet-test: $(PACKET_TEST_OBJECTS) \
		$(filter-out %/main.o,$(LOADER_OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) \
		$(shell $(PKG_CONFIG) --libs cmocka)

-include $(PACKET_TEST_OBJECTS:.o=.d)
