/* The other files here are a template, which is compiled once for each loop. These macros give its
 * types and functions names of their own in each, and tell what the compiler can do. */
#ifndef CELLS_DETAIL_LOOP_NAMES_H
#define CELLS_DETAIL_LOOP_NAMES_H

#define CELLS_LOOP_PASTE(loop, name) loop##_##name
#define CELLS_LOOP_JOIN(loop, name) CELLS_LOOP_PASTE(loop, name)
#define CELLS_LOOP_OWN(name) CELLS_LOOP_JOIN(CELLS_LOOP, cells_##name)
#define CELLS_LOOP_QUOTE(text) #text
#define CELLS_LOOP_TEXT(text) CELLS_LOOP_QUOTE(text)

/* The caller uses these three. */
#define cells_loop_run CELLS_LOOP_JOIN(CELLS_LOOP, loop)
#define cells_loop_pair CELLS_LOOP_JOIN(CELLS_LOOP, pair)
#define cells_loop_particle CELLS_LOOP_JOIN(CELLS_LOOP, particle)

/* define.h */
#define cells_loop_run_rows CELLS_LOOP_OWN(run_rows)

/* types.h */
#define cells_real CELLS_LOOP_OWN(real)
#define cells_loop_constants CELLS_LOOP_OWN(constants)
#define cells_loop_job CELLS_LOOP_OWN(job)
#define cells_loop_prepare CELLS_LOOP_OWN(prepare)
#define cells_loop_read CELLS_LOOP_OWN(read)
#define cells_loop_read_record CELLS_LOOP_OWN(read_record)
#define cells_loop_combine CELLS_LOOP_OWN(combine)
#define cells_loop_deliver CELLS_LOOP_OWN(deliver)

/* lanes.h and one_lane.h */
#define cells_lanes CELLS_LOOP_OWN(lanes)
#define cells_lane_mask CELLS_LOOP_OWN(lane_mask)
#define cells_lanes_all CELLS_LOOP_OWN(lanes_all)
#define cells_lanes_less CELLS_LOOP_OWN(lanes_less)
#define cells_lanes_at_most CELLS_LOOP_OWN(lanes_at_most)
#define cells_lanes_differ CELLS_LOOP_OWN(lanes_differ)
#define cells_lanes_both CELLS_LOOP_OWN(lanes_both)
#define cells_lanes_any_of CELLS_LOOP_OWN(lanes_any_of)
#define cells_lanes_mask_of CELLS_LOOP_OWN(lanes_mask_of)
#define cells_lanes_bits_of CELLS_LOOP_OWN(lanes_bits_of)
#define cells_lanes_select CELLS_LOOP_OWN(lanes_select)
#define cells_lanes_keep CELLS_LOOP_OWN(lanes_keep)
#define cells_lanes_add_where CELLS_LOOP_OWN(lanes_add_where)
#define cells_lanes_larger CELLS_LOOP_OWN(lanes_larger)
#define cells_lanes_fused_square CELLS_LOOP_OWN(lanes_fused_square)
#define cells_lanes_opaque CELLS_LOOP_OWN(lanes_opaque)
#define cells_lanes_round CELLS_LOOP_OWN(lanes_round)
#define cells_lanes_sum CELLS_LOOP_OWN(lanes_sum)
#define cells_lane_ints CELLS_LOOP_OWN(lane_ints)
#define cells_lane_words CELLS_LOOP_OWN(lane_words)
#define cells_lanes_first CELLS_LOOP_OWN(lanes_first)
#define cells_lanes_take_indices CELLS_LOOP_OWN(lanes_take_indices)
#define cells_lanes_words CELLS_LOOP_OWN(lanes_words)
#define cells_lanes_having CELLS_LOOP_OWN(lanes_having)
#define cells_lanes_any CELLS_LOOP_OWN(lanes_any)
#define cells_lanes_below CELLS_LOOP_OWN(lanes_below)
#define cells_lanes_transpose CELLS_LOOP_OWN(lanes_transpose)
#define cells_lanes_add_sums CELLS_LOOP_OWN(lanes_add_sums)
#define cells_lanes_fetch CELLS_LOOP_OWN(lanes_fetch)
#define cells_lanes_scatter_subtract CELLS_LOOP_OWN(lanes_scatter_subtract)

/* pairs.h */
#define cells_loop_side CELLS_LOOP_OWN(side)
#define cells_loop_geometry CELLS_LOOP_OWN(geometry)
#define cells_loop_sums CELLS_LOOP_OWN(sums)
#define cells_loop_array CELLS_LOOP_OWN(array)
#define cells_loop_indices CELLS_LOOP_OWN(indices)
#define cells_loop_arrays CELLS_LOOP_OWN(arrays)
#define cells_loop_cutoffs CELLS_LOOP_OWN(cutoffs)
#define cells_loop_separate CELLS_LOOP_OWN(separate)
#define cells_loop_describe CELLS_LOOP_OWN(describe)
#define cells_loop_look_up CELLS_LOOP_OWN(look_up)
#define cells_loop_call CELLS_LOOP_OWN(call)
#define cells_loop_clear CELLS_LOOP_OWN(clear)
#define cells_loop_clear_terms CELLS_LOOP_OWN(clear_terms)
#define cells_loop_put CELLS_LOOP_OWN(put)
#define cells_loop_take CELLS_LOOP_OWN(take)
#define cells_loop_evaluate CELLS_LOOP_OWN(evaluate)

/* cpu_worker.h, cpu_rows.h, cpu_clusters.h and cpu.h */
#define cells_loop_worker CELLS_LOOP_OWN(worker)
#define cells_loop_decide_entries CELLS_LOOP_OWN(decide_entries)
#define cells_loop_add_to_others CELLS_LOOP_OWN(add_to_others)
#define cells_loop_spread CELLS_LOOP_OWN(spread)
#define cells_loop_gather CELLS_LOOP_OWN(gather)
#define cells_loop_label CELLS_LOOP_OWN(label)
#define cells_loop_fold CELLS_LOOP_OWN(fold)
#define cells_loop_cursor CELLS_LOOP_OWN(cursor)
#define cells_loop_chunk CELLS_LOOP_OWN(chunk)
#define cells_loop_row_batch CELLS_LOOP_OWN(row_batch)
#define cells_loop_find_rows CELLS_LOOP_OWN(find_rows)
#define cells_loop_copy_indices CELLS_LOOP_OWN(copy_indices)
#define cells_loop_test_entries CELLS_LOOP_OWN(test_entries)
#define cells_loop_test_vector CELLS_LOOP_OWN(test_vector)
#define cells_loop_test_rows CELLS_LOOP_OWN(test_rows)
#define cells_loop_decide_batch CELLS_LOOP_OWN(decide_batch)
#define cells_loop_swap_sums CELLS_LOOP_OWN(swap_sums)
#define cells_loop_join_sums CELLS_LOOP_OWN(join_sums)
#define cells_loop_finish_row CELLS_LOOP_OWN(finish_row)
#define cells_loop_visit_rows CELLS_LOOP_OWN(visit_rows)
#define cells_loop_copy_sums CELLS_LOOP_OWN(copy_sums)
#define cells_loop_vector CELLS_LOOP_OWN(vector)
#define cells_loop_tested CELLS_LOOP_OWN(tested)
#define cells_loop_gather_batch CELLS_LOOP_OWN(gather_batch)
#define cells_loop_test_plainly CELLS_LOOP_OWN(test_plainly)
#define cells_loop_test_generally CELLS_LOOP_OWN(test_generally)
#define cells_loop_test_half CELLS_LOOP_OWN(test_half)
#define cells_loop_call_group CELLS_LOOP_OWN(call_group)
#define cells_loop_visit_group CELLS_LOOP_OWN(visit_group)
#define cells_loop_visit_batch CELLS_LOOP_OWN(visit_batch)
#define cells_loop_visit_cluster CELLS_LOOP_OWN(visit_cluster)
#define cells_loop_visit_range CELLS_LOOP_OWN(visit_range)
#define cells_loop_visit_chunk CELLS_LOOP_OWN(visit_chunk)
#define cells_loop_has_records CELLS_LOOP_OWN(has_records)
#define cells_loop_pack CELLS_LOOP_OWN(pack)
#define cells_loop_collect CELLS_LOOP_OWN(collect)
#define cells_loop_work CELLS_LOOP_OWN(work)
#define cells_loop_on_cpu CELLS_LOOP_OWN(on_cpu)

/* gpu.cuh and gpu_direct.cuh */
#define cells_loop_fetch_directly CELLS_LOOP_OWN(fetch_directly)
#define cells_loop_wrap CELLS_LOOP_OWN(wrap)
#define cells_loop_near_entry CELLS_LOOP_OWN(near_entry)
#define cells_loop_separate_batch CELLS_LOOP_OWN(separate_batch)
#define cells_loop_walk_surely CELLS_LOOP_OWN(walk_surely)
#define cells_loop_walk_directly CELLS_LOOP_OWN(walk_directly)
#define cells_loop_fetch CELLS_LOOP_OWN(fetch)
#define cells_loop_add_atomically CELLS_LOOP_OWN(add_atomically)
#define cells_loop_visit_pair CELLS_LOOP_OWN(visit_pair)
#define cells_loop_walk_row CELLS_LOOP_OWN(walk_row)
#define cells_loop_walk_cluster CELLS_LOOP_OWN(walk_cluster)
#define cells_loop_join_parts CELLS_LOOP_OWN(join_parts)
#define cells_loop_end_row CELLS_LOOP_OWN(end_row)
#define cells_loop_kernel CELLS_LOOP_OWN(kernel)
#define cells_loop_add_totals CELLS_LOOP_OWN(add_totals)
#define cells_loop_on_gpu CELLS_LOOP_OWN(on_gpu)

/* These count reals. The sums of a particle are those that are added, and then the maxima. */
#define CELLS_LOOP_FIELD_COUNT CELLS_LOOP_OWN(field_count)
#define CELLS_LOOP_ADDED_COUNT CELLS_LOOP_OWN(added_count)
#define CELLS_LOOP_SUM_COUNT CELLS_LOOP_OWN(sum_count)
#define CELLS_LOOP_TOTAL_COUNT CELLS_LOOP_OWN(total_count)
#define CELLS_LOOP_PARAMETER_COUNT CELLS_LOOP_OWN(parameter_count)
#define CELLS_LOOP_LOCAL_COUNT CELLS_LOOP_OWN(local_count)

/* A record is what a loop reads of a particle: x, y, z, the fields, and then its radius or type,
 * which the plain form leaves out. */
#define CELLS_LOOP_REACH (3 + CELLS_LOOP_FIELD_COUNT)
#define CELLS_LOOP_RECORD(plain) (CELLS_LOOP_REACH + !(plain))
/* The reals of a pair are the totals, d, r2, the parameters and the locals. */
#define CELLS_LOOP_FIRST_PARAMETER (CELLS_LOOP_TOTAL_COUNT + 4)
#define CELLS_LOOP_FIRST_LOCAL (CELLS_LOOP_FIRST_PARAMETER + CELLS_LOOP_PARAMETER_COUNT)
/* An array that vectors transpose has a multiple of 4 reals, and none is empty. */
#define CELLS_LOOP_PADDED(count) (((count) + ((count) == 0) + 3) / 4 * 4)
/* A thread keeps so many reals for the sums of each particle. */
#define CELLS_LOOP_SUM_WIDTH \
    (CELLS_LOOP_SUM_COUNT <= 1 ? 1 : CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT))

/* A batch has so many vectors of the entries of rows, or of a cluster. Half lists in rows were
 * fastest with 8 to 12, and a fifth slower with 32. */
#define CELLS_LOOP_PLACES 12
#define CELLS_LOOP_BATCH_VECTORS 32
/* The rows of half a cluster are tested together. They meet the function in groups, whose sums stay
 * in registers. */
#define CELLS_LOOP_HALF 4
#ifdef __AVX512F__
#define CELLS_LOOP_GROUP 4
#else
#define CELLS_LOOP_GROUP 2
#endif
/* These are the bits of some rows in an entry. */
#define CELLS_LOOP_ROW_BITS(rows, first) ((int32_t)((uint32_t)(rows) << (24 + (first))))

/* The vectors need __builtin_shufflevector. Without it, and under nvcc, there is a single lane. */
#if defined(__has_builtin) && !defined(__CUDACC__) && !defined(CELLS_LOOP_ONE_LANE)
#if __has_builtin(__builtin_shufflevector)
#if defined(__AVX512F__) && defined(__AVX512DQ__)
#define CELLS_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define CELLS_VECTOR_BYTES 32
#else
#define CELLS_VECTOR_BYTES 16
#endif
#endif
#endif

#ifdef CELLS_VECTOR_BYTES
#define CELLS_LANES ((int)(CELLS_VECTOR_BYTES / sizeof(cells_real)))
#define CELLS_UNIT_LANES ((int)(16 / sizeof(cells_real))) /* A unit is 16 bytes of a vector. */
#else
#define CELLS_LANES 1
#define CELLS_UNIT_LANES 1
#endif

/* CELLS_FOR_EACH is a loop whose count is a small constant. It must be unrolled, so that the arrays
 * that it indexes become registers. */
#if defined(__CUDA_ARCH__)
#define CELLS_UNROLLED _Pragma("unroll")
#elif defined(__clang__)
#define CELLS_UNROLLED _Pragma("clang loop unroll(full)")
#elif defined(__GNUC__) && !defined(__CUDACC__)
#define CELLS_UNROLLED _Pragma("GCC unroll 64")
#else
#define CELLS_UNROLLED
#endif
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the first argument is a name */
#define CELLS_FOR_EACH(k, count) CELLS_UNROLLED for (int k = 0; k != (int)(count); k++)

#if defined(__GNUC__) && !defined(__CUDACC__)
#define CELLS_ROLLED _Pragma("GCC unroll 1")
#else
#define CELLS_ROLLED
#endif

/* No round of the loop after this reads what another writes. */
#if defined(__clang__)
#define CELLS_INDEPENDENT _Pragma("clang loop unroll(disable)")
#elif defined(__GNUC__) && !defined(__CUDACC__)
#define CELLS_INDEPENDENT _Pragma("GCC ivdep") CELLS_ROLLED
#else
#define CELLS_INDEPENDENT
#endif

#ifdef __GNUC__
#define CELLS_RARELY(condition) __builtin_expect(condition, 0)
#define CELLS_HOST_INLINE static inline __attribute__((always_inline))
#define CELLS_OUT_OF_LINE static __attribute__((noinline))
#else
#define CELLS_RARELY(condition) (condition)
#define CELLS_HOST_INLINE static inline
#define CELLS_OUT_OF_LINE static
#endif

/* For some processors, GCC would vectorise the caller's function at half the width of the loop. */
#if defined(CELLS_VECTOR_BYTES) && CELLS_VECTOR_BYTES == 64 && !defined(__clang__)
#define CELLS_WIDEST_VECTORS __attribute__((target("prefer-vector-width=512")))
#else
#define CELLS_WIDEST_VECTORS
#endif

/* With its counter hidden, GCC reaches all arrays of a loop from the stack pointer. It would
 * otherwise keep a pointer for each, and run out of registers. */
#ifdef CELLS_VECTOR_BYTES
#define CELLS_HIDE(counter) __asm__("" : "+r"(counter))
#else
#define CELLS_HIDE(counter) (void)(counter)
#endif

#ifdef _OPENMP
#define CELLS_OPENMP(directive) _Pragma(CELLS_LOOP_QUOTE(omp directive))
#else
#define CELLS_OPENMP(directive)
#endif

#endif
