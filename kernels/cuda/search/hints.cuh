/* What one search tells the next, in the words of cells_search_hints. */
#ifndef CELLS_CUDA_SEARCH_HINTS_CUH
#define CELLS_CUDA_SEARCH_HINTS_CUH

namespace cells_cuda::search
{

enum hint {
    /* So many tiles were sampled for the next five. */
    HINT_TILES,
    HINT_CANDIDATES,      /* They tested so many candidates in all. */
    HINT_MOST_CANDIDATES, /* No one of them tested more. */
    HINT_HIT_BYTES,       /* Their hits took so many bytes in all. */
    HINT_HIT_SQUARES,     /* This is the sum of the squares of those bytes. */
    HINT_MOST_KEYS,       /* No one of them had more keys in its table of exclusions. */

    HINT_WIDTH, /* Interleaved tiles had this width in common, or none if it is 0. */
    HINT_LONGEST_ROW,
    HINT_ENTRIES
};

} // namespace cells_cuda::search

#endif
