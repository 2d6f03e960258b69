# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Runs and counts the tests of a suite that uses lib.sh.
: "${work:?}"

passed=0 failed=0
# The machine's name, which is printed before each title.
machine=''

# attempt COMMAND...: sets $status. The subshell stands outside any condition, where
# bash would ignore its `set -e`.
attempt() {
	set +e
	(
		set -e
		"$@"
	) >"$work/log" 2>&1
	status=$?
	set -e
}

# report TITLE: of the last attempt.
report() {
	if ((status == 0)); then
		echo "ok    ${machine:+$machine: }$1"
		passed=$((passed + 1))
	else
		echo "FAIL  ${machine:+$machine: }$1"
		tail -n 40 "$work/log" | sed 's/^/      /'
		failed=$((failed + 1))
	fi
}

# check TITLE COMMAND...
check() {
	attempt "${@:2}"
	report "$1"
}

# skip TITLE REASON
skip() {
	if [[ ${CI-} == true ]]; then
		check "$1" fail "cannot run: $2"
	else
		echo "skip  $1: $2"
	fi
}

# expect_json JSON JQ_ARGUMENT...
expect_json() {
	[[ $1 ]] || fail "no JSON to test ${*:2} on"
	jq -e "${@:2}" <<<"$1" >/dev/null || fail "not ${*:2} in $(jq -c . <<<"$1")"
}

# loads native|generic|tc OPTION...: from nothing, with the JIT off.
loads() {
	board "xnat unload && xnat load ${*:2} eth0 eth1"
	expect_json "$(board xnat status -j)" \
		"[.interfaces[].mode] == [\"$1\", \"$1\"] and .jit"
}

kernel_is_quiet() {
	local faults='BUG|WARNING:|Oops|traps:|segfault|Out of memory|allocation fail'

	faults+='|nobody cared|stalled pool shutdown|NETDEV WATCHDOG|waiting for eth'
	board dmesg >"$work/dmesg"
	! grep -E -A 30 -m 1 "$faults" "$work/dmesg"
}

finish() {
	if [[ ! $completed ]]; then
		echo "FAIL  the run stopped early"
		failed=$((failed + 1))
	fi
	clean_up
	echo "$passed passed, $failed failed"
	exit $((failed > 0))
}

# run_tests COMMAND...: a failure outside `check` ends the run, and counts.
run_tests() {
	completed=''
	trap finish EXIT
	"$@"
	completed=yes
}
