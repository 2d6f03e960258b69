# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # play and disturb.sh read the variables.
#
# The steps that come before any traffic. They vary the network that
# tests/netns/lib/topology.sh draws, and give R its rules.
#
# Beside that network's hosts, a scenario can name LAN, W and W2, which are R's addresses
# on lan0, wan0 and wan1, and M, a modem in a second subnet on wan0.

readonly W2=100.64.0.2 G2=100.64.0.1 MODEM=10.9.9.1 R_MODEM=10.9.9.2
FIREWALL=open
LANS=(lan0 lan1) WANS=(wan0) SETTINGS=()
WAN_ADDRESS=$W WAN_MTU='' HAS_MODEM='' OFFLOADS=''

name_hosts() {
	local host
	for host in C1 C2 C3 S1 S2; do
		traffic host "$host" "address=${!host}"
	done
	traffic host R address=0.0.0.0
	traffic host LAN netns=R "address=$R_LAN0"
	traffic host W netns=R "address=$W"
	traffic host W2 netns=R "address=$W2"
	traffic host M netns=G "address=$MODEM"
}

step_one_lan() {
	configure R "link delete lan1"
	LANS=("${LANS[0]}")
}

step_bridged_lan() {
	configure R "address flush dev lan0" "link add br0 type bridge mcast_snooping 0" \
		"link set lan0 master br0"
	address R br0 "$R_LAN0"
	LANS[0]=br0
}

# S2 is then reached through it.
step_second_wan() {
	cable R wan1 G isp1
	set_features G isp1 gro on
	address G isp1 "$G2"
	address R wan1 "$W2"
	watch_wan isp1
	configure R "route add $S2 via $G2"
	WANS+=(wan1)
}

# wan_mtu BYTES
step_wan_mtu() {
	WAN_MTU=$1
	configure R "link set wan0 mtu $1"
	configure G "link set isp mtu $1"
}

# far_mtu BYTES: from G to S2. Only ICMP errors tell anyone of it.
step_far_mtu() {
	configure G "route add $S2 dev s2 mtu lock $1"
}

step_modem() {
	HAS_MODEM=yes
	configure R "address add $R_MODEM/24 dev wan0"
	configure G "address replace $MODEM/24 dev isp"
}

step_offloads() {
	OFFLOADS=yes
	default_offloads
}

step_stateful_firewall() {
	FIREWALL=stateful
	load_firewall
	permit input 'iifname "br0"'
	permit forward 'iifname "br0"'
	permit forward "ct status dnat"
	! with_xnat || permit_marked
}

# rule HOOK RULE...: an nftables rule ahead of the firewall, in which a host's name
# stands for its address.
step_rule() {
	local word rule=()
	for word in "${@:2}"; do
		[[ $word != [CS][1-3] ]] || word=${!word}
		rule+=("$word")
	done
	rules R <<<"table ip scenario {
		chain $1 { type filter hook $1 priority mangle; ${rule[*]}; }
	}"
}

# dnat PORT HOST PORT: a port forward for TCP and UDP, which netfilter makes even
# beside xnat.
step_dnat() {
	dnat "meta l4proto { tcp, udp } th dport $1 dnat to ${!2}:$3"
}

# forward PORT HOST PORT: one that xnat makes, if it is there.
step_forward() {
	if with_xnat; then
		SETTINGS+=(--forward "tcp:$1=${!2}:$3" --forward "udp:$1=${!2}:$3")
	else
		step_dnat "$@"
	fi
}

# setting OPTION...: for xnat load.
step_setting() {
	SETTINGS+=("$@")
}

# The second rule is for hairpins.
start_masquerade() {
	rules R <<-EOF
		table ip nat {
			chain postrouting {
				type nat hook postrouting priority srcnat
				oifname "wan*" masquerade
				ip saddr 192.168.0.0/16 ct status dnat masquerade
			}
		}
	EOF
	tune R ipv4.ip_forward=1 netfilter.nf_conntrack_{udp,icmp}_timeout=300
}

start_xnat() {
	local name
	use_interfaces
	for name in "${LANS[@]}"; do
		INTERFACES+=(--lan "$name")
	done
	for name in "${WANS[@]}"; do
		INTERFACES+=(--wan "$name")
	done
	load --max-flows 4096 "${SETTINGS[@]}"
}

step_start() {
	wait_for "the links" links_are_up R G
	if with_xnat; then start_xnat; else start_masquerade; fi
}
