# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# GRE tunnels without NAT. The kernel forwards the samples first, and xnat's frames
# must equal its frames. The network is drawn in lib/gre.sh.

# shellcheck source=tests/guest/lib/gre.sh
source tests/guest/lib/gre.sh

readonly TUNNELS=(1 2 3 4)
# The TOS byte, with each of ECN's values, and the DF bit.
readonly SAMPLES=("0x00 0" "0xb9 0x4000" "0x2a 0" "0x13 0x4000")
readonly COPIES=4

send_samples() {
	local tunnel sample
	for tunnel in "${TUNNELS[@]}"; do
		for sample in "${SAMPLES[@]}"; do
			frame C1 "dst=198.18.0.$tunnel" ttl=40 "tos=${sample% *}" \
				"frag=${sample#* }" "rounds=$COPIES"
		done
		use_tunnel "$tunnel"
		for sample in 0xb9 0x13; do
			# With a deadline, ping would send more while an answer is slow.
			succeeds on C1 ping -nq -e 1 -c "$COPIES" -W "$PATIENCE" \
				-t 40 -Q $sample -s 4 -i 0.01 "$S1_6"
		done
	done
}

# Sets SNIFFED to the frames that leave R, without the outer header's id.
record_samples() {
	sniff outer ISP near $((${#TUNNELS[@]} * (${#SAMPLES[@]} + 2) * COPIES)) "ip and ip[2:2] < 90"
	send_samples
	sniffed outer
	expect_no_match "checksums" "$SNIFFED" "bad cksum"
	SNIFFED=$(sed -E 's/ id [0-9]+,//' <<<"$SNIFFED")
}

records_the_kernel() {
	allow_leaks
	record_samples
	expect_match "an inherited TTL and TOS" "$SNIFFED" "^[^(]*\([^(]*\(tos 0xb9,ECT\(1\), ttl 39"
	expect_match "a fixed TTL and TOS" "$SNIFFED" "^[^(]*\([^(]*\(tos 0x22,ECT\(0\), ttl 33"
	echo "$SNIFFED" >"$WORK/by-kernel"
}

equals_the_kernel() {
	allow_leaks
	succeeds xnat load --no-nat --stateless --mode "$1" --lan lan0 --wan 'gre*'
	start_measuring
	record_samples
	measure
	expect "packets by XDP" "$BY_XDP" -gt "$(wc -l <<<"$SNIFFED")"
	expect_same "frames" "$(<"$WORK/by-kernel")" "$SNIFFED"
}

# routes N
routes() {
	allow_leaks
	use_tunnel "$1"
	forwards_by xdp C1 "$C1"
	forwards_ipv6_by xdp
}

routes_with_state() {
	succeeds xnat load --no-nat --lan lan0 --wan 'gre*'
	routes 2
}

scenario() {
	local tunnel
	build_underlay
	add_tunnel 1 ttl inherit tos inherit
	add_tunnel 2 key 2 ttl 33 tos 0x20
	add_tunnel 3 ttl inherit nopmtudisc "${FOU[@]}"
	add_tunnel 4 key 4 ttl inherit tos inherit nopmtudisc ignore-df
	for tunnel in "${TUNNELS[@]}"; do
		configure R "route add 198.18.0.$tunnel dev gre$tunnel"
	done
	configure G "route add blackhole 198.18.0.0/24"
	tune R ipv4.ip_forward=1
	tune C1 ipv6.auto_flowlabels=0

	require "the kernel alone encapsulates the samples" records_the_kernel
	check "generic XDP's frames are the same, but for the id" equals_the_kernel generic
	check "native XDP's frames are the same, but for the id" equals_the_kernel native
	check "--stateless: XDP offloads both directions" routes 3
	check "--no-nat: XDP offloads both directions" routes_with_state
}
