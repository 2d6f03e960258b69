# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The assertions that every shell suite uses. A suite sets PATIENCE, the number of
# seconds that a wait may take.

# fail MESSAGE: ends the test, and shows the calls that led here.
fail() {
	local i
	{
		echo "$*"
		for ((i = 1; i < ${#FUNCNAME[@]} - 2; i++)); do
			echo "  at ${BASH_SOURCE[i]##*/}:${BASH_LINENO[i - 1]} (${FUNCNAME[i]})"
		done
	} >&2
	exit 1
}

# Makes any command that fails end the test, with a message that names it.
fail_on_errors() {
	set -e
	trap 'fail "status $? from: $BASH_COMMAND"' ERR
}

# expect WHAT ACTUAL OPERATOR WANTED, with an operator of test(1).
expect() {
	test "$2" "$3" "$4" || fail "$1: got '$2', wanted $3 '$4'"
}

# expect_match WHAT TEXT REGEX: some line matches, in either case.
expect_match() {
	grep -Eiq -- "$3" <<<"$2" || fail "$1: nothing matches /$3/ in: $2"
}

# expect_no_match WHAT TEXT REGEX
expect_no_match() {
	if grep -Eiq -- "$3" <<<"$2"; then
		fail "$1: /$3/ matches in: $2"
	fi
}

# expect_same WHAT BEFORE AFTER, for texts of many lines.
expect_same() {
	diff -u <(echo "$2") <(echo "$3") >&2 || fail "$1 differs"
}

# wait_for WHAT COMMAND...: repeats the command until it succeeds.
wait_for() {
	local deadline=$((SECONDS + PATIENCE))
	until "${@:2}"; do
		((SECONDS < deadline)) || fail "waited $PATIENCE s for $1"
		sleep 0.1
	done
}
