# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# NICs that strip VLAN tags unless they are told not to.

# rxvlan_is ETH0 ETH1
rxvlan_is() {
	expect "rxvlan" "$(board 'ethtool -k eth0; ethtool -k eth1' |
		sed -n 's/^rx-vlan-offload: //p' | xargs)" = "$*"
}

rxvlan_goes_off_only_for_xdp() {
	board ip link add eth1.7 link eth1 up type vlan id 7
	expect_no_match "load" "$(board 'xnat load eth0 eth1.7 2>&1')" rxvlan
	rxvlan_is on on
	expect_match "load" "$(board 'xnat load --mode generic eth0 eth1.7 2>&1')" \
		'turned off rxvlan on eth1 '
	rxvlan_is on off
	board "xnat unload && ip link delete eth1.7"
	rxvlan_is on on
}
