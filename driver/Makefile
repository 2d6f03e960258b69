# SPDX-License-Identifier: GPL-2.0-only
#
# Builds natsemi.ko with native XDP, from the kernel's natsemi.c, natsemi.patch
# and the files beside it. ARCH, CROSS_COMPILE and the like reach kbuild.
#
#   KDIR               the kernel's build tree or headers
#   STOCK              natsemi.c; by default that in KDIR, or else Debian's
#   OUT                where to build
#   INSTALL_MOD_PATH   the root to install into
#   RELEASE            the kernel to uninstall from, if KDIR is gone

KDIR ?= /lib/modules/$(shell uname -r)/build
OUT  ?= ../build/natsemi

# $(call defined,HEADER,MACRO): its value in one of the kernel's generated headers.
defined = $(shell sed -n 's/^.define $2 //p' '$(KDIR)/include/generated/$1' 2>/dev/null | tr -d '"')
configured = $(call defined,autoconf.h,CONFIG_$1)
fail = { echo "$(strip $1)" >&2; exit 1; }

# Debian's include/config/kernel.release is not what `uname -r` prints.
RELEASE := $(or $(call defined,utsrelease.h,UTS_RELEASE),$(shell uname -r))
SERIES  := $(shell echo '$(RELEASE)' | grep -o '^[0-9]*\.[0-9]*')
MODULES := $(INSTALL_MOD_PATH)/lib/modules/$(RELEASE)

IN_TREE := drivers/net/ethernet/natsemi/natsemi.c
FETCHED := $(foreach series,$(filter 6.1 6.12,$(SERIES)),../build/linux/$(series)/source/$(IN_TREE))
STOCK   ?= $(firstword $(wildcard $(KDIR)/$(IN_TREE) $(KDIR)/source/$(IN_TREE)) $(FETCHED))
SOURCES := $(wildcard natsemi_*.[ch])
SIGNED  := $(and $(wildcard $(KDIR)/certs),$(call configured,MODULE_SIG_ALL))

KBUILD  = $(MAKE) -C '$(KDIR)' M='$(abspath $(OUT))'
REFRESH = ../packaging/dkms/refresh-modules '$(RELEASE)' '$(INSTALL_MOD_PATH)'

.PHONY: module source install uninstall kernel usable-kernel installed-kernel loadable $(FETCHED)
.DELETE_ON_ERROR:

module: source
	+@$(KBUILD) modules || $(call fail,the build failed: check that ARCH and CROSS_COMPILE \
		fit a kernel built by $(call configured,CC_VERSION_TEXT))

# Into updates/, which depmod prefers to the stock driver. kbuild's own depmod
# needs a System.map, and Debian's headers have none. Nor have they the key that
# their configuration would sign the module with.
install: kernel installed-kernel loadable module
	+$(KBUILD) INSTALL_MOD_DIR=updates INSTALL_MOD_STRIP=1 cmd_depmod=: \
		$(if $(SIGNED),,CONFIG_MODULE_SIG_ALL=) modules_install
	$(REFRESH)

uninstall: installed-kernel
	rm -f '$(MODULES)'/updates/natsemi.ko*
	$(REFRESH)

# STOCK may be another file than last time, and older.
source: usable-kernel $(filter $(FETCHED),$(STOCK)) $(addprefix $(OUT)/,$(SOURCES) Kbuild)
	@test -f '$(STOCK)' || $(call fail,no natsemi.c in $(or $(STOCK),$(KDIR)): \
		set STOCK to $(IN_TREE) of Linux $(SERIES))
	@patch --silent --force --fuzz=0 --reject-file=- -o - '$(STOCK)' natsemi.patch >'$(OUT)/patched' || \
		$(call fail,natsemi.patch does not fit $(STOCK); it is for Linux 6.1 to 6.12)
	@cmp -s '$(OUT)/patched' '$(OUT)/natsemi.c' || cp '$(OUT)/patched' '$(OUT)/natsemi.c'

$(FETCHED): usable-kernel
	@../scripts/board/kernel $(SERIES) || \
		$(call fail,cannot fetch natsemi.c: set STOCK to $(IN_TREE) of Linux $(SERIES))

$(OUT)/natsemi_%: natsemi_%
	install -D -m 644 $< $@

$(OUT)/Kbuild:
	@mkdir -p $(@D)
	echo 'obj-m := natsemi.o' >$@

kernel:
	@test -f '$(KDIR)/Makefile' || $(call fail,no kernel in $(KDIR): install its headers or set KDIR)
	@test -f '$(KDIR)/include/generated/utsrelease.h' -a -f '$(KDIR)/Module.symvers' || \
		$(call fail,the kernel in $(KDIR) has not been built with modules: build it first)

usable-kernel: kernel
	@printf '%s\n' 6.1 '$(SERIES)' | sort -V -C || \
		$(call fail,the driver needs Linux 6.1 or later; $(KDIR) has $(RELEASE))
	@test -n '$(call configured,PAGE_POOL)' || \
		$(call fail,the kernel in $(KDIR) lacks CONFIG_PAGE_POOL; CONFIG_BPF_SYSCALL selects it)
	@test -z '$(call configured,NATSEMI)' || \
		$(call fail,the kernel in $(KDIR) has the stock driver built in: set CONFIG_NATSEMI=m)

# modprobe does not go back to the stock driver if the kernel refuses this one.
loadable:
	@test -n '$(SIGNED)' || \
		! { test -n '$(call configured,MODULE_SIG_FORCE)' || \
			{ test -z '$(INSTALL_MOD_PATH)' && ../packaging/dkms/enforces-signatures; }; } || \
		$(call fail,this kernel loads only signed modules and $(KDIR) has no key: \
			use the DKMS package and enrol its key)

installed-kernel:
	@test -d '$(MODULES)' || \
		$(call fail,no $(MODULES): install that kernel or set INSTALL_MOD_PATH to its root)
