/* Highway's vqsort sorts packed pairs in place; packing them is not timed. */
#include "bench/peers/toolbox.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace
{

template <typename Pair>
struct packed_sort {
    const toolbox_case *c;
    std::vector<Pair> pairs;
    hwy::Sorter sorter;

    static void pack(void *data)
    {
        packed_sort &s = *static_cast<packed_sort *>(data);
        for (size_t k = 0; k < s.pairs.size(); k++) {
            const uint64_t word = uint64_t{s.c->keys[k]} << 32 | s.c->values[k];
            std::memcpy(&s.pairs[k], &word, sizeof word);
        }
    }

    static void sort(void *data)
    {
        packed_sort &s = *static_cast<packed_sort *>(data);
        s.sorter(s.pairs.data(), s.pairs.size(), hwy::SortAscending());
    }

    static double time(const toolbox_case *c)
    {
        packed_sort s = {c, std::vector<Pair>(static_cast<size_t>(c->count)), {}};
        return bench_time(c->b, {sort, &s, pack});
    }
};

} // namespace

/* Returns the faster time of its two ways to sort pairs, although the second is not stable. */
double time_vqsort(const toolbox_case *c)
{
    return std::min(packed_sort<uint64_t>::time(c), packed_sort<hwy::K32V32>::time(c));
}
