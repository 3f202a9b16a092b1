/* These functions find the bin of a sample. No product here feeds a sum, so no compiler can fuse
 * one, and every back end rounds alike. */
#ifndef CELLS_COMMON_HISTOGRAM_H
#define CELLS_COMMON_HISTOGRAM_H

#include "kernels/backend.h"
#include "kernels/common/words.h"

#include <cells/detail/access.h>

CELLS_INLINE bool cells_is_digit(const cells_channel *channel)
{
    return channel->low == 0 && channel->high == 0;
}

/* Returns the number of bins in all channels. */
CELLS_INLINE int cells_total_bins(const cells_histogram_channels_job *job)
{
    int total = 0;
    for (int c = 0; c < job->channel_count; c++)
        total += job->channels[c].bin_count;
    return total;
}

CELLS_INLINE uint64_t cells_sample_bits(const cells_field *samples, int64_t i, int component)
{
    const size_t size = cells_type_size(samples->type);
    return cells_word_at(cells_address(samples, i, component, size), (int)size, 0);
}

CELLS_INLINE double cells_sample_value(const cells_field *samples, int64_t i, int component)
{
    if (samples->type == CELLS_F32 || samples->type == CELLS_F64)
        return cells_real_at(samples, i, component);
    if (samples->type == CELLS_I32 || samples->type == CELLS_I64)
        return (double)cells_integer_at(samples, i, component);
    return (double)cells_sample_bits(samples, i, component);
}

/* Returns the bin of x in a channel of equal-width bins, or -1 if it is in none. */
CELLS_INLINE int cells_even_bin(double x, const cells_channel *channel)
{
    const int last = channel->bin_count - 1;
    if (x >= channel->low && x < channel->high) {
        const int bin =
            (int)((x - channel->low) * channel->bin_count / (channel->high - channel->low));
        return bin < last ? bin : last;
    }
    if (!channel->clamp)
        return -1;
    return x < channel->low ? 0 : x >= channel->high ? last : -1;
}

/* Returns the bin of sample i in a channel of either kind, or -1. */
CELLS_INLINE int cells_bin_of(const cells_field *samples, int64_t i, const cells_channel *channel)
{
    if (cells_is_digit(channel))
        return (int)(cells_sample_bits(samples, i, channel->component) >> channel->shift &
                     (uint64_t)(channel->bin_count - 1));
    return cells_even_bin(cells_sample_value(samples, i, channel->component), channel);
}

CELLS_INLINE uint64_t cells_weight_of(const cells_histogram_channels_job *job, int64_t i)
{
    return job->weights.data ? (uint64_t)cells_integer_at(&job->weights, i, 0) : 1;
}

#endif
