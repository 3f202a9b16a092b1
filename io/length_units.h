/* A file may give its box and its positions in different units of length. */
#ifndef CELLS_IO_LENGTH_UNITS_H
#define CELLS_IO_LENGTH_UNITS_H

#include <cells/particles.h>

/* Converts the box's vectors. Returns false if the units differ and either is unknown. */
bool cells_convert_box(cells_box *box, const char *from_unit, const char *to_unit);

#endif
