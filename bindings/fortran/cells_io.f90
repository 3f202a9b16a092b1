! The interface of cells/io.h. Paths and names are Fortran strings, less their trailing blanks.
module cells_io
   use cells
   implicit none

   include 'generated/cells_io.inc'

contains

   integer(c_int) function cells_writer_open(ctx, path, options, writer)
      type(cells_context), intent(in) :: ctx
      character(*), intent(in) :: path
      type(cells_writer_options), intent(in), optional :: options
      type(cells_writer), intent(out) :: writer
      cells_writer_open = c_cells_writer_open(ctx, trim(path)//c_null_char, options, writer)
   end function

   integer(c_int) function cells_write_snapshot(ctx, path, options, frame)
      type(cells_context), intent(in) :: ctx
      character(*), intent(in) :: path
      type(cells_writer_options), intent(in), optional :: options
      type(cells_frame), intent(in) :: frame
      cells_write_snapshot = c_cells_write_snapshot(ctx, trim(path)//c_null_char, options, frame)
   end function

   integer(c_int) function cells_merge_trajectory(ctx, from, to, options) result(status)
      type(cells_context), intent(in) :: ctx
      character(*), intent(in) :: from, to
      type(cells_writer_options), intent(in), optional :: options
      status = c_cells_merge_trajectory(ctx, trim(from)//c_null_char, trim(to)//c_null_char, options)
   end function

   integer(c_int) function cells_reader_open(ctx, path, comm, reader)
      type(cells_context), intent(in) :: ctx
      character(*), intent(in) :: path
      type(c_ptr), intent(in) :: comm
      type(cells_reader), intent(out) :: reader
      cells_reader_open = c_cells_reader_open(ctx, trim(path)//c_null_char, comm, reader)
   end function

   ! Groups count from 1 here, and the name is empty past the last.
   function cells_reader_group(reader, index, chosen) result(name)
      use, intrinsic :: iso_c_binding, only: c_associated, c_f_pointer
      type(cells_reader), intent(in) :: reader
      integer, intent(in) :: index
      logical, intent(out), optional :: chosen
      character(:), allocatable :: name
      type(c_ptr) :: text
      character(kind=c_char), pointer :: letters(:)
      logical(c_bool) :: is_chosen
      text = c_cells_reader_group(reader, index - 1, is_chosen)
      if (present(chosen)) chosen = is_chosen
      name = ''
      if (.not. c_associated(text)) return
      call c_f_pointer(text, letters, [huge(0)])
      do while (letters(len(name) + 1) /= c_null_char)
         name = name//letters(len(name) + 1)
      end do
   end function

   integer(c_int) function cells_reader_choose_groups(reader, names) result(status)
      use, intrinsic :: iso_c_binding, only: c_loc
      type(cells_reader), intent(in) :: reader
      character(*), intent(in) :: names(:)
      character(len(names) + 1), target :: texts(size(names))
      type(c_ptr) :: addresses(size(names))
      integer :: k
      do k = 1, size(names)
         texts(k) = trim(names(k))//c_null_char
         addresses(k) = c_loc(texts(k))
      end do
      status = c_cells_reader_choose_groups(reader, addresses, size(names))
   end function

   logical function cells_reader_has(reader, name, type, components)
      type(cells_reader), intent(in) :: reader
      character(*), intent(in) :: name
      integer(c_int), intent(inout), optional :: type, components
      cells_reader_has = c_cells_reader_has(reader, trim(name)//c_null_char, type, components)
   end function

   integer(c_int) function cells_reader_read(reader, name, to)
      type(cells_reader), intent(in) :: reader
      character(*), intent(in) :: name
      type(cells_field), intent(in) :: to
      cells_reader_read = c_cells_reader_read(reader, trim(name)//c_null_char, to)
   end function

   integer(c_int) function cells_reader_attribute(reader, name, type, count, host) result(status)
      type(cells_reader), intent(in) :: reader
      character(*), intent(in) :: name
      integer(c_int), intent(in) :: type, count
      type(*) :: host(*)
      status = c_cells_reader_attribute(reader, trim(name)//c_null_char, type, count, host)
   end function
end module
