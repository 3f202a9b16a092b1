/* The CPU search is written in the vectors of types.h. Each instruction set has a header of its own
 * for the few operations that the compiler's vector extension lacks:
 *
 *   fmadd(a, b, c)          returns a * b + c, rounded once or twice
 *   fnmadd(a, b, c)         returns c - a * b likewise; GCC would not fold a minus into fmadd
 *   max_floats(a, b)        returns the larger float of each lane
 *   min_ints(a, b)          returns the lesser integer of each lane
 *   max_ints(a, b)          returns the greater integer of each lane
 *   sign_mask(a)            returns a mask with a bit for each lane whose sign is set
 *   signs_from(bit, a)      returns the same from that bit on, as a step_signs, which | can join
 *   mask_of(signs)          turns a step_signs into a mask
 *   compress(a, mask)       moves the lanes in `mask` to the front; the others then hold anything
 *   population(mask)        counts the lanes in a mask
 *   load_points(from)       loads LANES points, and transposes them
 *
 * generic.h has a version of each of these that any instruction set can use:
 *
 *   compressed_lanes(mask)  returns the numbers of the lanes in `mask`, packed
 *   table_lookup(table, k)  returns table[k] in each lane, from a table of 2 * LANES floats
 *   min_doubles(a, b)       returns the lesser of each of four doubles
 *   max_doubles(a, b)       returns the larger of each
 *   square_roots(a)         returns the correctly rounded square root of each */
#ifndef CELLS_CPU_ISA_VECTOR_H
#define CELLS_CPU_ISA_VECTOR_H

#if defined(CELLS_SIMD_AVX512)
#include "kernels/cpu/isa/avx512.h"
#elif defined(CELLS_SIMD_AVX2)
#include "kernels/cpu/isa/avx2.h"
#elif defined(CELLS_SIMD_NEON)
#include "kernels/cpu/isa/neon.h"
#else
#include "kernels/cpu/isa/portable.h"
#endif

#endif
