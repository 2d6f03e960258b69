/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Compiler barriers, each named for its reason. None of them costs an instruction
 * of its own.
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

/* Stores before this reach other CPUs first. x86 keeps the compiler's order. */
#define order_stores() barrier()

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

/* Subtracts in 64 bits, the only way that the verifier allows for packet pointers. */
INLINE __u32 bytes_between(const void *from, const void *to)
{
	__u64 bytes = to - from;

	keep_in_register(bytes);
	return (__u32)bytes;
}

/* Hides the alignment of a field, or the compiler would split a wider access to it. */
INLINE void *unaligned(const void *pointer)
{
	return (void *)pointer;
}

#define WORD(pointer) (*(__u32 *)unaligned(pointer))
#define TWO_WORDS(pointer) (*(__u64 *)unaligned(pointer))
