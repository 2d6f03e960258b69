# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The emulated board between two network namespaces. Source it from the top of
# the tree, call start_board, then use `board`, `lan` and `wan`.
#
#        lan                         board                        wan
#   192.168.1.10-13 --- eth0 192.168.1.1 | 203.0.113.1 eth1 --- 203.0.113.2
#                                                               198.51.100.7
#
# The server's second address lies behind the board's default route. The WAN has
# a route to the LAN, so a packet that escaped translation would be answered,
# and the answer would give it away.

. tests/lib/assert.sh
. tests/lib/runner.sh

lan_ns=xnat-board-$$-lan wan_ns=xnat-board-$$-wan
client=192.168.1.10 public=203.0.113.1 server=198.51.100.7
udp_flows=build/tests/board/udp-flows
# Seconds of the host's time, enough for a busy machine.
PATIENCE=${PATIENCE:-120}
children=() tap_flags=()

lan() { ip netns exec "$lan_ns" "$@"; }
wan() { ip netns exec "$wan_ns" "$@"; }

# Prints why the board cannot be built here, if so.
cannot_build() {
	first_missing board make i686-linux-gnu-gcc i686-linux-gnu-objdump || true
}

# Prints why the board cannot be started here, if so.
cannot_start() {
	first_missing board qemu-system-i386 cpio modprobe ip ss ping socat jq && return
	if ! unshare --net ip tuntap add mode tap 2>/dev/null; then
		echo "namespaces and taps need root and /dev/net/tun"
	else
		cannot_build
	fi
}

# board COMMAND...: runs a line of shell there; see tests/board/agent.
board() {
	local line

	[[ ! -e $work/lost ]] || fail "the board no longer answers"
	echo "$*" >&"$to_board"
	while IFS= read -r -t "$PATIENCE" -u "$from_board" line; do
		case $line in
		"out "*) printf '%s\n' "${line#out }" ;;
		"err "*) printf '%s\n' "${line#err }" >&2 ;;
		"end "*) return "${line#end }" ;;
		esac
	done
	touch "$work/lost"
	cat "$work/boot.log" >&2
	tail -n 20 "$work/console" >&2
	fail "the board did not finish: $*"
}

# boot_board BOOT_OPTION...
boot_board() {
	local greeting

	lan ip tuntap add lan0 mode tap "${tap_flags[@]}"
	lan ip tuntap add wan0 mode tap "${tap_flags[@]}"
	mkfifo "$work/in" "$work/out"
	# Held open for reading too, so that a dead board raises no SIGPIPE.
	exec {to_board}<>"$work/in"
	ip netns exec "$lan_ns" scripts/board/boot --lan tap:lan0 --wan tap:wan0 \
		--console "$work/console" --timeout 2400 "$@" tests/board/agent \
		<"$work/in" >"$work/out" 2>"$work/boot.log" &
	children+=($!)
	exec {from_board}<"$work/out"
	read -r -t "$PATIENCE" -u "$from_board" greeting || true
	[[ $greeting == ready ]] ||
		fail "the board did not boot: $greeting $(<"$work/boot.log")"
	# QEMU keeps hold of a tap that moves.
	lan ip link set wan0 netns "$wan_ns"
}

configure_network() {
	local host

	for host in 10 11 12 13; do
		lan ip address add 192.168.1.$host/24 dev lan0
	done
	lan ip link set lan0 up
	lan ip route add default via 192.168.1.1 src $client

	wan ip address add 203.0.113.2/24 dev wan0
	wan ip address add $server/32 dev wan0
	wan ip link set wan0 up
	wan ip route add 192.168.1.0/24 via $public

	board "ip address add 192.168.1.1/24 dev eth0 && ip link set eth0 up &&" \
		"ip address add $public/24 dev eth1 && ip link set eth1 up &&" \
		"ip route add default via 203.0.113.2"
	wait_for "the board's LAN link" lan ping -c 1 -W 1 192.168.1.1 >/dev/null
	wait_for "the board's WAN link" wan ping -c 1 -W 1 $public >/dev/null
}

serve() {
	ip netns exec "$wan_ns" "$@" &
	children+=($!)
}

servers_listen() {
	[[ $(wan ss -Hltun | wc -l) == 2 ]]
}

# Both servers say who called. The TCP one then echoes what it is sent.
start_servers() {
	serve $udp_flows serve $server 7000
	# shellcheck disable=SC2016 # socat's shell expands it
	serve socat -t "$PATIENCE" TCP4-LISTEN:7000,bind=$server,fork \
		SYSTEM:'echo $SOCAT_PEERADDR; exec cat'
	wait_for "the servers" servers_listen
}

# start_board BOOT_OPTION...
start_board() {
	ip netns add "$lan_ns"
	ip netns add "$wan_ns"
	boot_board "$@"
	configure_network
	start_servers
}

# Another can then be started.
stop_board() {
	local ns

	if ((${#children[@]})); then
		kill "${children[@]}" 2>/dev/null || true
		wait "${children[@]}" || true
	fi
	for ns in "$lan_ns" "$wan_ns"; do
		[[ -e /run/netns/$ns ]] || continue
		# A server's child outlives it if an unload has cut its connection.
		ip netns pids "$ns" | xargs -r kill 2>/dev/null || true
		ip netns delete "$ns"
	done
	children=()
	rm -rf "${work:?}"/*
}

clean_up() {
	stop_board
	rm -rf "$work"
}

# open_flows COUNT: from four hosts at once, COUNT a multiple of four. The same
# COUNT uses the same tuples again. Prints what the server saw of each.
open_flows() {
	local host asker askers=() status=0 each=$(($1 / 4))

	for host in 0 1 2 3; do
		lan $udp_flows ask $server 7000 192.168.1.1$host \
			$((10000 + host * each)) $each 1 >"$work/answers.$host" &
		askers+=($!)
	done
	for asker in "${askers[@]}"; do
		wait "$asker" || status=1
	done
	cat "$work"/answers.?
	return $status
}

PATH=$PATH:/usr/sbin:/sbin
work=$(mktemp -d)
trap clean_up EXIT
