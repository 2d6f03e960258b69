# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# make driver, install-driver and uninstall-driver.

# shellcheck source=tests/install/lib/kernel.sh
source "$TOP/tests/install/lib/kernel.sh"

readonly BOARD=(KDIR=build/linux/6.1/kbuild ARCH=i386 CROSS_COMPILE=i686-linux-gnu-)

run_make() {
	make -s -C "$TOP" OUT="$PWD/out" "$@"
}

# refuses REGEX ARGUMENT...
refuses() {
	exits 2 run_make "${@:2}"
	expect_match "the error" "$ERR" "$1"
}

# make_tree RELEASE [OPTION...]: ./tree, with what is checked before kbuild runs.
make_tree() {
	rm -rf tree
	mkdir -p tree/include/generated
	touch tree/{Makefile,Module.symvers}
	echo "#define UTS_RELEASE \"$1\"" >tree/include/generated/utsrelease.h
	printf '#define CONFIG_%s 1\n' MODULES "${@:2}" >tree/include/generated/autoconf.h
}

test_installs_with_headers_alone() {
	need pahole
	have_no_kernel
	add_kernel 6.12
	add_initramfs
	stand_in uname "echo $KERNEL"
	PATH=/usr/sbin:$PATH succeeds run_make install-driver
	expect "the warnings" "$ERR" = ""
	expect_driver patched

	rm "/lib/modules/$KERNEL/build"
	PATH=/usr/sbin:$PATH run_make uninstall-driver
	expect_driver stock
}

test_refuses_what_the_kernel_would_not_load() {
	have_no_kernel
	add_kernel 6.1
	lock_down_kernel
	refuses "loads only signed modules" install-driver "${BOARD[@]}"
	expect_driver stock

	make_tree "$KERNEL" PAGE_POOL MODULE_SIG_FORCE
	add_kernel 6.1 "$PWD/root"
	refuses "loads only signed modules" install-driver KDIR="$PWD/tree" INSTALL_MOD_PATH="$PWD/root"
	expect_driver stock "$PWD/root"
}

test_cross_compiles_into_another_root() {
	have_no_kernel
	add_kernel 6.1 "$PWD/root"
	run_make driver "${BOARD[@]}"
	expect_match "the compiler" "$(head -n 1 out/.natsemi.o.cmd)" ':= *i686-linux-gnu-gcc'
	succeeds run_make install-driver "${BOARD[@]}" INSTALL_MOD_PATH="$PWD/root"
	expect "the warnings" "$ERR" = ""
	expect_driver patched "$PWD/root"
	expect "files outside that root" "$(find /lib/modules/ /boot -mindepth 1)" = ""

	touch "root/boot/initrd.img-$KERNEL"
	succeeds run_make uninstall-driver "${BOARD[@]}" INSTALL_MOD_PATH="$PWD/root"
	expect_match "the warning" "$ERR" "rebuild $PWD/root/boot/initrd.img"
	rm "root/boot/initrd.img-$KERNEL"
	expect_driver stock "$PWD/root"
}

# A kernel that was built with O= has its source behind a link.
test_takes_the_source_from_a_full_tree() {
	local directory
	for directory in tree tree/source; do
		make_tree 6.6.1 PAGE_POOL
		echo "modules:; @cat \$M/natsemi.c" >tree/Makefile
		install -D "$TOP/build/linux/6.1/source/$NATSEMI.c" "$directory/$NATSEMI.c"
		echo "/* From $directory. */" >>"$directory/$NATSEMI.c"
		succeeds run_make driver KDIR="$PWD/tree"
		expect "its last line" "$(tail -n 1 <<<"$OUT")" = "/* From $directory. */"
		expect_match "the patch" "$OUT" 'include "natsemi_xdp.h"'
	done
}

test_errors_name_the_cause() {
	local tree=KDIR=$PWD/tree
	have_no_kernel
	refuses "no kernel in /lib/modules/.*install its headers" driver
	make_tree 6.1.0 PAGE_POOL
	rm tree/Module.symvers
	refuses "has not been built" driver "$tree"
	make_tree 5.15.0 PAGE_POOL
	refuses "needs Linux 6.1 or later.* 5.15.0" driver "$tree"
	make_tree 6.1.0
	refuses "lacks CONFIG_PAGE_POOL" driver "$tree"
	make_tree 6.1.0 PAGE_POOL NATSEMI
	refuses "built in: set CONFIG_NATSEMI=m" driver "$tree"
	make_tree 6.6.0 PAGE_POOL
	refuses "no natsemi.c .*set STOCK .* of Linux 6.6" driver "$tree"
	refuses "does not fit $TOP/LICENSE" driver "$tree" STOCK=LICENSE
	refuses "ARCH and CROSS_COMPILE fit a kernel built by .*gcc" driver "${BOARD[@]}" CROSS_COMPILE=none-
	refuses "no /lib/modules/6.1.*set INSTALL_MOD_PATH" install-driver "${BOARD[@]}"
}

# A copy has fetched nothing yet.
test_says_what_to_do_if_the_fetch_fails() {
	copy_checkout copy
	stand_in apt-get 'exit 1'
	stand_in apt-cache 'exit 1'
	PATH=/usr/sbin:$PATH exits 2 make -s -C copy driver KDIR="$TOP/build/linux/6.1/kbuild"
	expect_match "the error" "$ERR" "cannot fetch natsemi.c: set STOCK"
}
