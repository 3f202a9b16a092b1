/* The functions that take a communicator, with Fortran's handle in its place. */
#include <cells/step.h>

/* Only cells_mpi.f90 declares these. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

_Static_assert(sizeof(MPI_Fint) == 4, "MPI's Fortran integers are not 32-bit");
_Static_assert(sizeof(MPI_Comm) <= sizeof(int64_t), "an MPI_Comm does not fit type(cells_comm)");

void cells_fortran_comm(MPI_Fint comm, MPI_Comm *converted)
{
    *converted = MPI_Comm_f2c(comm);
}

cells_status cells_fortran_context_create_on(MPI_Fint comm, const cells_context_options *options,
                                             cells_context **ctx)
{
    return cells_context_create_on(MPI_Comm_f2c(comm), options, ctx);
}

cells_status cells_fortran_agree(cells_context *ctx, MPI_Fint comm, cells_status status)
{
    return cells_agree(ctx, MPI_Comm_f2c(comm), status);
}

cells_status cells_fortran_domain_create(cells_context *ctx, MPI_Fint comm,
                                         const cells_domain_options *options, cells_domain **domain)
{
    return cells_domain_create(ctx, MPI_Comm_f2c(comm), options, domain);
}

cells_status cells_fortran_stepper_create(cells_context *ctx, MPI_Fint comm,
                                          const cells_list_options *list_options,
                                          const cells_stepper_options *options,
                                          cells_stepper **stepper)
{
    return cells_stepper_create(ctx, MPI_Comm_f2c(comm), list_options, options, stepper);
}
