# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The kernel takes a frame with VLAN 0 tags for an untagged one. C1's outer tag reaches
# R stripped, as SW hands it on; those of C3 and G are in the frame.

readonly TAGS=(q a qq aq qaq v qv)

# exchange HOST PORT TAGS: opens a flow, and answers it whole and in fragments.
exchange() {
	frame "$1" "dst=$VOID" "sport=$2" "tags=$3"
	drain_both
	frame G "src=$VOID" "dport=$2" "tags=$3" rounds=2
	drain_both
	frame "$1" "dst=$VOID" "sport=$2" "tags=$3" rounds=2
	frame G "src=$VOID" "dport=$2" "tags=$3" size=2000 pieces=10 "id=$2"
}

drain_both() {
	drain
	succeeds on R ping -nq -c 1 -w "$PATIENCE" "$C3"
}

# Prints how many frames have come out on each side, after each kind of tag. R gets
# VLAN 7 from C3 and G only, since XDP cannot see a tag that was stripped.
passes() {
	local tags port=4000
	for tags in "${TAGS[@]}"; do
		[[ $tags == v ]] || exchange C1 $((++port)) "$tags"
		exchange C3 $((++port)) "$tags"
		drain_both
		echo "$tags: $(counted out) $(counted in1) $(counted in3)"
	done
}

reset_counts() {
	on G nft reset counter netdev watch seen_out >/dev/null
	on C1 nft reset counter netdev watch seen_in1 >/dev/null
	on C3 nft reset counter netdev watch seen_in3 >/dev/null
}

quick as_with_masquerade
variants as_with_masquerade native-stateful generic-open tc-open
test_as_with_masquerade() {
	local kernel
	configure G "link set isp mtu 1600"
	configure R "link set wan0 mtu 1600"
	forbid C1 input "ip saddr $VOID"
	forbid C3 input "ip saddr $VOID"
	count out G "ip saddr $W ip daddr $VOID"
	count in1 C1 "ip saddr $VOID ip daddr $C1"
	count in3 C3 "ip saddr $VOID ip daddr $C3"
	tune R ipv4.ip_forward=1
	rules R <<<"table ip masq { chain out {
		type nat hook postrouting priority srcnat; oif wan0 masquerade; }; }"
	kernel=$(passes)
	expect_match "masquerade" "$kernel" '^qv: 30 20 20$'
	rules R <<<"delete table ip masq"
	on R conntrack -F 2>/dev/null
	reset_counts
	load
	expect_same "what masquerade and xnat pass" "$kernel" "$(passes)"
}

variants offloaded_and_sent_untagged "$EACH_MODE"
test_offloaded_and_sent_untagged() {
	local tags sent=0
	load
	stream udp C3 udp "$S1" sport=4000
	flowing udp
	stop udp
	forbid C3 input "udp dport 4000"
	count untagged C3 "ether type ip udp dport 4000 ip ttl 41"
	start_measuring
	for tags in q a qq aq qaq; do
		frame G "tags=$tags" ttl=42 rounds=3
		expect_count untagged $((sent += 3))
	done
	measure
	expect "packets offloaded" "$((BY_XDP + BY_TC))" -ge "$sent"
	expect "packets that the kernel forwarded" "$FORWARDED" -eq 0
}

variants no_way_in native-open tc-open
test_no_way_in() {
	local tags
	load
	count inside C1 "ip saddr $S1"
	start_measuring
	for tags in q a qq aq qaq; do
		frame G "dst=$C1" "tags=$tags"
	done
	expect_dropped 5
	expect "drops" "$(outcome wan_to_lan)" -eq 5
	expect_count inside 0
}
