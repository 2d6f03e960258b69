# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Tests of the model, driven by the stock driver. The kernel forwards.
: "${near_mac:?}"

# With its preamble, CRC and gap a frame is 24 bytes longer, and a byte is 80 ns.
case_pace() {
	offer eth0 pass 500 1514
	assert 'eth0_run_ns == 500 * (1514 + 24) * 80'
	eventually 'wan_routed == 500 && eth1_tx_bytes == 500 * 1514'
	offer eth1 pass 60 60
	assert 'eth1_run_ns == 60 * (60 + 24) * 80'
	eventually 'lan_routed == 60'
}

# overruns SIZE KEPT: 100 frames arrive before the driver gets an interrupt, and
# only KEPT of them fit.
overruns() {
	model eth0 burst=100
	counts eth0 rx_missed_errors $((100 - $2)) offer eth0 pass 100 "$1"
	eventually "wan_routed == $2"
	assert "eth0_rx_frames == $2 && eth0_rx_missed == 100 - $2"
	assert_intact
}

case_ring_and_fifo() {
	overruns 60 $((32 + 2048 / 64))
	overruns 1514 $((32 + 1))
}

case_error_frames() {
	model eth0 rx-errors=3
	counts eth0 rx_crc_errors 3 offer eth0 pass 10 60-1514
	eventually 'wan_routed == 7'
	model eth1 tx-errors=4
	counts eth1 tx_fifo_errors 4 offer eth0 pass 10 60-1514
	eventually 'wan_routed == 6'
}

# The driver's timer would find the change too, but raises no interrupt.
case_link_changes() {
	set_link eth0 false
	wait_for "the carrier to go" reads /sys/class/net/eth0/carrier 0
	assert 'eth0_interrupts >= 1'
	set_link eth0 true
	wait_for "the carrier" reads /sys/class/net/eth0/carrier 1
	board ethtool eth0 | grep 'Speed: 100Mb/s'
	model eth0 speed=10
	board ethtool eth0 | grep 'Speed: 10Mb/s'
	offer eth0 pass 10 1514
	assert 'eth0_run_ns == 10 * (1514 + 24) * 800'
	eventually 'wan_routed == 10'
}

# accepts ADDRESS 0|1
accepts() {
	header=$(ethernet "$1" "$near_mac") offer eth0 pass 1 60
	assert "eth0_rx_frames == $2"
}

case_address_filter() {
	local group=01:00:5e:01:02:03 other_group=01:00:5e:01:02:04
	local other_host=02:00:00:00:00:99

	accepts 02:00:00:00:00:01 1
	accepts ff:ff:ff:ff:ff:ff 1
	accepts $other_host 0
	accepts $group 0
	board ip maddress add $group dev eth0
	accepts $group 1
	accepts $other_group 0
	board ip link set eth0 allmulticast on
	accepts $other_group 1
	accepts $other_host 0
	board ip link set eth0 allmulticast off promisc on
	accepts $other_host 1
	board "ip link set eth0 promisc off && ip maddress delete $group dev eth0"
	accepts $other_host 0
	accepts $group 0
}

# lone_packets ACTION INTERRUPTS LEAST_READS MOST_READS: the interrupts and register
# reads that one packet costs, summed over both NICs. Every 5 s the driver's timer
# reads a few more registers.
lone_packets() {
	local began timer

	model eth0 period=500000
	queue eth0 "$1" 1000 60
	began=${eth0_ns:?}
	clear_counters
	release eth0
	eventually 'wan_frames + wan_routed == 1000'
	timer=$((2 * 10 * ((eth0_ns - began) / 4000000000 + 1)))
	assert "eth0_interrupts + eth1_interrupts == 1000 * $2"
	assert "eth0_reads + eth1_reads >= 1000 * $3"
	assert "eth0_reads + eth1_reads <= 1000 * $4 + $timer"
}

case_stock_lone_packet() {
	lone_packets pass 2 9 11
}

case_shared_line() {
	board cat /proc/interrupts | grep 'eth0, eth1'
	start_traffic pass
	flows routed
	stop_traffic
	assert 'eth0_interrupts && eth1_interrupts'
}

case_stock_is_generic() {
	loads generic
	xnat_offloads
	board xnat unload
}
