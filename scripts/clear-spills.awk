# SPDX-License-Identifier: GPL-2.0-only
#
# Edits clang's BPF assembly, which it is given twice, so that each spill of a 32-bit
# register first writes all 8 bytes of its stack slot.
#
# The verifier of Linux 6.1 forgets what a slot held only at such a write. Otherwise it
# tells paths apart by what they left there, and walks the program once for each.
#
# Spills lie below every variable whose address is taken. The slot's other half must
# never be accessed by itself.
#
# The write is `*(u64 *)(r10 - offset) = 0`, in bytes because clang 14 cannot assemble it.
# To store the register instead would make the kernel patch in a zero extension on i386,
# and each patch copies the whole program.

FNR == 1 { program = 0 }
/^\t\.type\t.*@function/ { program++ }

NR == FNR {
	if ($2 == "+=" && $1 in is_frame && -$3 > variables[program])
		variables[program] = -$3
	if ($2 == "=" && $3 == "r10")
		is_frame[$1]
	else if ($2 == "=")
		delete is_frame[$1]
	if (match($0, /\(r10 - [0-9]+/)) {
		offset = substr($0, RSTART + 7, RLENGTH - 7)
		if (offset % 8)
			shared[program, offset - offset % 8 + 8]
	}
	next
}

/^\t\*\(u32 \*\)\(r10 - [0-9]+\) = w[0-9]$/ {
	offset = $4 + 0
	if (offset - 8 >= variables[program] && offset % 8 == 0 && !((program, offset) in shared))
		printf "\t.byte 0x7a, 10\n\t.short -%d\n\t.long 0\n", offset
}

# The same value, with no zero extension to patch in.
/^\tw[0-9] = [0-9]+$/ { sub(/w/, "r") }

# clang prints a zero extension in a form that its assembler does not read.
/^\tr[0-9] = w[0-9]$/ { sub(/r/, "w") }

{ print }
