add_library(test_io_support STATIC ranks.c sample.c)
cells_configure(test_io_support)
target_link_libraries(test_io_support PUBLIC test_support cells::io)
if(CELLS_MPI)
  target_link_libraries(test_io_support PUBLIC cells::mpi)
endif()

function(add_io_program target)
  cells_add_test_program(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE test_io_support)
endfunction()

add_io_program(test_xyz xyz.c fuzz_xyz.c)
cells_add_test(xyz BACKENDS cpu guarded cuda COMMAND test_xyz alone)
if(CELLS_MPI)
  cells_add_test(xyz BACKENDS cpu RANKS 3 COMMAND test_xyz ranks)
endif()

if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
  add_io_program(fuzz_xyz fuzz_xyz.c)
  target_link_options(fuzz_xyz PRIVATE -fsanitize=fuzzer)
endif()

if(NOT CELLS_HDF5)
  return()
endif()

add_io_program(test_snapshots snapshots.c)
cells_add_test(snapshots BACKENDS cpu guarded cuda COMMAND test_snapshots alone)

add_io_program(test_trajectories trajectories.c)
target_link_libraries(test_trajectories PRIVATE HDF5::HDF5)
if(HDF5_IS_PARALLEL AND NOT CELLS_MPI) # Its header includes mpi.h.
  find_package(MPI REQUIRED COMPONENTS C)
  target_link_libraries(test_trajectories PRIVATE MPI::MPI_C)
endif()
cells_add_test(trajectories BACKENDS cpu COMMAND test_trajectories alone)

add_io_program(test_large large.c)
cells_add_test(snapshots.pieces BACKENDS guarded cuda COMMAND test_large alone 9)

add_io_program(dump_frame dump_frame.c)
add_io_program(write_run write_run.c faults.c)
set_target_properties(write_run PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(write_run PRIVATE ${CMAKE_DL_LIBS})

include(../support/python.cmake)
foreach(script layout h5md gadget)
  cells_add_python_test(files.${script} ${script}.py LABELS cpu)
endforeach()
cells_add_python_test(files.crashes crashes.py LABELS cpu ARGUMENTS
  Killed.test_in_a_spare_slot_and_a_new_checkpoint
  DiskFull.test_while_the_file_appears_and_becomes_an_index)
cells_add_python_test(files.crashes.thorough crashes.py LABELS cpu slow)
if(CELLS_MPI)
  foreach(script h5md gadget)
    cells_add_python_test(files.${script}.np3 ${script}.py LABELS cpu slow ARGUMENTS --ranks 3)
  endforeach()
endif()

if(CELLS_MPI AND HDF5_IS_PARALLEL)
  cells_add_python_test(files.layout.np3 layout.py LABELS cpu ARGUMENTS --ranks 3
    Layout.test_the_layout_is_as_specified Layout.test_a_trajectory_can_be_moved_with_its_folder
    Layout.test_a_reader_does_not_stop_the_run Layout.test_the_same_run_gives_the_same_bytes)
  cells_add_python_test(files.layout.np3.thorough layout.py LABELS cpu slow ARGUMENTS --ranks 3)
  cells_add_python_test(files.crashes.np2 crashes.py LABELS cpu slow ARGUMENTS --ranks 2)
  cells_add_test(snapshots BACKENDS cpu RANKS 4 COMMAND test_snapshots ranks)
  cells_add_test(snapshots BACKENDS guarded cuda RANKS 3 COMMAND test_snapshots ranks)
  cells_add_test(trajectories BACKENDS cpu RANKS 2 COMMAND test_trajectories ranks)
  cells_add_test(snapshots.pieces BACKENDS guarded cuda RANKS 2 COMMAND test_large ranks 18)
  cells_register_test(snapshots.over_2_gib MPI LABELS cpu slow COMMAND
    ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:test_large> ranks 2100 cpu)
endif()
