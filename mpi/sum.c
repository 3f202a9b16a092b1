/* A sum over all ranks is exact until one last rounding; see CELLS_SUM_LIMBS. */
#include "core/traps.h"
#include "mpi/domain.h"
#include "src/args/check.h"

#include <math.h>

enum {
    MOST_COMPONENTS = 1 << 20
};

/* Leaves every limb but the last, which keeps the sign, from 0 up to 2^32. */
static void carry(int64_t *limbs)
{
    for (int k = 0; k + 1 < CELLS_SUM_LIMBS; k++) {
        const int64_t rest = (uint32_t)limbs[k];
        limbs[k + 1] += (limbs[k] - rest) / (INT64_C(1) << 32);
        limbs[k] = rest;
    }
}

static double rounded(int64_t *words)
{
    MASK_TRAPS();
    const int64_t *special = words + CELLS_SUM_LIMBS;
    if (special[2] || (special[0] && special[1]))
        return NAN;
    if (special[0] || special[1])
        return special[0] ? HUGE_VAL : -HUGE_VAL;
    carry(words);
    const bool negative = words[CELLS_SUM_LIMBS - 1] < 0;
    for (int k = 0; k < CELLS_SUM_LIMBS && negative; k++)
        words[k] = -words[k];
    carry(words);

    /* The loop takes the leading 64 bits. Any bit after them only breaks a tie, so it may join the
     * last. */
    uint64_t leading = 0;
    int last = 0;
    for (int bit = 32 * CELLS_SUM_LIMBS - 1; bit >= 0; bit--) {
        if (leading >> 63 == 0) {
            leading <<= 1;
            last = bit;
        }
        leading |= (uint64_t)words[bit / 32] >> bit % 32 & 1;
    }
    return ldexp(negative ? -(double)leading : (double)leading, last - 1074);
}

static cells_status sum_here(cells_comm *comm, cells_field values, int64_t count, int64_t **words)
{
    cells_context *ctx = comm->ctx;
    TRY(cells_check_idle(comm));
    TRY(cells_check_count(ctx, "the count of values", count));
    TRY(cells_check_field(ctx, "values", &values, count));
    if (!cells_is_real(values.type) || values.components > MOST_COMPONENTS)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "values must be CELLS_F32 or CELLS_F64, with at most %d components",
                    MOST_COMPONENTS);
    const int64_t all = (int64_t)values.components * CELLS_SUM_WORDS;
    TRY(cells_clear_results(&comm->scratch, all));
    for (int32_t c = 0; c < values.components; c++) {
        const cells_sum_exactly_job job = {
            values, c, count, (count + CELLS_SUM_BLOCK - 1) / CELLS_SUM_BLOCK,
            (int64_t *)comm->scratch.device.data + c * CELLS_SUM_WORDS};
        TRY(ctx->backend->sum_exactly(ctx, &job));
    }
    TRY(cells_fetch_results(&comm->scratch, all));
    *words = comm->scratch.pinned.data;
    for (int32_t c = 0; c < values.components; c++)
        carry(*words + c * CELLS_SUM_WORDS);
    return CELLS_OK;
}

cells_status cells_domain_sum(cells_domain *domain, cells_field values, int64_t count, double *sums)
{
    if (!domain)
        return CELLS_ERROR_ARGUMENT;
    cells_comm *comm = &domain->comm;
    cells_consensus consensus = {0};
    cells_hash(&consensus.hashes[CELLS_SAME_FIELDS], &values.components, sizeof values.components);
    int64_t *words = NULL;
    cells_status status = GIVEN(comm->ctx, sums);
    THEN(status, sum_here(comm, values, count, &words));
    TRY(cells_comm_agree(comm, __func__, status, &consensus));
    TRY(cells_sum_over_ranks(comm, words, (int64_t)values.components * CELLS_SUM_WORDS));
    for (int32_t c = 0; c < values.components && sums && words; c++)
        sums[c] = rounded(words + c * CELLS_SUM_WORDS);
    return CELLS_OK;
}
