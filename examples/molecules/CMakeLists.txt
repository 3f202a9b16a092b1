if(NOT CELLS_MPI)
  message(STATUS "cells_molecules needs MPI, and is left out")
  return()
endif()

cells_add_program(cells_molecules main.c chains.c)
target_link_libraries(cells_molecules PRIVATE example_common)
example_add_physics(cells_molecules physics.c REALS float double ISAS avx2)
example_add_for_each_real(cells_molecules dynamics.c simulate)
