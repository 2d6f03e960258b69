# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# R has a second link to G: wan1 100.64.1.2 -- isp1 100.64.1.1.

# shellcheck source=tests/netns/common/links.sh
source "$LIB/../common/links.sh"

readonly W1=100.64.1.2 G1=100.64.1.1

# load_both [OPTION...]: table 100 leads out by wan1.
load_both() {
	plug_uplink wan1 1
	configure R "route add default via $G1 table 100" \
		"route add ${C1%.*}.0/24 dev lan0 table 100"
	count crossed G "ip saddr $W1"
	count crossed G:isp1 "ip saddr $W"
	use_interfaces --lan lan0 --lan lan1 --wan wan0 --wan wan1
	load "$@"
}

quick source_rule
variants source_rule native-ctflush tc-open
test_source_rule() {
	load_both
	configure R "rule add from $C1 table 100"
	talk_all C1 "$S1" "$W1"
	talk_all C2 "$S1" "$W"
	open_streams
	flowing_at_best udp tcp
	expect_count crossed 0
}

variants fwmark_rule native-stateful
test_fwmark_rule() {
	local protocol
	load_both
	configure R "rule add fwmark 1 table 100"
	rules R <<-EOF
		table ip steering {
			chain prerouting {
				type filter hook prerouting priority mangle
				ip saddr $C1 meta mark set 1
			}
		}
	EOF
	count wrong_wan G "ip daddr $S1"
	start_measuring
	for protocol in udp tcp; do
		ask C1 "$protocol" "$S1" "rounds=$ROUNDS"
		expect "C1 by $protocol" "${ANSWER%:*}" = "S1 $W1"
	done
	pings C1 "$S1"
	copy_file C1 S1 1M
	expect_in_kernel "$((6 * ROUNDS))"
	talk_all C2 "$S2" "$W"
	expect_count wrong_wan 0
	expect_count crossed 0
}

# With 32 flows hashed by port, one WAN gets them all once in two billion runs.
variants multipath native-stateful
test_multipath() {
	local protocol
	load_both
	tune R ipv4.fib_multipath_hash_policy=1
	configure R "route replace default nexthop via $G nexthop via $G1"
	for protocol in udp tcp; do
		start_measuring
		ask C1 "$protocol" "$S1" sport=5000 flows=32 "rounds=$ROUNDS"
		expect "ways that 32 flows were seen" "$(wc -l <<<"$ANSWER")" -eq 32
		expect_match "by $protocol" "$ANSWER" " $W:"
		expect_match "by $protocol" "$ANSWER" " $W1:"
		expect_offloaded "$((32 * (2 * ROUNDS - 2)))" "$((32 * OPENING))"
	done
	expect_count crossed 0
}

variants failover native-ctflush tc-open
test_failover() {
	load_both
	configure R "route add default via $G1 metric 10"
	stream udp C1 udp "$S1" sport=4000
	flowing udp
	configure R "route delete default via $G"
	wait_for "wan1" yields = "S1 $W1:4000" last_answer udp
	flowing_at_best udp
	configure R "route add default via $G"
	wait_for "wan0" yields = "S1 $W:4000" last_answer udp
	flowing_at_best udp
	configure R "link set wan0 down"
	wait_for "wan1" yields = "S1 $W1:4000" last_answer udp
	stop udp
	talk_all C2 "$S1" "$W1"
	expect_count crossed 0
}

variants forward_on_the_second native-stateful
test_forward_on_the_second() {
	serve C1
	serve C2
	permit_marked
	load_both --forward "tcp:8080=$C1:7" --forward "tcp:8081=$C2:7"
	configure R "rule add from $C1 table 100"
	talk S1 tcp "$W1" dport=8080
	expect "who answers" "${ANSWER%:*}" = "C1 $S1"

	# C2's answers follow the mark of their connection instead.
	configure R "rule add fwmark 1/1 table 100"
	rules R <<-EOF
		table ip steering {
			chain prerouting {
				type filter hook prerouting priority mangle
				iifname wan1 ip daddr $C2 ct mark set 1
				iifname lan0 ct mark 1 meta mark set 1
			}
		}
	EOF
	start_measuring
	ask S1 tcp "$W1" dport=8081 "rounds=$ROUNDS"
	expect "who answers" "${ANSWER%:*}" = "C2 $S1"
	expect_in_kernel "$((2 * ROUNDS))"
	talk S1 tcp "$W" dport=8081
	expect_count crossed 0
}

variants macvlan_on_a_wan generic-ctflush tc-open
test_macvlan_on_a_wan() {
	local second=${W%.*}.3
	tune R ipv4.conf.all.arp_ignore=1 ipv4.conf.all.arp_announce=2
	configure R "link add wan1 link wan0 up type macvlan" \
		"address add $second/32 dev wan1" \
		"route add default via $G dev wan1 onlink table 100" \
		"rule add from $C1 table 100"
	use_interfaces --lan lan0 --wan wan0 --wan wan1
	load
	talk_all C1 "$S1" "$second"
	talk C1 udp "$S1" sport=4000
	expect "C1" "$ANSWER" = "S1 $second:4000"
	talk_all C2 "$S1" "$W"
}

variants trusted_flow_is_answered_by_the_other_wan native-open tc-open
test_trusted_flow_is_answered_by_the_other_wan() {
	load_both --trust "$C1"
	configure G "route add $W via $W1"
	ask C1 tcp "$S1" rounds=5
	ask C1 udp "$S1" rounds=5
}

test_subnet_address_stays_on_its_wan() {
	configure G "address add 10.9.0.1/24 dev isp"
	configure R "address add 10.9.0.2/24 dev wan0" "route add $S2 via 10.9.0.1"
	load_both
	stream udp C1 udp "$S2" sport=4000
	expect "at first" "$(last_answer udp)" = "S2 10.9.0.2:4000"
	configure R "route replace $S2 via $G1"
	wait_for "the other WAN's address" yields = "S2 $W1:4000" last_answer udp
}

# No packet has a mark until the flow is offloaded.
variants connection_is_pinned_to_the_backup native-stateful
test_connection_is_pinned_to_the_backup() {
	rules R <<-EOF
		table ip pinning {
			chain prerouting {
				type filter hook prerouting priority mangle
				iifname lan0 ct mark 1 meta mark set 1
			}
			chain postrouting {
				type filter hook postrouting priority mangle
				oifname wan1 ct state new ct mark set 1
			}
		}
	EOF
	load_both
	configure R "rule add fwmark 1 table 100" "route replace default via $G1"
	stream tcp C1 tcp "$S1" sport=4000
	wait_for "the flow to return to the kernel" yields = kernel flow tcp 4000 .carrier
	configure R "route replace default via $G"
	moving "$((2 * ROUNDS))" tcp
	expect "the connection" "$(seen_as tcp)" = "S1 $W1:4000"
	stop tcp
	talk_all C2 "$S1" "$W"
}
