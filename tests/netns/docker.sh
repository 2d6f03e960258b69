# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The rules that docs/install.md gives for a router whose FORWARD chain drops by
# default, as Docker makes it.

test_documented_rules() {
	local commands
	need iptables
	on R iptables -P FORWARD DROP
	serve C1 80
	load --forward "tcp:8080=$C1:80"
	unanswered C1 udp "$S1"
	commands=$(sed -n '/^    iptables -A FORWARD/ { s/eth0/lan0/; s/eth1/wan0/; p }' \
		"$LIB/../../../docs/install.md")
	on R sh -ec "$commands"
	await_recheck
	talk C1 tcp "$S1"
	talk S1 tcp "$W" dport=8080
	unanswered C3 udp "$S1"
}
