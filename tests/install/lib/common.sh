# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What the topics share. TOP is the checkout.

XNAT=$TOP/build/xnat
RELEASE=$("$TOP/scripts/version" --release)
# shellcheck disable=SC2034 # For the topics.
readonly RELEASE TOOLS=$TOP/build/tests

# note TEXT: shown even if the case passes.
note() {
	echo "note: $*"
}

# main_job BINARY: the binary translates between namespaces behind a firewall, and
# XDP offloads the flows.
main_job() {
	XNAT=$1 "$TOP/tests/netns/run" nat/translates/native-ctflush
}

# Prints the first word of each line under a heading of --help.
help_section() {
	"$XNAT" --help | sed -n "/^$1/,/^$/s/^  \(-., \)\?\([^ ]\+\).*/\2/p" | sort
}

help_verbs() {
	help_section verbs
}

help_options() {
	help_section options
}

help_settings() {
	help_section settings
}

# expect_words WHAT WANTED ACTUAL: the same words in any order, and at least one.
expect_words() {
	expect "$1, as wanted" "$2" != ""
	expect_same "$1" "$(grep -o '[^ ]\+' <<<"$2" | sort)" "$(grep -o '[^ ]\+' <<<"$3" | sort)"
}

# files_in DIRECTORY
files_in() {
	find "$1" ! -type d -printf '%P\n' | sort
}

# copy_checkout DIRECTORY: as it stands, with no trace of its commit.
copy_checkout() {
	mkdir -p "$1"
	tar -C "$TOP" --exclude=./build --exclude=./.git -c . | tar -C "$1" --no-same-owner -x
	# shellcheck disable=SC2016 # git archive expands it.
	echo '$Format:%H %ct$' >"$1/scripts/package/commit"
}

# commit_all DIRECTORY: and makes it a repository if it is none.
commit_all() {
	git -C "$1" init -q
	git -C "$1" add -A
	git -C "$1" -c user.name=test -c user.email=test@xnat.invalid \
		commit -q --allow-empty -m test
}

# version_at REPOSITORY: what a build of its HEAD should print.
version_at() {
	echo "xnat $RELEASE+g$(git -C "$1" rev-parse HEAD | cut -c -7)"
}
