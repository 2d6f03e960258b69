# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What the packagers share. Each fills $stage, and leaves one file in build/.

umask 022
export LC_ALL=C SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(scripts/version --time)}

mkdir -p build
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# install_data VARIABLE=VALUE...: all that `make install` has but the binary.
# A package's layout is fixed, whatever the calling make was told.
install_data() {
	env -i PATH="$PATH" make -s install-data "$@"
}

# pack NAME: makes build/NAME.tar.gz of $stage/NAME; the same files, the same bytes.
pack() {
	tar -C "$stage" --sort=name --owner=0 --group=0 --numeric-owner \
		--mode=u+w,go=rX --mtime="@$SOURCE_DATE_EPOCH" -c "$1" |
		gzip -9n >"$stage/packed"
	mv "$stage/packed" "build/$1.tar.gz"
	echo "build/$1.tar.gz"
}
