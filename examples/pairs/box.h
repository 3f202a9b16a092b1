/* cells_pairs reads a box from its command line, and prints one in the same notation. */
#ifndef CELLS_EXAMPLES_PAIRS_BOX_H
#define CELLS_EXAMPLES_PAIRS_BOX_H

#include "examples/common/program.h"

/* Parses the value of --box. Every axis that has a vector is periodic. */
cells_box box_parse(const char *text);

/* Parses the value of --periodic. */
void box_parse_periodic(const char *text, bool periodic[3]);

/* Prints the keys `box` and `periodic`. */
void box_report(const program *p, const cells_box *box);

#endif
