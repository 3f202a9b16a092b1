! The body of cells_field_of for a(component, particle), whose cells_type is `code`.
type(cells_field) :: field
field = cells_packed(c_null_ptr, code, size(a, 1))
if (size(a) == 0) return
associate (c => lbound(a, 1), i => lbound(a, 2))
   field%data = c_loc(a(c, i))
   if (size(a, 2) > 1) field%stride = distance(field%data, c_loc(a(c, i + 1)))
   if (size(a, 1) > 1) then
      if (distance(field%data, c_loc(a(c + 1, i))) /= cells_type_size(code)) then
         field%y = c_loc(a(c + 1, i)) ! as separate arrays, of which the library refuses over 3
         if (size(a, 1) > 2) field%z = c_loc(a(c + 2, i))
      end if
   end if
end associate
