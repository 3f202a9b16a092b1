# The programs of docs/tutorial.md, as a project of their own.
cmake_minimum_required(VERSION 3.25)
project(tutorial LANGUAGES C)
include(CheckLanguage)

if(PROJECT_IS_TOP_LEVEL)
  find_package(cells 0.1 REQUIRED OPTIONAL_COMPONENTS mpi cuda)
endif()

add_executable(1_loop 1_loop.c)
target_link_libraries(1_loop PRIVATE m)

add_executable(2_list 2_list.c)
target_link_libraries(2_list PRIVATE cells::cells m)

if(TARGET cells::mpi)
  add_executable(3_ranks 3_ranks.c)
  target_link_libraries(3_ranks PRIVATE cells::mpi m)
endif()

if(cells_cuda_FOUND OR CELLS_CUDA)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    add_executable(4_gpu 4_gpu.cu)
    target_link_libraries(4_gpu PRIVATE cells::cells)
  endif()
endif()
