# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# --version, however the source arrived. The builds borrow the checkout's objects.

# Makes ./origin, with two commits, and sets WANTED.
make_origin() {
	copy_checkout origin
	commit_all origin
	commit_all origin
	WANTED=$(version_at origin)
}

# expect_version DIRECTORY VERSION: builds there.
expect_version() {
	if [[ ! -e $1/build/xnat ]]; then
		mkdir -p "$1/build"
		cp -r "$TOP/build/bpf" "$1/build"
		cp -r "$TOP/build/loader" "$1/build"
	fi
	make -s -C "$1"
	expect "the version in $1" "$("$1/build/xnat" --version)" = "$2"
}

# Whatever is unpacked here then lies inside an unrelated repository.
be_in_another_repository() {
	git init -q
	git -c user.name=test -c user.email=test@xnat.invalid commit -q --allow-empty -m other
}

test_follows_a_clone_and_rebuilds_only_itself() {
	make_origin
	expect_version origin "$WANTED"
	make -q -C origin

	touch origin/untracked origin/README.md
	make -q -C origin
	echo >>origin/README.md
	expect "what a new version compiles" \
		"$(make -n -C origin | grep -o '[^ ]*\.c$')" = loader/util/version.c
	expect_version origin "$WANTED.dirty"
	git -C origin checkout -q README.md
	expect_version origin "$WANTED"
	commit_all origin
	expect_version origin "$(version_at origin)"
}

test_shallow_clone_of_another_user() {
	make_origin
	git clone -q --depth 1 "file://$PWD/origin" clone
	chown -R nobody clone
	exits 128 git -C clone status
	expect_version clone "$WANTED"
	expect "root's files in .git" "$(find clone/.git -user root)" = ""
}

test_git_archive() {
	make_origin
	be_in_another_repository
	git -C origin archive --prefix=archive/ HEAD | tar -x
	expect_version archive "$WANTED"
}

test_make_dist() {
	local tarball=build/xnat-$RELEASE.tar.gz
	make_origin
	be_in_another_repository
	touch origin/untracked
	make -s -C origin dist
	tar -xf "origin/$tarball"
	expect_same "the files" "$(git -C origin ls-files | sort)" "$(files_in "xnat-$RELEASE")"
	expect_version "xnat-$RELEASE" "$WANTED"

	make -s -C "xnat-$RELEASE" dist
	cmp "origin/$tarball" "xnat-$RELEASE/$tarball"

	echo >>origin/README.md
	make -s -C origin dist
	tar -xf "origin/$tarball" --exclude='*.[ch]'
	expect_version "xnat-$RELEASE" "$WANTED.dirty"
}

test_bare_copy() {
	be_in_another_repository
	copy_checkout copy
	expect_version copy "xnat $RELEASE"
	expect "Debian's version" "$(copy/scripts/version --debian)" = "$RELEASE"
}

test_clone_without_a_working_git() {
	make_origin
	ln -s /bin/false /usr/local/bin/git
	PATH=/usr/local/bin:$PATH
	expect_version origin "xnat $RELEASE"
}

test_debian_version_rises() {
	local first
	copy_checkout origin
	GIT_COMMITTER_DATE=2025-01-31T23:59:59Z commit_all origin
	first=$(origin/scripts/version --debian)
	expect_match "Debian's version" "$first" "^$RELEASE\+20250131235959\.g[0-9a-f]{7}$"
	GIT_COMMITTER_DATE=2025-02-01T00:00:00Z commit_all origin
	dpkg --compare-versions "$(origin/scripts/version --debian)" gt "$first"
}
