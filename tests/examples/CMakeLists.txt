include(../support/python.cmake)
if(CELLS_TEST_PYTHON)
  add_test(NAME generated_files_are_current
    COMMAND ${CELLS_TEST_PYTHON} -B ${PROJECT_SOURCE_DIR}/tools/interface/generate.py --check)
  add_test(NAME docs_quote_compiled_code
    COMMAND ${CELLS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/quotes.py)
endif()

# add_example(target backend [ranks])
function(add_example target backend)
  if(NOT TARGET ${target})
    return()
  endif()
  set(launcher ${CMAKE_CROSSCOMPILING_EMULATOR})
  set(environment OMP_WAIT_POLICY=passive)
  if(ARGN)
    set(launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ARGN})
    list(APPEND environment ${CELLS_MPI_TEST_ENVIRONMENT})
  endif()
  add_test(NAME example_${target}.${backend}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/example.sh ${launcher} $<TARGET_FILE:${target}>)
  set_tests_properties(example_${target}.${backend} PROPERTIES
    SKIP_RETURN_CODE 77 LABELS ${backend} TIMEOUT 300 ENVIRONMENT "${environment}")
endfunction()

foreach(target list_c list_fortran 1_loop 2_list)
  add_example(${target} cpu)
endforeach()
add_example(halo cpu 3)
add_example(3_ranks cpu 3)
add_example(stream cuda)
add_example(4_gpu cuda)
