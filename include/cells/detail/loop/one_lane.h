/* These are the operations of lanes.h for a single lane: a GPU's thread, or a compiler without
 * vectors. */
typedef cells_real cells_lanes;
typedef bool cells_lane_mask;
typedef int32_t cells_lane_ints, cells_lane_words;

CELLS_LOOP_INLINE cells_lanes cells_lanes_all(cells_real value)
{
    return value;
}

CELLS_LOOP_INLINE cells_lane_mask cells_lanes_less(cells_lanes a, cells_lanes b)
{
    return a < b;
}

CELLS_LOOP_INLINE cells_lane_mask cells_lanes_at_most(cells_lanes a, cells_lanes b)
{
    return a <= b;
}

CELLS_LOOP_INLINE bool cells_lanes_differ(cells_lane_mask part, cells_lane_mask whole)
{
    return whole && !part;
}

CELLS_LOOP_INLINE cells_lane_mask cells_lanes_mask_of(unsigned bits)
{
    return bits & 1;
}

CELLS_LOOP_INLINE unsigned cells_lanes_bits_of(cells_lane_mask mask)
{
    return mask;
}

CELLS_LOOP_INLINE cells_lanes cells_lanes_select(cells_lane_mask mask, cells_lanes a, cells_lanes b)
{
    return mask ? a : b;
}

CELLS_LOOP_INLINE cells_lanes cells_lanes_keep(cells_lane_mask mask, cells_lanes a)
{
    return mask ? a : 0;
}

CELLS_LOOP_INLINE cells_lane_mask cells_lanes_both(cells_lane_mask a, cells_lane_mask b)
{
    return a && b;
}

CELLS_LOOP_INLINE cells_lanes cells_lanes_add_where(cells_lane_mask mask, cells_lanes sum,
                                                    cells_lanes term)
{
    return mask ? sum + term : sum;
}

CELLS_LOOP_INLINE bool cells_lanes_any_of(cells_lane_mask mask)
{
    return mask;
}

CELLS_LOOP_INLINE cells_lanes cells_lanes_larger(cells_lanes a, cells_lanes b)
{
    return a > b ? a : b;
}

CELLS_LOOP_INLINE cells_lanes cells_lanes_fused_square(const cells_lanes d[3])
{
    return d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
}

CELLS_LOOP_INLINE cells_lanes cells_lanes_opaque(cells_lanes a)
{
#ifdef __CUDA_ARCH__ /* A GPU's compiler never reassociates. */
    return a;
#else
    return (cells_real)cells_opaque(a);
#endif
}

CELLS_LOOP_INLINE cells_lanes cells_lanes_round(cells_lanes a)
{
    return sizeof a == sizeof(float) ? (cells_real)rintf((float)a) : (cells_real)rint(a);
}

CELLS_LOOP_INLINE cells_real cells_lanes_sum(cells_lanes a)
{
    return a;
}

CELLS_LOOP_INLINE cells_lane_mask cells_lanes_below(int32_t count)
{
    return count > 0;
}

CELLS_LOOP_INLINE void cells_lanes_take_indices(int32_t *index, const int32_t *spare,
                                                const int32_t *from, int32_t count, int32_t bits)
{
    *index = count > 0 ? *from & bits : *spare;
}

CELLS_LOOP_INLINE cells_lane_words cells_lanes_words(const int32_t *from, int32_t count,
                                                     int32_t bits)
{
    return count > 0 ? *from & bits : 0;
}

CELLS_LOOP_INLINE cells_lane_mask cells_lanes_having(cells_lane_words words, int32_t bit)
{
    return words & bit;
}

CELLS_LOOP_INLINE bool cells_lanes_any(cells_lane_words words, int32_t bits)
{
    return words & bits;
}

CELLS_LOOP_INLINE void cells_lanes_add_sums(cells_real *to, const cells_lanes *from)
{
    *to += *from;
}

CELLS_LOOP_INLINE void cells_lanes_fetch(const cells_real *const *from, int count, cells_lanes *to)
{
    CELLS_FOR_EACH (k, count)
        to[k] = (*from)[k];
}

CELLS_LOOP_INLINE void cells_lanes_scatter_subtract(cells_real *to, int width, int count,
                                                    const int32_t *index, const cells_lanes *from)
{
    CELLS_FOR_EACH (k, count)
        to[(int64_t)*index * width + k] -= from[k];
}
