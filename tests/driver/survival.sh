# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What the patched driver must survive. Each event meets traffic in both
# directions, and shows that it took place.
: "${pins:?}"

# survives COMMAND...: a quarter of the traffic goes through the kernel, unless
# $actions says otherwise. Frames may be lost meanwhile, but none afterwards.
survives() {
	start_traffic "${actions-redirect,redirect,redirect,pass}"
	flows frames
	"$@"
	flows frames
	stop_traffic
	assert_intact
	forwards "${sizes-60-1514}"
}

pull_cables() {
	local nic

	for nic in eth0 eth1; do
		set_link $nic false
		wait_for "$nic's carrier to go" reads /sys/class/net/$nic/carrier 0
		set_link $nic true
		flows frames
	done
}

case_cable() {
	survives pull_cables
}

cycle_ports() {
	local nic

	for nic in eth0 eth1; do
		board ip link set $nic down
		port_up $nic
		flows frames
	done
}

case_down_and_up() {
	survives cycle_ports
}

# close_while_held NIC: eth1 hangs with its ring full of eth0's pages. Fails if the
# host was so slow that the transmit timeout came first.
close_while_held() {
	local timeouts

	model eth1 counters=0 tx-hung=1
	eventually 'eth1_tx_queue_ns > 3000000 || eth1_resets'
	board ip link set "$1" down || fail "$1 did not close"
	sample
	timeouts=${eth1_resets:?}
	port_up "$1" || fail "$1 did not open"
	flows frames
	((timeouts == 0))
}

close_either_while_held() {
	local before

	before=$(traced page_pool_release 'inflight=[1-9]')
	wait_for "eth0 to close before the timeout" close_while_held eth0
	(($(traced page_pool_release 'inflight=[1-9]') > before)) ||
		fail "eth0's pool had no page in flight"
	wait_for "eth1 to close before the timeout" close_while_held eth1
	wait_for "the closed pools to go" pools_alive 2
}

case_down_with_pages_held() {
	survives close_either_while_held
}

detach_and_attach() {
	for _ in 1 2 3; do
		detach eth0 eth1
		flows routed
		attach eth0 eth1
		# This one replaces a program.
		attach eth0 eth1
		flows frames
	done
}

case_attach_and_detach() {
	actions=redirect survives detach_and_attach
}

set_mtu() {
	board "ip link set eth0 mtu $1 && ip link set eth1 mtu $1"
}

case_mtu() {
	sizes=2038 survives set_mtu 2024
	clear_counters
	sizes=1514 survives set_mtu 1500
}

hang() {
	model eth1 tx-hung=1
	eventually 'eth1_resets'
	logged 'eth1: Transmit timed out'
}

case_timeout_of_xdp() {
	actions=redirect survives hang
}

# Fails if the host was so slow that the timeout came before the cable was out.
hang_unplugged() {
	model eth1 counters=0 tx-hung=1
	eventually 'eth1_tx_queue_ns > 3000000 || eth1_resets'
	set_link eth1 false
	wait_for "eth1's carrier to go" reads /sys/class/net/eth1/carrier 0
	holds '!eth1_resets' || { set_link eth1 true && flows frames && return 1; }
}

# A chip may hold its frames while it has no link.
hang_until_plugged() {
	wait_for "eth1 to lose its link before the timeout" hang_unplugged
	board sleep 3
	assert '!eth1_resets'
	set_link eth1 true
	eventually 'eth1_resets'
}

case_timeout_needs_link() {
	actions=redirect survives hang_until_plugged
}

hang_with_stack() {
	hang
	flows routed
}

case_timeout_of_stack() {
	survives hang_with_stack
}

corrupt_frames() {
	counts eth1 tx_fifo_errors 100 model eth1 tx-errors=100
	counts eth0 rx_crc_errors 100 model eth0 rx-errors=100
}

case_errors() {
	survives corrupt_frames
}

overrun() {
	local before

	before=$(statistic eth0 rx_missed_errors)
	model eth0 burst=128 period=32000000 counters=0
	eventually 'eth0_rx_missed > 300'
	model eth0 burst=8 period=4000000
	(($(statistic eth0 rx_missed_errors) > before)) || fail "the driver counted none"
}

case_overrun() {
	survives overrun
}

# On a slow host the frame may be lost to an overrun.
locks_up() {
	send eth0 redirect 1 1600
	holds eth0_resets
}

send_oversize() {
	model eth0 counters=0
	wait_for "the receiver's reset" locks_up
	logged 'eth0: Oversized'
}

case_oversize_frame() {
	survives send_oversize
}

reset_phys() {
	model eth0 phy-reset=1
	model eth1 phy-reset=1
	logged 'eth0: possible phy reset'
	logged 'eth1: possible phy reset'
}

case_phy_reset() {
	survives reset_phys
}

# A thread can be preempted where a softirq cannot, and runs on any CPU.
disturb_napi_threads() {
	board "echo 1 | tee /sys/class/net/eth?/threaded && ps | grep '[n]api/eth1'"
	flows frames
	cycle_ports
	set_mtu 1600
	set_mtu 1500
	send_oversize
	board "echo 0 | tee /sys/class/net/eth?/threaded"
}

case_threaded() {
	survives disturb_napi_threads
}

# fail_allocations FUNCTION RESULT EVERY FAILURES
fail_allocations() {
	fail_calls "$1" "$2" "$3"
	wait_for "$4 failures of $1" has_failed "$4"
	(($3 == 1)) || flows frames
	stop_failing
	flows frames
}

fail_each_allocation() {
	fail_allocations page_pool_alloc_pages 0 3 100
	fail_allocations page_pool_alloc_pages 0 1 100
	logged 'going OOM'
	fail_allocations napi_build_skb 0 2 100
	fail_allocations dma_map_page_attrs -1 5 100
}

case_failed_allocations() {
	survives fail_each_allocation
}

# cannot_open FUNCTION RESULT
cannot_open() {
	fail_calls "$1" "$2" 1
	if board ip link set eth0 up; then
		fail "eth0 opened without $1"
	fi
	expect "failures of $1" "$(failures)" = 1
	stop_failing
}

open_without_memory() {
	local enomem=-12

	board ip link set eth0 down
	cannot_open page_pool_create $enomem
	cannot_open xdp_rxq_info_reg_mem_model $enomem
	cannot_open dma_alloc_attrs 0
	# With no page it opens all the same, and its timer tries again.
	fail_calls page_pool_alloc_pages 0 1
	port_up eth0
	logged 'eth0: going OOM'
	# A timer that was armed before it was set up would hang the kernel.
	board "for i in 1 2 3 4 5 6 7 8 9 10; do" \
		"ip link set eth0 down && ip link set eth0 up && usleep 20000 || exit; done;" \
		"ip link set eth0 down && sleep 12"
	stop_failing
	port_up eth0
}

case_failed_open() {
	survives open_without_memory
}

# pm_test stops short of the firmware, once every device is suspended.
suspend_devices() {
	board "echo 0 >/sys/module/suspend/parameters/pm_test_delay &&" \
		"echo devices >/sys/power/pm_test && echo mem >/sys/power/state"
	assert 'eth0_resets && eth1_resets'
}

case_suspend() {
	survives suspend_devices
}

# The console sends with interrupts off, so it must neither sleep nor free a page.
log_to_the_wan() {
	ip netns exec "${wan_ns:?}" socat -u UDP4-RECV:6666 "CREATE:${work:?}/netconsole" &
	senders+=($!)
	board "echo on >/proc/sys/kernel/printk_devkmsg && dmesg -n 8 &&" \
		"rmmod netconsole && modprobe netconsole netconsole=6665@${public:?}/eth1,6666@203.0.113.2/${wan_mac:?}"
	board "for i in \$(seq 100); do echo \"<4>line \$i\" >/dev/kmsg; done"
	wait_for "the last line" grep -q 'line 100' "$work/netconsole"
	board "rmmod netconsole && dmesg -n 4"
}

case_netconsole() {
	survives log_to_the_wan
}

case_rmmod() {
	survives reload_driver
}
