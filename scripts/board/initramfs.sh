# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Fills $root, the board's root file system, from $sysroot and the kernel in $linux.
: "${root:?}" "${sysroot:?}" "${linux:?}" "${release:?}"

# add_file SOURCE DESTINATION: a program brings its shared libraries.
add_file() {
	local library

	install -D "$1" "$root/$2"
	for library in $(readelf -d "$1" 2>/dev/null |
		sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
		[[ -e $root/lib/$library ]] ||
			add_from_sysroot "$library" /lib {,usr/}lib/i386-linux-gnu
	done
}

# add_from_sysroot NAME DESTINATION_DIRECTORY SOURCE_DIRECTORY...
add_from_sysroot() {
	local directory

	for directory in "${@:3}"; do
		if [[ -e $sysroot/$directory/$1 ]]; then
			add_file "$sysroot/$directory/$1" "$2/$1"
			return
		fi
	done
	die "build/sysroot has no $1: add its package to scripts/board/sysroot"
}

# add_module NAME: a module brings those that it depends on.
add_module() {
	local plan path

	plan=$(modprobe -C /dev/null -d "$linux" -S "$release" \
		--show-depends "$1" 2>/dev/null) ||
		die "the board's kernel has no module $1"
	while read -r path; do
		install -D "$path" "$root/${path#"$linux"}"
	done < <(awk '$1 == "insmod" { print $2 }' <<<"$plan")
}

add_base_system() {
	local program module

	mkdir -p "$root"/{bin,dev,etc,proc,root,run,sbin,sys,tmp}
	add_file "$(dirname "${BASH_SOURCE[0]}")/init" /init
	add_from_sysroot busybox /usr/lib/busybox {,usr/}bin
	for program in dash ip tc nft ethtool bpftool; do
		add_from_sysroot $program /usr/bin {,usr/}{,s}bin
	done
	ln -s /usr/bin/dash "$root/bin/sh"
	ln -s dash "$root/usr/bin/sh"
	# The kernel loads these on demand, as it would on a real system.
	ln -s /usr/lib/busybox/busybox "$root/sbin/modprobe"
	for module in sch_ingress cls_bpf; do
		add_module $module
	done
}

# pack_initramfs FILE: left uncompressed, which the emulator unpacks fastest.
pack_initramfs() {
	cp "$linux/lib/modules/$release"/modules.{order,builtin*} \
		"$root/lib/modules/$release"
	depmod -b "$root" "$release"
	(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$1"
}
