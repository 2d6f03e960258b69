# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The config file on a router: load -c, check, showconf, and changes to settings.

# shellcheck source=tests/netns/common/settings.sh
source "$LIB/../common/settings.sh"

readonly FILE=$WORK/xnat.conf

# write_file [LINE...]: writes a config file, in which the LINEs start at line 4.
write_file() {
	printf '%s\n' "lan = lan0, lan1" "wan = wan0" "mode = $MODE" "$@" >"$FILE"
}

test_file_as_an_editor_saves_it() {
	serve C1
	printf '\xef\xbb\xbf# home\r\nLAN\t= lan0 lan1\r\n\r\n  Wan=wan0 ; ISP\r\nForward = TCP:8080=%s:7' \
		"$C1" >"$FILE"
	succeeds xnat load -c "$FILE"
	talk_all C3 "$S1" "$W"
	reaches S1 tcp "$W" 8080 C1
}

quick flags_override_the_file_and_add_to_its_lists
test_flags_override_the_file_and_add_to_its_lists() {
	serve C1
	write_file "udp-timeout = 90" "icmp-timeout = 7" "forward = tcp:8080=$C1:7"
	succeeds xnat load -c "$FILE" --udp-timeout 2m --forward "tcp:9090=$C1:7"
	expect "timeouts" "$(query status '.timeouts | [.udp, .icmp]')" = "[120,7]"
	reaches S1 tcp "$W" 8080 C1
	reaches S1 tcp "$W" 9090 C1
}

# It runs in S1, which has none of the file's interfaces.
test_check_needs_no_root() {
	write_file "forward = tcp:8080=$C1:80"
	succeeds as_nobody S1 check "$FILE"
	expect "check" "$OUT$ERR" = "$FILE: ok"
	write_file "" "froward = tcp:8080=$C1:80"
	exits 1 as_nobody S1 check "$FILE"
	expect_match "check" "$ERR" "^xnat: $FILE:5: .*'froward'.*'forward'"
	exits 1 as_nobody S1 check "$WORK/absent"
	expect_match "check" "$ERR" "^xnat: .*absent.*no such file"
	exits 1 as_nobody S1 check "$WORK"
	expect_match "check" "$ERR" "^xnat: .*directory"
	exits 1 as_nobody S1 check /dev/zero
	expect_match "check" "$ERR" "^xnat: .*/dev/zero"
}

test_showconf_loads_to_the_same_state() {
	local first
	route_block
	serve C1
	load --max-flows 4096 --max-flows-per-host 1000 --udp-timeout 90 --no-mss-clamp \
		--keep-in-kernel "$C3,udp:5060,mark:0x10/0xf0" --outside-address "$X1" \
		--outside-ports 2000-2999,4000-5010,8080 --nat-from private --no-nat-to 10.0.0.0/8 \
		--filtering address --forward "tcp:8080=$C1:7,from=$S1" \
		--forward "udp:$X1:5000-5010=$C2:6000" --map-address "$X2=$C2" \
		--map-protocol "gre=$C1" --default-host "$C3" --deny-in --allow-in tcp:22,icmp \
		--mark 0x100
	first=$(xnat showconf)
	echo "$first" >"$FILE"
	succeeds xnat unload
	succeeds xnat load -c "$FILE"
	expect_same "showconf" "$first" "$(xnat showconf)"
	seen_from C2 "$S1" "$X2"
	talk C1 tcp "$S1" sport=7000
	expect_match "C1" "$ANSWER" " $X1:[24]...\$"
	reaches S1 tcp "$W" 8080 C1
}

# refuses_lines REGEX LINE...: the last line is at fault.
refuses_lines() {
	write_file "udp-timeout = 9" "${@:2}"
	refused 1 "$FILE:$(($# + 3)): .*$1" xnat load -c "$FILE"
}

variants refusals_leave_the_instance native-ctflush
test_refusals_leave_the_instance() {
	local before
	serve C1
	load_with_mark_rule --forward "tcp:8080=$C1:7"
	stream in S1 tcp "$W" dport=8080
	stream out C1 udp "$S1"
	before=$(xnat showconf)
	refuses_lines overlap "forward = tcp:80-90=$C1" "forward = tcp:90=$C2"
	refuses_lines 'too long' "lan = $(printf 'x%.0s' {1..300})"
	refuses_lines 'tcp-timeout.*15d' "tcp-timeout = 15d"
	refuses_lines "did you mean 'deny-in'" deny_in
	refused 2 65536 xnat load --forward "tcp:65536=$C1" lan0 wan0
	expect_same "the settings" "$before" "$(xnat showconf)"
	flowing in out
}

# C3 holds C1's port, so a reopened flow would show as a changed port.
variants reloads_keep_other_flows native-ctflush tc-open
test_reloads_keep_other_flows() {
	local forward=(--forward "tcp:8080=$C1:7") change seen
	route_block
	serve C1
	load_with_mark_rule "${forward[@]}"
	ask C3 udp "$S1" sport=4000
	open_streams
	stream in S2 tcp "$W" dport=8080
	seen=$(seen_as udp)
	for change in "--forward=udp:9=$C2 --map-protocol=gre=$C2 --map-address=$X1=$C2" \
		"--deny-in --filtering=endpoint --default-host=$C2 --no-mss-clamp" \
		"--keep-in-kernel=$C2 --nat-from=private --no-nat-to=10.0.0.0/8" \
		"--outside-address=$W,$X2 --outside-ports=1024-65535 --max-flows-per-host=1" \
		"--max-flows=512 --mark=0x1" ""; do
		read -ra change <<<"$change"
		load "${forward[@]}" "${change[@]}"
		# A next hop that was cached during the change may still point to
		# TC.
		elapse 0.6
		flowing udp tcp in
		expect "the UDP flow after ${change[*]}" "$(seen_as udp)" = "$seen"
	done
}

# moves_to ANSWER OPTION...
moves_to() {
	load "${@:2}"
	wait_for "the flow to follow ${*:2}" yields = "$1" last_answer udp
	flowing udp
}

test_reloads_move_the_flows_they_concern() {
	allow_leaks
	route_lans_from_wan
	route_block
	load
	stream udp C1 udp "$S1" sport=4000
	moves_to "S1 $X1:4000" --outside-address "$X1"
	moves_to "S1 $X2:4000" --map-address "$X2=$C1"
	moves_to "S1 $W:5000" --outside-ports 5000
	moves_to "S1 $C1:4000" --no-nat-to "$S1"
	moves_to "S1 $W:4000"
	moves_to "S1 $C1:4000" --nat-from "$C2"
}

test_forward_moves_to_another_host() {
	serve C1
	serve C2
	load --forward "udp:7=$C1"
	stream udp S1 udp "$W" sport=4000
	moves_to "C2 $S1:4000" --forward "udp:7=$C2"
}
