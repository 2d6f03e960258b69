# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The driver's Debian package, under the real dpkg and DKMS.

# shellcheck source=tests/install/lib/kernel.sh
source "$TOP/tests/install/lib/kernel.sh"

DEB=$(echo "$TOP"/build/xnat-natsemi-dkms_*.deb)

have_plain_dkms() {
	need dkms openssl pahole
	have_no_kernel
	rm -rf /etc/dkms/* /var/lib/dkms/*
	dpkg --no-triggers --purge xnat-natsemi-dkms 2>/dev/null
}

package() {
	succeeds dpkg --no-triggers "$@"
}

# What a kernel's package runs as it is installed.
run_kernel_hook() {
	succeeds /etc/kernel/postinst.d/dkms "$1"
}

# Makes newer.deb, whose module has a mark.
make_newer() {
	local version
	version=$(dpkg-deb --field "$DEB" Version)
	dpkg-deb --raw-extract "$DEB" newer
	mv "newer/usr/src/xnat-natsemi-$version"{,.1}
	sed -i "s/$version/&.1/" newer/DEBIAN/* newer/usr/src/*/dkms.conf
	echo 'MODULE_INFO(newer, "yes");' >>"newer/usr/src/xnat-natsemi-$version.1/$NATSEMI.c"
	dpkg-deb -Znone --build newer
}

# add_unfit_kernel RELEASE [OPTION]: headers that no module can be built with, and
# Debian's configuration without the option.
add_unfit_kernel() {
	mkdir -p "/lib/modules/$1/build/include"
	grep -v "^${2-}=" "$TOP/build/linux/6.1/kbuild/.config" >"/lib/modules/$1/build/.config"
}

test_replaces_the_stock_driver_until_removed() {
	have_plain_dkms
	add_kernel 6.12
	add_initramfs
	expect_driver stock

	package --install "$DEB"
	expect_match "the advice" "$OUT" "reboot to use the driver"
	expect "files that differ from their sums" "$(dpkg --verify xnat-natsemi-dkms)" = ""
	expect_driver patched

	package --remove xnat-natsemi-dkms
	expect_driver stock
	expect "what is left" "$(find /lib/modules/ /usr/src /var/lib/dkms \
		-name 'xnat*' -o -path '*/updates/*')" = ""
}

test_upgrade_on_the_boards_kernel() {
	have_plain_dkms
	add_kernel 6.1
	add_initramfs
	make_newer
	package --install "$DEB"
	expect_driver patched

	package --install newer.deb
	expect_driver patched
	expect "the new source's mark" "$(modinfo -k "$KERNEL" -F newer natsemi)" = yes
	expect "the versions in DKMS" "$(dkms status | cut -d , -f 1)" = \
		"xnat-natsemi/$(dpkg-deb --field newer.deb Version)"
}

test_follows_new_kernels_and_fails_none() {
	local unfit=(5.10.0-9-686 6.1.0-1-no-pool 6.1.0-1-cloud 6.10.0-1-686 6.16.0-1-686) release
	have_plain_dkms
	add_unfit_kernel "${unfit[0]}"
	add_unfit_kernel "${unfit[1]}" CONFIG_PAGE_POOL
	add_unfit_kernel "${unfit[2]}" CONFIG_NATSEMI
	add_unfit_kernel "${unfit[3]}"
	add_unfit_kernel "${unfit[4]}"
	package --install "$DEB"
	expect_match "the warning" "$ERR" "no driver was built"

	add_kernel 6.1
	run_kernel_hook "$KERNEL"
	expect_driver patched
	expect "an initramfs before the kernel's own" ! -e "/boot/initrd.img-$KERNEL"

	for release in "${unfit[@]}"; do
		run_kernel_hook "$release"
	done
	expect "the kernels in DKMS" "$(dkms status | cut -d , -f 2)" = " $KERNEL"
}

test_warns_under_secure_boot() {
	have_plain_dkms
	add_kernel 6.1
	lock_down_kernel
	package --install "$DEB"
	expect_match "the warning" "$ERR" "only signed modules. Enrol DKMS's key"
}

test_credits_the_stock_driver() {
	local stock=$TOP/build/linux/6.12/source/$NATSEMI.c holders holder
	dpkg-deb --extract "$DEB" files
	cmp "$stock" files/usr/src/*/"$NATSEMI.c"
	mapfile -t holders < <(sed -nE 's/.*copyright .*[0-9]{4} (by )?([A-Za-z ]*[a-z]).*/\2/p' "$stock")
	expect "the holders" "${#holders[@]}" -ge 4
	for holder in "${holders[@]}"; do
		expect_match "the notices" "$(<files/usr/share/doc/xnat-natsemi-dkms/copyright)" "$holder"
	done
}

test_main_package_only_suggests_it() {
	expect "the fields that name it" \
		"$(dpkg-deb --field "$TOP"/build/xnat_*.deb | sed -n 's/:.*xnat-natsemi-dkms.*//p')" = Suggests
	succeeds make -n -C "$TOP" deb
	expect_no_match "what make deb runs" "$OUT" scripts/board/
}
