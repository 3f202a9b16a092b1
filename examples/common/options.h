/* These functions read a command line with popt, and check the values that popt alone would let
 * through: an empty one, or the next option taken for a value. */
#ifndef CELLS_EXAMPLES_OPTIONS_H
#define CELLS_EXAMPLES_OPTIONS_H

#include <popt.h>
#include <stdio.h>

/* A program ends with a message through such a function, which does not return. */
typedef void options_failure(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Stores the options of `table`. Warnings go to `warnings`, unless that is NULL. The result gives
 * the other arguments to poptGetArg, and is for poptFreeContext. */
poptContext options_read(int argc, const char **argv, const struct poptOption *table,
                         FILE *warnings, options_failure *fail);

/* Prints the answer to --help. `usage` follows the program's name on its first line. */
void options_print_help(const char *program_name, const struct poptOption *table,
                        const char *usage);

#endif
