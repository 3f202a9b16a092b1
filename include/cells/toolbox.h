/* The histogram, scan, sort and run-boundary kernels that the library itself stands on. */
#ifndef CELLS_TOOLBOX_H
#define CELLS_TOOLBOX_H

#include <cells/particles.h>

#endif
