# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The checks that every case leans on must be able to fail. No xnat runs here.

# must_fail COMMAND...: the check fails.
must_fail() {
	if (trap - ERR && "$@") 2>/dev/null; then
		fail "no objection from: $*"
	fi
}

quick sees_leaks
test_sees_leaks() {
	tune R ipv4.ip_forward=1
	expect_clean_wire
	frame C1 "dst=$VOID"
	expect_count leaks 1
	must_fail expect_clean_wire
	on R "$TOOLS/probe" frame dev=wan0 "smac=${MAC[wan0]}" "dmac=${MAC[G]}" \
		"src=$VOID" "dst=$C1" error=3 "from=$W"
	expect_count leaks 2
	on R "$TOOLS/probe" frame dev=wan0 "smac=${MAC[wan0]}" "dmac=${MAC[G]}" \
		src=0.0.0.0 "dst=$VOID"
	expect_count leaks 3
	allow_leaks
}

test_sees_bad_checksums() {
	local protocol seen=0
	tune R ipv4.ip_forward=1
	allow_leaks
	for protocol in udp tcp icmp; do
		frame C1 "proto=$protocol" flaw=l4-sum
		wait_for "a bad $protocol checksum" \
			yields -eq "$((++seen))" bad_checksums S1
	done
	must_fail expect_clean_wire
	# A new S1 has a clean record for the check that ends every case.
	ip netns delete S1
	add_host S1
}

test_sees_that_the_kernel_forwarded() {
	tune R ipv4.ip_forward=1
	route_lans_from_wan
	allow_leaks
	ask C1 udp "$S1" rounds=5
	expect "packets forwarded" "$(kernel_count R IpForwDatagrams)" -eq 10
}

test_sees_changes_to_the_router() {
	local before change
	for change in "tune R ipv4.conf.lan1.forwarding=1" \
		"on R tc qdisc add dev lan0 clsact" "attach_foreign_xdp wan0" \
		"set_features R lan1 gro on"; do
		before=$(router_state)
		$change
		must_fail expect_same R "$before" "$(router_state)"
	done
}
