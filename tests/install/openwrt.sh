# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# shellcheck disable=SC2016 # make expands these.
#
# The OpenWrt recipe, read by make with empty files for OpenWrt's own.
# tests/netns/openwrt.sh runs the init script and the firewall rule.

readonly PACKAGE=$TOP/packaging/openwrt/xnat

# recipe TARGET: `depends` prints the dependencies, and `files` installs in ./root.
recipe() {
	touch {rules,package,bpf,nls}.mk
	cat >targets.mk <<-'EOF'
		$(eval $(Package/xnat))
		depends: ; @echo '$(DEPENDS)'
		files: ; $(call Package/xnat/install,$(TOPDIR)/root)
	EOF
	make -s -C "$PACKAGE" -f Makefile -f "$PWD/targets.mk" "$1" \
		TOPDIR="$PWD" INCLUDE_DIR="$PWD" PKG_BUILD_DIR="$TOP" \
		INSTALL_DIR='install -d' INSTALL_{BIN,CONF,DATA}=install
}

test_only_tested_architectures() {
	expect "the conditions" "$(recipe depends | grep -o '@[^ ]*')" = '@(i386||x86_64)'
}

test_files() {
	recipe files
	expect_same "the files" "$(files_in root)" "$(printf '%s\n' etc/{init.d/xnat,xnat.conf} \
		usr/{sbin/xnat,share/nftables.d/chain-post/forward/90-xnat.nft})"
}

# OpenWrt runs the links in /etc/rc.d in the order of their names.
test_starts_between_the_firewall_and_the_network() {
	local start
	start=$(sh -c '. "$0" && echo "$START"' "$PACKAGE/xnat.init")
	printf '%s\n' S19firewall "S${start}xnat" S20network | sort --check
}
