! The declarations of iterator.c, for the CPU back end. Particles count from 1.

type, bind(C) :: cells_grid
   type(c_ptr) :: address = c_null_ptr
end type

type, bind(C) :: cells_pair
   integer(c_int32_t) :: j, shift(3)
   real(c_double) :: vector(3), distance_squared
end type

type, bind(C) :: cells_iterator
   type(cells_pair) :: pair
   integer(c_int64_t), private :: state(128)
end type

interface
   integer(c_int) function cells_list_grid(list, grid) bind(C, name='cells_fortran_list_grid')
      import
      type(cells_list), value :: list
      type(cells_grid), intent(out) :: grid
   end function
   subroutine cells_around(it, grid, i) bind(C, name='cells_fortran_around')
      import
      type(cells_iterator), intent(out) :: it
      type(cells_grid), value :: grid
      integer(c_int32_t), value :: i
   end subroutine
   logical(c_bool) function cells_around_with_radius(it, grid, i, radius) &
      bind(C, name='cells_fortran_around_with_radius')
      import
      type(cells_iterator), intent(out) :: it
      type(cells_grid), value :: grid
      integer(c_int32_t), value :: i
      real(c_double), value :: radius
   end function
   logical(c_bool) function cells_around_point(it, grid, x, radius, type) &
      bind(C, name='cells_fortran_around_point')
      import
      type(cells_iterator), intent(out) :: it
      type(cells_grid), value :: grid
      real(c_double), intent(in) :: x(3)
      real(c_double), value :: radius
      integer(c_int32_t), value :: type
   end function
   logical(c_bool) function cells_next(it) bind(C, name='cells_fortran_next')
      import
      type(cells_iterator), intent(inout) :: it
   end function
end interface
