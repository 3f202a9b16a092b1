! The Fortran tests share these helpers.
module support
   use cells
   implicit none
   type(cells_context) :: ctx

contains

   ! Opens the back end that the last argument names, or stops with "skipped".
   subroutine open_context()
      character(16) :: name
      type(cells_context_options) :: options
      call get_command_argument(command_argument_count(), name)
      if (name == 'cuda') then
         if (cells_device_count() == 0) stop 77
         options%backend = CELLS_BACKEND_CUDA
      end if
      call ok(cells_context_create(options, ctx))
   end subroutine

   subroutine ok(status)
      integer, intent(in) :: status
      if (status /= CELLS_OK) error stop cells_error_message(ctx)
   end subroutine

   subroutine expect(condition, claim)
      logical, intent(in) :: condition
      character(*), intent(in) :: claim
      if (.not. condition) error stop 'it is not so that '//claim
   end subroutine

   ! Makes the same points on every call, in a cube from the origin.
   function scattered(count, side) result(x)
      integer, intent(in) :: count
      real(c_double), intent(in) :: side
      real(c_double) :: x(3, count)
      integer :: i
      do i = 1, count
         x(:, i) = side*modulo(sqrt([2d0, 3d0, 5d0])*i*i, 1d0)
      end do
   end function

   ! Tells whether each pair is within 1, by the minimum image.
   function brute_force(x, side) result(near)
      real(c_double), intent(in) :: x(:, :), side
      logical, allocatable :: near(:, :)
      real(c_double) :: d(3)
      integer :: i, j
      allocate (near(size(x, 2), size(x, 2)))
      do i = 1, size(x, 2)
         do j = 1, size(x, 2)
            d = x(:, j) - x(:, i)
            near(j, i) = i /= j .and. sum((d - side*anint(d/side))**2) < 1
         end do
      end do
   end function
end module
