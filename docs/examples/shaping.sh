#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Usage: shaping.sh WAN UPLOAD DOWNLOAD      as in: shaping.sh ppp0 9mbit 48mbit
#        shaping.sh WAN off
#
# Shapes a WAN with cake, before or after `xnat load`. Choose rates a little
# below the line's speed. Run the script again to change them, and whenever the
# WAN interface is recreated. For PPP, run it from /etc/ppp/ip-up.d.
#
# Download shaping must see every packet, so xnat stops offloading new flows.
# Flows that are already offloaded stay unshaped until they end, or until you
# run `xnat recheck`.
set -eu

if [ $# -ne 3 ] && [ "$#:${2-}" != 2:off ]; then
	echo "usage: $0 WAN UPLOAD DOWNLOAD | WAN off" >&2
	exit 2
fi
wan=$1
ifb=$(printf %.15s "ifb-$wan")
# Run after xnat, which must translate first and may be a filter with priority 1.
priority=10

tc filter delete dev "$wan" ingress priority $priority 2>/dev/null || true
if [ "$2" = off ]; then
	tc qdisc delete dev "$wan" root
	ip link delete "$ifb"
	exit
fi

tc qdisc replace dev "$wan" root cake bandwidth "$2"

ip link show "$ifb" >/dev/null 2>&1 || ip link add "$ifb" type ifb
ip link set "$ifb" up
# The ifb sees the LAN's addresses, so cake can share the line among its hosts.
tc qdisc replace dev "$ifb" root cake bandwidth "$3" ingress dual-dsthost

# Before Linux 6.6 xnat needs clsact: the `ingress` qdisc has no egress filters.
tc qdisc replace dev "$wan" clsact
tc filter add dev "$wan" ingress priority $priority matchall \
	action mirred egress redirect dev "$ifb"
