# Open MPI has one binary interface, and MPICH and its descendants another. Libraries of the two
# families link together without complaint, and the program then aborts in its first call of MPI.
include(CheckSymbolExists)

# Sets `result` to the family of the target MPI::MPI_C.
function(cells_mpi_family result)
  set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
  set(CMAKE_REQUIRED_QUIET ON)
  check_symbol_exists(OPEN_MPI mpi.h CELLS_IS_OPEN_MPI)
  set(${result} "MPICH or its like" PARENT_SCOPE)
  if(CELLS_IS_OPEN_MPI)
    set(${result} "Open MPI" PARENT_SCOPE)
  endif()
  unset(CELLS_IS_OPEN_MPI CACHE) # The next configuration may name another MPI.
endfunction()

# Stops unless the parallel HDF5 that was found is built for `family`. Code that was compiled for
# Open MPI refers to its predefined handles by their symbols.
function(cells_check_hdf5_family family)
  set(libraries ${HDF5_C_LIBRARIES})
  list(FILTER libraries INCLUDE REGEX "/libhdf5[^/]*$")
  if(NOT libraries)
    return()
  endif()
  list(GET libraries 0 library)
  file(STRINGS ${library} handles REGEX "ompi_mpi_" LIMIT_COUNT 1)
  set(built_for "MPICH or its like")
  if(handles)
    set(built_for "Open MPI")
  endif()
  if(NOT built_for STREQUAL family)
    message(FATAL_ERROR
      "${library} was built for ${built_for}, but ${MPI_C_COMPILER} is ${family}. "
      "In a new build folder, name an HDF5 for this MPI with -DHDF5_ROOT=PREFIX, or that HDF5's "
      "MPI with -DMPI_C_COMPILER=MPICC, or go without snapshots with -DCELLS_HDF5=OFF.")
  endif()
endfunction()
