/* ParaView opens a trajectory through an XDMF file beside it. */
#ifndef CELLS_IO_WRITER_XDMF_H
#define CELLS_IO_WRITER_XDMF_H

#include "io/writer/disk.h"

/* Writes PATH.xdmf for all the frames of the file, on one rank. */
cells_status cells_xdmf_write(const cells_disk *disk);

#endif
