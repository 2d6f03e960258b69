# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# keep-in-kernel: flows that are translated, but whose every packet netfilter sees.

# shellcheck source=tests/netns/common/settings.sh
source "$LIB/../common/settings.sh"

# kept HOST udp|tcp ADDRESS [ARGUMENT...]
kept() {
	watch_forwarding "meta l4proto $2"
	start_measuring
	ask "$@" "rounds=$ROUNDS"
	expect_in_kernel "$((2 * ROUNDS))"
	expect "packets that nftables saw" "$(seen_forwarding)" -ge "$((2 * ROUNDS))"
}

# not_kept HOST udp|tcp ADDRESS [ARGUMENT...]
not_kept() {
	watch_forwarding "meta l4proto $2"
	talk "$@"
	expect "packets that nftables saw" "$(seen_forwarding)" -le "$OPENING"
}

variants hosts native-stateful tc-open
test_hosts() {
	serve C1
	load_with_mark_rule --keep-in-kernel "$C1,${S2%.*}.0/24" --forward "tcp:8080=$C1:7"
	kept C1 udp "$S1" sport=4000
	expect "C1" "$ANSWER" = "S1 $W:4000"
	expect "carrier" "$(flow udp 4000 .carrier)" = kernel
	kept C1 tcp "$S1"
	kept C2 tcp "$S2"
	kept S1 tcp "$W" dport=8080
	kept C3 udp "$C1"
	not_kept C2 tcp "$S1"
}

# Without keep-in-kernel, these outbound packets would be offloaded.
test_unanswered_udp() {
	load --keep-in-kernel "$C1"
	watch_forwarding "ip daddr $S1"
	forbid S1 input "udp dport 7"
	count sent G "ip saddr $W ip daddr $S1"
	frame C1 "rounds=$ROUNDS" gap=1000
	expect_count sent "$ROUNDS"
	expect "packets that nftables saw" "$(seen_forwarding)" -eq "$ROUNDS"
}

quick ports
variants ports native-stateful
test_ports() {
	serve S1 80
	load --keep-in-kernel 5060,tcp:80,udp:5000-5010
	kept C1 udp "$S1" sport=5060
	kept C1 tcp "$S1" sport=5060
	kept C1 tcp "$S1" dport=80
	not_kept C1 udp "$S1" dport=80
	kept C1 udp "$S1" sport=5000
	kept C1 udp "$S1" sport=5010
	not_kept C1 udp "$S1" sport=5011
	not_kept C1 tcp "$S1" sport=5000
}

# Only one direction is marked, but the whole flow stays in the kernel.
variants marks native-stateful tc-open
test_marks() {
	rules R <<-EOF
		table ip marks {
			chain forward {
				type filter hook forward priority mangle
				th sport 4000 meta mark set 0x1
				th sport 4001 meta mark set 0x3
				th sport 4002 meta mark set 0x12c
				th dport 4003 meta mark set 0x20
				th sport 4004 meta mark set 0x30
			}
		}
	EOF
	load --keep-in-kernel mark:0x1,mark:0x20/0xf0
	kept C1 udp "$S1" sport=4000
	not_kept C1 udp "$S1" sport=4001
	kept C1 tcp "$S1" sport=4002
	kept C1 tcp "$S1" sport=4003
	not_kept C1 tcp "$S1" sport=4004
}

variants what_netfilter_changes_holds native-stateful tc-open
test_what_netfilter_changes_holds() {
	rules R <<-EOF
		table ip mangle {
			chain postrouting {
				type filter hook postrouting priority mangle
				th sport 4000 ip ttl set 65
				th dport 4001 ip dscp set ef
				th sport 4002 meta mark set 0x2
			}
		}
	EOF
	load
	count unchanged G "udp sport 4000 ip ttl != 65"
	count unchanged C1 "udp dport 4001 ip dscp != ef"
	kept C1 udp "$S1" sport=4000
	kept C1 udp "$S1" sport=4001
	kept C1 tcp "$S1" sport=4002
	not_kept C1 udp "$S1" sport=4003
	expect_count unchanged 0
	configure R "link set wan0 mtu 1400"
	count clamped G "tcp option maxseg size 1360"
	ask C1 tcp "$S1" sport=4000
	expect_count clamped 1
	expect "packets counted" "$(outcome kernel_altered)" -ge "$((3 * ROUNDS))"
}

test_ban_stops_a_live_flow() {
	load --keep-in-kernel "$C1" --no-recheck
	stream kept C1 tcp "$S1"
	stream offloaded C2 tcp "$S1"
	forbid R forward "ip daddr $S1"
	stalled kept
	still_flowing offloaded
}

variants reload_returns_offloaded_flows native-ctflush
test_reload_returns_offloaded_flows() {
	load --trust "$C3"
	stream returned C1 tcp "$S1"
	stream trusted C3 tcp "$S1"
	flowing returned trusted
	load --trust "$C3" --keep-in-kernel "$C1,$C3"
	flowing_by kernel returned trusted
}
