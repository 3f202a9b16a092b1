file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
cells_add_library(cells_mpi mpi ${sources})
target_link_libraries(cells_mpi PUBLIC cells::cells MPI::MPI_C PRIVATE m)
