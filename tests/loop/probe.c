/* This file is compiled as C, as C++ and as CUDA, each time for another function PROBE. */
#include "tests/loop/probe.h"

#define LOOP narrow
#define REAL float
#define WEIGHTS NARROW_WEIGHTS
#include "tests/loop/probe_loop.h"

#define LOOP wide
#define REAL double
#define WEIGHTS WIDE_WEIGHTS
#include "tests/loop/probe_loop.h" /* NOLINT(readability-duplicate-include) */

cells_status PROBE(const cells_loop *loop, const probe_constants *constants)
{
    return (loop->positions.type == CELLS_F32 ? narrow_loop : wide_loop)(loop, constants);
}
