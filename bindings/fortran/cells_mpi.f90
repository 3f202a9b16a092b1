! This is the interface of cells/domain.h and cells/step.h. A communicator is an integer from `mpi`,
! or comes from `mpi_f08`.
module cells_mpi
   use cells
   use mpi_f08, only: MPI_Comm
   implicit none
   private :: MPI_Comm

   include 'generated/cells_mpi.inc'

   ! A communicator as C holds it. Readers and writers take its address: c_loc(comm).
   type, bind(C) :: cells_comm
      integer(c_int64_t), private :: bits = 0
   end type

   interface cells_comm_of
      module procedure comm_of, comm_of_f08
   end interface
   interface cells_context_create_on
      procedure c_cells_context_create_on, context_create_on_f08
   end interface
   interface cells_agree
      procedure c_cells_agree, agree_f08
   end interface
   interface cells_domain_create
      procedure c_cells_domain_create, domain_create_f08
   end interface
   interface cells_stepper_create
      procedure c_cells_stepper_create, stepper_create_f08
   end interface
   private :: stepper_create_f08
   private :: comm_of, comm_of_f08, context_create_on_f08, agree_f08, domain_create_f08

contains

   type(cells_comm) function comm_of(comm)
      integer, intent(in) :: comm
      interface
         subroutine convert(comm, converted) bind(C, name='cells_fortran_comm')
            import
            integer(c_int), value :: comm
            type(cells_comm), intent(inout) :: converted
         end subroutine
      end interface
      call convert(comm, comm_of)
   end function

   type(cells_comm) function comm_of_f08(comm)
      type(MPI_Comm), intent(in) :: comm
      comm_of_f08 = comm_of(comm%MPI_VAL)
   end function

   integer(c_int) function context_create_on_f08(comm, options, ctx)
      type(MPI_Comm), intent(in) :: comm
      type(cells_context_options), intent(in), optional :: options
      type(cells_context), intent(out) :: ctx
      context_create_on_f08 = cells_context_create_on(comm%MPI_VAL, options, ctx)
   end function

   integer(c_int) function agree_f08(ctx, comm, status)
      type(cells_context), intent(in) :: ctx
      type(MPI_Comm), intent(in) :: comm
      integer(c_int), intent(in) :: status
      agree_f08 = cells_agree(ctx, comm%MPI_VAL, status)
   end function

   integer(c_int) function domain_create_f08(ctx, comm, options, domain)
      type(cells_context), intent(in) :: ctx
      type(MPI_Comm), intent(in) :: comm
      type(cells_domain_options), intent(in), optional :: options
      type(cells_domain), intent(out) :: domain
      domain_create_f08 = cells_domain_create(ctx, comm%MPI_VAL, options, domain)
   end function

   integer(c_int) function stepper_create_f08(ctx, comm, list_options, options, stepper)
      type(cells_context), intent(in) :: ctx
      type(MPI_Comm), intent(in) :: comm
      type(cells_list_options), intent(in) :: list_options
      type(cells_stepper_options), intent(in), optional :: options
      type(cells_stepper), intent(out) :: stepper
      stepper_create_f08 = cells_stepper_create(ctx, comm%MPI_VAL, list_options, options, stepper)
   end function

   ! Gives a copy of the cuts.
   integer(c_int) function cells_domain_get_cuts(domain, cuts) result(status)
      use, intrinsic :: iso_c_binding, only: c_f_pointer
      type(cells_domain), intent(in) :: domain
      type(cells_cut), allocatable, intent(out) :: cuts(:)
      type(cells_domain_stats) :: stats
      type(cells_cut), pointer :: theirs(:)
      type(c_ptr) :: address
      status = c_cells_domain_get_cuts(domain, address)
      if (status == CELLS_OK) status = cells_domain_get_stats(domain, stats)
      if (status /= CELLS_OK) return
      allocate (cuts(stats%ranks - 1))
      if (size(cuts) == 0) return
      call c_f_pointer(address, theirs, shape(cuts))
      cuts = theirs
   end function
end module
