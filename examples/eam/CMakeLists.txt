if(NOT CELLS_MPI)
  message(STATUS "cells_eam needs MPI, and is left out")
  return()
endif()

cells_add_program(cells_eam main.c potential.c)
target_link_libraries(cells_eam PRIVATE example_common)
# On a Xeon, AVX-512 takes longer for each root, and was slower.
example_add_physics(cells_eam physics.c REALS double ISAS avx2 FUSE)
