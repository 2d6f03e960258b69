# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# From a git URL to a working router. This is the suite's one full build.

# A clone has only what is committed. If the checkout has changes, a copy of it is
# committed and cloned, so that the test sees them.
choose_origin() {
	git config --global safe.directory '*'
	if [[ -e $TOP/.git && -z $(git -C "$TOP" --no-optional-locks status --porcelain) ]]; then
		ORIGIN=$TOP
		note "cloned the checkout's HEAD"
	else
		ORIGIN=$PWD/origin
		copy_checkout "$ORIGIN"
		commit_all "$ORIGIN"
		note "cloned a commit of the files as they stand: the checkout has changes, or no .git"
	fi
}

test_builds_installs_and_translates() {
	choose_origin
	git clone -q "file://$ORIGIN" clone
	make -s -C clone -j "$(nproc)"
	make -s -C clone install
	expect "what git sees after the build" "$(git -C clone status --porcelain)" = ""
	rm -rf clone

	expect "the version" "$(/usr/local/sbin/xnat --version)" = "$(version_at "$ORIGIN")"
	main_job /usr/local/sbin/xnat
}
