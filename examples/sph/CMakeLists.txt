if(NOT CELLS_MPI)
  message(STATUS "cells_sph needs MPI, and is left out")
  return()
endif()

cells_add_program(cells_sph main.c sod.c)
target_link_libraries(cells_sph PRIVATE example_common)

foreach(real float double)
  add_library(sph_${real} OBJECT solver.c $<$<BOOL:${CELLS_CUDA}>:pass_gpu.cu>)
  cells_configure(sph_${real})
  target_compile_definitions(sph_${real} PRIVATE
    REAL=${real} SOLVE=solve_${real} PASS_GPU=pass_gpu_${real})
  target_link_libraries(sph_${real} PRIVATE example_common OpenMP::OpenMP_C)
  target_link_libraries(cells_sph PRIVATE sph_${real})
endforeach()
