! The body of cells_field_of for a(particle), whose cells_type is `code`.
type(cells_field) :: field
field = cells_packed(c_null_ptr, code, 1)
if (size(a) > 0) field%data = c_loc(a(lbound(a, 1)))
if (size(a) > 1) field%stride = distance(field%data, c_loc(a(lbound(a, 1) + 1)))
