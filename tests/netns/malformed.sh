# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# A packet that the kernel would not forward does not pass on an offloaded flow
# either.

# passes DIRECTION HOST ARGUMENT...: prints, for each kind of packet, how many
# came out on the other side.
passes() {
	local kind before
	for kind in flaw={none,ip-sum,long,short,version,header} ttl={0,1} \
		dmac={02:00:00:00:99:99,ff:ff:ff:ff:ff:ff,01:00:5e:00:00:05} \
		dst={224.0.0.5,239.1.1.1,255.255.255.255,127.0.0.1} \
		src={127.0.0.1,0.0.0.0,224.0.0.5,255.255.255.255,"$W"}; do
		before=$(counted "$1")
		# The first could open a flow for the others.
		frame "${@:2}" "$kind" rounds=3
		drain
		echo "$1 $kind: $(($(counted "$1") - before))"
	done
}

# both_ways INSIDE-ADDRESS
both_ways() {
	frame C1 "dst=$VOID"
	frame G "src=$VOID" "dst=$1"
	drain
	passes out C1 "dst=$VOID"
	passes in G "src=$VOID" "dst=$1"
}

# compare_with_kernel INSIDE-ADDRESS [OPTION...]
compare_with_kernel() {
	local kernel udp="ether type ip @ll,184,8 17"
	forbid C1 input "ip saddr $VOID"
	count out G "$udp"
	count in C1 "$udp ether saddr ${MAC[lan0]}"
	tune R ipv4.ip_forward=1
	kernel=$(both_ways "$C1")
	expect_match "the kernel" "$kernel" '^out flaw=none: 3'
	expect_match "the kernel" "$kernel" '^in flaw=none: 3'
	on G nft reset counter netdev watch seen_leaks >/dev/null

	[[ $FIREWALL == open ]] || on R conntrack -F 2>/dev/null
	load "${@:2}"
	expect_same "what the kernel and xnat pass" "$kernel" "$(both_ways "$1")"
	talk C1 udp "$S1"
}

variants as_the_kernel "$EACH_MODE" native-stateful
test_as_the_kernel() {
	compare_with_kernel "$W"
}

variants as_the_kernel_when_stateless native-open tc-open
test_as_the_kernel_when_stateless() {
	allow_leaks
	route_lans_from_wan
	compare_with_kernel "$C1" --no-nat --stateless
}

# A router does not verify these checksums, and must not repair them by accident.
quick transport_checksums_are_left_as_they_were
variants transport_checksums_are_left_as_they_were "$EACH_MODE"
test_transport_checksums_are_left_as_they_were() {
	load
	drain
	capture datagrams G 6 "dst $VOID"
	frame C1 "dst=$VOID" nosum=1 rounds=3
	frame C1 "dst=$VOID" flaw=l4-sum rounds=3
	finish datagrams
	succeeds tcpdump -Z root -nvv -r "$WORK/datagrams.pcap"
	expect "without a checksum" "$(grep -c "$W.*no cksum" <<<"$OUT")" -eq 3
	expect "with a bad one" "$(grep -c "$W.*bad udp cksum" <<<"$OUT")" -eq 3
	talk C1 udp "$S1"
}

variants reverse_path_filter_counts native-open tc-open
test_reverse_path_filter_counts() {
	tune R ipv4.conf.all.rp_filter=1
	load
	count spoofed G "ip daddr $VOID"
	frame C1 "dst=$VOID" src=10.9.9.9 rounds=3
	talk C1 udp "$S1"

	# Nor may a host use the flow of a host on another LAN by spoofing it.
	stream udp C3 udp "$S1" sport=4000
	count wrong_lan G "ip ttl 41"
	frame C1 "src=$C3" ttl=42 rounds=3
	flowing udp
	expect_count spoofed 0
	expect_count wrong_lan 0
}
