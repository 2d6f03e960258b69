# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# A host that sends on a connection whose flow is gone gets a RST.

# is_reset NAME: the stream ends with that error.
is_reset() {
	await_output "$1" "reset by peer|Broken pipe"
}

quick flush
variants flush native-stateful tc-open
test_flush() {
	[[ $MODE != tc ]] || default_offloads
	load
	stream tcp C1 tcp "$S1"
	stream other C2 tcp "$S1"
	# Or R's own RST might end the server's side first.
	forbid R input "iifname wan0 ip protocol tcp"
	succeeds xnat flush --host "$C1"
	is_reset tcp
	still_flowing other
}

variants new_address native-stateful
test_new_address() {
	load
	stream tcp C1 tcp "$S1"
	configure R "address flush dev wan0"
	address_wan 203.0.113.77
	is_reset tcp
}

test_idle_too_long() {
	load --tcp-timeout 2
	stream tcp C1 tcp "$S1"
	signal tcp STOP
	wait_for "the flow to be reclaimed" yields -eq 0 query status .flows.used
	signal tcp CONT
	is_reset tcp
}

variants not_while_a_restore_may_come native-stateful
test_not_while_a_restore_may_come() {
	load
	stream tcp C1 tcp "$S1"
	succeeds xnat save "$WORK/flows"
	succeeds xnat unload
	on R conntrack -F 2>/dev/null
	count resets C1 "tcp flags rst"
	load
	talk C2 tcp "$S1"
	wait_for "C1 to send" yields -ge 1 outcome no_flow
	succeeds xnat restore "$WORK/flows"
	flowing tcp
	expect_count resets 0
}

test_rate_is_bounded() {
	local began took
	load
	ask C1 udp "$S1"
	succeeds xnat flush
	count resets C1 "tcp flags == rst ip saddr $S1"
	frame C1 proto=tcp flags=R rounds=5
	drain
	expect_count resets 0
	began=$(milliseconds)
	frame C1 proto=tcp rounds=2000 gap=100
	took=$(($(milliseconds) - began))
	drain
	expect "resets" "$(counted resets)" -ge 64
	expect "resets in $took ms" "$(counted resets)" -le "$((66 + took / 7))"
}
