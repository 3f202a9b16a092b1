add_library(test_systems STATIC system.c brute.c compare.c iterate.c)
if(CELLS_CUDA)
  target_sources(test_systems PRIVATE iterate.cu)
endif()
cells_configure(test_systems)
target_link_libraries(test_systems PUBLIC test_support)

foreach(name properties)
  cells_add_test_program(test_list_${name} ${name}.c)
  target_link_libraries(test_list_${name} PRIVATE test_systems)
endforeach()
cells_add_test(list_properties BACKENDS portable avx2 avx512 guarded cuda
               COMMAND test_list_properties)
