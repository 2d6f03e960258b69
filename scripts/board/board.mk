# SPDX-License-Identifier: GPL-2.0-only

# Whatever program `make build/PATH` builds for this machine,
# `make build/geode/PATH` builds for the board, checks and strips. The copy with
# symbols stays in $(BOARD_BUILD).
BOARD_BUILD  := build/i586
BOARD_ROOT   := $(CURDIR)/build/sysroot
BOARD_CROSS  ?= i686-linux-gnu-
BOARD_CFLAGS ?= -O2 -g
# Debian has no static cmocka. scripts/board/boot brings shared libraries along.
BOARD_DYNAMIC += %-test
# libnl sets its tc tables up when the first kind of qdisc registers, and crashes
# on reading any qdisc if none has. A static link must ask for one by name.
BOARD_STATIC := -static -Wl,--undefined=rtnl_qdisc_fifo_get_limit

BOARD_PKG_CONFIG = env PKG_CONFIG_PATH= PKG_CONFIG_SYSROOT_DIR=$(BOARD_ROOT) \
	PKG_CONFIG_LIBDIR=$(BOARD_ROOT)/usr/lib/i386-linux-gnu/pkgconfig \
	pkg-config --static
BOARD_VARIANT = BUILD=$(BOARD_BUILD) PKG_CONFIG='$(BOARD_PKG_CONFIG)' \
	CC='$(BOARD_CROSS)gcc --sysroot=$(BOARD_ROOT)' \
	CFLAGS='$(BOARD_CFLAGS) -march=i586 -fcf-protection=none' \
	LDFLAGS='$(if $(filter $(BOARD_DYNAMIC),$@),,$(BOARD_STATIC))'

.PHONY: board board-force
board: build/geode/xnat build/geode/natsemi.ko build/dp83816.so

ifneq ($(BUILD),$(BOARD_BUILD))

build/geode/%: $(BOARD_BUILD)/% $(wildcard scripts/board/check-instructions*)
	OBJDUMP=$(BOARD_CROSS)objdump scripts/board/check-instructions $<
	@mkdir -p $(@D)
	$(BOARD_CROSS)strip -o $@ $<

# The variants share the BPF objects, and the board's programs share objects
# too: build the former first and the latter in turn, or `make -j` would race.
.PRECIOUS: $(BOARD_BUILD)/%
$(BOARD_BUILD)/%: $(BOARD_BUILD).stamp $(BPF_OBJECTS) board-force
	@flock $< $(MAKE) --no-print-directory $(BOARD_VARIANT) $@

# Other libraries or flags make every object stale.
$(BOARD_BUILD).stamp: build/sysroot/recipe scripts/board/board.mk
	rm -rf $(BOARD_BUILD)
	touch $@

build/sysroot/recipe: board-force
	@scripts/board/sysroot

.PRECIOUS: build/linux/%/recipe
build/linux/%/recipe: board-force
	@scripts/board/kernel $*

# build/modules/SERIES/natsemi.ko is for the kernel in build/linux/SERIES.
KBUILD_6.1  := ARCH=i386 CROSS_COMPILE=$(BOARD_CROSS)
KBUILD_6.12 := ARCH=x86_64 CROSS_COMPILE=x86_64-linux-gnu- CONFIG_DEBUG_INFO_BTF_MODULES=
KBUILD_6.1-amd64 := $(KBUILD_6.12)
KBUILD_FLAGS = $(KBUILD_$*) $(if $(WERROR),W=1 KCFLAGS=-Werror)

.PRECIOUS: build/modules/%/natsemi.ko
build/modules/%/natsemi.ko: build/linux/%/recipe $(wildcard driver/*)
	$(MAKE) -C driver $(KBUILD_FLAGS) OUT=$(CURDIR)/$(@D) \
		KDIR=$(CURDIR)/$(<D)/kbuild \
		STOCK=$(CURDIR)/$(<D)/source/drivers/net/ethernet/natsemi/natsemi.c
	@touch $@

build/geode/natsemi.ko: build/modules/6.1/natsemi.ko
	@mkdir -p $(@D)
	$(BOARD_CROSS)strip --strip-debug -o $@ $<

endif
