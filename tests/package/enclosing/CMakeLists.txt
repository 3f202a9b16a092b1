# A project that builds cells as a part of itself, and checks that this changes nothing else.
cmake_minimum_required(VERSION 3.25)
project(enclosing LANGUAGES C ${MORE_LANGUAGES})
enable_testing()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

function(describe_settings result)
  foreach(name CMAKE_BUILD_TYPE BUILD_SHARED_LIBS CMAKE_C_FLAGS CMAKE_C_STANDARD
               CMAKE_CUDA_ARCHITECTURES CMAKE_INSTALL_LIBDIR CMAKE_RUNTIME_OUTPUT_DIRECTORY)
    string(APPEND text "${name}=${${name}} ")
  endforeach()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

describe_settings(before)
if(CELLS_URL)
  include(FetchContent)
  FetchContent_Declare(cells GIT_REPOSITORY ${CELLS_URL} GIT_TAG main)
  FetchContent_MakeAvailable(cells)
else()
  add_subdirectory(cells)
endif()
describe_settings(after)
if(NOT before STREQUAL after OR TARGET cells_pairs OR TARGET cells_bench)
  message(FATAL_ERROR "cells added its programs, or changed ${before} to ${after}")
endif()

add_subdirectory(minimal)
