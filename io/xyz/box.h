/* Many programs give the box of an XYZ frame in another way than the key Lattice. docs/files.md
 * lists the notations that are read here. */
#ifndef CELLS_IO_XYZ_BOX_H
#define CELLS_IO_XYZ_BOX_H

#include "io/xyz/text.h"

#include <cells/io.h>

/* These characters separate the items of "1 2 3", {1 2 3} and [[1, 2], [3, 4]]. */
#define CELLS_XYZ_SEPARATORS ",[]{}()\"'"

enum {
    CELLS_XYZ_MAX_NUMBERS = 10 /* This is one more than any box has. */
};

/* Parses the numbers at the front of `rest`, and returns how many there are, up to the maximum. */
int cells_xyz_numbers(const cells_text *text, cells_word rest,
                      double numbers[CELLS_XYZ_MAX_NUMBERS]);

/* Returns what follows a word of the last line read, in any letter case. Its start is NULL if the
 * line has no such word. */
cells_word cells_xyz_after_label(const cells_text *text, const char *label);

/* Looks for a box in the last line read, which is a comment without a Lattice. */
cells_status cells_xyz_find_box(const cells_text *text, cells_frame_info *info, bool *found);

/* Tells whether the last line read is one of those that give a box after a frame's rows. If so, it
 * is applied to `info`, unless that is NULL. */
cells_status cells_xyz_read_vector(const cells_text *text, cells_frame_info *info, bool *is_vector);

#endif
