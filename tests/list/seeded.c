#include "tests/list/seeded.h"

#include <math.h>
#include <stdlib.h>

static uint64_t seed_in_progress;

void for_each_system(cells_context *ctx, uint64_t series, uint64_t count, int32_t most,
                     void (*check)(cells_context *, test_system *, uint64_t))
{
    const char *seeds = getenv("CELLS_SEEDS");
    const uint64_t systems = (uint64_t)ceil((double)count * (seeds ? strtod(seeds, NULL) : 1));
    for (uint64_t seed = series << 32; seed < (series << 32) + systems; seed++) {
        seed_in_progress = seed;
        test_system s = random_system(seed, most);
        check(ctx, &s, ~seed);
        free_system(ctx, &s);
    }
    seed_in_progress = 0;
}

int name_the_seed(void **state)
{
    if (seed_in_progress)
        print_error("the system's seed was 0x%llx\n", (unsigned long long)seed_in_progress);
    return context_teardown(state);
}
