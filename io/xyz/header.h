/* The second line of an extended XYZ frame holds `key=value` pairs, or free text. */
#ifndef CELLS_IO_XYZ_HEADER_H
#define CELLS_IO_XYZ_HEADER_H

#include "io/xyz/text.h"

#include <cells/io.h>

/* A file without the key Properties has these. */
#define CELLS_XYZ_PLAIN_COLUMNS "species:S:1:pos:R:3"

/* A property is one `name:kind:count` of the key Properties. */
typedef struct cells_xyz_property {
    cells_word name;
    char kind;            /* The kinds are 'S'tring, 'R'eal, 'I'nteger and 'L'ogical. */
    int64_t first, count; /* These say which columns it has. */
} cells_xyz_property;

/* Reads the step, the time and, if it is wanted, the box from the last line read. Points
 * `*properties` at the value of Properties in that line, or at the default; it has been checked. */
cells_status cells_xyz_read_header(const cells_text *text, bool wants_box, cells_frame_info *info,
                                   cells_word *properties);

/* Takes the next property from the front of `rest`. `*property` is the one before, or zero. Returns
 * false at the end, and at an invalid property, whose name then has a length. */
bool cells_xyz_next_property(cells_word *rest, cells_xyz_property *property);

#endif
