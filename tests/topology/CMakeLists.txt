cells_add_test_program(test_topology main.c molecules.c queries.c ragged.c shear.c)
cells_add_test(topology BACKENDS cpu guarded cuda COMMAND test_topology)
