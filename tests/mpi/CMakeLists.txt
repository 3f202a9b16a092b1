if(NOT CELLS_MPI)
  return()
endif()

cells_add_test_program(test_domain
  main.c world.c oracle.c pairs.c balance.c context.c costs.c exchange.c failures.c halo.c
  library.c lists.c migration.c sum.c)
target_link_libraries(test_domain PRIVATE cells::mpi OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
cells_add_test(domain BACKENDS cpu RANKS 1 2 3 4 7 COMMAND test_domain all)
cells_add_test(domain BACKENDS guarded cuda RANKS 1 3 COMMAND test_domain all)
cells_add_test(balance BACKENDS cpu RANKS 16 COMMAND test_domain balance)
cells_add_test(costs BACKENDS cpu RANKS 8 27 64 COMMAND test_domain costs)
cells_add_test(halo BACKENDS cpu RANKS 40 COMMAND test_domain halo) # more peers than a word has bits
set_property(TEST costs.cpu.np64 halo.cpu.np40 APPEND PROPERTY LABELS slow)

if(CELLS_PROGRAMS)
  set(liquid ${CELLS_TEST_DATA}/lj-liquid-32k.xyz)
  set(cases crystal reproducible errors lammps)
  if(CELLS_HDF5 AND HDF5_IS_PARALLEL)
    list(APPEND cases restart)
  endif()
  foreach(case IN LISTS cases)
    cells_add_test(demo_${case} MPI BACKENDS cpu cuda COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/demo.sh
      ${case} ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:cells_demo> ${liquid})
  endforeach()
endif()
