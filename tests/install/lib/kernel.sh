# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Debian's kernels, as if installed, for the topics that install the driver.

readonly NATSEMI=drivers/net/ethernet/natsemi/natsemi
readonly DP83816=pci:v0000100Bd00000020sv00000000sd00000000bc02sc00i00

# Hides the machine's own kernels. Whatever would load or unload a module is
# logged instead, and an initramfs is a file that names the driver it would hold.
have_no_kernel() {
	local program
	mkdir -p /lib/modules
	mount -t tmpfs tmpfs /lib/modules
	mount -t tmpfs tmpfs /boot
	mount -t tmpfs tmpfs /sys/module
	mount -t tmpfs tmpfs /sys/kernel
	: >"$WORK/loads"
	for program in modprobe insmod rmmod; do
		stand_in "$program" "echo \"\$0 \$*\" >>$WORK/loads"
	done
	# shellcheck disable=SC2016 # The stand-in expands it.
	stand_in update-initramfs '[ "$1 $2" = "-u -k" ] && modinfo -k "$3" -n natsemi >"/boot/initrd.img-$3"'
}

lock_down_kernel() {
	mkdir -p /sys/kernel/security
	echo 'none [integrity] confidentiality' >/sys/kernel/security/lockdown
}

# stand_in PROGRAM SCRIPT
stand_in() {
	printf '#!/bin/sh\n%s\n' "$2" | install /dev/stdin "/usr/sbin/$1"
}

# add_kernel SERIES [ROOT]: with its headers, and sets KERNEL to its release.
# Of the modules it has only natsemi, since depmod reads every one.
add_kernel() {
	local linux=$TOP/build/linux/$1 modules
	KERNEL=$(basename "$linux"/lib/modules/*)
	modules=${2-}/lib/modules/$KERNEL
	mkdir -p "$modules" "${2-}/boot"
	(cd "$linux/lib/modules/$KERNEL" &&
		cp --parents modules.{order,builtin,builtin.modinfo} "kernel/$NATSEMI".ko* "$modules")
	ln -s "$linux/kbuild" "$modules/build"
	cp "$linux/boot/config-$KERNEL" "${2-}/boot"
	depmod -b "${2:-/}" "$KERNEL"
}

add_initramfs() {
	update-initramfs -u -k "$KERNEL"
}

# expect_driver stock|patched [ROOT]: what KERNEL's next boot loads for a DP83816.
expect_driver() {
	local module driver=stock initramfs=${2-}/boot/initrd.img-$KERNEL
	module=$(modinfo -b "${2:-/}" -k "$KERNEL" -n "$DP83816")
	xz -dcf "$module" >"$WORK/natsemi.ko"
	if grep -q page_pool_create "$WORK/natsemi.ko"; then driver=patched; fi
	expect "the driver in $module" "$driver" = "$1"
	expect_match "its kernel" "$(modinfo -F vermagic "$module")" "^${KERNEL//+/.} "
	[[ ! -e $initramfs ]] || expect "the initramfs" "$(<"$initramfs")" -ef "$module"
	expect "modules loaded or unloaded" "$(<"$WORK/loads")" = ""
}
