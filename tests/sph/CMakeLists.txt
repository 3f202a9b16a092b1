if(NOT TARGET cells_sph)
  return()
endif()

foreach(case converges same_on_any_ranks)
  cells_add_test(sph_${case} MPI BACKENDS cpu cuda COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sph.sh
    ${case} ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:cells_sph>)
endforeach()
