#include "src/args/overlap.h"

/* Returns the bytes that the first entries of two fields have in common. */
static size_t shared_bytes(const cells_field *a, const cells_field *b)
{
    const uintptr_t of_a[] = {(uintptr_t)a->data, (uintptr_t)a->y, (uintptr_t)a->z};
    const uintptr_t of_b[] = {(uintptr_t)b->data, (uintptr_t)b->y, (uintptr_t)b->z};
    const size_t width_a = a->y ? cells_type_size(a->type) : cells_entry_bytes(a);
    const size_t width_b = b->y ? cells_type_size(b->type) : cells_entry_bytes(b);
    size_t shared = 0;
    for (int i = 0; i < 3 && of_a[i]; i++)
        for (int j = 0; j < 3 && of_b[j]; j++) {
            const uintptr_t end_a = of_a[i] + width_a, end_b = of_b[j] + width_b;
            const uintptr_t begin = of_a[i] > of_b[j] ? of_a[i] : of_b[j];
            const uintptr_t end = end_a < end_b ? end_a : end_b;
            shared += end > begin ? end - begin : 0;
        }
    return shared;
}

/* Of two fields with the same bytes, as a struct that holds only its position, the raw one is the
 * whole. */
static bool holds(const cells_field *whole, const cells_field *part)
{
    const size_t bytes = cells_entry_bytes(part);
    return whole->stride == part->stride && shared_bytes(whole, part) == bytes &&
           (cells_entry_bytes(whole) > bytes ||
            (whole->type == CELLS_BYTE && part->type != CELLS_BYTE));
}

bool cells_is_member(const cells_field *fields, int field_count, int f)
{
    bool member = false;
    for (int other = 0; other < field_count; other++)
        member |= holds(&fields[other], &fields[f]);
    return member;
}

cells_status cells_check_moved(cells_context *ctx, const cells_field *fields, int field_count,
                               int64_t count)
{
    TRY(cells_check_fields(ctx, fields, field_count, count));
    for (int f = 0; f < field_count && count > 0; f++)
        for (int earlier = 0; earlier < f; earlier++) {
            const cells_field *a = &fields[earlier], *b = &fields[f];
            if (shared_bytes(a, b) && !holds(a, b) && !holds(b, a))
                return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                            "fields %d and %d overlap, and neither is a member of the other; name "
                            "each array once",
                            earlier, f);
        }
    return CELLS_OK;
}
