# A sanitized or foreign library would need flags that a user's project does not have.
if(CELLS_SANITIZE OR CMAKE_CROSSCOMPILING OR NOT CELLS_INSTALL)
  return()
endif()

set(environment SOURCE=${PROJECT_SOURCE_DIR} BUILD=${PROJECT_BINARY_DIR} CC=${CMAKE_C_COMPILER})
if(CELLS_MPI)
  list(APPEND environment MPIEXEC=${MPIEXEC_EXECUTABLE} MPICC=${MPI_C_COMPILER})
endif()
if(CELLS_FORTRAN)
  list(APPEND environment FC=${CMAKE_Fortran_COMPILER})
endif()
if(CELLS_CUDA)
  list(APPEND environment CUDACXX=${CMAKE_CUDA_COMPILER})
endif()

foreach(case headers symbols find_package pkg_config debian fetch_content subdirectory)
  cells_register_test(package_${case} MPI ENVIRONMENT ${environment}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package.sh ${case})
endforeach()
set_tests_properties(package_debian package_fetch_content package_subdirectory
  PROPERTIES LABELS slow)
