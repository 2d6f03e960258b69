# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The settings poll and dispatch. A veth has NAPI only with GRO or native XDP.

# shellcheck source=tests/netns/common/links.sh
source "$LIB/../common/links.sh"

readonly THREADED=threaded RPS=queues/rx-0/rps_cpus

enable_napi() {
	local device
	for device; do
		set_features R "$device" gro on
	done
}

# write_sysfs DEVICE FILE VALUE: sets it as an administrator would.
write_sysfs() {
	ip netns exec R tee "/sys/class/net/$1/$2" <<<"$3" >/dev/null
}

# expect_set FILE DEVICE...: the sysfs file is nonzero on exactly these devices.
expect_set() {
	local found
	found=$(ip netns exec R sh -c "cd /sys/class/net && grep -H '' */$1" |
		awk -F '[/:]' '$NF ~ /[1-9a-f]/ { print $1 }' | xargs)
	expect "interfaces with $1" "$found" = "${*:2}"
}

# nic NAME FIELD: from xnat status.
nic() {
	query status ".nics[] | select(.name == \"$1\").$2"
}

# with_read_only_sys ARGUMENT...: xnat, as in a container.
with_read_only_sys() {
	ip netns exec R sh -c 'mount -o remount,bind,ro /sys && exec "$@"' - "$XNAT" "$@"
}

need_two_cpus() {
	(($(getconf _NPROCESSORS_ONLN) > 1)) || skip "RPS needs two CPUs"
}

variants poll_follows_each_load "$EACH_MODE"
test_poll_follows_each_load() {
	enable_napi lan0 lan1 wan0
	load --poll lan0
	expect_set "$THREADED" lan0
	expect_match "load" "$OUT" '^poll: lan0 receives in a kernel thread'
	expect "status" "$(nic lan0 polled) $(nic wan0 polled)" = "true false"
	talk C1 udp "$S1"
	load --poll 'lan?'
	expect_set "$THREADED" lan0 lan1
	load
	expect_set "$THREADED"
	load --poll all
	expect_set "$THREADED" lan0 lan1 wan0
	succeeds xnat unload
	expect_set "$THREADED"
}

variants existing_sysfs_values_stay generic-open
test_existing_sysfs_values_stay() {
	need_two_cpus
	enable_napi lan0 lan1 wan0
	write_sysfs lan1 "$THREADED" 1
	write_sysfs lan1 "$RPS" 1
	load --poll all --dispatch deferred
	expect_set "$RPS" lan0 lan1 wan0
	expect_match "lan1" "$(nic lan1 dispatch_obstacle)" 'set already'
	succeeds xnat unload
	expect_set "$THREADED" lan1
	expect_set "$RPS" lan1
	expect_match "lan1's CPUs" "$(ip netns exec R cat "/sys/class/net/lan1/$RPS")" '^[0,]*1$'
}

quick napi_that_comes_with_native_xdp
test_napi_that_comes_with_native_xdp() {
	load --poll all
	expect_set "$THREADED" lan0 lan1 wan0
	MODE=generic load --poll all
	expect_set "$THREADED"
	expect_match "lan0" "$(nic lan0 poll_obstacle)" 'no NAPI'
	load --poll lan0
	succeeds xnat unload
	expect_set "$THREADED"
}

variants lower_devices_of_a_bridge generic-open tc-open
test_lower_devices_of_a_bridge() {
	need_two_cpus
	build_bridge
	enable_napi lan0 lan1 wan0
	load --poll br0 --dispatch deferred
	expect_set "$THREADED" lan0 lan1
	expect "lan0's attachment" "$(xdp_mode lan0)" = "$MODE"
	# XDP takes a bridged host once the monitor has seen it.
	retry talk C1 udp "$S1"

	cable R lan2 SW spare
	enable_napi lan2
	configure R "link set lan2 master br0 up" "link set lan1 nomaster"
	retry expect_set "$THREADED" lan0 lan2
	retry expect_set "$RPS" lan0 lan2 wan0
	load --poll lan2
	expect_set "$THREADED" lan2
	expect_set "$RPS"
	load
	expect_set "$THREADED"
	load --poll br0 --dispatch deferred
	succeeds xnat unload
	expect_set "$THREADED"
	expect_set "$RPS"
}

variants failed_load_changes_nothing generic-open tc-open
test_failed_load_changes_nothing() {
	local again=(xnat load --mode "$MODE" "${INTERFACES[@]}")
	enable_napi lan0 lan1
	refused 1 'wan0 has no NIC with NAPI' "${again[@]}" --poll lan0,wan0 --dispatch deferred
	refused 1 'eth9 is not a LAN' "${again[@]}" --poll lan0,eth9
	expect_set "$THREADED"
	expect_set "$RPS"

	load --poll lan1
	exits 1 "${again[@]}" --poll lan0,wan0
	expect_set "$THREADED" lan1
	talk C1 udp "$S1"
	succeeds xnat unload
	expect_set "$THREADED"
}

variants unusable_sysfs generic-open
test_unusable_sysfs() {
	local arguments=(load --mode "$MODE" "${INTERFACES[@]}") index
	enable_napi lan0
	refused 1 'read-only' with_read_only_sys "${arguments[@]}" --poll lan0

	# Another namespace gets a device with the same name and index. Only its MAC
	# address differs.
	index=$(on R ip -json link show lan0 | jq '.[].ifindex')
	ip netns add twin
	configure twin "link add lan0 index $index up type veth peer other index 999"
	set_features twin lan0 gro on
	refused 1 "another network namespace's" ip netns exec twin \
		nsenter --net=/run/netns/R "$XNAT" "${arguments[@]}" --poll lan0
	expect "the other lan0" "$(ip netns exec twin cat /sys/class/net/lan0/threaded)" -eq 0

	succeeds with_read_only_sys "${arguments[@]}"
	load --poll lan0
	exits 1 with_read_only_sys "${arguments[@]}"
	expect "the setting" "$(xnat showconf | grep ^poll)" = "poll = lan0"
}

test_deferred_says_where_it_does_nothing() {
	need_two_cpus
	refused 2 'runs before RPS' xnat load --mode native --dispatch deferred lan0 wan0
	MODE=auto load --dispatch deferred
	expect_match "load" "$OUT" '^dispatch: lan0 .*native XDP'
	expect_set "$RPS"

	configure R "link add lan2 numrxqueues 2 numtxqueues 2 type veth peer spare numtxqueues 2"
	MODE=tc load --dispatch deferred lan2
	expect_match "lan2" "$(nic lan2 dispatch_obstacle)" 'several queues'
	expect "status" "$(nic lan0 dispatch) $(nic lan2 dispatch)" = "deferred direct"
	expect_set "$RPS" lan0 lan1 wan0
}

# send_numbered NAME: 32 flows from CPU 0, each frame with a higher IP id than
# the one before. With GRO off, G counts a frame on the CPU that R sent it from.
send_numbered() {
	count "$1" G "udp dport 9 meta cpu != 0"
	capture "$1" G 640 "udp dst port 9"
	start_measuring
	(
		taskset -pc 0 "$BASHPID" >/dev/null
		frame C1 "dst=$VOID" dport=9 flows=32 rounds=20 ids=640 gap=20
	)
	captured "$1" -v
	expect_offloaded 500 140
	expect "frames in their flow's order" "$(awk '
		$1 == "IP" { sub(/.* id /, ""); id = $1 + 0; next }
		id > last[$1] { last[$1] = id; ordered++ }
		END { print ordered }' <<<"$OUT")" -eq 640
}

variants deferred_spreads_flows_in_order generic-open tc-open
test_deferred_spreads_flows_in_order() {
	need_two_cpus
	set_features G isp gro off
	drain
	load
	send_numbered direct
	expect "frames off CPU 0, directly" "$(counted direct)" -eq 0

	load --dispatch deferred
	send_numbered deferred
	expect "frames off CPU 0" "$(counted deferred)" -ge 20
	expect "frames of split flows" "$(($(counted deferred) % 20))" -eq 0
	(($(getconf _NPROCESSORS_ONLN) > 2)) ||
		expect "frames off CPU 0" "$(counted deferred)" -lt 640
}
