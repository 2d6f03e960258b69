# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Assertions and waits, beside the general ones in tests/lib/assert.sh.

# Seconds that a wait may take. It is generous, because only a failing case waits
# that long.
readonly PATIENCE=20

# skip WHY: this machine cannot run the case. Under CI=true that is a failure.
skip() {
	echo "cannot run: $*" >&2
	exit "$SKIPPED"
}

# need PROGRAM...: skips the case unless they are all installed.
need() {
	local why
	if why=$(first_missing test "$@"); then skip "$why"; fi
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
