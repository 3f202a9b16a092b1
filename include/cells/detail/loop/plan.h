/* The library checks a run of a pair loop, and gives the inline code this plan and its memory. Both
 * structs are compiled into programs, so they can only grow at their ends. */
#ifndef CELLS_DETAIL_LOOP_PLAN_H
#define CELLS_DETAIL_LOOP_PLAN_H

#include <cells/detail/access.h>
#include <cells/detail/exact.h>
#include <cells/list.h>

#include <math.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cells_loop;

enum {
    CELLS_LOOP_COLUMNS = 32,     /* This is CELLS_LOOP_MOST_REALS. */
    CELLS_LOOP_CHUNK_ROWS = 32,  /* The plan has a partial sum of the totals for so many rows. */
    CELLS_LOOP_BLOCK_SLOTS = 256 /* A thread marks so many particles' sums as used with one flag. */
};

/* The shape tells the library what a loop was compiled for. */
typedef struct cells_loop_shape {
    size_t size;
    const char *name;
    cells_type real;
    int32_t fields, sums, totals; /* These count reals, and the sums include the maxima. */
    bool can_finish, has_kernel, has_threads;
    bool unused[5];
} cells_loop_shape;

/* A column is one component of a field. */
typedef struct cells_loop_column {
    char *data;
    size_t stride;
    bool is_integer;
} cells_loop_column;

typedef enum cells_loop_images {
    CELLS_LOOP_NO_IMAGES,    /* The box is open, or the images are ghosts. */
    CELLS_LOOP_SHIFTS,       /* Each entry has its shift. */
    CELLS_LOOP_NEAREST_IMAGE /* The box is so thick that only the nearest image can be listed. */
} cells_loop_images;

typedef struct cells_loop_plan {
    size_t size;
    cells_backend backend;
    int32_t threads;
    void *stream;

    cells_rows rows; /* Its `order` and `count` are those of the rows to do. */
    const int32_t *active;
    int64_t owned, particles;
    bool half, sorted;
    bool finishes; /* There are no outputs, and the sums go to the caller's function. */

    cells_rule rule;
    int32_t type_count; /* It is 0 without cutoffs by type. */
    double cutoff;
    const double *type_cutoffs;

    cells_loop_images images;
    cells_box box;
    double normals[3][3]; /* A displacement d spans d . normals[a] periods along axis a. */

    /* In 2D, z is a column of zeros. `reach` holds the radii or the types, or zeros too. */
    cells_loop_column positions[3], reach, fields[CELLS_LOOP_COLUMNS], outputs[CELLS_LOOP_COLUMNS];

    double *totals, *partial_totals; /* Both are NULL if the totals are not wanted. */
    cells_field shares;

    /* Only the CPU has these. A slot is a particle's place in them, and their number is a multiple
     * of CELLS_LOOP_BLOCK_SLOTS. A record has room for 4 reals and the fields, and a slot's sums
     * for theirs, each rounded up to a multiple of 4. */
    int64_t slots;
    void *records;

    /* With a half list, each thread has the sums of all slots, and then a flag for each block of
     * them. All that is zero between runs. */
    char *thread_sums;
    size_t thread_bytes, flag_offset;

    /* A list without rows gives them in batches. The particles are packed for the first, and the
     * threads' sums are collected after the last. */
    bool follows_batch, precedes_batch;

    /* With cluster rows, `rows` has them all, and any `marks` are 0 for those to leave out. */
    cells_clusters clusters;
    const uint8_t *marks;
} cells_loop_plan;

/* Checks a run and fills in `plan`, whose `size` the caller sets. */
cells_status cells_loop_make_plan(const struct cells_loop *loop, const cells_loop_shape *shape,
                                  cells_loop_plan *plan);

/* Puts the next batch of rows into a plan that `precedes_batch`, and waits for the stream. */
cells_status cells_loop_next_batch(const struct cells_loop *loop, cells_loop_plan *plan);

/* Returns the error of a kernel that could not be launched. */
cells_status cells_loop_launch_failed(const struct cells_loop *loop, const cells_loop_shape *shape,
                                      const char *cause);

#ifdef __cplusplus
}
#endif

/* Returns the number of the lowest bit that is set. */
static inline int cells_loop_lowest_bit(uint32_t bits)
{
#ifdef __GNUC__
    return __builtin_ctz(bits);
#else
    int number = 0;
    while (!(bits >> number & 1))
        number++;
    return number;
#endif
}

static inline int cells_loop_highest_bit(uint32_t bits)
{
#ifdef __GNUC__
    return 31 - __builtin_clz(bits);
#else
    int number = 0;
    while (bits >>= 1)
        number++;
    return number;
#endif
}

/* Tells whether all pairs have one cutoff and no image shift. The loops have a faster form then. */
static inline bool cells_loop_is_plain(const cells_loop_plan *plan)
{
    return plan->rule == CELLS_WITHIN_CUTOFF && !plan->type_count &&
           plan->images == CELLS_LOOP_NO_IMAGES;
}

CELLS_INLINE bool cells_loop_needs_totals(const cells_loop_plan *plan)
{
    return plan->totals || plan->shares.data;
}

/* Tells whether each position is followed by a fourth real, so that aligned loads can fetch it. */
static inline bool cells_loop_has_padded_positions(const cells_loop_plan *plan, size_t size)
{
    const cells_loop_column *x = plan->positions;
    return x[0].stride == 4 * size && (uintptr_t)x[0].data % 16 == 0 &&
           (uintptr_t)x[1].data == (uintptr_t)x[0].data + size &&
           (uintptr_t)x[2].data == (uintptr_t)x[1].data + size;
}

/* Adds the share of total t that particle i's row has, given the sum over its entries. */
CELLS_INLINE void cells_loop_add_share(const cells_loop_plan *plan, int32_t i, int t, double sum)
{
    if (plan->shares.data)
        *(double *)cells_address(&plan->shares, i, t, sizeof sum) += plan->half ? sum : sum / 2;
}

/* Returns entry i of a column, whose reals have `size` bytes. */
CELLS_INLINE double cells_loop_exact_at(const cells_loop_column *column, size_t size, int32_t i)
{
    const char *at = column->data + (size_t)i * column->stride;
    return column->is_integer      ? *(const int32_t *)at
           : size == sizeof(float) ? cells_widen(*(const float *)at)
                                   : *(const double *)at;
}

CELLS_INLINE double cells_loop_exact_cutoff(const cells_loop_plan *plan, size_t size, int32_t i,
                                            int32_t j)
{
    const double own = cells_loop_exact_at(&plan->reach, size, i);
    const double other = cells_loop_exact_at(&plan->reach, size, j);
    if (plan->type_count)
        return plan->type_cutoffs[(int64_t)own * plan->type_count + (int64_t)other];
    if (plan->rule == CELLS_WITHIN_CUTOFF)
        return plan->cutoff;
    if (plan->rule == CELLS_WITHIN_SUM_OF_RADII)
        return cells_plus(own, other);
    return plan->rule == CELLS_WITHIN_OWN_RADIUS || own > other ? own : other;
}

/* Applies the pair test without the skin. `stored` is the entry's shift, or NULL without any. */
CELLS_INLINE bool cells_loop_exact_test(const cells_loop_plan *plan, size_t size, int32_t i,
                                        int32_t j, const int32_t *stored)
{
    double from[3], to[3], d[3];
    int32_t shift[3] = {0, 0, 0};
    for (int c = 0; c < 3; c++) {
        from[c] = cells_loop_exact_at(&plan->positions[c], size, i);
        to[c] = cells_loop_exact_at(&plan->positions[c], size, j);
        d[c] = cells_minus(to[c], from[c]);
    }
    for (int a = 0; a < 3 && plan->images != CELLS_LOOP_NO_IMAGES; a++) {
        const double *normal = plan->normals[a];
        const double periods = d[0] * normal[0] + d[1] * normal[1] + d[2] * normal[2];
        shift[a] = stored ? stored[a] : fabs(periods) < 1e9 ? -(int32_t)rint(periods) : 0;
    }
    const double cutoff = cells_loop_exact_cutoff(plan, size, i, j);
    return cells_displacement(&plan->box, from, to, shift, d) < cells_product(cutoff, cutoff);
}

#endif
