cells_add_test_program(test_context context.c)
cells_add_test(context BACKENDS cpu guarded cuda COMMAND test_context)
