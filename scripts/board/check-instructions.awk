# SPDX-License-Identifier: GPL-2.0-only
#
# Reads objdump's symbol table and Intel-syntax disassembly. It lists what the
# SC1100 has, not what it lacks, so an instruction nobody thought of fails.

function has(words,    list, i) {
	for (i = split(words, list); i > 0; i--)
		known[list[i]] = 1
}

function has_conditional(stem,    list, i) {
	for (i = split("a ae b be e g ge l le ne no np ns o p s", list); i > 0; i--)
		known[stem list[i]] = 1
}

BEGIN {
	# The 486's, with the Pentium's cmpxchg8b, cpuid and rdtsc.
	has("adc add and bsf bsr bswap bt btc btr bts call cbw cdq clc cld cmc")
	has("cmp cmps cmpxchg cmpxchg8b cpuid cwd cwde dec div enter hlt idiv")
	has("imul in inc int int3 jecxz jmp lahf lea leave lods loop loope")
	has("loopne mov movs movsx movzx mul neg nop not or out pop popa popf")
	has("push pusha pushf rcl rcr rdtsc ret rol ror sahf sar sbb scas shl")
	has("shld shr shrd stc std stos sub test xadd xchg xlat xor")
	has_conditional("j")
	has_conditional("set")
	# The 387's.
	has("f2xm1 fabs fadd faddp fchs fclex fcom fcomp fcompp fcos fdiv fdivp")
	has("fdivr fdivrp ffree fiadd ficom ficomp fidiv fidivr fild fimul fist")
	has("fistp fisub fisubr fld fld1 fldcw fldenv fldl2e fldl2t fldlg2")
	has("fldln2 fldpi fldz fmul fmulp fnclex fninit fnstcw fnstenv fnstsw")
	has("fpatan fprem fprem1 fptan frndint fscale fsin fsincos fsqrt fst")
	has("fstcw fstenv fstp fstsw fsub fsubp fsubr fsubrp ftst fucom fucomp")
	has("fucompp fwait fxam fxch fxtract fyl2x fyl2xp1")
	# What its cmov flag stands for. Debian's libraries are full of these.
	has_conditional("cmov")
	has("fcmovb fcmovbe fcmove fcmovnb fcmovnbe fcmovne fcmovnu fcmovu")
	has("fcomi fcomip fucomi fucomip")
	# Older processors read these as "rep nop" and "rep bsf", and compilers
	# count on that. ud2 is meant to trap.
	has("pause tzcnt ud2")

	prefix = "^((lock|rep|repz|repnz|[cdefgs]s|data16|addr16|notrack) +)+"

	# glibc runs these only once cpuid has shown OSXSAVE or RTM.
	guarded["update_active", "xgetbv"] = 1
	guarded["__lll_lock_elision", "xbegin"] = 1
	guarded["__lll_lock_elision", "xabort"] = 1
	guarded["__lll_trylock_elision", "xbegin"] = 1
	guarded["__lll_trylock_elision", "xabort"] = 1
	guarded["__lll_unlock_elision", "xend"] = 1
}

# glibc chooses __NAME_sse2 and its kin by cpuid, in the resolver of the ifunc
# NAME. That excuses them as long as no ordinary code branches straight in.
function is_variant(name) {
	return sub(/_(sse2(_bsf|_rep)?|ssse3(_rep)?|sse4_?2)$/, "", name) &&
	       sub(/^__/, "", name) && (name in ifunc || ("__" name) in ifunc)
}

function refuse(what) {
	if (++refused <= 20)
		printf "%s: %s, at %s in %s\n", program, what, address, routine
}

# A line of the symbol table, with the flag of an indirect function.
/^[0-9a-f]+ ....i.. / {
	ifunc[$NF] = 1
	# The variants of strcasecmp and strcasecmp_l are linked in together, and
	# so are strncasecmp's, though only one of a pair may be used.
	if (sub(/casecmp_l$/, "casecmp", $NF) || sub(/casecmp$/, "casecmp_l", $NF))
		ifunc[$NF] = 1
}

/^[0-9a-f]+ <.*>:$/ {
	routine = substr($2, 2, length($2) - 3)
	sub(/\.(constprop|isra|part|cold).*/, "", routine)
	in_variant = is_variant(routine)
}

/^ *[0-9a-f]+:\t/ && !in_variant {
	checked++
	address = substr($1, 1, length($1) - 1)
	sub(/^[^\t]*\t/, "")
	sub(prefix, "")

	if ($1 == "nop" && NF > 1) {
		refuse("a Geode lacks the long nop")
	} else if (!($1 in known) && !((routine, $1) in guarded)) {
		refuse("a Geode lacks " $1)
	} else if ($NF ~ /^<.*>$/) {
		target = $NF
		gsub(/^<|(\+0x[0-9a-f]+)?>$/, "", target)
		if (is_variant(target))
			refuse("a branch to " target " skips the cpuid check")
	}
}

END {
	if (refused > 20)
		printf "%s: and %d more\n", program, refused - 20
	if (!checked)
		printf "%s: no instructions found\n", program
	exit refused || !checked
}
