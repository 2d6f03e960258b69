# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Port forwards: what they match, and the mark that they give the firewall.

# shellcheck source=tests/netns/common/settings.sh
source "$LIB/../common/settings.sh"

quick one_port
variants one_port native-ctflush native-open generic-stateful tc-ctflush
test_one_port() {
	local protocol
	serve C1 80
	load_with_mark_rule --forward "tcp:8080=$C1:80" --forward "udp:8080=$C1:80"
	for protocol in udp tcp; do
		reaches S1 "$protocol" "$W" 8080 C1
		stream "$protocol" S2 "$protocol" "$W" dport=8080
	done
	flowing udp tcp
	expect "the flows" \
		"$(query flows 'map([.origin, .inside.port, .outside.port]) | unique')" \
		= '[["forward",80,8080]]'
}

test_ranges() {
	local port
	for port in 5000 5010; do
		serve C1 "$port"
		serve C2 "$((port + 2000))"
	done
	load --forward "udp:5000-5010=$C1" --forward "udp:6000-6010=$C2:7000"
	for port in 5000 5010; do
		reaches S1 udp "$W" "$port" C1
		reaches S1 udp "$W" "$((port + 1000))" C2
	done

	count first C1 "ip saddr $S1"
	count second C2 "ip saddr $S1"
	for port in 4999 5011 5999 6011; do
		frame G "dport=$port"
	done
	frame G dport=5000 proto=tcp flags=S
	drain
	expect_count first 0
	expect_count second 0
}

test_remote_prefix_chooses_the_host() {
	serve C1
	serve C2
	load --forward "tcp:22=$C1:7,from=${S1%.*}.0/24" --forward "tcp:22=$C2:7,from=$S2"
	reaches S1 tcp "$W" 22 C1
	reaches S2 tcp "$W" 22 C2
	count unsolicited C1 "ip saddr $G"
	count others C2 "ip saddr $G"
	unanswered G tcp "$W" dport=22
	expect_count unsolicited 0
	expect_count others 0
}

test_address_chooses_the_host() {
	route_block
	serve C1
	serve C2
	load --outside-address "$X1,$X2" --forward "tcp:$X1:443=$C1:7" \
		--forward "tcp:$X2:443=$C2:7" --forward "tcp:80=$C1:7"
	reaches S1 tcp "$X1" 443 C1
	reaches S1 tcp "$X2" 443 C2
	unanswered S1 tcp "$W" dport=443
	reaches S1 tcp "$X2" 80 C1
	reaches S1 tcp "$W" 80 C1
}

variants firewall_decides native-stateful tc-stateful
test_firewall_decides() {
	local forwards=(--forward "tcp:8080=$C1:7" --forward "udp:8080=$C1:7")
	serve C1
	load "${forwards[@]}"
	count inbound C1 "ip saddr $S1"
	frame G dport=8080 rounds=5
	unanswered S1 tcp "$W" dport=8080
	expect_count inbound 0
	expect "flows that the firewall refused" "$(query flows length)" -eq 0

	load_with_mark_rule "${forwards[@]}"
	reaches S1 tcp "$W" 8080 C1
	forbid R forward "ip saddr $S2"
	unanswered S2 udp "$W" dport=8080
}

# expect_mark PORT MARK: on the packet that opens a flow to that port.
expect_mark() {
	watch_forwarding "iifname wan0 meta mark $2"
	reaches S1 udp "$W" "$1" C1
	expect "packets with mark $2" "$(seen_forwarding)" -ge 1
}

test_mark() {
	local forward=(--forward "udp:8080=$C1:7")
	serve C1
	load "${forward[@]}"
	expect_mark 8080 0x10000000
	watch_forwarding "meta mark != 0"
	talk C1 udp "$S1"
	expect "marked packets of a flow that was asked for" "$(seen_forwarding)" -eq 0

	load "${forward[@]}" --mark 0x40
	expect_match "load" "$OUT$ERR" 'meta mark & 0x0*40 != 0 accept'
	expect_mark 8080 0x40
	load "${forward[@]}" --mark 0
	expect_no_match "load" "$OUT$ERR" 'meta mark &'
	expect_mark 8080 0
}

test_port_is_given_to_no_other_host() {
	local protocol
	load --forward "udp:5000=$C1" --forward "tcp:5000=$C1"
	for protocol in udp tcp; do
		talk C2 "$protocol" "$S1" sport=5000
		expect "C2's $protocol port" "${ANSWER##*:}" -ne 5000
	done
}

test_port_is_taken_from_the_router() {
	serve R 22
	serve C1
	load
	stream old S1 tcp "$W" dport=22
	load --forward "tcp:22=$C1:7"
	moving "$ROUNDS" old
	expect "who answers the old connection" "$(seen_as old | cut -d ' ' -f 1)" = R
	stop old
	reaches S1 tcp "$W" 22 C1
}

variants works_from_the_lans "$EACH_FIREWALL"
test_works_from_the_lans() {
	local host
	serve C1 80
	load_with_mark_rule --forward "tcp:8080=$C1:80"
	for host in C1 C2 C3; do
		talk "$host" tcp "$W" dport=8080
		expect "$host through the forward" "${ANSWER%:*}" = "C1 $W"
	done
}

attached_programs() {
	tc_programs wan0 ingress
	tc_programs wan0 egress
	on R ip link show wan0
}

variants thousands_change_with_no_load native-open
test_thousands_change_with_no_load() {
	local port before
	serve C1
	serve C2
	for ((port = 10000; port < 14096; port++)); do
		echo "forward = udp:$port=192.168.1.$((10 + port % 2)):7"
	done >"$WORK/many.conf"
	load -c "$WORK/many.conf"
	before=$(attached_programs)
	reaches S1 udp "$W" 10000 C1
	reaches S1 udp "$W" 12345 C2
	stream last S1 udp "$W" dport=14095
	succeeds xnat forward add "tcp:8080=$C2:7"
	reaches S1 tcp "$W" 8080 C2
	succeeds xnat forward del udp:14095
	stalled last
	expect "forwards" "$(query forward length)" -eq 4096
	expect_same "the programs" "$before" "$(attached_programs)"
	xnat showconf >"$WORK/shown.conf"
	succeeds xnat load -c "$WORK/shown.conf"
	reaches S1 udp "$W" 14094 C1
}
