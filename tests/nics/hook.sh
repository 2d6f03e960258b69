# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Attaching to and detaching from the XDP hook of a NIC with native XDP.

# mark_link_events WORD: succeeds once `ip monitor` has logged the word.
mark_link_events() {
	board "ip link set lo alias $1 && grep -q 'alias $1' /tmp/links"
}

count_xdp_programs() {
	board bpftool -j prog show | jq 'map(select(.name | startswith("xnat_xdp"))) | length'
}

# count_in_dispatcher DEVICE: libxdp pins each one's link.
count_in_dispatcher() {
	local name

	name=$(board ip -j link show "$1" | jq -r '.[] | "dispatch-\(.ifindex)-\(.xdp.prog.id)"')
	board ls "/sys/fs/bpf/xdp/$name" | grep -c link
}

has_one_xdp_program() {
	[[ $(count_xdp_programs) == 1 ]]
}

# The kernel announces each change of a hook, with what is then attached.
reloads_in_place() {
	local monitor events

	monitor=$(board 'ip -d -o monitor link >/tmp/links 2>&1 & echo $!')
	wait_for "ip monitor" mark_link_events before
	board xnat load eth0 eth1
	wait_for "ip monitor" mark_link_events after
	events=$(board "kill $monitor && grep ': eth[01]:' /tmp/links")
	expect "changes that left a hook empty" "$(grep -vc ' xdp' <<<"$events")" = 0
	has_dispatchers
	wait_for "the former program to go" has_one_xdp_program
	forwards_by xdp udp "${public:?}"
}

# The reload dies before it takes the former program out of eth0's dispatcher. The
# monitor would repair that by itself, so it dies first.
repairs_killed_swap() {
	# shellcheck disable=SC2016 # the guest's shell expands it
	board 'kill -KILL $(pidof xnat)'
	board "probe kill-at xdp.2 /usr/bin/xnat load --trust 192.168.1.99 eth0 eth1 | tail -n 1"
	expect "programs in eth0's dispatcher" "$(count_in_dispatcher eth0)" = 2
	board xnat load eth0 eth1
	expect "programs in the dispatchers" \
		"$(count_in_dispatcher eth0) $(count_in_dispatcher eth1)" = "1 1"
	wait_for "the former programs to go" has_one_xdp_program
	forwards_by xdp udp "${public:?}"
}

# outgrows_xdp COMMAND...: virtio-net takes an MTU that its XDP does not allow.
outgrows_xdp() {
	board "xnat load eth0 eth1 && ip link set eth0 mtu 9000 &&" \
		"ip link add eth0.7 link eth0 mtu 8000 type vlan id 7"
	"$@"
	expect_json "$(board ip -j link show)" 'all(.xdp == null) and
		[.[] | select(.ifname | startswith("eth0")).mtu] == [9000, 8000]'
	board "xnat unload && ip link delete eth0.7 && ip link set eth0 mtu 1500"
}

reloads_by_tc() {
	board xnat load --trust 192.168.1.99 eth0 eth1
	forwards_by tc udp "${public:?}"
}
