# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Nothing that an IPsec policy covers leaves in clear. These policies have no keys, so
# the kernel drops what they cover. tests/guest/ipsec.sh has real tunnels.

# protect SOURCE DESTINATION [OPTION...]
protect() {
	on R ip xfrm policy add src "$1" dst "$2" "${@:3}" dir out priority 10 \
		tmpl src "$W" dst "$G" proto esp mode tunnel
}

expect_nothing_in_clear() {
	count clear G "ip daddr $S2"
	unanswered C1 udp "$S2"
	unanswered C1 tcp "$S2"
	frame C1 "dst=$S2" "rounds=$ROUNDS"
	drain
	expect_count clear 0
}

load_stateless() {
	allow_leaks
	route_lans_from_wan
	load --no-nat --stateless
}

quick stateless
variants stateless native-open tc-open
test_stateless() {
	protect "$C1" "$S2"
	load_stateless
	expect_nothing_in_clear
	expect_match "status" "$(interface wan0 reason)" IPsec
	ask C2 udp "$S2"
}

variants stateless_policy_comes_and_goes native-open
test_stateless_policy_comes_and_goes() {
	load_stateless
	stream covered C1 udp "$S2"
	protect "$C1" "$S2"
	retry stalled covered
	expect_nothing_in_clear
	on R ip xfrm policy flush
	retry flowing covered
}

variants policy_reaches_offloaded_flows native-ctflush tc-open
test_policy_reaches_offloaded_flows() {
	load
	stream covered C1 udp "$S2"
	stream bypassed C2 tcp "$S2"
	stream elsewhere C1 tcp "$S1"
	on R ip xfrm policy add src "$C2" dst "$S2" dir out priority 5
	protect 0.0.0.0/0 "$S1" proto udp
	protect 0.0.0.0/0 "$S1" proto tcp dport 8
	protect 0.0.0.0/0 "$S1" mark 4
	protect "${C1%.*}.0/24" "${S2%.*}.0/25"
	retry stalled covered
	still_flowing bypassed elsewhere
	stop bypassed
	expect_nothing_in_clear
}

test_inbound_policy_reaches_offloaded_flows() {
	load
	stream covered C1 udp "$S2"
	on R ip xfrm policy add src "$S2" dir fwd tmpl src "$G" dst "$W" proto esp mode tunnel
	retry stalled covered
}
