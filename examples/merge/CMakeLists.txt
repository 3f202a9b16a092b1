if(CELLS_HDF5)
  cells_add_program(cells_merge main.c)
  target_link_libraries(cells_merge PRIVATE example_common)
endif()
