/* ParaView opens a trajectory through an XDMF file beside it. */
#ifndef CELLS_IO_WRITER_XDMF_H
#define CELLS_IO_WRITER_XDMF_H

#include "io/writer/disk.h"

/* Writes PATH.xdmf for all the frames of the file, on one rank. */
cells_status cells_xdmf_write(cells_disk *disk);

enum {
    CELLS_XDMF_ALIAS_BYTES = 256
};

/* XDMF cannot name a dataset whose path has a colon, so such a field gets a second link. This gives
 * the link's path, and returns false if the field needs none. */
bool cells_xdmf_alias(const char *path, char alias[CELLS_XDMF_ALIAS_BYTES]);

#endif
