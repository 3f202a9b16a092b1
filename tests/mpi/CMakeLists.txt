if(NOT CELLS_MPI)
  return()
endif()

cells_add_test_program(test_domain
  main.c world.c pairs.c balance.c costs.c exchange.c failures.c halo.c migration.c sum.c)
target_link_libraries(test_domain PRIVATE cells::mpi)
cells_add_test(domain BACKENDS cpu RANKS 1 2 3 4 7 COMMAND test_domain all)
cells_add_test(domain BACKENDS guarded cuda RANKS 1 3 COMMAND test_domain all)
cells_add_test(balance BACKENDS cpu RANKS 16 COMMAND test_domain balance)
cells_add_test(costs BACKENDS cpu RANKS 8 27 64 COMMAND test_domain costs)
