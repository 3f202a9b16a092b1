/* The embedded-atom method takes two passes over the pairs. The first sums the density at each
 * atom, and the second needs what both atoms of a pair have made of theirs. */
#include "examples/eam/physics.h"

/* Returns the coefficients of the interval in which x lies, and sets the fraction of the way. Past
 * its last interval, a spline keeps the value and the slope that it ends with. */
CELLS_LOOP_INLINE const double *locate(const spline *s, int width, double x, double *fraction)
{
    const double end = s->last + (1 - 0x1p-24), scaled = x * s->per_unit;
    const double at = scaled < end ? scaled : end;
    *fraction = at - (int32_t)at;
    const int32_t first = width * (int32_t)at;
    return s->coefficients + first;
}

CELLS_LOOP_INLINE double value_of(const double cubic[4], double t)
{
    return ((cubic[3] * t + cubic[2]) * t + cubic[1]) * t + cubic[0];
}

/* Returns the derivative with respect to the fraction t. */
CELLS_LOOP_INLINE double slope_of(const double cubic[4], double t)
{
    return (3 * cubic[3] * t + 2 * cubic[2]) * t + cubic[1];
}

#define CELLS_LOOP densities
#define CELLS_LOOP_REAL double
#define CELLS_LOOP_SUMS density
#define CELLS_LOOP_CONSTANTS pass_job
#define CELLS_LOOP_LOOKUP find_density
#define CELLS_LOOP_PARAMETERS cubic[4]
#define CELLS_LOOP_LOCALS t
#include <cells/loop.h>

CELLS_LOOP_INLINE const double *find_density(densities_pair *p)
{
    return locate(&p->constants->for_densities, 4, sqrt(p->r2), &p->t);
}

CELLS_LOOP_INLINE void densities(densities_pair *p)
{
    const double density = value_of(p->cubic, p->t);
    p->i.density += density;
    p->j.density += density;
}

#define CELLS_LOOP forces
#define CELLS_LOOP_REAL double
#define CELLS_LOOP_FIELDS slope
#define CELLS_LOOP_SUMS force[3]
#define CELLS_LOOP_TOTALS energy
#define CELLS_LOOP_CONSTANTS pass_job
#define CELLS_LOOP_LOOKUP find_cubics
#define CELLS_LOOP_PARAMETERS density[4], pair[4]
#define CELLS_LOOP_LOCALS t, r
#include <cells/loop.h> /* NOLINT(readability-duplicate-include) */

CELLS_LOOP_INLINE const double *find_cubics(forces_pair *p)
{
    p->r = sqrt(p->r2);
    return locate(&p->constants->for_forces, 8, p->r, &p->t);
}

CELLS_LOOP_INLINE void forces(forces_pair *p)
{
    const double per_unit = p->constants->for_forces.per_unit, over_r = 1 / p->r;
    const double energy = value_of(p->pair, p->t) * over_r;
    const double embedding = (p->i.slope + p->j.slope) * slope_of(p->density, p->t) * per_unit;
    const double pull =
        (embedding + (slope_of(p->pair, p->t) * per_unit - energy) * over_r) * over_r;
    for (int c = 0; c < 3; c++) {
        p->i.force[c] += pull * p->d[c];
        p->j.force[c] -= pull * p->d[c];
    }
    p->energy += energy;
}

/* Past the end of its table, the embedding energy goes on in a straight line. */
CELLS_LOOP_INLINE void embed(const pass_job *job, int32_t i)
{
    const spline *s = &job->embedding;
    const double density = job->density[i], excess = density - (s->last + 1) / s->per_unit;
    double t;
    const double *cubic = locate(s, 4, density > 0 ? density : 0, &t);
    const double slope = job->sites[i].slope = slope_of(cubic, t) * s->per_unit;
    if (!job->leaving)
        job->energies[i][0] = value_of(cubic, t) + (excess > 0 ? excess * slope : 0);
}

CELLS_LOOP_INLINE void move(const pass_job *job, int32_t i)
{
    const double kick = (job->arriving + job->leaving) * TIME_STEP / 2 / job->mass;
    double v[3];
    for (int c = 0; c < 3; c++) {
        v[c] = job->v[i][c] += kick * job->force[i][c];
        job->sites[i].x[c] += job->leaving ? TIME_STEP * v[c] : 0;
    }
    if (!job->leaving)
        job->energies[i][1] = job->mass / 2 * (v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
}

DEFINE_PARTICLE_LOOP(embed_all, embed, pass_job)
DEFINE_PARTICLE_LOOP(move_all, move, pass_job)

const physics PHYSICS = {densities_loop, forces_loop, embed_all, move_all};
