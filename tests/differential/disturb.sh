# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The steps that disturb a running router. From a change of a link, an address or a
# route until `catch_up`, a scenario only blurts.

step_pause_monitor() {
	! with_xnat || kill -STOP "$(monitors)"
}

step_resume_monitor() {
	! with_xnat || kill -CONT "$(monitors)"
}

is_attached() {
	[[ $(xdp_mode "$1") == "$MODE" && $(tc_programs "$1" egress) ]]
}

# catch_up DEVICE: waits until xnat is on the device, and knows wan0's address.
step_catch_up() {
	with_xnat || return 0
	step_resume_monitor
	wait_for "xnat on $1" is_attached "$1"
	wait_for "xnat to see $WAN_ADDRESS" yields = "$WAN_ADDRESS" interface wan0 address
}

has_no_masqueraded_flows() {
	local flows
	flows=$(on R conntrack -L --src-nat --reply-dst "$WAN_ADDRESS" 2>/dev/null)
	[[ -z $flows ]]
}

# masquerade forgets the flows of a lost link or address a moment later, in a worker.
await_conntrack() {
	with_xnat || wait_for "conntrack to forget wan0" has_no_masqueraded_flows
}

restore_wan() {
	address_wan "$WAN_ADDRESS"
	[[ ! $HAS_MODEM ]] || step_modem
	wait_for "the links" links_are_up R G
}

step_remake_wan() {
	configure R "link delete wan0"
	await_conntrack
	plug_wan
	[[ ! $WAN_MTU ]] || step_wan_mtu "$WAN_MTU"
	restore_wan
}

step_flap_wan() {
	configure R "link set wan0 down"
	await_conntrack
	configure R "link set wan0 up" "route add default via $G"
	wait_for "the links" links_are_up R G
}

# renumber_wan N: wan0 loses its addresses, and gets host N of its subnet. That may be
# the one it had, as when some DHCP clients renew a lease.
step_renumber_wan() {
	configure R "address flush dev wan0"
	await_conntrack
	WAN_ADDRESS=${W%.*}.$1
	restore_wan
	traffic host W "address=$WAN_ADDRESS"
}

step_remake_lan() {
	configure R "link delete lan1"
	cable R lan1 C3 eth0
	set_features C3 eth0 gro on
	address R lan1 "$R_LAN1"
	address C3 eth0 "$C3" "$R_LAN1"
	wait_for "the links" links_are_up R C3
}

# replace_gateway NN: G's MAC address now ends so.
step_replace_gateway() {
	configure G "link set isp address ${MAC[G]%:*}:$1"
	step_flush_neighbours
}

# age PROTOCOL PORT: conntrack's entry for a flow from that port of C1 expires, as it
# does only if the flow bypasses netfilter. A trusted flow never had one, and without
# a stateful firewall there may be no conntrack.
step_age() {
	with_xnat && [[ $FIREWALL == stateful && ${SETTINGS[*]} != *--trust* ]] || return 0
	succeeds on R conntrack -D -p "$1" -s "$C1" --sport "$2"
}

# route HOST W|W2: R now reaches the host through that WAN.
step_route() {
	if [[ $2 == W ]]; then
		configure R "route replace ${!1} via $G"
	else
		configure R "route replace ${!1} via $G2"
	fi
	# intended.sed says why.
	with_xnat || on R conntrack -D -p udp -d "${!1}" &>/dev/null || true
}

# unrelated_route N
step_unrelated_route() {
	configure R "route replace 198.19.$1.0/24 via $G"
}

step_flush_neighbours() {
	configure R "neighbour flush all"
}

step_reload() {
	! with_xnat || start_xnat
}
