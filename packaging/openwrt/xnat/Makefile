# SPDX-License-Identifier: GPL-2.0-only
#
# An OpenWrt package of the tree that this file is in; see docs/install.md.
# UNTESTED: no OpenWrt build has used it.

include $(TOPDIR)/rules.mk

XNAT_TREE := $(realpath $(CURDIR)/../../..)
XNAT_RULES := /usr/share/nftables.d/chain-post/forward

PKG_NAME := xnat
PKG_VERSION := $(shell sh $(XNAT_TREE)/scripts/version --release)
PKG_RELEASE := 1
PKG_LICENSE := GPL-2.0-only
PKG_LICENSE_FILES := LICENSE
PKG_BUILD_DEPENDS := bpf-headers
PKG_BUILD_PARALLEL := 1

include $(INCLUDE_DIR)/package.mk
include $(INCLUDE_DIR)/bpf.mk
include $(INCLUDE_DIR)/nls.mk

# xnat has run only on x86. Its programs rely on that CPU's unaligned access and
# memory ordering.
define Package/xnat
  SECTION := net
  CATEGORY := Network
  TITLE := Fast path for routing and NAT, at XDP and TC
  DEPENDS := @(i386||x86_64) $(BPF_DEPENDS) +kmod-sched-core +kmod-sched-bpf \
	+kmod-nf-conntrack-netlink \
	+libbpf +libxdp +libnl-route +libnl-genl +libnl-nf +libjson-c +libinih +zlib
endef

define Package/xnat/description
  xnat forwards and translates a router's packets in eBPF programs. The kernel
  still routes and firewalls the first packets of each flow.
endef

define Package/xnat/conffiles
/etc/xnat.conf
/etc/xnat/
endef

define Build/Prepare
	$(XNAT_TREE)/scripts/package/copy-source $(PKG_BUILD_DIR)
endef

# /var is in RAM, where kept forwards would not outlast a reboot.
MAKE_FLAGS += STATE_DIRECTORY=/etc/xnat CLANG='$(CLANG)' LLVM_STRIP='$(LLVM_STRIP)' \
	BPF_CFLAGS='-O2 -nostdlibinc -isystem $(STAGING_DIR)/usr/include -isystem $(TOOLCHAIN_DIR)/include'

define Package/xnat/install
	$(INSTALL_DIR) $(1)/usr/sbin $(1)/etc/init.d $(1)$(XNAT_RULES)
	$(INSTALL_BIN) $(PKG_BUILD_DIR)/build/xnat $(1)/usr/sbin/xnat
	$(INSTALL_BIN) ./xnat.init $(1)/etc/init.d/xnat
	$(INSTALL_DATA) ./90-xnat.nft $(1)$(XNAT_RULES)
	$(INSTALL_CONF) $(PKG_BUILD_DIR)/docs/examples/xnat.conf $(1)/etc/xnat.conf
endef

$(eval $(call BuildPackage,xnat))
