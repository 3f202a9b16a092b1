if(NOT CELLS_MPI)
  message(STATUS "cells_sph needs MPI, and is left out")
  return()
endif()

cells_add_program(cells_sph main.c sod.c)
target_link_libraries(cells_sph PRIVATE example_common)
example_add_physics(cells_sph physics.c REALS float double ISAS avx2)
example_add_for_each_real(cells_sph solver.c solve)
