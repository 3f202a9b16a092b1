/* Many simulation codes run with floating-point traps on. The library must not set them off: it
 * computes in unused vector lanes, clamps values that have overflowed, and answers a NaN with an
 * error message. */
#ifndef CELLS_CORE_TRAPS_H
#define CELLS_CORE_TRAPS_H

#include <fenv.h>

static inline fenv_t cells_mask_traps(void)
{
    fenv_t saved;
    feholdexcept(&saved);
    return saved;
}

static inline void cells_restore_traps(const fenv_t *saved)
{
    fesetenv(saved);
}

/* Masks the calling thread's traps until the end of the enclosing block, and then restores them and
 * its exception flags. That costs about 150 ns.
 *
 * Each thread has traps of its own, so this goes inside every parallel region that computes in
 * floating point. It never goes around one: threads that OpenMP started there would inherit the
 * mask, and keep it in the caller's own loops. */
#define MASK_TRAPS()                                                                 \
    __attribute__((cleanup(cells_restore_traps), unused)) const fenv_t saved_traps = \
        cells_mask_traps()

#endif
