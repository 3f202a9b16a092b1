/* These are the types of one loop, and its access to the caller's arrays. */
#include <assert.h>
#include <float.h>

typedef CELLS_LOOP_REAL cells_real;

#ifdef CELLS_LOOP_CONSTANTS
typedef CELLS_LOOP_CONSTANTS cells_loop_constants;
#else
typedef char cells_loop_constants;
#endif

/* The loop treats the reals of this struct as one array. */
typedef struct cells_loop_particle {
#ifdef CELLS_LOOP_FIELDS
    cells_real CELLS_LOOP_FIELDS;
#endif
#ifdef CELLS_LOOP_SUMS
    cells_real CELLS_LOOP_SUMS;
#endif
#ifdef CELLS_LOOP_MAXIMA
    cells_real CELLS_LOOP_MAXIMA;
#endif
    int32_t index;
} cells_loop_particle;

/* The reals before `i` are treated as an array too. */
typedef struct cells_loop_pair {
#ifdef CELLS_LOOP_TOTALS
    cells_real CELLS_LOOP_TOTALS;
#endif
    cells_real d[3], r2; /* The displacement points from i to j, and r2 is its squared length. */
#ifdef CELLS_LOOP_PARAMETERS
    cells_real CELLS_LOOP_PARAMETERS;
#endif
#ifdef CELLS_LOOP_LOCALS
    cells_real CELLS_LOOP_LOCALS;
#endif
    cells_loop_particle i, j;
#ifdef CELLS_LOOP_ENTRY
    int64_t CELLS_LOOP_ENTRY; /* The pair has this index in the arrays of stored rows. */
#endif
    const cells_loop_constants *constants;
} cells_loop_pair;

CELLS_LOOP_INLINE void CELLS_LOOP(cells_loop_pair *p);
#ifdef CELLS_LOOP_LOOKUP
CELLS_LOOP_INLINE const cells_real *CELLS_LOOP_LOOKUP(cells_loop_pair *p);
#endif
#ifdef CELLS_LOOP_FINISH
CELLS_LOOP_INLINE void CELLS_LOOP_FINISH(const cells_loop_particle *i,
                                         const cells_loop_constants *constants);
#endif

/* These structs serve only to count the reals in the caller's macros. */
struct CELLS_LOOP_OWN(fields_alone) {
#ifdef CELLS_LOOP_FIELDS
    cells_real CELLS_LOOP_FIELDS;
#endif
    cells_real cells_end;
};
struct CELLS_LOOP_OWN(sums_alone) {
#ifdef CELLS_LOOP_SUMS
    cells_real CELLS_LOOP_SUMS;
#endif
    cells_real cells_end;
};
struct CELLS_LOOP_OWN(parameters_alone) {
#ifdef CELLS_LOOP_PARAMETERS
    cells_real CELLS_LOOP_PARAMETERS;
#endif
    cells_real cells_end;
};

enum {
    CELLS_LOOP_FIELD_COUNT = sizeof(struct CELLS_LOOP_OWN(fields_alone)) / sizeof(cells_real) - 1,
    CELLS_LOOP_ADDED_COUNT = sizeof(struct CELLS_LOOP_OWN(sums_alone)) / sizeof(cells_real) - 1,
    CELLS_LOOP_SUM_COUNT =
        offsetof(cells_loop_particle, index) / sizeof(cells_real) - CELLS_LOOP_FIELD_COUNT,
    CELLS_LOOP_TOTAL_COUNT = offsetof(cells_loop_pair, d) / sizeof(cells_real),
    CELLS_LOOP_PARAMETER_COUNT =
        sizeof(struct CELLS_LOOP_OWN(parameters_alone)) / sizeof(cells_real) - 1,
    CELLS_LOOP_LOCAL_COUNT =
        (offsetof(cells_loop_pair, i) - offsetof(cells_loop_pair, r2)) / sizeof(cells_real) - 1 -
        CELLS_LOOP_PARAMETER_COUNT
};

static_assert(sizeof(cells_real) == sizeof(float) || sizeof(cells_real) == sizeof(double),
              "CELLS_LOOP_REAL is float or double");
static_assert(CELLS_LOOP_FIELD_COUNT <= CELLS_LOOP_MOST_REALS &&
                  CELLS_LOOP_SUM_COUNT <= CELLS_LOOP_MOST_REALS &&
                  CELLS_LOOP_TOTAL_COUNT <= CELLS_LOOP_MOST_REALS &&
                  CELLS_LOOP_PARAMETER_COUNT + CELLS_LOOP_LOCAL_COUNT <= CELLS_LOOP_MOST_REALS,
              "a loop has at most CELLS_LOOP_MOST_REALS fields, sums, totals and parameters");

/* A job is a plan with its lengths in the loop's own type. A kernel takes it by value. */
typedef struct cells_loop_job {
    cells_loop_plan plan;
    cells_loop_constants constants;

    /* A rounded r2 is within this fraction of the exact one, and `tiny` more if it underflows. */
    cells_real tolerance, tiny;
    /* In the plain form, an r2 below `inner` is surely within the cutoff, and one above `outer` is
     * surely not. */
    cells_real cutoff, inner, outer;
    cells_real vectors[3][3], normals[3][3];
    cells_real shift_errors[3]; /* A shift by one period adds at most this error to a distance. */
    cells_real unshifted;       /* A displacement whose r2 is at most this needs no shift. */
    bool one_cutoff;
} cells_loop_job;

/* This stays a call, so that the compiler cannot move its arithmetic to where traps are on. */
CELLS_OUT_OF_LINE void cells_loop_prepare(cells_loop_job *job)
{
    const cells_loop_plan *plan = &job->plan;
    const bool narrow = sizeof(cells_real) == sizeof(float);
    /* A displacement, its square and the squared cutoff take at most 10 roundings together. */
    const double tolerance = 8 * (narrow ? (double)FLT_EPSILON : DBL_EPSILON);
    const double tiny = 64 * (narrow ? (double)FLT_MIN : DBL_MIN);
    const double squared = plan->cutoff * plan->cutoff;
    job->tolerance = (cells_real)tolerance;
    job->tiny = (cells_real)tiny;
    job->cutoff = (cells_real)plan->cutoff;
    job->inner = (cells_real)(squared * (1 - tolerance));
    job->outer = (cells_real)(squared * (1 + tolerance));
    job->one_cutoff = plan->rule == CELLS_WITHIN_CUTOFF && !plan->type_count;
    double unshifted = narrow ? FLT_MAX : DBL_MAX;
    for (int a = 0; a < 3; a++) {
        /* The nearest image is the only one within half of the box's thickness. */
        const double per_thickness = cells_squared_length(plan->normals[a]);
        if (plan->images == CELLS_LOOP_NEAREST_IMAGE && per_thickness > 0.249 / unshifted)
            unshifted = 0.249 / per_thickness;
        double size = 0;
        for (int c = 0; c < 3; c++) {
            job->vectors[a][c] = (cells_real)plan->box.vectors[a][c];
            job->normals[a][c] = (cells_real)plan->normals[a][c];
            size += fabs(plan->box.vectors[a][c]);
        }
        job->shift_errors[a] = (cells_real)(tolerance * size);
    }
    job->unshifted = (cells_real)(plan->images == CELLS_LOOP_SHIFTS ? -1 : unshifted);
}

CELLS_LOOP_INLINE cells_real cells_loop_read(const cells_loop_column *column, int32_t i)
{
    const char *at = column->data + (size_t)i * column->stride;
    return column->is_integer ? (cells_real) * (const int32_t *)at : *(const cells_real *)at;
}

/* Reads the reals of particle i's record from number `first` on, and stores them `step` apart. */
CELLS_LOOP_INLINE void cells_loop_read_record(const cells_loop_plan *plan, int32_t i, bool plain,
                                              int first, cells_real *to, int step)
{
    CELLS_FOR_EACH (c, 3)
        if (c >= first)
            to[c * step] = *(const cells_real *)(plan->positions[c].data +
                                                 (size_t)i * plan->positions[c].stride);
    CELLS_FOR_EACH (f, CELLS_LOOP_FIELD_COUNT)
        to[(3 + f) * step] = cells_loop_read(&plan->fields[f], i);
    if (!plain)
        to[CELLS_LOOP_REACH * step] = cells_loop_read(&plan->reach, i);
}

/* Joins two parts of a particle's sum number s. */
CELLS_LOOP_INLINE cells_real cells_loop_combine(int s, cells_real a, cells_real b)
{
    return s + 1 <= CELLS_LOOP_ADDED_COUNT ? a + b : a > b ? a : b;
}

/* Hands particle i's sums, which lie `step` apart, to the caller. */
CELLS_LOOP_INLINE void cells_loop_deliver(const cells_loop_job *job, int32_t i,
                                          const cells_real *sums, int step)
{
#ifdef CELLS_LOOP_FINISH
    if (job->plan.finishes) {
        cells_loop_particle finished;
        finished.index = i;
        CELLS_FOR_EACH (f, CELLS_LOOP_FIELD_COUNT)
            ((cells_real *)&finished)[f] = cells_loop_read(&job->plan.fields[f], i);
        CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
            ((cells_real *)&finished)[CELLS_LOOP_FIELD_COUNT + s] = sums[s * step];
        CELLS_LOOP_FINISH(&finished, &job->constants);
        return;
    }
#endif
    CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT) {
        const cells_loop_column *column = &job->plan.outputs[s];
        cells_real *to = (cells_real *)(column->data + (size_t)i * column->stride);
        *to = cells_loop_combine(s, *to, sums[s * step]);
    }
}
