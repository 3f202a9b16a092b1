/* Writing a frame's values into its slot: the one step that all ranks take inside HDF5. */
#ifndef CELLS_IO_WRITER_VALUES_H
#define CELLS_IO_WRITER_VALUES_H

#include "io/writer/lineup.h"
#include "io/writer/slot.h"

/* Fails if this HDF5 cannot serve the team, or compress. */
cells_status cells_values_supported(const cells_team *team, int compression);

/* Writes, closes and syncs. Collective and agreed. */
cells_status cells_values_write(const cells_team *team, const cells_disk *disk,
                                const cells_columns *columns, cells_lineup *lineup,
                                const cells_slot *slot);

#endif
