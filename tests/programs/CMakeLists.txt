if(NOT CELLS_PROGRAMS)
  return()
endif()
include(../support/python.cmake)

if(TARGET cells_demo)
  cells_register_test(options MPI LABELS cpu
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/options.sh $<TARGET_FILE:cells_demo>)
endif()

# add_pairs_tests(backend ranks [slow]): without `slow`, several ranks try one --list for each input.
function(add_pairs_tests backend ranks)
  set(name ${backend}.np${ranks})
  set(arguments --backend ${backend} --ranks ${ranks})
  if(ARGN)
    string(APPEND name .thorough)
    list(APPEND arguments --thorough)
  endif()
  cells_add_python_test(pairs.generated.${name} pairs.py
    LABELS ${backend} ${ARGN} ARGUMENTS ${arguments} Generated)
  cells_add_python_test(pairs.expected.${name} pairs.py
    LABELS ${backend} ${ARGN} ARGUMENTS ${arguments} --data ${CELLS_TEST_DATA} Expected)
endfunction()

foreach(backend portable avx2 avx512 neon cuda)
  add_pairs_tests(${backend} 1)
endforeach()
cells_add_python_test(pairs.bad_input pairs.py LABELS cpu ARGUMENTS BadInput)
cells_add_python_test(pairs.overrides pairs.py LABELS cpu ARGUMENTS Overrides)
if(CELLS_HDF5)
  cells_add_python_test(files.foreign pairs.py LABELS cpu ARGUMENTS --data ${CELLS_TEST_DATA} Foreign)
endif()
if(CELLS_HDF5 AND CELLS_MPI)
  cells_add_python_test(files.foreign.np3 pairs.py
    LABELS cpu ARGUMENTS --ranks 3 --data ${CELLS_TEST_DATA} Foreign)
endif()
add_pairs_tests(cpu 1 slow)

if(NOT CELLS_MPI)
  return()
endif()
cells_add_python_test(pairs.bad_input.np3 pairs.py LABELS cpu ARGUMENTS --ranks 3 BadInput)
foreach(backend cpu cuda)
  add_pairs_tests(${backend} 4)
endforeach()
foreach(ranks 2 3 4 7)
  add_pairs_tests(cpu ${ranks} slow)
endforeach()
add_pairs_tests(cuda 3 slow)
add_pairs_tests(portable 3 slow)
add_pairs_tests(avx2 2 slow)

if(CELLS_HDF5 AND HDF5_IS_PARALLEL)
  foreach(backend cpu cuda)
    cells_add_python_test(demo_files.${backend} demo_files.py
      LABELS ${backend} ARGUMENTS --backend ${backend} --ranks 4 Trajectory)
  endforeach()
  cells_add_python_test(picture demo_files.py LABELS cpu ARGUMENTS --ranks 4 Picture)
endif()
