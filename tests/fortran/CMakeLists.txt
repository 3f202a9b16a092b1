if(NOT CELLS_FORTRAN)
  return()
endif()

add_library(test_fortran_support STATIC support.f90)
cells_configure(test_fortran_support)
target_link_libraries(test_fortran_support PUBLIC cells::fortran)

function(add_fortran_program name)
  add_executable(test_fortran_${name} ${name}.f90)
  cells_configure(test_fortran_${name})
  target_link_libraries(test_fortran_${name} PRIVATE test_fortran_support ${ARGN})
endfunction()

add_fortran_program(lists)
cells_add_test(fortran_lists BACKENDS cpu cuda COMMAND test_fortran_lists)

if(CELLS_HDF5)
  add_fortran_program(files cells::fortran_io)
  cells_add_test(fortran_files BACKENDS cpu COMMAND test_fortran_files)
endif()

set(modules cells cells_io)
if(CELLS_FORTRAN_MPI)
  list(APPEND modules cells_mpi)
  add_fortran_program(ranks cells::fortran_mpi cells::fortran_io)
  cells_add_test(fortran_ranks BACKENDS cpu RANKS 3 COMMAND test_fortran_ranks)
  add_fortran_program(step cells::fortran_mpi)
  cells_add_test(fortran_step BACKENDS cpu RANKS 3 COMMAND test_fortran_step)
endif()

include(../support/python.cmake)
if(CELLS_TEST_PYTHON AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME fortran_in_step
    COMMAND ${CELLS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/in_step.py
    ${CMAKE_C_COMPILER} ${CMAKE_Fortran_COMPILER} ${CELLS_MODULE_FOLDER} "${MPI_C_INCLUDE_DIRS}"
    ${modules})
endif()
