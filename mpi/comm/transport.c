#include "mpi/comm/transport.h"

#include <cells/domain.h>

#include <stdlib.h>
#include <string.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#if defined(MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
static bool is_at_least(const char *version, const char *prefix, long major)
{
    const size_t length = strlen(prefix);
    return strncmp(version, prefix, length) == 0 && strtol(version + length, NULL, 10) >= major;
}

/* Open MPI before 5 answers by how it was built, even with its CUDA support switched off, and MPICH
 * before 4 can abort in the query. The version is the loaded library's, not the header's. */
bool cells_mpi_takes_device_pointers(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    MPI_Get_library_version(version, &length);
    return (is_at_least(version, "Open MPI v", 5) || is_at_least(version, "MPICH Version:", 4)) &&
           MPIX_Query_cuda_support();
}
#else
bool cells_mpi_takes_device_pointers(void)
{
    return false;
}
#endif
