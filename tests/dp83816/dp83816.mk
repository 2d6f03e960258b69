# SPDX-License-Identifier: GPL-2.0-only

DP83816_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/dp83816/*.c))

$(BUILD)/dp83816.so: $(DP83816_OBJECTS)
	$(CC) $(CFLAGS) -shared -o $@ $^

$(DP83816_OBJECTS): build/qemu/recipe
$(DP83816_OBJECTS): HOST_FLAGS += -fPIC -fvisibility=hidden -fno-strict-aliasing \
	-isystem build/qemu/include \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags glib-2.0))

build/qemu/recipe: board-force
	@scripts/board/qemu-headers

-include $(DP83816_OBJECTS:.o=.d)
