# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Doing without conntrack: the trust setting, and the example no-conntrack.nft.

# shellcheck source=tests/netns/common/settings.sh
source "$LIB/../common/settings.sh"

readonly TRUSTED=192.168.1.0/24

tracked_from() {
	on R conntrack -L --orig-src "$1" 2>/dev/null | wc -l
}

quick trusted_flows_bypass_netfilter
variants trusted_flows_bypass_netfilter native-stateful generic-stateful tc-stateful
test_trusted_flows_bypass_netfilter() {
	forbid R forward "ip saddr $TRUSTED"
	load --trust "$TRUSTED"
	expect_match "load" "$OUT" "from $TRUSTED and their answers bypass netfilter"
	talk_all C1 "$S1" "$W"
	copy_file C2 S1
	expect "packets that the kernel forwarded" "$(kernel_count R IpForwDatagrams)" -eq 0
	expect "conntrack's entries" "$(tracked_from "$C1")" -eq 0
	talk_all C3 "$S1" "$W"
	expect "conntrack's entries for another LAN" "$(tracked_from "$C3")" -ge 3
}

variants other_traffic_meets_the_firewall native-stateful tc-stateful
test_other_traffic_meets_the_firewall() {
	serve C2
	serve C3
	serve R
	load_with_mark_rule --trust "$TRUSTED" --forward "udp:7=$C2" --keep-in-kernel "$S2"
	ask C1 udp "$C3"
	ask C1 udp "$W"
	ask S1 udp "$W"
	ask C1 udp "$S2"
	ask C1 udp "$R_LAN0"
	forbid R forward "udp dport 7"
	forbid R input "udp dport 7"
	unanswered C1 udp "$C3"
	unanswered C1 udp "$W"
	unanswered S1 udp "$W"
	unanswered C1 udp "$S2"
	unanswered C1 udp "$R_LAN0"
	ask C1 udp "$S1"
}

variants routes_and_shapers_apply native-stateful
test_routes_and_shapers_apply() {
	load --trust "$TRUSTED"
	on R ip route add prohibit "$S2"
	unanswered C1 udp "$S2"
	exits 1 on C1 ping -n -c 1 -W 2 -t 1 "$S1"
	expect_match "a TTL of 1" "$OUT" "From $R_LAN0 .* Time to live exceeded"
	on R tc qdisc add dev wan0 root tbf rate 50mbit burst 32k latency 50ms
	stream shaped C1 udp "$S1"
	retry flowing_by both shaped
}

variants netfilters_own_dnat_still_works native-open tc-open
test_netfilters_own_dnat_still_works() {
	serve C1
	dnat "iifname wan0 udp dport 5000 dnat to $C1:7"
	load --trust "$TRUSTED"
	ask S1 udp "$W" dport=5000 "rounds=$ROUNDS"
	expect_match "the answer" "$ANSWER" "^C1 $S1:"
}

# C1 speaks first after the load, so its reply looks like a new flow.
variants netfilters_dnat_from_before_goes_on native-open tc-open
test_netfilters_dnat_from_before_goes_on() {
	dnat "iifname wan0 udp dport 5000 dnat to $C1:6000"
	load
	count requests C1 "udp dport 6000"
	count replies G "ip saddr $W udp sport 5000"
	frame G "src=$VOID" sport=7000 dport=5000
	expect_count requests 1
	load --trust "$TRUSTED"
	frame C1 "dst=$VOID" sport=6000 dport=7000
	frame G "src=$VOID" sport=7000 dport=5000
	expect_count requests 2
	frame C1 "dst=$VOID" sport=6000 dport=7000
	expect_count replies 2
}

variants nothing_is_trusted_beside_ipsec native-open tc-open
test_nothing_is_trusted_beside_ipsec() {
	load --trust "$TRUSTED"
	on R ip xfrm policy add src "$TRUSTED" dst "$S2" dir out \
		tmpl src "$W" dst "$G" proto esp mode tunnel
	retry unanswered C1 udp "$S2"
	count clear G "ip daddr $S2"
	unanswered C1 udp "$S2"
	unanswered C1 tcp "$S2"
	expect_count clear 0
	expect_match "doctor" "$(xnat doctor -j)" trust-suspended
	talk C1 udp "$S1"
}

variants restored_flows_stay_trusted native-stateful
test_restored_flows_stay_trusted() {
	load --trust "$TRUSTED"
	ask C1 udp "$S1"
	succeeds xnat save "$WORK/flows"
	load
	expect "without trust" "$(xnat restore -j "$WORK/flows" | jq .left_out.ruled_out)" -eq 1
	load --trust "$TRUSTED"
	expect "with trust" "$(xnat restore -j "$WORK/flows" | jq .restored)" -eq 1
}

variants ending_trust_ends_its_flows native-stateful
test_ending_trust_ends_its_flows() {
	forbid R forward "ip saddr $TRUSTED"
	load --trust "$TRUSTED"
	stream first C1 udp "$S1"
	stream second C2 udp "$S1"
	load --trust "$C2"
	stalled first
	still_flowing second
}

variants doctor_names_what_is_bypassed native-stateful
test_doctor_names_what_is_bypassed() {
	local named
	rules R <<-EOF
		table ip owner {
			chain kids { tcp dport 25 reject; }
			chain forward {
				type filter hook forward priority 10
				ip saddr $C2 jump kids
				ip saddr $C3 oifname "wan0" drop
				iifname "lan1" udp dport 443 drop
			}
			chain mangle { type filter hook prerouting priority mangle; udp dport 5060 meta mark set 1; }
			chain dns { type nat hook prerouting priority dstnat; iifname "lan0" udp dport 53 redirect; }
		}
	EOF
	load --trust "$TRUSTED" --keep-in-kernel mark:1
	expect_match "load" "$ERR" "keep-in-kernel cannot match a trusted flow by its mark"
	succeeds xnat doctor -j
	named=$(jq -r '.findings[] | select(.id == "trust-bypasses").message' <<<"$OUT" |
		sed -E 's/.* chain ip owner ([a-z]+) would ([a-z]+) .*/\1:\2/' | sort | xargs)
	expect "the rules named" "$named" = "dns:redirect kids:drop mangle:mark"
}

variants firewall_without_conntrack native-open tc-open
test_firewall_without_conntrack() {
	serve C1
	serve R 22
	succeeds on R nft -f "$LIB/../../../docs/examples/no-conntrack.nft"
	use_interfaces lan0 wan0
	load --mark-replies --forward "tcp:8080=$C1:7"
	succeeds xnat doctor
	talk_all C1 "$S1" "$W"
	copy_file C2 S1
	ask C2 udp "$S1" dport=7 flows=20
	reaches S1 tcp "$W" 8080 C1
	ask C2 tcp "$W" dport=8080
	expect "conntrack's entries" "$(($(tracked_from "$C1") + $(tracked_from "$C2")))" -eq 0

	ask R udp "$S1"
	ask C1 tcp "$R_LAN0" dport=22
	unanswered S1 tcp "$W" dport=22
	# The ruleset protects the LAN even with xnat gone.
	succeeds xnat unload
	on R sysctl -qw net.ipv4.ip_forward=1
	on G ip route add "$TRUSTED" via "$W"
	count inbound C1 "ip saddr $S1"
	unanswered S1 udp "$C1"
	expect_count inbound 0
}
