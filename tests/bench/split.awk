# SPDX-License-Identifier: GPL-2.0-only
#
# From a sorted kallsyms and QEMU's log of single instructions to lines of
# "instructions per packet, part, function". `counted` is QEMU's own count.
# Addresses are compared as text: all have eight hexadecimal digits.

function symbol_at(address,	low, high, middle) {
	low = 0
	high = symbols
	while (low < high) {
		middle = int((low + high + 1) / 2)
		if (start[middle] <= address)
			low = middle
		else
			high = middle - 1
	}
	return low
}

function part_of(symbol) {
	if (name[symbol] ~ /^bpf_prog_[0-9a-f]+_/ && owner[symbol] == "[bpf]")
		return "program"
	if (owner[symbol] ~ /^\[(natsemi|pcnet32)\]$/)
		return "driver"
	if (name[symbol] ~ /^(_*mem(cpy|move)|pskb_expand_head|skb_copy.*)$/)
		return "copy"
	return "rest"
}

BEGIN { name[0] = "(userspace)" }

NR == FNR {
	start[++symbols] = "x" $1
	name[symbols] = $3
	owner[symbols] = $4
	next
}

$1 == "Trace" {
	split($4, fields, "/")
	address = "x" fields[2]
	if (!(address in symbol_of)) {
		symbol_of[address] = symbol_at(address)
		home[address] = part_of(symbol_of[address])
	}
	symbol = symbol_of[address]
	part = home[address]
	# A program that leaves for the start of a function has called it.
	if (part != "program" &&
	    (last == "helpers" || (last == "program" && address == start[symbol])))
		part = "helpers"
	last = part
	place = part " " name[symbol]
	count[place]++
	traced++
}

# QEMU logged the last instruction but did not finish it, and will log it again.
/^(cpu_io_recompile: rewound|Stopped execution)/ {
	count[place]--
	traced--
}

END {
	if (traced < 0.99 * counted || traced > 1.01 * counted) {
		printf "the trace has %d instructions, but QEMU counted %d\n",
			traced, counted >"/dev/stderr"
		exit 1
	}
	for (place in count)
		printf "%.2f %s\n", count[place] / packets, place
}
