! This test writes and reads a snapshot from Fortran.
program files
   use support
   use, intrinsic :: iso_c_binding
   use cells_io
   implicit none
   integer, parameter :: n = 50
   character(64), parameter :: path = 'fortran.h5'
   character(9), target :: velocity = 'velocity'//c_null_char, heat = 'heat'//c_null_char
   real(c_double), target :: x(3, n), v(3, n), back(3, n), state(2) = [1.5d0, -2d0]
   real(c_double) :: state_back(2)
   type(cells_named_field), target :: fields(1)
   type(cells_attribute), target :: attributes(1)
   type(cells_frame) :: frame
   type(cells_frame_info) :: info
   type(cells_reader) :: reader
   type(cells_writer) :: writer
   integer :: components
   logical :: chosen

   call open_context()
   x = scattered(n, 4d0)
   v = -x
   fields = cells_named_field(c_loc(velocity), cells_field_of(v))
   attributes = cells_attribute(c_loc(heat), c_loc(state), CELLS_F64, 2)
   frame = cells_frame(step=7, box=cells_periodic_box(4d0, 5d0, 0d0), count=n, &
                       positions=cells_field_of(x), fields=c_loc(fields), field_count=1, &
                       attributes=c_loc(attributes), attribute_count=1)
   frame%box%vectors(1, 2) = 0.5d0
   call ok(cells_write_snapshot(ctx, path, cells_writer_options(mode=CELLS_WRITE_REPLACE), frame))
   call expect(cells_writer_open(ctx, path, writer=writer) == CELLS_ERROR_FILE, 'the file is kept')

   call ok(cells_merge_trajectory(ctx, path, path, cells_writer_options(mode=CELLS_WRITE_REPLACE)))

   call ok(cells_reader_open(ctx, 'fortran.h5', c_null_ptr, reader))
   call expect(cells_reader_group(reader, 1, chosen) == 'trajectory', 'the group is listed')
   call expect(chosen, 'it is the default')
   call expect(cells_reader_group(reader, 2) == '', 'it is the only one')
   call expect(cells_reader_choose_groups(reader, ['gas']) == CELLS_ERROR_FILE, 'there is no gas')
   call ok(cells_reader_choose_groups(reader, ['trajectory  ']))
   call ok(cells_reader_set_box(reader, cells_periodic_box(1d0, 2d0, 3d0)))
   call ok(cells_reader_seek(reader, 0_c_int64_t, info))
   call expect(info%box%vectors(3, 3) == 3, 'the box is replaced')
   call ok(cells_reader_set_box(reader))
   call ok(cells_reader_seek(reader, int(CELLS_LAST_FRAME, c_int64_t), info))
   call expect(info%step == 7 .and. info%total == n, 'the frame is described')
   call expect(all(info%box%vectors == frame%box%vectors) .and. &
               all(info%box%periodic .eqv. [.true., .true., .false.]), 'the box comes back')
   call expect(cells_reader_has(reader, 'velocity', components=components), 'it has velocities')
   call expect(components == 3, 'they have three components')
   call expect(.not. cells_reader_has(reader, 'mass'), 'it has no masses')
   call ok(cells_reader_read(reader, 'velocity', cells_field_of(back)))
   call ok(cells_reader_attribute(reader, 'heat', CELLS_F64, 2, state_back))
   call expect(all(back == v) .and. all(state_back == state), 'the values come back')
   call cells_reader_close(reader)
   call cells_context_destroy(ctx)
end program
