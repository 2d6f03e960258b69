# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The monitor follows the routes that set an MTU or name a gateway. It lists the routes
# only when one of those may have changed, because a router may have a million.

trace_monitor() {
	need strace
	spawn trace R strace -p "$(monitor_pid)" -e trace=sendmsg,recvmsg,poll,ppoll
	await_output trace attached
}

listings() {
	output trace | grep -c 'sendmsg.*RTM_GETROUTE.*NLM_F_DUMP' || true
}

# Whether the monitor has read of that prefix, and then found nothing more to do.
rests_after() {
	output trace | sed -n "/recvmsg.*\"$1\"/,\$p" | grep 'poll(.*Timeout' >/dev/null
}

# settle ADDRESS: makes one more change, of a route to it, and waits for the monitor.
settle() {
	configure R "route add $1 via $G"
	wait_for "the monitor to rest" rests_after "$1"
}

test_unrelated_changes_list_no_routes() {
	local before
	configure R "address add 192.0.0.2/29 dev wan0" "route add $S1 via $G mtu 1400" \
		"link add spare type veth" "nexthop add id 7 via $G dev wan0"
	load
	trace_monitor
	settle 10.0.0.1
	before=$(listings)
	configure R "route add 10.1."{0..255}".0/24 via $G"
	configure R "route replace 10.1.0.0/24 via $C3" "route delete 10.1.1.0/24" \
		"link set spare up" "address add 172.16.0.1/24 dev spare" \
		"address flush dev spare" "nexthop delete id 7"
	settle 10.0.0.2
	expect "listings of the routes" "$(listings)" -eq "$before"
	configure R "route replace $S1 via $G mtu 1300"
	wait_for "a listing" yields -gt "$before" listings
}

# clamps_to MSS: a SYN from C1 gets that MSS on its way to S1.
clamps_to() {
	local before
	count "mss$1" G "tcp flags syn tcp option maxseg size $1"
	before=$(counted "mss$1")
	frame C1 proto=tcp flags=S mss=1460 "sport=$((10000 + RANDOM))"
	drain
	expect "SYNs with an MSS of $1" "$(counted "mss$1")" -gt "$before"
}

# gives_way_to COMMAND...: a route to S1's subnet sets an MTU until those commands.
gives_way_to() {
	retry clamps_to 1360
	configure R "$@"
	retry clamps_to 1460
}

test_mtu_goes_with_its_route() {
	local subnet=${S1%.*}.0/24
	local route="route add $subnet via $G mtu 1400"
	load
	configure R "$route"
	gives_way_to "route add $S1 via $G"
	configure R "route delete $S1"
	gives_way_to "route replace $subnet via $C3" "route delete $subnet"
	configure R "$route"
	gives_way_to "route replace blackhole $subnet" "route delete $subnet"
	# The kernel removes the rest with no event.
	configure R "address add 172.16.0.1/32 dev lo" "$route src 172.16.0.1"
	gives_way_to "address delete 172.16.0.1/32 dev lo"
	configure R "nexthop add id 7 via $G dev wan0" "route add $subnet nhid 7 mtu 1400"
	gives_way_to "nexthop delete id 7"
}
