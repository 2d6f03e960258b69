# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What can be seen of a running xnat: counters, listings, maps and programs.

# grew BEFORE AFTER FILTER: prints how much a value grew between two outputs of
# stats -j.
grew() {
	jq -n --argjson old "$1" --argjson new "$2" "(\$new | $3) - (\$old | $3)"
}

variants every_packet_is_counted "$EACH_MODE" native-stateful
test_every_packet_is_counted() {
	local before after batch
	forbid C1 input "ip saddr $VOID"
	load
	count out G "ip daddr $VOID"
	count in C1 "ip saddr $VOID"
	drain
	before=$(xnat stats -j)
	start_measuring
	for batch in {1..5}; do
		frame C1 "dst=$VOID" size=72 rounds=200
		expect_count out "$((200 * batch))"
		frame G "src=$VOID" size=72 rounds=200
		expect_count in "$((200 * batch))"
	done
	frame G "dst=$C1" size=72 rounds=7
	expect_dropped 7
	# Beside a firewall, the first batch waits in the kernel for a reply.
	if [[ $FIREWALL == open ]]; then
		expect_offloaded 1990 10
	else
		expect_offloaded 1790 210
	fi
	expect "packets by the kernel" "$BY_KERNEL" -eq "$FORWARDED"
	expect "packets passed" "$((BY_XDP + BY_TC + BY_KERNEL))" -eq 2000
	after=$(xnat stats -j)
	expect "bytes" "$(grew "$before" "$after" \
		'[.xdp, .tc, .kernel, .dropped | .bytes] | add')" -eq 200700
	expect "packets under an outcome" "$(grew "$before" "$after" \
		'[.outcomes[].packets] | add')" -ge 2007
}

# Prints the outcomes that have counted exactly N packets.
outcomes_at() {
	query stats ".outcomes | to_entries[] | select(.value.packets == $1).key"
}

test_each_kind_of_drop_has_a_name() {
	local sent
	load
	start_measuring
	frame G "dst=$C1" rounds=11
	frame C1 proto=33 rounds=13
	frame C1 proto=tcp rounds=17
	expect_dropped 41
	for sent in 11 13 17; do
		expect "outcomes at $sent" "$(outcomes_at "$sent" | wc -l)" -ge 1
	done
	expect_match "stats" "$(xnat stats)" '\b17\b'
}

quick status_and_flows
test_status_and_flows() {
	load
	talk C1 udp "$S1" sport=4000
	expect "the flow" "$(flow udp 4000 \
		'[.kind, .carrier, (.inside, .outside, .remote | "\(.address):\(.port)"),
		  .out.packets, .in.packets] | join(" ")')" \
		= "nat xdp $C1:4000 $W:4000 $S1:7 $ROUNDS $ROUNDS"
	expect_match "flows" "$(xnat flows)" \
		"^udp +$C1:4000 +$W:4000 +$S1:7 +answered +xdp +[0-9]+s +$ROUNDS/$ROUNDS +[0-9]{3,}/[0-9]{3,}$"
	expect "interfaces" \
		"$(query status '[.interfaces[] | .name, .role] | join(" ")')" \
		= "lan0 lan lan1 lan wan0 wan"
	expect "flows in use" "$(query status .flows.used)" -eq 1
	succeeds xnat
	expect_match "status" "$OUT" "wan0.*native"
	expect_match "status" "$OUT" "$W"
}

test_every_verb_prints_json() {
	local verb
	for verb in "load lan0 wan0" status stats flows hosts flush unload; do
		# shellcheck disable=SC2086 # A verb and its arguments.
		succeeds xnat $verb -j
		expect "documents from $verb" "$(jq -s length <<<"$OUT")" -eq 1
	done
}

# program_id NAME
program_id() {
	query status ".programs[] | select(.name == \"$1\").id"
}

# Other instances on the machine have maps of the same names, so go by id.
test_bpftool_shows_fields() {
	local id name dump
	need bpftool
	load
	talk C1 udp "$S1" sport=4000
	for id in $(bpftool -j prog show id "$(program_id xnat_egress)" | jq '.map_ids[]'); do
		name=$(bpftool -j map show id "$id" | jq -r .name)
		expect_match "a map's name" "$name" '^xnat_|^\.|\.(ro)?data|\.bss'
		# The kernel takes no type for a queue, or for a map of maps.
		expect_match "$name" "$(bpftool map show id "$id")" 'btf_id|: (queue|array_of_maps) '
		[[ $name != xnat_flows ]] || dump=$(bpftool map dump id "$id" | head -c 100000 || true)
	done
	expect_match "xnat_flows" "${dump-}" '"[a-z_]*port[a-z_]*": [0-9]+'
}

# Most releases of Linux 6.1 may refuse such a struct, and with it every program.
test_no_small_enum_beside_a_bit_field() {
	need bpftool
	load
	expect "such structs" "$(bpftool -j btf dump prog id "$(program_id xnat_xdp)" |
		jq -c '(.types | map(select(.kind == "ENUM" and .size < 4).id)) as $small |
			[.types[] | select(any(.members[]?; .bitfield_size) and
				any(.members[]?; .type_id | IN($small[]))).name]')" = "[]"
}

# Prints the instructions of a loaded program that take a lock or are atomic.
# Changing a hash map takes its bucket's lock. Only the XDP program is searched,
# because the TC programs do take a lock to open and end flows.
locks_in() {
	bpftool prog dump xlated id "$1" |
		grep -E '^ *[0-9]+: \((c3|db)\)|call .*(spin_lock|_(update|delete)_elem|ringbuf)' ||
		true
}

test_no_lock_and_no_atomic() {
	local id
	need bpftool
	load
	talk C1 udp "$S1"
	id=$(program_id xnat_xdp)
	expect_match "xnat_xdp" "$(bpftool prog dump xlated id "$id")" 'call .*fib_lookup'
	# Its only lock is for a change of state. The table's own test shows that no
	# packet of an established flow gets there.
	expect "locks and atomics in xnat_xdp" "$(locks_in "$id" | sed 's/.*call //; s/#.*//' | sort -u)" = bpf_spin_lock

	succeeds xnat unload
	attach_foreign_xdp wan0
	id=$(on R ip -j link show wan0 | jq '.[0].xdp.prog.id')
	expect "those of a program that has both" "$(locks_in "$id" | wc -l)" -eq 2
}

test_jit_is_reported_truly() {
	local id
	need bpftool
	load
	expect "programs" "$(query status '.programs | length')" -ge 3
	for id in $(query status '.programs[].id'); do
		expect "whether program $id is compiled" \
			"$(query status ".programs[] | select(.id == $id).jited")" \
			= "$(bpftool -j prog show id "$id" | jq .jited)"
	done
}

# R gets what a real machine has: a /sys that lasts between commands, with a bpffs.
test_pins() {
	local in_r pins
	need bpftool
	spawn mounts R ip netns exec R sh -c \
		'mount -t bpf bpf /sys/fs/bpf && echo ready && exec sleep 600'
	await_output mounts ready
	in_r=(nsenter --target "${PIDS[mounts]}" --mount --net)
	succeeds "${in_r[@]}" "$XNAT" load lan0 wan0
	talk C1 udp "$S1"
	pins=$("${in_r[@]}" find /sys/fs/bpf/xnat -name '*flows')
	expect_match "the pinned map" \
		"$("${in_r[@]}" bpftool map show pinned "$pins")" 'name xnat_flows'
	succeeds "${in_r[@]}" "$XNAT" load --max-flows 512 lan0 wan0
	expect "the pinned map, resized" \
		"$("${in_r[@]}" bpftool -j map show pinned "$pins" | jq .max_entries)" -lt 20000
	succeeds "${in_r[@]}" "$XNAT" unload
	expect "pins left" "$("${in_r[@]}" find /sys/fs/bpf -path '*xnat*')" = ""
}
