# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What the scripts that fill a directory of build/ from Debian's archive share.
# They read the machine's apt sources but keep an apt state of their own, so they
# need no root and install nothing.
set -euo pipefail
shopt -s inherit_errexit
PATH=$PATH:/usr/sbin:/sbin

top=$(realpath "$(dirname "$0")/../..")

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# apt_for ARCHITECTURE get|cache ARG...
apt_for() {
	"apt-$2" -qq -o APT::Architecture="$1" -o APT::Architectures="$1" \
		-o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true \
		-c "$work/apt.conf" -o Dir::State="$work/state/$1" \
		-o Dir::State::status="$work/status" \
		-o Dir::Cache="$work/cache" "${@:3}"
}

# apt_update ARCHITECTURE
apt_update() {
	mkdir -p "$work/state/$1/lists/partial"
	# One unreachable third-party source must not stop the build.
	apt_for "$1" get update || echo "${0##*/}: going on without some sources" >&2
}

# unpack_debs DIRECTORY: all that were downloaded.
unpack_debs() {
	local deb link

	for deb in "$work"/cache/archives/*.deb; do
		dpkg-deb -x "$deb" "$1"
	done
	# An absolute link would lead to the machine's own files.
	find "$1" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$1$(readlink "$link")" "$link"
	done
}

# fetch NAME WHAT TOOL...: has the caller's `fill DIRECTORY` make build/NAME,
# unless it is there already. Only an edit of the scripts makes it stale.
fetch() {
	local target=$top/build/$1 recipe tool lock

	recipe=$(cat "$0" "${BASH_SOURCE[0]}" | sha256sum)
	mkdir -p "${target%/*}"
	exec {lock}>"$target.lock"
	flock "$lock"
	[[ -f $target/recipe && $(<"$target/recipe") == "$recipe" ]] && return

	for tool in apt-get "${@:3}"; do
		command -v "$tool" >/dev/null ||
			die "$tool is missing: run scripts/deps board on Debian 12"
	done
	echo "${0##*/}: fetching $2 into build/$1" >&2
	work=$(mktemp -d "$target.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	mkdir -p "$work"/{new,cache/archives/partial}
	touch "$work/status"
	# The machine's hooks would act on the machine's own cache.
	printf '#clear %s;\n' APT::Update::{Pre-Invoke,Post-Invoke{,-Success}} \
		>"$work/apt.conf"

	cd "$work/cache/archives"
	fill "$work/new"
	echo "$recipe" >"$work/new/recipe"
	[[ ! -e $target ]] || mv "$target" "$work/old"
	mv "$work/new" "$target"
}
