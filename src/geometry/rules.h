/* The one table of the rules by which radii give a pair's distance, for planning on the host. The
 * exact test in cells/detail/pair.h spells the rules out, since its rounding is the contract. */
#ifndef CELLS_SRC_GEOMETRY_RULES_H
#define CELLS_SRC_GEOMETRY_RULES_H

#include "core/error.h"

#include <cells/list.h>

#include <math.h>

/* With radii, i lists j within max(r_i + add_other * r_j, other_alone * r_j), plus the skin. */
typedef struct cells_rule_terms {
    bool uses_radii, symmetric;
    double add_other, other_alone;
} cells_rule_terms;

static inline cells_rule_terms cells_terms_of(cells_rule rule)
{
    static const cells_rule_terms terms[] = {[CELLS_WITHIN_CUTOFF] = {false, true, 0, 0},
                                             [CELLS_WITHIN_OWN_RADIUS] = {true, false, 0, 0},
                                             [CELLS_WITHIN_LARGER_RADIUS] = {true, true, 0, 1},
                                             [CELLS_WITHIN_SUM_OF_RADII] = {true, true, 1, 0}};
    return terms[rule];
}

static inline bool cells_uses_radii(cells_rule rule)
{
    return cells_terms_of(rule).uses_radii;
}

/* Returns the distance within which a particle of radius `own` lists one of radius `other`, without
 * the skin. */
static inline double cells_rule_distance(cells_rule rule, double cutoff, double own, double other)
{
    const cells_rule_terms terms = cells_terms_of(rule);
    return terms.uses_radii ? fmax(own + terms.add_other * other, terms.other_alone * other)
                            : cutoff;
}

static inline cells_status cells_check_rule(cells_context *ctx, cells_rule rule)
{
    if ((unsigned)rule > CELLS_WITHIN_SUM_OF_RADII)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%d is not a cells_rule", (int)rule);
    return CELLS_OK;
}

#endif
