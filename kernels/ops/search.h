/* Operations of binning and the neighbour search. */
#ifndef CELLS_OPS_SEARCH_H
#define CELLS_OPS_SEARCH_H

#define CELLS_SEARCH_OPS(X)

#endif
