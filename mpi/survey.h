/* The first step of every call that looks at the particles: check them, bound them, and agree. */
#ifndef CELLS_MPI_SURVEY_H
#define CELLS_MPI_SURVEY_H

#include "mpi/domain.h"

typedef struct cells_survey {
    /* The caller sets these, where it has them. */
    const int32_t *destinations;
    bool weighs; /* look at `weights`, which may be NULL, and not at the radii */
    const cells_field *weights;
    double tolerance;

    cells_particles particles; /* checked; without radii unless the domain's rule uses them */
    cells_lattice lattice;
    double face_tolerance[3]; /* see cells_cut_tree */

    /* Over all ranks. */
    double magnitudes[3]; /* bounds the terms of each fraction, whose rounding is relative to it */
    double span;          /* bounds the length of the periodic shift between any two particles */
    double smallest, largest; /* of the positive radii or weights; 0 if there are none */
    double most_owned;
} cells_survey;

/* Checks the caller's description of its particles, and enters it in a ballot. Sets `particles`
 * and `lattice`. */
cells_status cells_start_survey(cells_domain *domain, const cells_particles *given,
                                cells_survey *survey, cells_ballot *ballot);

/* Starts a survey, checks and bounds the particles, and agrees under the name `call`. Makes the box
 * the domain's, and places the cuts if there are none yet. Collective. */
cells_status cells_take_survey(cells_domain *domain, const char *call, cells_status status,
                               const cells_particles *given, cells_survey *survey);

#endif
