# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
#  C1 192.168.1.10 --+                                        +-- S1 198.51.100.10
#                    SW -- lan0 +---+ W             .1 +---+ -+
#  C2 192.168.1.11 --+       .1 | R | wan0 ------- isp | G |
#                               |   |  203.0.113.0/24  +---+ -+
#  C3 192.168.2.10 ------- lan1 +---+                         +-- S2 192.0.2.10
#                            .1
#
# Each box is a network namespace and each line a veth pair. A host's interface
# is eth0; SW is a bridge. R has addresses and routes, and nothing else prepared.
# G has no route to the LANs, and silently discards what is sent to VOID.
#
# The links behave like wires: checksums are finished before a frame is sent,
# and R's neighbours have GRO on, without which veth cannot take XDP's frames.

# shellcheck disable=SC2034 # For the topics.
readonly C1=192.168.1.10 C2=192.168.1.11 C3=192.168.2.10 \
	R_LAN0=192.168.1.1 R_LAN1=192.168.2.1 W=203.0.113.2 G=203.0.113.1 \
	S1=198.51.100.10 S2=192.0.2.10 VOID=198.18.0.1
readonly HOSTS=(C1 C2 C3 SW R G S1 S2)
# MAC addresses, indexed by host name or, for R, by interface name.
declare -rA MAC=(
	[C1]=02:00:00:00:01:10 [C2]=02:00:00:00:01:11 [C3]=02:00:00:00:02:10
	[lan0]=02:00:00:00:01:01 [lan1]=02:00:00:00:02:01
	[wan0]=02:00:00:00:03:02 [G]=02:00:00:00:03:01
)

# add_host NAME: makes a namespace. It sets the sysctls that would otherwise be
# inherited from the machine, and turns IPv6 off so that the only packets are those
# that a case sends.
add_host() {
	ip netns add "$1"
	on "$1" sysctl -qew net.ipv4.ip_forward=0 net.ipv4.icmp_ratelimit=0 \
		net.ipv4.conf.{all,default}.rp_filter=0 \
		net.ipv6.conf.{all,default}.disable_ipv6=1 \
		net.bridge.bridge-nf-call-iptables=0
}

# configure HOST COMMAND...: each is a line for ip(8).
configure() {
	printf '%s\n' "${@:2}" | on "$1" ip -batch -
}

# set_features HOST DEVICE FEATURE on|off...
set_features() {
	on "$1" ethtool -K "${@:2}" >/dev/null
}

# cable HOST DEVICE HOST DEVICE
cable() {
	local near=${MAC[$1]-${MAC[$2]-}} far=${MAC[$3]-${MAC[$4]-}}
	ip link add "$2" netns "$1" ${near:+address "$near"} type veth \
		peer "$4" netns "$3" ${far:+address "$far"}
	set_features "$1" "$2" tx off
	set_features "$3" "$4" tx off
}

# address HOST DEVICE ADDRESS [GATEWAY]
address() {
	configure "$1" "link set lo up" "address add $3/24 dev $2" \
		"link set $2 up" ${4:+"route add default via $4"}
}

# Makes the link between R and G, as a PPP dial would: R's end has no address.
plug_wan() {
	cable R wan0 G isp
	set_features G isp gro on
	address G isp "$G"
	watch_wan isp
	configure R "link set wan0 up"
}

# address_wan ADDRESS
address_wan() {
	address R wan0 "$1" "$G"
}

build_lans() {
	cable C1 eth0 SW c1
	cable C2 eth0 SW c2
	cable R lan0 SW uplink
	cable R lan1 C3 eth0
	set_features SW uplink gro on
	set_features C3 eth0 gro on
	configure SW "link add switch up type bridge mcast_snooping 0" \
		"link set "{c1,c2,uplink}" master switch up"
	address R lan0 "$R_LAN0"
	address R lan1 "$R_LAN1"
	address C1 eth0 "$C1" "$R_LAN0"
	address C2 eth0 "$C2" "$R_LAN0"
	address C3 eth0 "$C3" "$R_LAN1"
}

build_internet() {
	cable G s1 S1 eth0
	cable G s2 S2 eth0
	address G s1 "${S1%.*}.1"
	address G s2 "${S2%.*}.1"
	address S1 eth0 "$S1" "${S1%.*}.1"
	address S2 eth0 "$S2" "${S2%.*}.1"
	configure G "route add blackhole $VOID"
	tune G ipv4.ip_forward=1
}

# The kernel can take a second to notice a carrier, and drops frames till then.
links_are_up() {
	local host
	for host; do
		[[ $(on "$host" ip link show up) != *"state "*DOWN* ]] || return
	done
}

build_topology() {
	local host
	for host in "${HOSTS[@]}"; do
		add_host "$host"
	done
	build_lans
	build_internet
	plug_wan
	address_wan "$W"
	wait_for "the links" links_are_up "${HOSTS[@]}"
}

# Restores veth's default offload features on every link toward R and from it. The
# last link to C1, C2, S1 and S2 still computes checksums, because a host does not
# verify an unfinished one.
default_offloads() {
	local end
	for end in {C1,C2,C3,S1,S2}:eth0 SW:uplink G:isp R:{lan0,lan1,wan0}; do
		set_features "${end%:*}" "${end#*:}" tx on gro off
	done
}

# Lets the WAN reach the LANs directly, as routing without NAT needs.
route_lans_from_wan() {
	configure G "route add 192.168.0.0/16 via $W"
}
