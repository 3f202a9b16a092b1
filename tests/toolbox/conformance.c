/* This test compares every operation of the toolbox with plain loops, on the back end that the last
 * argument names. An argument before that is a pattern that picks tests by name. */
#include "tests/toolbox/conformance.h"

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    if (argc > 2)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_strategy_counts_digits_as_a_loop_does),
        cmocka_unit_test(channels_count_digits_of_plain_keys),
        cmocka_unit_test(channels_count_interleaved_and_weighted_samples),
        context_test(the_edges_of_a_range_fall_in_the_stated_bins),
        context_test(bad_histograms_are_refused),
        cmocka_unit_test(sums_match_a_running_total),
        context_test(bad_sums_are_refused),
        cmocka_unit_test(sorting_matches_a_stable_merge_sort),
        cmocka_unit_test(a_sort_without_memory_changes_nothing),
        context_test(bad_sorts_are_refused),
        cmocka_unit_test(buffer_offsets_match_a_walk_along_the_keys),
        cmocka_unit_test(the_unique_index_is_the_same_with_and_without_flags),
        context_test(bad_run_tables_are_refused),
#ifdef CELLS_WITH_CUDA
        context_test(warp_scans_keep_the_order_of_their_operands),
        context_test(block_scans_keep_the_order_of_their_operands),
        context_test(a_captured_graph_serves_new_keys),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
