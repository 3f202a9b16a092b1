/* The constants of the search, all measured on an H100. */
#ifndef CELLS_CUDA_SEARCH_TUNING_CUH
#define CELLS_CUDA_SEARCH_TUNING_CUH

namespace cells_cuda::search
{

/* So many warps share a multiprocessor. That caps the registers where shared memory would cap the
 * warps anyway. A tree and the options each need more registers. */
constexpr int PLAIN_WARPS = 24, OTHER_WARPS = 20;

/* A chunk of candidates is tested at once, which gives each row two words of hits. The ring of
 * gathered candidates also holds the next chunk. */
constexpr int CHUNK = 64, RING = 2 * CHUNK;
/* So many leaves of a tree are listed before their points are loaded. */
constexpr int MOST_LEAVES = 48;
/* A longer range is taken in slices, between which a search that is over the limit can stop. */
constexpr int SLICE = 4096;
/* A tile with this many candidates checks now and then whether the list is over the limit. */
constexpr int HEAVY_TILE = 4096;
/* See cells_tile_width. A subtile costs a warp more than it does a CPU, so they are wider here. */
constexpr float SUBTILE_REACHES = 24;

/* A warp's hit pool has at least the first, and with its other arrays at most the second of these
 * numbers of bytes. */
constexpr int LEAST_POOL = 2048, MOST_SHARED = 32768;
/* The pool takes the mean tile's hits and so many standard deviations more. A tile that has still
 * more must search twice, but if its offsets are known beforehand it only writes some hits early.
 */
constexpr double POOL_DEVIATIONS = 3.5, POOL_DEVIATIONS_WITH_OFFSETS = 1;

/* A tile that takes so many times the mean holds up those that wait for its size for longer than a
 * second pass takes. All later tiles wait, or with a common width only the few that outgrow it. */
constexpr int IRREGULAR = 3, IRREGULAR_WITH_WIDTH = 32;
/* In that comparison, a tile's fixed work counts as so many candidates. */
constexpr int TILE_OVERHEAD = 512;

/* So many tiles are sampled for a common width. Of the others, about one in so many outgrows it. */
constexpr int SAMPLE_TILES = 64;
/* No common width is larger, which bounds what an unlucky sample can waste. */
constexpr int MOST_WIDTH = 1024;
/* A waiting warp sleeps this long between two polls, which would slow the working warps down. */
constexpr unsigned POLL_NS = 400;
/* A Hilbert curve ends in an object's outskirts, whose tiles are the slowest. Where the order is
 * free, the last tiles therefore go first: one in so many. */
constexpr int LAST_GO_FIRST = 16;
/* A tile prefetches for the one so many after it. From 1,024 to 4,096 served alike. */
constexpr int TILES_AHEAD = 2048;
/* One tile in so many adds to the hints for the next search. */
constexpr int HINT_STEP = 7;

/* With up to so many types, a tile keeps its rows of the type matrix in shared memory. */
constexpr int MOST_SHARED_TYPES = 16;
/* The hash table of a tile's exclusions has so many slots for each key, within these bounds. */
constexpr int SLOTS_PER_KEY = 2, LEAST_SLOTS = 96, MOST_SLOTS = 2048;
/* The table has so many more slots at its end, and no key lies farther from its bucket. */
constexpr int SPARE_SLOTS = 32;

} // namespace cells_cuda::search

#endif
