cells_add_test_program(test_context context.c)
cells_add_test(context BACKENDS cpu guarded cuda COMMAND test_context)

cells_add_test_program(test_particles particles.c)
cells_add_test(particles BACKENDS cpu guarded cuda COMMAND test_particles)
cells_add_test_program(test_phases phases.c)
cells_add_test(phases BACKENDS guarded COMMAND test_phases)
