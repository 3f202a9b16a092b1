! This test compares migration and the halo with brute force, with communicators from `mpi_f08` and
! from `mpi`.
program ranks
   use mpi_f08
   use support
   use, intrinsic :: iso_c_binding
   use cells_mpi
   use cells_io
   implicit none
   integer, parameter :: n = 300
   real(c_double), parameter :: side = 5
   type(cells_domain_options), parameter :: halo = cells_domain_options(cutoff=1)
   type(cells_domain) :: domain
   integer :: rank, rank_count

   call MPI_Init()
   call MPI_Comm_rank(MPI_COMM_WORLD, rank)
   call MPI_Comm_size(MPI_COMM_WORLD, rank_count)
   call ok(cells_context_create_on(MPI_COMM_WORLD, cells_context_options(threads=1), ctx))
   call expect(cells_agree(ctx, MPI_COMM_WORLD, merge(CELLS_ERROR_LIMIT, CELLS_OK, rank == 1)) == &
               CELLS_ERROR_LIMIT, 'the failure of one rank reaches all')
   call ok(cells_domain_create(ctx, MPI_COMM_WORLD, halo, domain))
   call rows_match_brute_force(rank == 0, rank_count)
   call create_alone_from_an_integer()
   call rows_match_brute_force(.true., 1)
   call ranks_share_a_file()
   call cells_context_destroy(ctx)
   call MPI_Finalize()

contains

   subroutine create_alone_from_an_integer()
      use mpi, only: self => MPI_COMM_SELF
      call ok(cells_domain_create(ctx, self, halo, domain))
   end subroutine

   subroutine rows_match_brute_force(has_all, in_domain)
      logical, intent(in) :: has_all
      integer, intent(in) :: in_domain
      real(c_double), target :: x(3, 8*n), ones(n)
      integer(c_int32_t), target :: ids(8*n)
      logical, allocatable :: near(:, :)
      type(cells_particles) :: mine, with_ghosts
      type(cells_list) :: list
      type(cells_host_rows) :: rows
      type(cells_cut), allocatable :: cuts(:)
      integer(c_int64_t) :: owned, ghosts
      real(c_double) :: total(1)
      integer :: i, j

      x(:, :n) = scattered(n, side)
      ids(:n) = [(i, i=1, n)]
      allocate (near, source=brute_force(x(:, :n), side))
      mine = cells_particles(owned=merge(n, 0, has_all), box=cells_periodic_box(side, side, side), &
                             positions=cells_as_position(cells_field_of(x)))
      call ok(cells_balance(domain, mine, tolerance=0d0))
      call ok(cells_migrate_plan(domain, mine, owned=owned))
      call ok(cells_migrate(domain, [mine%positions, cells_field_of(ids)], 2))
      mine%owned = owned
      call expect(abs(owned - n/in_domain) < 5, 'the ranks are balanced')
      call ok(cells_domain_get_cuts(domain, cuts))
      call expect(size(cuts) == in_domain - 1 .and. all(cuts%position > 0), 'the cuts are copied')

      call ok(cells_halo_plan(domain, mine, ghosts))
      call expect(owned + ghosts <= size(ids), 'the ghosts fit')
      with_ghosts%ids = cells_field_of(ids)
      call ok(cells_halo_forward(domain, [with_ghosts%ids], 1))
      call ok(cells_domain_particles(domain, with_ghosts))
      call ok(cells_list_create(ctx, cells_list_options(cutoff=1, sorted=.true.), list))
      call ok(cells_list_build(list, with_ghosts))
      call ok(cells_list_fetch(ctx, list, rows))
      do i = 1, int(owned)
         call expect(rows%counts(i) == count(near(:, ids(i))), 'a row has the right length')
         call expect(all(ids(rows%neighbours(rows%first(i):rows%last(i))) == &
                         pack([(j, j=1, n)], near(:, ids(i)))), 'a row holds its neighbours')
      end do
      ones = 1
      call ok(cells_domain_sum(domain, cells_field_of(ones), owned, total))
      call expect(total(1) == n, 'no particle is lost')
      call cells_list_destroy(list)
      call cells_domain_destroy(domain)
   end subroutine

   subroutine ranks_share_a_file()
      type(cells_comm), target :: world
      type(cells_reader) :: reader
      type(cells_frame_info) :: info
      integer :: unit, i
      if (rank == 0) then
         open (newunit=unit, file='ranks.xyz', status='replace')
         write (unit, '(i0/)') 2*rank_count
         write (unit, '(a, i0)') ('Ar 0 0 ', i, i=1, 2*rank_count)
         close (unit)
      end if
      call MPI_Barrier(MPI_COMM_WORLD)
      world = cells_comm_of(MPI_COMM_WORLD)
      call ok(cells_reader_open(ctx, 'ranks.xyz', c_loc(world), reader))
      call ok(cells_reader_seek(reader, 0_c_int64_t, info))
      call expect(info%first == 2*rank .and. info%count == 2, 'each rank has its share')
      call cells_reader_close(reader)
   end subroutine
end program
