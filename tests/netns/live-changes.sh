# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Changes to a running router: xnat forward, lifetimes, and flushing some flows.

# shellcheck source=tests/netns/common/settings.sh
source "$LIB/../common/settings.sh"

variants add_and_delete native-ctflush native-open tc-open
test_add_and_delete() {
	serve C1
	load_with_mark_rule --forward "tcp:9090=$C1:7"
	stream kept S2 tcp "$W" dport=9090
	stream out C2 tcp "$S2"
	unanswered S1 tcp "$W" dport=8080

	succeeds xnat forward add "tcp:8080=$C1:7"
	succeeds xnat forward add "udp:8080=$C1:7"
	expect_match "the list" "$(xnat forward)" "tcp:8080=$C1:7"
	expect_match "showconf" "$(xnat showconf)" "^forward = udp:8080=$C1:7\$"
	stream tcp S1 tcp "$W" dport=8080
	stream udp S1 udp "$W" dport=8080
	flowing tcp udp kept out

	succeeds xnat forward del tcp:8080
	stalled tcp
	still_flowing udp
	succeeds xnat forward del udp:8080
	stalled udp
	stop tcp udp
	still_flowing kept out
	expect_no_match "the list" "$(xnat forward)" 8080
}

test_refusals_change_nothing() {
	local before
	serve C1
	refused 1 'not loaded' xnat forward add "tcp:80=$C1"
	load --forward "tcp:8000-8080=$C1:7"
	stream tcp S1 tcp "$W" dport=8000
	before=$(xnat showconf)
	exits_with_error 'overlap' xnat forward add "tcp:8080=$C2"
	exits_with_error '70000' xnat forward add "tcp:70000=$C2"
	exits_with_error 'soon' xnat forward add "tcp:80=$C2" --lifetime soon
	exits_with_error 'udp:8000' xnat forward del udp:8000
	expect_same "the settings" "$before" "$(xnat showconf)"
	flowing tcp
}

# exits_with_error REGEX COMMAND...: as a failure or as wrong usage.
exits_with_error() {
	if "${@:2}" 2>"$WORK/error"; then
		fail "${*:2} succeeded"
	fi
	expect_match "error from ${*:2}" "$(<"$WORK/error")" "^xnat: .*$1"
}

test_load_replaces_what_was_added() {
	serve C1
	load
	succeeds xnat forward add "tcp:8080=$C1:7"
	stream tcp S1 tcp "$W" dport=8080
	flowing tcp
	load
	stalled tcp
	unanswered S1 tcp "$W" dport=8080
}

# Long enough, even on a busy machine, to see the flows offloaded first.
readonly LIFETIME=8

# Expects the forwards on port 8080, which were added just now, to expire, and the
# one on port 9090 to stay.
expect_lifetime_ends() {
	# Both clocks are rounded to a second, and a cached next hop lasts a little
	# longer.
	local end=$((SECONDS + LIFETIME + 3))
	stream tcp S1 tcp "$W" dport=8080
	stream udp S1 udp "$W" dport=8080
	flowing tcp udp
	elapse "$((end > SECONDS ? end - SECONDS : 0))"
	stalled tcp udp
	stop tcp udp
	unanswered S1 tcp "$W" dport=8080
	expect_no_match "the list" "$(xnat forward)" 8080
	reaches S1 tcp "$W" 9090 C1
}

test_lifetime() {
	serve C1
	load
	succeeds xnat forward add "tcp:9090=$C1:7" --lifetime 1h
	succeeds xnat forward add "tcp:8080=$C1:7" --lifetime "$LIFETIME"
	succeeds xnat forward add "udp:8080=$C1:7,for=$LIFETIME"
	expect_lifetime_ends
	succeeds xnat forward add "tcp:8080=$C1:7"
	reaches S1 tcp "$W" 8080 C1
}

test_lifetime_without_the_monitor() {
	serve C1
	load --forward "tcp:9090=$C1:7,for=1h" --forward "tcp:8080=$C1:7,for=$LIFETIME" \
		--forward "udp:8080=$C1:7,for=$LIFETIME"
	kill_monitor
	expect_lifetime_ends
}

variants flush_one_host native-ctflush native-open tc-open
test_flush_one_host() {
	serve C1
	load_with_mark_rule --forward "tcp:8080=$C1:7"
	stream out C1 tcp "$S1"
	stream in S1 tcp "$W" dport=8080
	stream other C2 tcp "$S1"
	flowing out in other
	succeeds xnat flush --host "$C1"
	stalled out in
	stop out in
	still_flowing other
	talk C1 tcp "$S1"
}

# ports [FILTER...]: the inside ports of the flows that xnat flows lists.
ports() {
	xnat flows -j "$@" | jq -c 'map(.inside.port) | sort'
}

quick filters_choose_flows
test_filters_choose_flows() {
	load
	ask C1 udp "$S1" sport=4000
	ask C1 tcp "$S1" sport=4001
	ask C2 udp "$S1" sport=4002
	ask C2 udp "$S2" sport=4003
	expect "by inside host" "$(ports --host "$C1")" = "[4000,4001]"
	expect "by remote host" "$(ports --host "$S2")" = "[4003]"
	expect "by port" "$(ports --port 4002)" = "[4002]"
	expect "by protocol" "$(ports --protocol tcp)" = "[4001]"
	succeeds xnat flush --host "$C1" --protocol udp
	expect "after a flush by both" "$(ports)" = "[4001,4002,4003]"
	succeeds xnat flush --port 4003
	expect "after a flush by port" "$(ports)" = "[4001,4002]"
	exits 2 xnat flush --host 192.168.1
	expect "after a mistyped flush" "$(ports)" = "[4001,4002]"
}
