# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
#   C1 -- lan0  R  eth1 ------- isp  G -- S1
#                  =====  ESP  =====
#
# G has the address PEER, which only the tunnel reaches. It stands for another site, and
# for a roaming client whose traffic to S1 goes through R.

readonly PEER=10.8.0.2

# add_keys HOST SPI [OPTION...]
add_keys() {
	local keys="proto esp spi $2 ${*:3} mode tunnel enc cipher_null '' auth sha256 0x0123456789abcdef"
	configure "$1" "xfrm state add src $W dst $G $keys" "xfrm state add src $G dst $W $keys"
}

add_tunnel() {
	local out="tmpl src $W dst $G proto esp mode tunnel"
	local in="tmpl src $G dst $W proto esp mode tunnel"
	add_keys R 1
	add_keys G 1
	configure R "xfrm policy add dst $PEER dir out $out" \
		"xfrm policy add src $PEER dir "{in,fwd}" $in"
	configure G "address add $PEER dev lo" "link set lo up" \
		"route add default via $W src $PEER table 9" \
		"rule add iif lo to "{"$C1","$S1"}" table 9" \
		"xfrm policy add src $PEER dir out $in" "xfrm policy add dst $PEER dir in $out"
	permit input "ip protocol esp"
	permit forward "ip saddr $PEER"
}

# G's counter of leaks sees the tunnel's packets once they are decrypted.
forget_decrypted() {
	on G nft reset counter ip watch leaks >/dev/null
}

site_to_site() {
	ask C1 udp "$PEER" rounds=5
	expect_match "C1" "$ANSWER" "^G $C1:"
	ask G tcp "$C1" rounds=5
	expect_match "the peer" "$ANSWER" "^C1 $PEER:"
	forget_decrypted
}

roaming_client() {
	local protocol
	for protocol in udp tcp; do
		ask G $protocol "$S1" rounds=5
		expect_match "the peer" "$ANSWER" "^S1 $W:"
	done
}

clear_text_is_dropped() {
	configure G "xfrm policy flush"
	unanswered G udp "$C1"
	expect_match "stats" "$(xnat stats)" " wan_to_lan "
	configure R "xfrm policy flush"
	unanswered G udp "$S1"
	expect_match "stats" "$(xnat stats)" " wan_to_wan "
}

# add_xfrm_interface HOST ADDRESS NEAR-END FAR-END
add_xfrm_interface() {
	add_keys "$1" 2 if_id 7
	configure "$1" "link add xfrm0 up type xfrm dev lo if_id 7" \
		"address add $2/24 dev xfrm0" \
		"xfrm policy add src 0.0.0.0/0 dir out if_id 7 tmpl src $3 dst $4 proto esp mode tunnel" \
		"xfrm policy add src 0.0.0.0/0 dir "{in,fwd}" if_id 7 tmpl src $4 dst $3 proto esp mode tunnel"
}

xfrm_interface_is_a_wan() {
	add_xfrm_interface G 10.9.0.1 "$G" "$W"
	add_xfrm_interface R 10.9.0.2 "$W" "$G"
	configure R "route add $S1 dev xfrm0"
	succeeds xnat load lan0 xfrm0
	ask C1 tcp "$S1" rounds=5
	expect_match "C1" "$ANSWER" "^S1 10.9.0.2:"
}

scenario() {
	start_network C1
	wire R lan0 C1 eth0
	wire R eth1 G isp
	address_lan C1
	address R eth1 "$W" "$G"
	address G isp "$G"
	serve C1
	serve G
	add_tunnel
	succeeds xnat load lan0 eth1

	check "a site-to-site tunnel works both ways" site_to_site
	check "a roaming client is translated" roaming_client
	check "other flows are still offloaded" forwards_by xdp C1 "$W"
	check "the peer's address gets nowhere in clear" clear_text_is_dropped
	check "an xfrm interface can be the WAN" xfrm_interface_is_a_wan
}
