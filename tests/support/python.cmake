# The tests in Python check files and programs with other people's libraries. A test whose modules
# are missing reports that it is skipped.
include_guard(GLOBAL)

function(cells_python_has_modules result python)
  execute_process(COMMAND ${python} -c "import h5py" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_program(CELLS_TEST_PYTHON python3 VALIDATOR cells_python_has_modules)
find_program(CELLS_TEST_PYTHON python3)

# cells_add_python_test(name script [LABELS ...] [ARGUMENTS ...]): see harness.py for the arguments.
function(cells_add_python_test name script)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "LABELS;ARGUMENTS")
  if(NOT CELLS_TEST_PYTHON)
    return()
  endif()
  if(CELLS_MPI)
    list(APPEND arg_ARGUMENTS --mpiexec ${MPIEXEC_EXECUTABLE})
  endif()
  if(CMAKE_CROSSCOMPILING_EMULATOR)
    list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
    list(APPEND arg_ARGUMENTS --emulator ${emulator})
  endif()
  cells_register_test(${name} MPI LABELS ${arg_LABELS}
    ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support
    COMMAND ${CELLS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}
            --build ${PROJECT_BINARY_DIR} ${arg_ARGUMENTS})
endfunction()
