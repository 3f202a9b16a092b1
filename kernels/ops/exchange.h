/* Operations of migration and the halo. */
#ifndef CELLS_OPS_EXCHANGE_H
#define CELLS_OPS_EXCHANGE_H

#define CELLS_EXCHANGE_OPS(X)

#endif
