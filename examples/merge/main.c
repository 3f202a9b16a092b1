/* cells_merge copies a trajectory and its folder of segments into one file. */
#include "examples/common/program.h"

#include <cells/io.h>

#include <stdlib.h>

int main(int argc, char **argv)
{
    char *output = NULL;
    int overwrite = 0, compression = 0, xdmf = 0;
    const struct poptOption table[] = {
        {"output", 0, POPT_ARG_STRING, &output, 0, "the file to write", "OUT.h5"},
        {"overwrite", 0, POPT_ARG_NONE, &overwrite, 0, "replace OUT.h5, which may be FILE", NULL},
        {"compression", 0, POPT_ARG_INT, &compression, 0, "from 1 to 9; default: as FILE", "LEVEL"},
        {"xdmf", 0, POPT_ARG_NONE, &xdmf, 0, "also write OUT.h5.xdmf, for ParaView", NULL},
        POPT_TABLEEND};
    program p = program_start(argc, argv, table, "FILE --output OUT.h5 [OPTION...]");
    if (!p.file || !output)
        program_fail("give a trajectory and --output; see --help");
    if (!overwrite)
        program_refuse_existing(&p, output);

    /* One rank does the work, so this also runs under mpirun with serial HDF5. */
    const cells_writer_options options = {.size = sizeof options,
                                          .mode = overwrite ? CELLS_WRITE_REPLACE : CELLS_WRITE_NEW,
                                          .compression = compression,
                                          .xdmf = xdmf};
    if (p.rank == 0)
        program_check(&p, cells_merge_trajectory(p.ctx, p.file, output, &options));
    free(output);
    return program_finish(&p);
}
