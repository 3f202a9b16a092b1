! Written by tools/interface/generate.py from io.h.

integer(c_int), parameter :: CELLS_FILE_VERSION = 2
integer(c_int), parameter :: CELLS_LAST_FRAME = -1
integer(c_int), parameter :: CELLS_WRITE_NEW = 0
integer(c_int), parameter :: CELLS_WRITE_REPLACE = 1
integer(c_int), parameter :: CELLS_WRITE_APPEND = 2

type, bind(C) :: cells_named_field
   type(c_ptr) :: name = c_null_ptr
   type(cells_field) :: field = cells_field()
   type(c_ptr) :: unit = c_null_ptr
end type

type, bind(C) :: cells_attribute
   type(c_ptr) :: name = c_null_ptr
   type(c_ptr) :: data = c_null_ptr
   integer(c_int) :: type = 0
   integer(c_int32_t) :: count = 0
   type(c_ptr) :: unit = c_null_ptr
end type

type, bind(C) :: cells_frame
   integer(c_size_t) :: size = 280
   integer(c_int64_t) :: step = 0
   real(c_double) :: time = 0
   type(cells_box) :: box = cells_box()
   integer(c_int64_t) :: count = 0
   type(cells_field) :: positions = cells_field()
   type(cells_field) :: ids = cells_field()
   type(c_ptr) :: fields = c_null_ptr
   type(c_ptr) :: attributes = c_null_ptr
   integer(c_int32_t) :: field_count = 0
   integer(c_int32_t) :: attribute_count = 0
   type(c_ptr) :: length_unit = c_null_ptr
   type(c_ptr) :: time_unit = c_null_ptr
   type(cells_domain) :: domain = cells_domain()
end type

type, bind(C) :: cells_writer_options
   integer(c_size_t) :: size = 40
   type(c_ptr) :: comm = c_null_ptr
   integer(c_int) :: mode = 0
   integer(c_int) :: compression = 0
   logical(c_bool) :: unordered = .false.
   logical(c_bool) :: xdmf = .false.
   type(c_ptr) :: author = c_null_ptr
end type

type, bind(C) :: cells_frame_info
   integer(c_size_t) :: size = 176
   integer(c_int64_t) :: frame = 0
   integer(c_int64_t) :: step = 0
   real(c_double) :: time = 0
   type(cells_box) :: box = cells_box()
   integer(c_int32_t) :: dimensions = 0
   integer(c_int64_t) :: total = 0
   integer(c_int64_t) :: first = 0
   integer(c_int64_t) :: count = 0
   logical(c_bool) :: box_assumed = .false.
end type

interface
   integer(c_int) function c_cells_writer_open(ctx, path, options, writer) &
         bind(C,name='cells_writer_open')
      import
      type(cells_context), value :: ctx
      character(kind=c_char), intent(in) :: path(*)
      type(cells_writer_options), intent(in), optional :: options
      type(cells_writer), intent(out) :: writer
   end function
   integer(c_int) function cells_writer_append(writer, frame) bind(C,name='cells_writer_append')
      import
      type(cells_writer), value :: writer
      type(cells_frame), intent(in) :: frame
   end function
   integer(c_int64_t) function cells_writer_last_step(writer) &
         bind(C,name='cells_writer_last_step')
      import
      type(cells_writer), value :: writer
   end function
   integer(c_int) function cells_writer_close(writer) bind(C,name='cells_writer_close')
      import
      type(cells_writer), value :: writer
   end function
   integer(c_int) function c_cells_write_snapshot(ctx, path, options, frame) &
         bind(C,name='cells_write_snapshot')
      import
      type(cells_context), value :: ctx
      character(kind=c_char), intent(in) :: path(*)
      type(cells_writer_options), intent(in), optional :: options
      type(cells_frame), intent(in) :: frame
   end function
   integer(c_int) function c_cells_merge_trajectory(ctx, from, to, options) &
         bind(C,name='cells_merge_trajectory')
      import
      type(cells_context), value :: ctx
      character(kind=c_char), intent(in) :: from(*)
      character(kind=c_char), intent(in) :: to(*)
      type(cells_writer_options), intent(in), optional :: options
   end function
   integer(c_int) function c_cells_reader_open(ctx, path, comm, reader) &
         bind(C,name='cells_reader_open')
      import
      type(cells_context), value :: ctx
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), value :: comm
      type(cells_reader), intent(out) :: reader
   end function
   subroutine cells_reader_close(reader) bind(C,name='cells_reader_close')
      import
      type(cells_reader), value :: reader
   end subroutine
   type(c_ptr) function c_cells_reader_group(reader, index, chosen) &
         bind(C,name='cells_reader_group')
      import
      type(cells_reader), value :: reader
      integer(c_int32_t), value :: index
      logical(c_bool), optional :: chosen
   end function
   integer(c_int) function c_cells_reader_choose_groups(reader, names, count) &
         bind(C,name='cells_reader_choose_groups')
      import
      type(cells_reader), value :: reader
      type(c_ptr), intent(in) :: names(*)
      integer(c_int32_t), value :: count
   end function
   integer(c_int) function cells_reader_set_box(reader, replacement) &
         bind(C,name='cells_reader_set_box')
      import
      type(cells_reader), value :: reader
      type(cells_box), intent(in), optional :: replacement
   end function
   integer(c_int) function cells_reader_count_frames(reader, frames) &
         bind(C,name='cells_reader_count_frames')
      import
      type(cells_reader), value :: reader
      integer(c_int64_t) :: frames
   end function
   integer(c_int) function cells_reader_seek(reader, frame, info) bind(C,name='cells_reader_seek')
      import
      type(cells_reader), value :: reader
      integer(c_int64_t), value :: frame
      type(cells_frame_info) :: info
   end function
   logical(c_bool) function c_cells_reader_has(reader, name, type, components) &
         bind(C,name='cells_reader_has')
      import
      type(cells_reader), value :: reader
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), optional :: type
      integer(c_int32_t), optional :: components
   end function
   integer(c_int) function c_cells_reader_read(reader, name, to) bind(C,name='cells_reader_read')
      import
      type(cells_reader), value :: reader
      character(kind=c_char), intent(in) :: name(*)
      type(cells_field), value :: to
   end function
   integer(c_int) function c_cells_reader_attribute(reader, name, type, count, host) &
         bind(C,name='cells_reader_attribute')
      import
      type(cells_reader), value :: reader
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: type
      integer(c_int32_t), value :: count
      type(*) :: host(*)
   end function
end interface
