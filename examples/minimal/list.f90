! The neighbours of four points in a periodic box.
program neighbours
   use cells
   implicit none
   real, target :: x(3, 4) = reshape([real :: 1, 1, 1, 2, 1, 1, 9.8, 1, 1, 5, 5, 5], [3, 4])
   type(cells_context) :: ctx
   type(cells_list) :: list
   type(cells_rows) :: rows
   integer :: i, k

   call check(cells_context_create(ctx=ctx))
   call check(cells_list_create(ctx, cells_list_options(cutoff=1.5d0, sorted=.true.), list))
   call check(cells_list_build(list, cells_particles(owned=4, positions=cells_field_of(x), &
                                                     box=cells_periodic_box(10d0, 10d0, 10d0))))
   call check(cells_list_view(list, rows))
   do i = 1, size(x, 2)
      do k = 1, cells_row_length(rows, i)
         print '(i0, 1x, i0)', i, cells_neighbour(rows, i, k)
      end do
   end do
   call cells_list_destroy(list)
   call cells_context_destroy(ctx)

contains

   subroutine check(status)
      integer, intent(in) :: status
      if (status /= CELLS_OK) error stop cells_error_message(ctx)
   end subroutine
end program
