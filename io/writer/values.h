/* All ranks write a frame's values into its slot. This is the only step that they take together
 * inside HDF5. */
#ifndef CELLS_IO_WRITER_VALUES_H
#define CELLS_IO_WRITER_VALUES_H

#include "io/writer/slot.h"
#include "io/writer/sort_by_id.h"

/* Fails if this HDF5 cannot write from that many ranks, or cannot compress. */
cells_status cells_values_supported(const cells_io_comm *comm, int compression);

/* Writes, closes and syncs. Collective and agreed. */
cells_status cells_values_write(const cells_io_comm *comm, const cells_disk *disk,
                                const cells_columns *columns, cells_id_sort *sort,
                                const cells_slot *slot);

#endif
