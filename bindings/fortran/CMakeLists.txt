# CMake's Ninja generator does not compile a module again when a file that it includes changes.
file(GLOB_RECURSE included CONFIGURE_DEPENDS *.inc)

function(add_module name alias)
  cells_add_library(cells_${alias} ${alias} ${name}.f90 ${ARGN})
  set_source_files_properties(${name}.f90 PROPERTIES OBJECT_DEPENDS "${included}")
  set_target_properties(cells_${alias} PROPERTIES Fortran_MODULE_DIRECTORY ${CELLS_MODULE_FOLDER})
  target_include_directories(cells_${alias} PUBLIC $<BUILD_INTERFACE:${CELLS_MODULE_FOLDER}>
                                                   $<INSTALL_INTERFACE:${CELLS_INSTALL_MODULEDIR}>)
endfunction()

add_module(cells fortran iterator.c)
target_link_libraries(cells_fortran PUBLIC cells::cells PRIVATE m)

add_module(cells_io fortran_io)
target_link_libraries(cells_fortran_io PUBLIC cells::fortran cells::io)

if(CELLS_FORTRAN_MPI)
  add_module(cells_mpi fortran_mpi communicators.c)
  target_link_libraries(cells_fortran_mpi PUBLIC cells::fortran cells::mpi MPI::MPI_Fortran)
endif()
