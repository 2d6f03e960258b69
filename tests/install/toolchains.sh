# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Building with another clang and another C library than Debian 12's default ones.

# Only the BPF programs are clang's, so the build starts from the other objects. One
# protocol and path of each packet test is enough to load every variant of them.
test_clang_19() {
	need clang-19
	mkdir tests
	cp -a "$TOP"/build/{loader,version-*.stamp} .
	cp -a "$TOP/build/tests/packet" tests
	make -s -C "$TOP" WERROR=1 CLANG=clang-19 BUILD="$PWD" BPF_BUILD="$PWD/bpf" \
		"$PWD/tests/packet-test"
	grep -q 'clang version 19' bpf/tc.bpf.s
	succeeds unshare --net tests/packet-test '*/udp/xdp'
}

# Debian builds no libraries for musl, so nothing is linked. musl-gcc searches only
# musl's headers, and is given the kernel's and the libraries' without glibc's.
test_musl() {
	local objects
	need musl-gcc
	mkdir include
	ln -s -t include /usr/include/{linux,asm-generic,bpf,xdp,json-c,ini.h,zconf.h,zlib.h} \
		"/usr/include/$(gcc -print-multiarch)/asm"
	mapfile -t objects < <(find "$TOP/loader" -name '*.c' -printf "$PWD/loader/%P\n" | sed 's/c$/o/')
	expect "the loader's files" "${#objects[@]}" -gt 50
	make -s -k -C "$TOP" WERROR=1 CC=musl-gcc CFLAGS=-O0 CPPFLAGS="-idirafter $PWD/include" \
		BUILD="$PWD" "${objects[@]}"
}
