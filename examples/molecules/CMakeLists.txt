if(NOT CELLS_MPI)
  message(STATUS "cells_molecules needs MPI, and is left out")
  return()
endif()

cells_add_program(cells_molecules main.c chains.c)
target_link_libraries(cells_molecules PRIVATE example_common)

foreach(real float double)
  add_library(molecules_${real} OBJECT dynamics.c $<$<BOOL:${CELLS_CUDA}>:pass_gpu.cu>)
  cells_configure(molecules_${real})
  target_compile_definitions(molecules_${real} PRIVATE
    REAL=${real} SIMULATE=simulate_${real} PASS_GPU=pass_gpu_${real})
  target_link_libraries(molecules_${real} PRIVATE example_common OpenMP::OpenMP_C)
  target_link_libraries(cells_molecules PRIVATE molecules_${real})
endforeach()
