#include "io/xyz/box.h"
#include "io/format.h"
#include "io/length_units.h"

#include <math.h>

int cells_xyz_numbers(const cells_text *text, cells_word rest,
                      double numbers[CELLS_XYZ_MAX_NUMBERS])
{
    int count = 0;
    while (count < CELLS_XYZ_MAX_NUMBERS &&
           cells_parse_real(text, cells_next_word(&rest, CELLS_XYZ_SEPARATORS), &numbers[count]))
        count++;
    return count;
}

static bool is_in_a_name(char c)
{
    return c && strchr("_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", c);
}

cells_word cells_xyz_after_label(const cells_text *text, const char *label)
{
    const cells_word line = cells_whole_line(text);
    const size_t length = strlen(label);
    for (size_t k = 0; k + length <= line.length; k++) {
        const char *start = line.start + k, *end = start + length;
        if (cells_word_is((cells_word){start, length}, label) &&
            !(k > 0 && is_in_a_name(start[-1])) && !(is_in_a_name(end[-1]) && is_in_a_name(*end)))
            return (cells_word){end, line.length - k - length};
    }
    return (cells_word){0};
}

/* Parses the numbers after a label and any `=` or `:`. Returns -1 if the label is missing. */
static int numbers_after(const cells_text *text, const char *label, double *numbers)
{
    const cells_word rest = cells_xyz_after_label(text, label);
    if (!rest.start)
        return -1;
    const char *start = rest.start + strspn(rest.start, " \t=:");
    const size_t length = *start == '"' ? 1 + strcspn(start + 1, "\"") : strlen(start);
    return cells_xyz_numbers(text, (cells_word){start, length}, numbers);
}

/* A right angle is exact, so that an orthogonal box stays one. */
static double cosine(double degrees)
{
    return degrees == 90 ? 0 : cos(degrees * M_PI / 180);
}

/* The first vector lies along x, and the second in the xy plane. Angles that no box has give a
 * volume of 0, and raise no floating-point exception, which the caller may trap. */
static void from_lengths_and_angles(const double n[6], double vectors[3][3])
{
    const double cos_alpha = cosine(n[3]), cos_beta = cosine(n[4]), cos_gamma = cosine(n[5]);
    const double sin_gamma = sqrt(1 - cos_gamma * cos_gamma);
    const double y = sin_gamma > 0 ? (cos_alpha - cos_beta * cos_gamma) / sin_gamma : 0;
    vectors[1][0] = n[1] * cos_gamma;
    vectors[1][1] *= sin_gamma;
    vectors[2][0] = n[2] * cos_beta;
    vectors[2][1] = n[2] * y;
    vectors[2][2] *= sqrt(fmax(0, 1 - cos_beta * cos_beta - y * y));
}

/* Makes a periodic box from 3 lengths, from those and 3 angles, or from 3 vectors. Returns false,
 * and leaves the box alone, if the numbers describe none. */
static bool make_box(const double *n, int count, cells_box *box)
{
    if (count != 3 && count != 6 && count != 9)
        return false;
    for (int k = 0; k < count; k++) /* The bound keeps the volume finite. */
        if (!isless(fabs(n[k]), 1e100) || (count < 9 && (n[k] <= 0 || (k >= 3 && n[k] >= 180))))
            return false;
    cells_box made = {.periodic = {true, true, true}};
    double(*v)[3] = made.vectors;
    for (int k = 0; k < 9; k++)
        v[k / 3][k % 3] = count == 9 ? n[k] : k % 4 == 0 ? n[k / 4] : 0;
    if (count == 6)
        from_lengths_and_angles(n, v);
    double volume = 0;
    for (int a = 0; a < 3; a++)
        volume += v[0][a] *
                  (v[1][(a + 1) % 3] * v[2][(a + 2) % 3] - v[1][(a + 2) % 3] * v[2][(a + 1) % 3]);
    if (volume == 0)
        return false;
    *box = made;
    return true;
}

/* Reads the unit in `label{unit}`, and returns false if there is none. */
static bool read_ipi_unit(const cells_text *text, const char *label, char unit[32])
{
    const cells_word rest = cells_xyz_after_label(text, label);
    const size_t length = rest.start ? strcspn(rest.start, "}") : 0;
    if (length == 0 || cells_word_is((cells_word){rest.start, length}, "automatic"))
        return false;
    snprintf(unit, 32, "%.*s", (int)(length < 31 ? length : 31), rest.start);
    return true;
}

/* i-PI writes the box and the positions each in a unit of its own, by default the atomic one. */
static cells_status convert_ipi_units(const cells_text *text, const char *after_tag,
                                      cells_frame_info *info)
{
    char from[32] = "atomic_unit", to[32] = "atomic_unit";
    const bool has_to =
        read_ipi_unit(text, "positions{", to) || read_ipi_unit(text, "x_centroid{", to);
    cells_text tail = *text; /* The tag CELL{H} would pass for the unit of the cell. */
    tail.line += after_tag - text->line;
    const bool has_from = read_ipi_unit(&tail, "cell{", from);
    info->box_assumed = has_from != has_to && strcmp(from, to) != 0;
    if (!cells_convert_box(&info->box, from, to))
        return FAIL_AT_LINE(
            text, "the box is in `%s`, and the positions are in `%s`" CELLS_GIVE_THE_BOX, from, to);
    return CELLS_OK;
}

/* i-PI writes CELL(abcABC): before lengths and angles. It also reads CELL(H): before a matrix with
 * a vector in each column, and CELL(GENH): before one with a vector in each row. */
static cells_status find_ipi_box(const cells_text *text, cells_frame_info *info, bool *found)
{
    static const char *const tags[] = {"abcABC", "H", "GENH"};
    for (int k = 0; k < 9; k++) {
        char label[16];
        snprintf(label, sizeof label, "CELL%c%s%c:", "([{"[k % 3], tags[k / 3], ")]}"[k % 3]);
        const cells_word rest = cells_xyz_after_label(text, label);
        if (!rest.start)
            continue;
        double n[CELLS_XYZ_MAX_NUMBERS], ordered[9];
        const int expected = k < 3 ? 6 : 9;
        const bool complete = cells_xyz_numbers(text, rest, n) >= expected;
        for (int i = 0; i < expected && complete; i++)
            ordered[i] = k / 3 == 1 ? n[i % 3 * 3 + i / 3] : n[i];
        *found = complete && make_box(ordered, expected, &info->box);
        if (!*found)
            return FAIL_AT_LINE(text,
                                "expected the %d numbers of a box after %s" CELLS_GIVE_THE_BOX,
                                expected, label);
        return convert_ipi_units(text, rest.start, info);
    }
    return CELLS_OK;
}

/* PARCAS writes `cell_vec1 x y z` for each vector, and `pbc 1 1 0`. */
static bool find_parcas_box(const cells_text *text, cells_box *box)
{
    static const char *const labels[] = {"cell_vec1", "cell_vec2", "cell_vec3"};
    double n[CELLS_XYZ_MAX_NUMBERS], vectors[9];
    for (size_t a = 0; a < 3; a++) {
        if (numbers_after(text, labels[a], n) != 3)
            return false;
        memcpy(&vectors[3 * a], n, sizeof(double[3]));
    }
    return make_box(vectors, 9, box);
}

/* Six numbers with a small angle are more likely the bounds of three axes. */
static bool is_plausible(const double *n, int count)
{
    return count != 6 || isgreaterequal(fmin(n[3], fmin(n[4], n[5])), 30);
}

/* Numbers after a word such as `box` are probably one, but nothing says that it is periodic. Where
 * they describe none, they are free text, except after `Lattice`. */
static cells_status find_labelled_box(const cells_text *text, cells_frame_info *info, bool *found)
{
    static const char *const labels[] = {"Lattice", "cell",    "unitcell", "unit_cell", "CRYST1",
                                         "box",     "boxsize", "box_size", "Lxyz"};
    for (size_t k = 0; k < sizeof labels / sizeof *labels && !*found; k++) {
        double n[CELLS_XYZ_MAX_NUMBERS];
        const int count = numbers_after(text, labels[k], n);
        *found = is_plausible(n, count) && make_box(n, count, &info->box);
        info->box_assumed |= count > 0 || (k == 0 && count == 0);
        if (k == 0 && !*found && count >= 6)
            return FAIL_AT_LINE(text,
                                "the numbers after `%s` are neither lengths and angles "
                                "nor three vectors" CELLS_GIVE_THE_BOX,
                                labels[k]);
    }
    return CELLS_OK;
}

static size_t decimals_of(cells_word word)
{
    const char *point = memchr(word.start, '.', word.length);
    return point ? word.length - (size_t)(point - word.start) - 1 : 0;
}

/* PLUMED writes 3 or 9 numbers in one format, and nothing else. A line such as `100 200 300` or
 * `0.500 298.15 1.013` rather holds counts or measurements. */
static bool find_bare_box(const cells_text *text, cells_frame_info *info)
{
    double n[CELLS_XYZ_MAX_NUMBERS];
    cells_word rest = cells_whole_line(text);
    const int count = cells_xyz_numbers(text, rest, n);
    int words = 0;
    size_t decimals = 0;
    bool alike = true;
    for (cells_word word; (word = cells_next_word(&rest, CELLS_XYZ_SEPARATORS)).length; words++) {
        decimals = words ? decimals : decimals_of(word);
        alike &= decimals > 0 && decimals_of(word) == decimals;
    }
    if (words != count || (count != 3 && count != 6 && count != 9))
        return false;
    info->box_assumed = true;
    return (count != 3 || alike) && is_plausible(n, count) && make_box(n, count, &info->box);
}

cells_status cells_xyz_find_box(const cells_text *text, cells_frame_info *info, bool *found)
{
    *found = false;
    TRY(find_ipi_box(text, info, found));
    *found = *found || find_parcas_box(text, &info->box) || find_bare_box(text, info);
    TRY(find_labelled_box(text, info, found));
    double flags[CELLS_XYZ_MAX_NUMBERS];
    if (*found && numbers_after(text, "pbc", flags) == 3)
        for (int a = 0; a < 3; a++)
            info->box.periodic[a] = flags[a] != 0;
    return CELLS_OK;
}

/* ASE and ADF write VEC1 to VEC3 for the periodic axes. Open Babel writes Vector1 to Vector3, and
 * then the origin as Offset. */
cells_status cells_xyz_read_vector(const cells_text *text, cells_frame_info *info, bool *is_vector)
{
    static const char *const labels[] = {"VEC1",    "VEC2",    "VEC3",  "Vector1",
                                         "Vector2", "Vector3", "Offset"};
    cells_word rest = cells_whole_line(text);
    const cells_word label = cells_next_word(&rest, "");
    int k = 0;
    while (k < 7 && !cells_word_is(label, labels[k]))
        k++;
    *is_vector = k < 7;
    if (!*is_vector || !info)
        return CELLS_OK;
    double n[CELLS_XYZ_MAX_NUMBERS];
    const int axis = k % 3;
    if (cells_xyz_numbers(text, rest, n) != 3 || (axis > 0 && !info->box.periodic[axis - 1]))
        return FAIL_AT_LINE(text, "%s must have 3 numbers, and follow the vectors before it",
                            labels[k]);
    if (k == 6) {
        memcpy(info->box.origin, n, sizeof info->box.origin);
        return CELLS_OK;
    }
    if (axis == 0)
        info->box = (cells_box){0};
    memcpy(info->box.vectors[axis], n, sizeof(double[3]));
    info->box.periodic[axis] = true;
    info->box_assumed = false;
    return CELLS_OK;
}
