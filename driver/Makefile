# SPDX-License-Identifier: GPL-2.0-only
#
# Builds natsemi.ko with native XDP, from the kernel's natsemi.c, natsemi.patch
# and the files beside it. ARCH, CROSS_COMPILE and the like reach kbuild.
#
#   KDIR    the kernel's build tree or headers
#   STOCK   natsemi.c, where KDIR has only headers
#   OUT     where to build

KDIR  ?= /lib/modules/$(shell uname -r)/build
OUT   ?= ../build/natsemi
STOCK ?= $(firstword $(wildcard \
	$(addsuffix /drivers/net/ethernet/natsemi/natsemi.c,$(KDIR) $(KDIR)/source) natsemi.c))

SOURCES := $(wildcard natsemi_*.[ch])

.PHONY: module source install
.DELETE_ON_ERROR:

module: source
	@test -f '$(KDIR)/Makefile' || \
		{ echo "no kernel in $(KDIR): install its headers, or set KDIR" >&2; exit 1; }
	$(MAKE) -C '$(KDIR)' M='$(abspath $(OUT))' modules

# Into updates/, which depmod prefers to the stock driver.
install: module
	$(MAKE) -C '$(KDIR)' M='$(abspath $(OUT))' INSTALL_MOD_DIR=updates modules_install

# STOCK may be another file than last time, and older.
source: $(addprefix $(OUT)/,$(SOURCES) Kbuild)
	@test -f '$(STOCK)' || \
		{ echo "no natsemi.c in $(KDIR): set STOCK to the kernel's" \
			"drivers/net/ethernet/natsemi/natsemi.c" >&2; exit 1; }
	@patch --silent --force --fuzz=0 --reject-file=- -o '$(OUT)/patched' '$(STOCK)' natsemi.patch || \
		{ echo "natsemi.patch does not fit $(STOCK); it is for Linux 6.1 to 6.12" >&2; exit 1; }
	@cmp -s '$(OUT)/patched' '$(OUT)/natsemi.c' || cp '$(OUT)/patched' '$(OUT)/natsemi.c'

$(OUT)/natsemi_%: natsemi_%
	install -D -m 644 $< $@

$(OUT)/Kbuild:
	@mkdir -p $(@D)
	echo 'obj-m := natsemi.o' >$@
