# A project to copy. Keep the part for the example that you start from.
cmake_minimum_required(VERSION 3.25)
project(minimal LANGUAGES C)
include(CheckLanguage)

if(PROJECT_IS_TOP_LEVEL)
  find_package(cells 0.1 REQUIRED OPTIONAL_COMPONENTS mpi fortran cuda)
endif()

add_executable(list_c list.c)
target_link_libraries(list_c PRIVATE cells::cells)

if(TARGET cells::mpi)
  add_executable(halo halo.c)
  target_link_libraries(halo PRIVATE cells::mpi)
endif()

if(TARGET cells::fortran)
  enable_language(Fortran)
  add_executable(list_fortran list.f90)
  target_link_libraries(list_fortran PRIVATE cells::fortran)
endif()

if(cells_cuda_FOUND OR CELLS_CUDA)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    add_executable(stream stream.cu)
    target_link_libraries(stream PRIVATE cells::cells)
  endif()
endif()
