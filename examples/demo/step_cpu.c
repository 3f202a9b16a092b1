/* The step on the CPU, compiled once for each REAL. Threads share the rows, and the four lanes of a
 * vector take four neighbours. */
#include "examples/demo/step.h"

typedef REAL real;
typedef real real4 __attribute__((vector_size(4 * sizeof(real))));

#define INLINE static inline __attribute__((always_inline))
#define PICK __builtin_shufflevector

typedef struct sums {
    real4 x, y, z, energy;
} sums;

/* Adds the pairs of atom i with the first `lanes` of the four atoms `j`. */
INLINE void add_pairs(const real4 *x, int32_t i, const int32_t j[4], int lanes, bool measure,
                      sums *sum)
{
    const real4 a = x[i] - x[j[0]], b = x[i] - x[j[1]], c = x[i] - x[j[2]], d = x[i] - x[j[3]];
    const real4 ab_xz = PICK(a, b, 0, 4, 2, 6), ab_y = PICK(a, b, 1, 5, 3, 7);
    const real4 cd_xz = PICK(c, d, 0, 4, 2, 6), cd_y = PICK(c, d, 1, 5, 3, 7);
    const real4 dx = PICK(ab_xz, cd_xz, 0, 1, 4, 5), dy = PICK(ab_y, cd_y, 0, 1, 4, 5),
                dz = PICK(ab_xz, cd_xz, 2, 3, 6, 7);
    const real4 r2 = dx * dx + dy * dy + dz * dz;

    typedef __typeof__(r2 > 0) mask;
    mask within = r2 < (real)(CUTOFF * CUTOFF);
    if (lanes < 4)
        within &= (real4){0, 1, 2, 3} < (real)lanes;
    const real4 s2 = (real4)((mask)(1 / r2) & within), s6 = s2 * s2 * s2;
    const real4 force = s6 * s2 * (s6 - (real)0.5); /* over 48 r */
    sum->x += force * dx;
    sum->y += force * dy;
    sum->z += force * dz;
    if (measure)
        sum->energy += s6 * (s6 - 1);
}

#define TOTAL(lanes) (((lanes)[0] + (lanes)[1]) + ((lanes)[2] + (lanes)[3]))

INLINE void step_atom(const step_job *job, int32_t i, bool measure)
{
    const real4 *x = job->x;
    const int32_t *row = job->rows.neighbours + job->rows.offsets[i];
    int32_t left = job->rows.counts[i];
    sums sum = {{0}, {0}, {0}, {0}};
    for (; left >= 4; left -= 4, row += 4)
        add_pairs(x, i, row, 4, measure, &sum);
    if (left > 0)
        add_pairs(x, i, (int32_t[]){row[0], left > 1 ? row[1] : i, left > 2 ? row[2] : i, i}, left,
                  measure, &sum);

    const real4 kick =
        (real4){TOTAL(sum.x), TOTAL(sum.y), TOTAL(sum.z), 0} * (real)(24 * TIME_STEP);
    real4 v = ((real4 *)job->v)[i];
    if (job->arriving)
        v += kick;
    if (measure) {
        job->energies[i][0] = 2 * TOTAL(sum.energy);
        job->energies[i][1] = job->energies[i][0] + (v[0] * v[0] + v[1] * v[1] + v[2] * v[2]) / 2;
    } else {
        v += kick;
        ((real4 *)job->next_x)[i] = x[i] + v * (real)TIME_STEP;
    }
    ((real4 *)job->v)[i] = v;
}

/* Clang 14 makes the chooser of the clones global, so each precision needs its own name. */
#define JOINED(a, b) a##b
#define SHARE(type) JOINED(step_share_, type)

#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
static void
SHARE(REAL)(const step_job *job)
{
#pragma omp for schedule(static) nowait
    for (int64_t t = 0; t < job->count; t++)
        if (job->next_x)
            step_atom(job, job->order[t], false);
        else
            step_atom(job, job->order[t], true);
}

void STEP(const step_job *job)
{
#pragma omp parallel
    SHARE(REAL)(job);
}
