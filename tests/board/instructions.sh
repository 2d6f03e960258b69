# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Tests of scripts/board/check-instructions, on static programs that hold
# glibc's guarded SSE as xnat does, and one planted line of assembly.
: "${work:?}"

# plant ASSEMBLY
plant() {
	i686-linux-gnu-gcc --sysroot=build/sysroot -march=i586 -static \
		-fcf-protection=none -x c -o "$work/planted" - <<<"
		int main(void) { __asm__(\"$1\"); return 0; }"
}

# check_refuses ASSEMBLY MESSAGE
check_refuses() {
	local said

	plant "$1"
	if said=$(scripts/board/check-instructions "$work/planted" 2>&1); then
		fail "the check passed $1"
	fi
	[[ $said == *"$2"* ]] || fail "expected \"$2\", got: $said"
}

check_accepts_guarded_sse() {
	plant nop
	i686-linux-gnu-objdump -d "$work/planted" >"$work/planted.s"
	grep -q xmm "$work/planted.s" || fail "this glibc holds no SSE to excuse"
	scripts/board/check-instructions "$work/planted"
}

check_refuses_stripped_program() {
	plant nop
	i686-linux-gnu-strip "$work/planted"
	scripts/board/check-instructions "$work/planted" 2>"$work/said" &&
		fail "the check passed a program that it cannot judge"
	grep -q stripped "$work/said"
}

test_instruction_check() {
	check "the check accepts glibc's guarded SSE" check_accepts_guarded_sse
	check "the check refuses SSE" \
		check_refuses 'pxor %xmm0, %xmm0' 'lacks pxor'
	check "the check refuses a fence" \
		check_refuses mfence 'lacks mfence'
	check "the check refuses a long nop" \
		check_refuses 'nopw %cs:0(%eax,%eax,1)' 'lacks the long nop'
	check "the check refuses endbr32" \
		check_refuses endbr32 'lacks endbr32'
	check "the check refuses xgetbv outside glibc's guard" \
		check_refuses xgetbv 'lacks xgetbv'
	check "the check refuses a direct call of an SSE variant" \
		check_refuses 'call __strchr_sse2' 'skips the cpuid check'
	check "the check refuses a variant with no resolver" \
		check_refuses '__mine_sse2: pxor %xmm0, %xmm0' 'in __mine_sse2'
	check "the check refuses a stripped program" check_refuses_stripped_program
}
