# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Routing without translation, with a flow table and without.

route_plainly() {
	allow_leaks
	route_lans_from_wan
	serve C1
	load --no-nat "$@"
}

quick routes
variants routes "$EVERYWHERE"
test_routes() {
	route_plainly
	talk_all C1 "$S1" "$C1"
	open_streams
	expect "kind of flow" "$(flow tcp 4001 .kind)" = routed
	expect "nat in status" "$(query status .nat)" = false
}

variants wan_may_open_flows "$EACH_MODE"
test_wan_may_open_flows() {
	route_plainly
	talk_all S1 "$C1" "$S1"
}

variants firewall_counts native-stateful tc-stateful
test_firewall_counts() {
	route_plainly
	count inbound C1 "ip saddr $S2"
	unanswered S2 udp "$C1"
	unanswered S2 udp "$C1" sport=5000
	unanswered S2 udp "$C1" sport=5000
	unanswered S2 tcp "$C1"
	talk C1 udp "$S1"
	expect_count inbound 0
}

variants stateless "$EACH_MODE" native-stateful
test_stateless() {
	route_plainly --stateless
	expect_match "load" "$OUT$ERR" 'firewall'
	talk_all C1 "$S1" "$C1"
	talk_all S2 "$C1" "$S2"
	talk_all C3 "$C1" "$C3"
	expect "flows" "$(query flows length)" -eq 0
	exits 1 on C1 ping -n -c 1 -t 1 -w "$PATIENCE" "$S1"
	expect_match "TTL 1" "$OUT" "From $R_LAN0 .*exceeded"
}
