/* The conformance test consists of these parts. */
#ifndef CELLS_TESTS_TOOLBOX_CONFORMANCE_H
#define CELLS_TESTS_TOOLBOX_CONFORMANCE_H

#include "tests/support/support.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Makes a CUDA context plan as if for a T4, with its 40 multiprocessors and 64 KiB of shared
 * memory, but with clusters of 2 where the device has any. */
void limit_to_a_small_gpu(cells_context *ctx);

void every_strategy_counts_digits_as_a_loop_does(void **state);
void channels_count_digits_of_plain_keys(void **state);
void channels_count_interleaved_and_weighted_samples(void **state);
void the_edges_of_a_range_fall_in_the_stated_bins(void **state);
void bad_histograms_are_refused(void **state);

void sums_match_a_running_total(void **state);
void bad_sums_are_refused(void **state);

void sorting_matches_a_stable_merge_sort(void **state);
void a_sort_without_memory_changes_nothing(void **state);
void bad_sorts_are_refused(void **state);

void buffer_offsets_match_a_walk_along_the_keys(void **state);
void the_unique_index_is_the_same_with_and_without_flags(void **state);
void bad_run_tables_are_refused(void **state);

void warp_scans_keep_the_order_of_their_operands(void **state);
void block_scans_keep_the_order_of_their_operands(void **state);
void a_captured_graph_serves_new_keys(void **state);

#ifdef __cplusplus
}
#endif
#endif
