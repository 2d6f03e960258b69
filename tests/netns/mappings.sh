# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Inbound mappings wider than a port: map-address, map-protocol and default-host.

# shellcheck source=tests/netns/common/settings.sh
source "$LIB/../common/settings.sh"

# GRE's first word, with no options and IPv4 inside.
readonly GRE=(proto=47 sport=0 dport=0x0800)

# expect_gre_offloaded HOST REMOTE OUTSIDE-ADDRESS: the remote host begins.
expect_gre_offloaded() {
	local in=(G "${GRE[@]}" "src=$2" "dst=$3") out=("$1" "${GRE[@]}" "dst=$2")
	forbid "$1" input "meta l4proto gre"
	forbid G forward "meta l4proto gre"
	count "gre_to_$1" "$1" "ip protocol gre ip saddr $2 ip daddr ${!1}"
	count "gre_from_$1" G "ip protocol gre ip saddr $3 ip daddr $2"
	frame "${in[@]}"
	expect_count "gre_to_$1" 1
	frame "${out[@]}"
	expect_count "gre_from_$1" 1
	start_measuring
	frame "${in[@]}" "rounds=$ROUNDS"
	frame "${out[@]}" "rounds=$ROUNDS"
	expect_count "gre_to_$1" "$((ROUNDS + 1))"
	expect_count "gre_from_$1" "$((ROUNDS + 1))"
	expect_offloaded "$((2 * ROUNDS))"
}

variants map_address "$EACH_FIREWALL" tc-stateful
test_map_address() {
	local protocol
	route_block
	serve C1
	load_with_mark_rule --map-address "$X1=$C1" --outside-ports 20000-20099
	for protocol in udp tcp; do
		reaches S1 "$protocol" "$X1" 7 C1
		talk C1 "$protocol" "$S1" sport=500
		expect "C1 by $protocol" "$ANSWER" = "S1 $X1:500"
	done
	expect "origin" "$(flow tcp 7 .origin)" = map-address
	count pinged C1 "icmp type echo-request"
	pings S1 "$X1"
	expect "pings at C1" "$(counted pinged)" -ge "$ROUNDS"
	expect_gre_offloaded C1 "$S1" "$X1"
	seen_from C2 "$S1" "$W"
}

quick map_protocol
variants map_protocol "$EACH_FIREWALL" tc-open
test_map_protocol() {
	load_with_mark_rule --map-protocol "gre=$C1,from=$S1" --map-protocol "47=$C2,from=$S2"
	expect_gre_offloaded C1 "$S1" "$W"
	expect_gre_offloaded C2 "$S2" "$W"
	expect "origins" "$(query flows 'map([.protocol, .origin]) | unique')" \
		= '[["gre","map-protocol"]]'

	count strays C1 "ip saddr $VOID" "ip protocol esp"
	frame G "${GRE[@]}" "src=$VOID"
	frame G proto=50
	drain
	expect_count strays 0
}

variants default_host "$EACH_FIREWALL" tc-open
test_default_host() {
	local protocol
	serve C1
	serve C1 22
	serve R 22
	permit input "meta l4proto { tcp, udp } th dport 22"
	permit input "icmp type echo-request"
	load_with_mark_rule --default-host "$C1"
	for protocol in udp tcp; do
		reaches S1 "$protocol" "$W" 7 C1
		ask S1 "$protocol" "$W" dport=22
		expect "the router's $protocol service" "${ANSWER%% *}" = R
	done
	expect "origin" "$(flow tcp 7 .origin)" = default-host
	expect_gre_offloaded C1 "$S1" "$W"

	count taken C1 "ip saddr != $R_LAN0"
	frame G sport=67 dport=68
	pings S1 "$W"
	pings R "$S1"
	ask R udp "$S1"
	ask R tcp "$S1"
	talk_all C2 "$S1" "$W"
	expect_count taken 0
}

# Each setting has a host of its own, and all of them could match.
test_order() {
	local host
	route_block
	for host in C1 C2 C3; do
		serve "$host"
	done
	load --map-address "$X1=$C3" --forward "udp:7=$C2" --filtering endpoint \
		--map-protocol "gre=$C2" --default-host "$C1"
	reaches S1 udp "$X1" 7 C3
	reaches S1 udp "$W" 7 C2
	reaches S1 tcp "$W" 7 C1
	expect_gre_offloaded C2 "$S1" "$W"

	talk C2 udp "$S1" sport=5000
	serve C2 5000
	reaches S2 udp "$W" 5000 C2
}
