# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Assertions and waits.

readonly SKIPPED=77
# Seconds that a wait may take. It is generous, because only a failing case waits
# that long.
readonly PATIENCE=20

# fail MESSAGE: ends the case, and shows the calls that led here.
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

# skip WHY: this machine cannot run the case. Under CI=true that is a failure.
skip() {
	echo "cannot run: $*" >&2
	exit "$SKIPPED"
}

# need PROGRAM...
need() {
	local program
	for program; do
		command -v "$program" >/dev/null ||
			skip "$program is missing; scripts/deps test installs it"
	done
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

# exits STATUS COMMAND...: the command must end with that status. Sets OUT and ERR
# to what it printed.
exits() {
	local status=0
	"${@:2}" >"$WORK/stdout" 2>"$WORK/stderr" || status=$?
	# shellcheck disable=SC2034 # For the caller.
	OUT=$(<"$WORK/stdout") ERR=$(<"$WORK/stderr")
	((status == $1)) ||
		fail "${*:2}: status $status, wanted $1"$'\n'"$(tail "$WORK"/std{out,err})"
}

# succeeds COMMAND...
succeeds() {
	exits 0 "$@"
}

# wait_for WHAT COMMAND...: until the command succeeds.
wait_for() {
	local deadline=$((SECONDS + PATIENCE))
	until "${@:2}"; do
		((SECONDS < deadline)) || fail "waited $PATIENCE s for $1"
		sleep 0.1
	done
}

# retry ASSERTION...: repeats the assertion until it holds. Use it after a change
# that the monitor needs a moment to notice.
retry() {
	local deadline=$((SECONDS + PATIENCE))
	while ((SECONDS < deadline)); do
		if ("$@") 2>/dev/null; then return; fi
		sleep 0.1
	done
	"$@"
}

milliseconds() {
	echo "$((${EPOCHREALTIME/./} / 1000))"
}

# yields OPERATOR WANTED COMMAND...: succeeds if the command's output compares so
# with WANTED. It is meant as the condition of a wait_for.
yields() {
	local actual
	actual=$("${@:3}") && test "$actual" "$1" "$2"
}

# elapse SECONDS: for when the passing of time is itself under test, as with a
# timeout. To wait for an event, use wait_for.
elapse() {
	sleep "$1"
}
