# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# PPPoE between R's pppd and a pppoe-server. Sessions outlive a check.

# serve_pppoe HOST DEVICE...: each session gets the next address of 100.64.0.0/24.
serve_pppoe() {
	local devices=("${@:2}")
	PPPOE_HOST=$1
	printf '%s\n' noauth +ipv6 noccp "lcp-echo-interval 1" \
		"logfile $WORK/server-log" >"$WORK/server-options"
	spawn pppoe-server "$1" /usr/sbin/pppoe-server -F "${devices[@]/#/-I}" \
		-L 100.64.0.1 -R 100.64.0.2 -O "$WORK/server-options"
}

# ppp_address NAME: R's.
ppp_address() {
	[[ $(on R ip -4 address show "$1" 2>&1) =~ inet\ ([0-9.]+) ]] && echo "${BASH_REMATCH[1]}"
}

# far_end NAME: the server's interface for the session.
far_end() {
	[[ $(on "$PPPOE_HOST" ip route get "$(ppp_address "$1")") =~ dev\ (ppp[0-9]+) ]] &&
		echo "${BASH_REMATCH[1]}"
}

# dial UNIT DEVICE [OPTION...]: makes pppUNIT. With `debug` given twice, pppd logs
# the LCP echoes.
dial() {
	spawn "ppp$1" R /usr/sbin/pppd plugin /etc/ppp/plugins/rp-pppoe.so "nic-$2" \
		unit "$1" nodetach noauth noipdefault noccp +ipv6 debug debug "${@:3}"
	echo "${PIDS[ppp$1]}" >"$WORK/ppp$1.pid"
	unset "PIDS[ppp$1]"
	(await_output "ppp$1" "remote IP address") ||
		fail "$(tail "$WORK"/{"ppp$1",pppoe-server,server-log})"
	wait_for "the far end of ppp$1" yields != "" far_end "ppp$1"
}

# hang_up NAME
hang_up() {
	kill "$(<"$WORK/$1.pid")"
	await_output "$1" "Connection terminated"
	wait_for "$1 to go" on R test ! -e "/proc/sys/net/ipv4/conf/$1"
}
