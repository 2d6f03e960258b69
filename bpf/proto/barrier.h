/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Compiler barriers, each named for its reason. Only verifier_forget() costs
 * instructions of its own.
 */
#pragma once

#include "proto/base.h"

/*
 * Writes state out to its map here, and reads it from there afterwards. The
 * verifier tracks registers and the stack but not maps, so all paths to this
 * point then look the same, and it walks what follows once, not once a path. On
 * the board that is the difference between loading in 2 s and in 20.
 */
#define verifier_merge() barrier()

/* Makes a value unknown to the verifier, which would follow each that it may have. */
INLINE __u32 verifier_forget(__u32 value)
{
	return value ^ ONCE(lists.zeros[0]);
}

/* Stores before this reach other CPUs first. x86 keeps the compiler's order. */
#define order_stores() barrier()

/* The same for loads. */
#define order_loads() barrier()

/* Keeps the slow path from holding the fast path's values in scarce registers. */
#define end_fast_path() barrier()

/* Keeps a store in its branch. Merged with another's, it would need a pointer. */
#define keep_store_here() asm volatile("")

/* Hides a value from the compiler, which would turn arithmetic into a branch. */
#define keep_branchless(value) barrier_var(value)

/* Hides a value's range, so that the compiler keeps a check for the verifier. */
#define keep_bounds_check(value) barrier_var(value)

/* Fixes a value as it stands, in its own width and its own register. */
#define keep_in_register(value) barrier_var(value)

/* Leaves an object on the stack, to be compared 8 bytes at a time. */
#define keep_in_memory(object) asm volatile("" : : "r"(&(object)) : "memory")

/*
 * Linux 6.1 walks a loop many times over if more than one path leads round it. So a
 * loop gathers its conditions by arithmetic, and branches only to leave. These give
 * a mask of all ones, or 0.
 */
INLINE __u32 mask_if_negative(__u32 value)
{
	keep_branchless(value);
	value = (__u32)((__s32)value >> 31);
	keep_branchless(value);
	return value;
}

INLINE __u32 mask_if_less(__u64 a, __u64 b)
{
	__u64 difference = a - b;

	keep_branchless(difference);
	return (__u32)(difference >> 32);
}

INLINE bool is_zero(__u32 mismatch)
{
	keep_branchless(mismatch);
	return !mismatch;
}

/* Spares the caller a test. */
#define assume(condition) ((condition) ? (void)0 : __builtin_unreachable())

/* Stores a stage's outcome in a map, and tells whether the next stage is to run. */
INLINE bool stage_continues(__u32 *stored, enum xnat_outcome outcome)
{
	*stored = outcome;
	verifier_merge();
	return *stored == XNAT_CONTINUE;
}

/* An index of 0 or 1 that the verifier can see to be so. */
INLINE __u32 side_index(__u32 side)
{
	keep_bounds_check(side);
	return side & 1;
}

/*
 * Whether `*size` is from 1 to `most`, tested so that the verifier knows it:
 * left alone, the compiler would test a copy.
 */
INLINE bool size_in_range(__u64 *size, __u64 most)
{
	__u64 less = *size - 1;

	keep_bounds_check(less);
	if (less >= most)
		return false;
	keep_bounds_check(less);
	*size = less + 1;
	return true;
}

/* The verifier allows 32-bit arithmetic on packet pointers only as this subtraction. */
INLINE __u32 bytes_between(const void *from, const void *to)
{
	__u32 bytes = (__u32)(long)to;

	keep_in_register(bytes);
	bytes -= (__u32)(long)from;
	keep_in_register(bytes);
	return bytes;
}

/* Hides the alignment of a field, or the compiler would split a wider access to it. */
INLINE void *unaligned(const void *pointer)
{
	return (void *)pointer;
}

#define WORD(pointer) (*(__u32 *)unaligned(pointer))
#define TWO_WORDS(pointer) (*(__u64 *)unaligned(pointer))

/* The compiler would copy by the struct's alignment. `size` is a multiple of 8. */
INLINE void words_copy(void *to, const void *from, const __u32 size)
{
#pragma unroll
	for (__u32 at = 0; at < size; at += sizeof(__u64))
		TWO_WORDS(to + at) = TWO_WORDS(from + at);
}
