# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The four values of --mode, on the usual links and on veth with its default
# features.

# shellcheck source=tests/netns/common/links.sh
source "$LIB/../common/links.sh"

# expect_mode MODE: xnat and the kernel agree on it, for every interface.
expect_mode() {
	local device
	for device in lan0 lan1 wan0; do
		expect "$device's mode" "$(interface "$device" mode)" = "$1"
		expect "$device's attachment" "$(xdp_mode "$device")" = "$1"
	done
}

variants attaches_as_asked "$EACH_MODE"
test_attaches_as_asked() {
	load
	expect_mode "$MODE"
	talk C1 udp "$S1"
}

quick auto_takes_native
test_auto_takes_native() {
	succeeds xnat load lan0 lan1 wan0
	expect_mode native
	talk C1 udp "$S1"
}

test_auto_takes_generic_when_frames_could_not_leave() {
	set_features G isp gro off
	succeeds xnat load lan0 lan1 wan0
	expect "lan0's mode" "$(xdp_mode lan0)" = generic
	expect "a reason" "$(interface lan0 'reason | length')" -gt 0
	talk_all C1 "$S1" "$W"
}

add_tun() {
	configure R "tuntap add tun0 mode tun" "link set tun0 up"
}

test_auto_takes_tc_when_xdp_has_no_peer() {
	add_tun
	succeeds xnat load lan0 tun0
	expect "lan0's mode" "$(xdp_mode lan0)" = tc
	expect_match "lan0's reason" "$(interface lan0 reason)" 'no other interface'
	configure R "link add br0 up type bridge" "link set lan"{0,1}" master br0"
	succeeds xnat load br0 tun0
	expect "the ports' modes" "$(xdp_mode lan0) $(xdp_mode lan1)" = "tc tc"
	succeeds xnat load br0 wan0 tun0
	expect "the ports' modes" "$(xdp_mode lan0) $(xdp_mode lan1)" = "native native"
}

# It stays when the peer goes, since each change may reset the NIC.
test_auto_takes_xdp_when_a_peer_appears() {
	configure R "link delete wan0"
	succeeds xnat load --wait lan0 wan0
	expect "lan0's mode" "$(xdp_mode lan0)" = tc
	plug_wan
	address_wan "$W"
	wait_for "XDP on lan0" yields != tc xdp_mode lan0
	wait_for "wan0's address" yields = "$W" interface wan0 address
	talk_all C1 "$S1" "$W"
	configure R "link delete wan0"
	wait_for "wan0 to be missed" yields = null interface wan0 address
	expect "lan0's mode" "$(xdp_mode lan0)" != tc
}

test_native_warns_when_frames_could_not_leave() {
	set_features G isp gro off
	load
	expect_match "load" "$ERR" '^xnat: warning: .*wan0'
	start_measuring
	ask C1 udp "$S1" "rounds=$ROUNDS"
	measure
	expect "packets by TC" "$BY_TC" -ge "$((ROUNDS - 1))"
}

# No packet here has a finished checksum, so TC forwards them in every mode.
variants plain_veth auto-open auto-stateful native-open tc-open
test_plain_veth() {
	local protocol
	default_offloads
	load
	start_measuring
	copy_file C1 S1
	copy_file C3 S2
	for protocol in udp tcp; do
		ask C1 "$protocol" "$S1" "rounds=$ROUNDS"
		expect_match "C1 by $protocol" "$ANSWER" " $W:"
	done
	pings C1 "$S1"
	measure
	expect "packets by TC" "$BY_TC" -ge 300
	expect "packets by the kernel" "$BY_KERNEL" -le "$((6 * OPENING))"
	[[ $MODE == tc ]] ||
		expect_match "status" "$(xnat status)" 'checksum'
}

test_same_bytes() {
	expect_same_bytes
}
