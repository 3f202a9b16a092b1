# Decides whether to build the CUDA back end, and for which GPUs.

if(PROJECT_IS_TOP_LEVEL AND (NOT DEFINED CELLS_CUDA OR CELLS_CUDA))
  check_language(CUDA)
endif()

if(CMAKE_CUDA_COMPILER AND (NOT DEFINED CELLS_CUDA OR CELLS_CUDA))
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE banner)
  if(NOT banner MATCHES "release ([0-9.]+)" OR CMAKE_MATCH_1 VERSION_GREATER_EQUAL 12.0)
    option(CELLS_CUDA "Build the CUDA back end" ON)
  else()
    string(CONCAT cause "${CMAKE_CUDA_COMPILER} is of CUDA ${CMAKE_MATCH_1}, and cells needs 12.0 "
      "or later. Name a newer nvcc with -DCMAKE_CUDA_COMPILER in a new build folder.")
    if(CELLS_CUDA)
      message(FATAL_ERROR "CELLS_CUDA is on, but ${cause}")
    endif()
    message(WARNING "CUDA is left off: ${cause}")
  endif()
endif()
if(NOT CELLS_CUDA)
  return()
endif()

# The kernels need compute capability 7.0. `known` lists those from there on that nvcc compiles for.
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
string(REGEX MATCHALL "[0-9]+" known "${known}")
set(too_old "^[1-6][0-9]($|-)")
list(FILTER known EXCLUDE REGEX ${too_old})
list(REMOVE_DUPLICATES known)
list(SORT known COMPARE NATURAL)

set(default_architectures 75-real 80-real 90)
if(70 IN_LIST known)
  list(PREPEND default_architectures 70-real)
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES ${default_architectures} CACHE STRING "The GPUs to compile for")
endif()
enable_language(CXX CUDA)
find_package(CUDAToolkit 12 REQUIRED)

# To nvcc, `all` and `all-major` include GPUs that are too old, so they are spelled out here: code
# for each GPU, and PTX for the last.
if(known AND CMAKE_CUDA_ARCHITECTURES MATCHES "^all(-major)?$")
  if(CMAKE_CUDA_ARCHITECTURES STREQUAL "all-major")
    list(FILTER known INCLUDE REGEX "0$|^75$")
  endif()
  list(POP_BACK known newest)
  list(TRANSFORM known APPEND -real)
  set(CMAKE_CUDA_ARCHITECTURES ${known} ${newest})
endif()
list(FILTER CMAKE_CUDA_ARCHITECTURES EXCLUDE REGEX ${too_old})

# An enclosing project may have left nvcc's default: 52 in CUDA 12, and 75 in CUDA 13. That would
# give newer GPUs the slower kernels of the oldest.
if(NOT CMAKE_CUDA_ARCHITECTURES OR
   (NOT PROJECT_IS_TOP_LEVEL AND CMAKE_CUDA_ARCHITECTURES STREQUAL "75"))
  set(CMAKE_CUDA_ARCHITECTURES ${default_architectures})
endif()
message(STATUS "cells: CUDA ${CUDAToolkit_VERSION}, for ${CMAKE_CUDA_ARCHITECTURES}")
