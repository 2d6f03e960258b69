# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Protocols other than TCP, UDP and ping, and those that name addresses in their
# payloads, which xnat leaves alone.

readonly GRE=47 ESP=50

# tunnel HOST NUMBER SERVER: a stream, named as the host.
tunnel() {
	stream "$1" "$1" "$2" "${!3}" wait=200
	expect "$1's tunnel" "$(seen_as "$1")" = "$3 $W:0"
}

variants tunnels_beside_the_routers "$EACH_RULESET"
test_tunnels_beside_the_routers() {
	local protocol
	load
	for protocol in "$GRE" "$ESP"; do
		serve_protocol "$protocol" S1 S2
		tunnel R "$protocol" S2
		tunnel C1 "$protocol" S1
		flowing C1
		moving "$ROUNDS" R
		stop R C1
	done
	expect "protocols" "$(query flows \
		'map(select(.kind == "nat").protocol) | sort | join(" ")')" = "esp gre"
}

variants one_host_for_each_server "$EACH_FIREWALL"
test_one_host_for_each_server() {
	serve_protocol "$ESP" S1 S2
	load
	tunnel C1 "$ESP" S1
	count misdelivered C2 "ip protocol $ESP"
	count refusals C2 "icmp type destination-unreachable icmp code 13"
	frame C2 "proto=$ESP"
	expect_count refusals 1
	expect "refused flows" "$(outcome no_port)" -eq 1
	flowing C1
	expect_count misdelivered 0
	tunnel C2 "$ESP" S2
	flowing C1 C2
}

variants routers_tunnel_wins "$EACH_FIREWALL"
test_routers_tunnel_wins() {
	serve_protocol "$GRE" S1
	load
	tunnel C1 "$GRE" S1
	flowing C1
	tunnel R "$GRE" S1
	stalled C1
	moving "$ROUNDS" R
}

# Their checksums cover the addresses, so a new address alone would break them.
test_dccp_and_udp_lite_are_dropped() {
	load
	count out G "ip daddr $VOID"
	frame C1 "dst=$VOID" proto=33
	frame C1 "dst=$VOID" proto=136
	frame C1 "dst=$VOID" proto=253
	drain
	expect_count out 1
	expect "dropped for their protocol" "$(outcome protocol)" -eq 2
}

# request_timestamps REPLIES: C1 and C2 each send a request with the same
# identifier. Each must then have had REPLIES replies in all.
request_timestamps() {
	local host
	for host in C1 C2; do
		frame "$host" proto=icmp type=13 size=12 sport=77
		expect_count "time$host" "$1"
	done
}

quick icmp_timestamp
variants icmp_timestamp "$EACH_RULESET"
test_icmp_timestamp() {
	local host
	load
	for host in C1 C2; do
		count "time$host" "$host" "ip saddr $S1 icmp type timestamp-reply @th,32,16 77"
	done
	request_timestamps 1
	flush_conntrack
	start_measuring
	request_timestamps 2
	expect_by_tc 4
}

# echoed udp|tcp PORT FILE: C1 sends the file to S1 repeatedly on one flow, and S1
# echoes it. Both must receive it unchanged.
echoed() {
	local round
	need socat
	spawn mirror S1 socat "${1^^}-LISTEN:$2,reuseaddr" "EXEC:tee $WORK/received"
	await_listener S1 "$2"
	for ((round = 0; round < ROUNDS; round++)); do
		cat "$3"
	done >"$WORK/sent"
	start_measuring
	# shellcheck disable=SC2016 # For the shell in C1.
	on C1 timeout "$PATIENCE" bash -ec 'exec 3<>"$1"
		for ((i = 0; i < $2; i++)); do cat "$3" >&3; head -c "$4" <&3; done' \
		- "/dev/$1/$S1/$2" "$ROUNDS" "$3" "$(wc -c <"$3")" >"$WORK/returned"
	expect_offloaded "$((2 * ROUNDS - 2))" "$OPENING"
	cmp "$WORK/sent" "$WORK/returned"
	wait_for "S1 to get what was sent" cmp -s "$WORK/sent" "$WORK/received"
	stop mirror
}

variants ftp "$EACH_FIREWALL"
test_ftp() {
	need socat busybox
	head -c 1M /dev/urandom >"$WORK/original"
	spawn ftp S1 socat TCP-LISTEN:21,reuseaddr \
		"EXEC:$LIB/../tool/ftp-server $S1 $WORK/original"
	await_listener S1 21
	load
	start_measuring
	succeeds on C1 timeout "$PATIENCE" busybox ftpget "$S1" "$WORK/copy" original
	cmp "$WORK/original" "$WORK/copy"
	expect_offloaded 100 "$((2 * OPENING))"
	finish ftp

	printf 'PORT %s,19,137\r\n' "${C1//./,}" >"$WORK/command"
	echoed tcp 21 "$WORK/command"
}

variants sip "$EACH_FIREWALL"
test_sip() {
	printf '%s\r\n' "INVITE sip:bob@$S1 SIP/2.0" \
		"Via: SIP/2.0/UDP $C1:5060;rport;branch=z9hG4bK1" \
		"Contact: <sip:alice@$C1:5060>" "CSeq: 1 INVITE" \
		"Content-Type: application/sdp" "" \
		"v=0" "c=IN IP4 $C1" "m=audio 16384 RTP/AVP 0" >"$WORK/invite"
	load
	echoed udp 5060 "$WORK/invite"
	echoed tcp 5060 "$WORK/invite"
}

# call_data SENDER RECEIVER ADDRESS CALL-ID: a packet of RFC 2637's GRE. It
# bears the receiver's call id, so the two directions have no field in common.
call_data() {
	printf '\x30\x01\x88\x0b\x00\x04\x00%b\x00\x00\x00\x01\xff\x03\xc0\x21' \
		"\\x$4" | tee -a "$WORK/for-$2" >"$WORK/packet"
	on "$1" socat -u "OPEN:$WORK/packet" "IP4-SENDTO:$3:$GRE"
	wait_for "GRE at $2" cmp -s "$WORK/for-$2" "$WORK/gre-$2"
}

variants pptp "$EACH_RULESET"
test_pptp() {
	local host round
	permit_marked
	load
	# An Outgoing-Call-Request for call 0x11, which a helper would renumber.
	printf '\x00\xa8\x00\x01\x1a\x2b\x3c\x4d\x00\x07\x00\x00\x00\x11' >"$WORK/request"
	truncate -s 168 "$WORK/request"
	echoed tcp 1723 "$WORK/request"

	for host in C1 S1; do
		spawn "gre-$host" "$host" socat -u "IP4-RECV:$GRE" -
		wait_for "a raw socket in $host" yields != "" on "$host" ss -Hwan
	done
	for round in {0..5}; do
		call_data C1 S1 "$S1" 22
		call_data S1 C1 "$W" 11
		((round)) || { flush_conntrack && start_measuring; }
	done
	expect_offloaded 10
}
