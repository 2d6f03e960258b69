# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Renewing a port forward, and keeping one with --keep.

# shellcheck source=tests/netns/common/settings.sh
source "$LIB/../common/settings.sh"

readonly KEPT=/var/lib/xnat/forwards@R

# The case has its own mounts, so this hides the machine's files from it alone.
private_disk() {
	mount -t tmpfs -o size=64k tmpfs /var/lib
}

# expect_forwards LIST [OPTION]: on one line, and without their lifetimes.
expect_forwards() {
	expect "the forwards" "$(xnat forward "${@:2}" | cut -d , -f 1 | xargs)" = "$1"
}

# expect_lifetime PORT SECONDS: or up to a minute less.
expect_lifetime() {
	local left
	left=$(query forward ".[] | select(.outside.port == $1).expires")
	expect "the lifetime of port $1" "$left" -le "$2"
	expect "the lifetime of port $1" "$left" -ge "$(($2 - 60))"
}

# reboot_after SECONDS|unknown: loads as if the router had been off that long, and up
# for ten minutes since. Sets LEFT to each port, with its minutes to the nearest five.
reboot_after() {
	local uptime time=0
	[[ $1 == unknown ]] || time=$((EPOCHSECONDS - $1))
	sed -i -e 's/^boot = .*/boot = former/' -e "s/^time = .*/time = $time/" "$KEPT"
	read -r uptime _ </proc/uptime
	succeeds unshare --time --monotonic "$((600 - ${uptime%.*}))" ip netns exec R sh -c \
		"'$XNAT' load --mode tc lan0 wan0 >&2 && '$XNAT' forward -j && '$XNAT' unload >&2"
	LEFT=$(jq -c 'map([.outside.port, ((.expires // 0) / 300 | round) * 5])' <<<"$OUT")
}

quick outlives_a_load
test_outlives_a_load() {
	private_disk
	serve C1
	load
	succeeds xnat forward add "tcp:8080=$C1:7" --lifetime 10m
	succeeds xnat forward add "tcp:9090=$C1:7"
	stream tcp S1 tcp "$W" dport=8080
	succeeds xnat forward add "tcp:8080=$C1:7" --lifetime 1h --keep
	expect_lifetime 8080 3600
	expect "which are kept" "$(query forward 'map(.kept)')" = "[true,false]"

	load
	expect_match "load" "$ERR" "removed the forward tcp:9090=$C1:7\\."
	expect_forwards "tcp:8080=$C1:7"
	xnat showconf >"$WORK/shown.conf"
	succeeds xnat load -c "$WORK/shown.conf"
	expect "warnings" "$ERR" = ""
	expect_lifetime 8080 3600
	flowing tcp

	succeeds xnat forward add "tcp:8080=$C1:7"
	expect_match "forward add" "$ERR" "no longer kept"
	expect_forwards "" --keep
	flowing tcp
}

test_settings_win_and_nothing_is_lost() {
	private_disk
	load
	succeeds xnat forward add "tcp:80=$C1" --keep
	succeeds xnat forward add "tcp:81=$C1" --keep
	load --forward "tcp:80=$C2"
	expect_match "load" "$ERR" "left out: tcp:80=$C1 overlaps tcp:80=$C2"
	expect_forwards "tcp:80=$C2 tcp:81=$C1"
	expect_forwards "tcp:80=$C1 tcp:81=$C1" --keep
	succeeds xnat forward del "tcp:80=$C1"
	expect_forwards "tcp:80=$C2 tcp:81=$C1"

	exits 1 dd if=/dev/zero of=/var/lib/filler
	expect_error 1 "cannot write $KEPT: No space" xnat forward add "tcp:82=$C1" --keep
	expect_error 1 "cannot write $KEPT: No space" xnat forward del tcp:81
	expect_forwards "tcp:80=$C2 tcp:81=$C1"
	expect_forwards "tcp:81=$C1" --keep
	rm /var/lib/filler

	echo "forward = tcp:0" >>"$KEPT"
	expect_error 1 "$KEPT:6: " xnat forward del tcp:81
	load
	expect_match "load" "$ERR" "without the kept forwards"
	sed -i '$d' "$KEPT"
	expect_forwards "tcp:81=$C1" --keep
}

test_lifetimes_across_a_reboot() {
	private_disk
	load
	succeeds xnat forward add "tcp:80=$C1,for=1h" --keep
	succeeds xnat forward add "tcp:81=$C1,for=3h" --keep
	succeeds xnat forward add "tcp:83=$C1" --keep
	succeeds xnat forward add "tcp:82=$C1,for=1" --keep
	wait_for "the monitor to forget a lease" yields = "" sed -n /tcp:82/p "$KEPT"
	succeeds xnat unload

	reboot_after 7200
	expect "the minutes left" "$LEFT" = "[[81,60],[83,0]]"
	reboot_after unknown
	expect "the minutes left with no clock" "$LEFT" = "[[81,50],[83,0]]"
}

test_each_namespace_has_its_own() {
	private_disk
	load
	succeeds xnat forward add "tcp:80=$C1" --keep
	succeeds ip netns exec G "$XNAT" load --mode tc s1 s2
	succeeds ip netns exec G "$XNAT" forward
	expect "G's forwards" "$OUT" = ""
	succeeds ip netns exec G "$XNAT" unload
	expect_error 1 "needs a name" on R unshare --mount sh -c \
		"mount -t tmpfs tmpfs /run/netns && '$XNAT' forward add tcp:81=$C1 --keep"
	expect_forwards "tcp:80=$C1"
}

test_added_to_the_former_release() {
	need_release 4
	private_disk
	serve C1
	XNAT=$OLD_XNAT load --forward "tcp:8080=$C1:7,for=10m"
	stream tcp S1 tcp "$W" dport=8080
	succeeds xnat forward add "tcp:8080=$C1:7,for=1h" --keep
	load
	expect_lifetime 8080 3600
	flowing tcp
}
