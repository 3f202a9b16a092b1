/* This format reads extended XYZ. Text has no index, so every rank scans the frame, and converts
 * its own rows. */
#include "io/format.h"
#include "io/xyz/box.h"
#include "io/xyz/header.h"

#include <string.h>

typedef struct bookmark {
    int64_t frame;
    cells_text_position position;
} bookmark;

typedef struct xyz {
    cells_text text;
    bookmark start, recent; /* The recent frame lets consecutive frames be read in linear time. */
    cells_text_position share; /* This rank's first row starts here. */
    cells_word properties;     /* The text lies in `kept`. */
    cells_buffer kept;
} xyz;

static bool parse_count(const cells_text *text, int64_t *count)
{
    cells_word rest = cells_whole_line(text);
    return cells_parse_integer(cells_next_word(&rest, ""), count) && *count >= 0 &&
           cells_next_word(&rest, "").length == 0;
}

static cells_status open_xyz(cells_reader *reader)
{
    xyz *x = reader->state;
    x->kept.space = CELLS_SPACE_HOST;
    TRY(cells_group_list_add(reader->ctx, &reader->chosen, ""));
    TRY(cells_text_open(reader->ctx, reader->path, &x->text));
    x->start = x->recent = (bookmark){0, x->text.position};
    const cells_status status = cells_text_nonblank_line(&x->text);
    if (status != CELLS_OK && x->text.position.lines > 0) /* The file is not text. */
        return cells_reader_unknown_format(reader);
    TRY(status);
    if (!x->text.line)
        return FAIL(reader->ctx, CELLS_ERROR_FILE, "%s is empty", reader->path);
    int64_t count;
    return parse_count(&x->text, &count) ? CELLS_OK : cells_reader_unknown_format(reader);
}

static void close_xyz(cells_reader *reader)
{
    xyz *x = reader->state;
    cells_text_close(&x->text);
    cells_release(reader->ctx, &x->kept);
}

static bool looks_like_a_row(const cells_text *text)
{
    double numbers[CELLS_XYZ_MAX_NUMBERS];
    cells_word rest = cells_whole_line(text);
    cells_next_word(&rest, "");
    return cells_xyz_numbers(text, rest, numbers) >= 2;
}

static cells_status refuse_stray_line(const cells_text *text)
{
    return FAIL_AT_LINE(text,
                        "expected the next frame's number of particles, found `%.*s`; are there "
                        "more rows than the frame before claims?",
                        QUOTED(cells_whole_line(text)));
}

/* Notes may follow the last frame after a blank line, as long as they hide no rows or frames. */
static cells_status skip_notes(cells_text *text)
{
    while (text->line) {
        if (looks_like_a_row(text))
            return refuse_stray_line(text);
        if (parse_count(text, &(int64_t){0}))
            return FAIL_AT_LINE(text, "%s", "a frame begins after text that belongs to no frame");
        TRY(cells_text_nonblank_line(text));
    }
    return CELLS_OK;
}

/* Reads the line that begins a frame. `*count` is -1 at the end of the file. Box vectors that end
 * the frame before go to `ended`, unless that is NULL. */
static cells_status read_count(cells_text *text, cells_frame_info *ended, int64_t *count)
{
    for (;;) {
        const int64_t next_line = text->position.lines + 1;
        TRY(cells_text_nonblank_line(text));
        if (text->line && parse_count(text, count))
            return CELLS_OK;
        *count = -1;
        bool is_vector = false;
        if (text->line)
            TRY(cells_xyz_read_vector(text, ended, &is_vector));
        if (!is_vector)
            return !text->line || text->position.lines > next_line ? skip_notes(text)
                                                                   : refuse_stray_line(text);
    }
}

/* Moves from the line with the count to the header line. */
static cells_status reach_header(cells_text *text, int64_t count)
{
    const int64_t left = text->bytes - text->position.offset;
    if (count > left / 2)
        return FAIL_AT_LINE(text,
                            "the frame claims %" PRId64 " particles, but only %" PRId64
                            " bytes follow; is the file cut off?",
                            count, left);
    TRY(cells_text_line(text));
    return text->line ? CELLS_OK : FAIL_AT_LINE(text, "%s", "the file ends after this line");
}

static cells_status read_row(cells_text *text, int64_t row, int64_t count)
{
    TRY(cells_text_nonblank_line(text));
    if (!text->line)
        return FAIL_AT_LINE(text,
                            "the file ends after %" PRId64 " of the frame's %" PRId64 " particles",
                            row, count);
    return CELLS_OK;
}

/* Moves `recent` to a frame, or to the last if the file has fewer. */
static cells_status advance(xyz *x, int64_t frame)
{
    if (frame < x->recent.frame)
        x->recent = x->start;
    TRY(cells_text_seek(&x->text, x->recent.position));
    int64_t count;
    TRY(read_count(&x->text, NULL, &count));
    while (x->recent.frame < frame && count >= 0) {
        TRY(reach_header(&x->text, count));
        for (int64_t row = 0; row < count; row++)
            TRY(read_row(&x->text, row, count));
        const bookmark next = {x->recent.frame + 1, x->text.position};
        TRY(read_count(&x->text, NULL, &count));
        if (count >= 0)
            x->recent = next;
    }
    return CELLS_OK;
}

static cells_status count_frames(cells_reader *reader, int64_t *frames)
{
    xyz *x = reader->state;
    TRY(advance(x, INT64_MAX));
    *frames = x->recent.frame + 1;
    return CELLS_OK;
}

static int64_t count_columns(cells_word properties)
{
    cells_xyz_property property = {0};
    while (cells_xyz_next_property(&properties, &property))
        continue;
    return property.first;
}

/* Columns after the named ones are ignored, unless the row reads like `id type x y z`. */
static bool hides_its_positions(const xyz *x)
{
    cells_word rest = cells_whole_line(&x->text);
    double number;
    return cells_word_is(x->properties, CELLS_XYZ_PLAIN_COLUMNS) &&
           cells_parse_real(&x->text, cells_next_word(&rest, ""), &number) &&
           cells_parse_integer(cells_next_word(&rest, ""), &(int64_t){0});
}

static cells_status check_columns(const xyz *x, int64_t expected)
{
    cells_word row = cells_whole_line(&x->text);
    if (cells_word_is(cells_next_word(&row, ""), "Tv"))
        return FAIL_AT_LINE(&x->text, "%s",
                            "Tv is a box vector, not a particle; move it to Lattice");
    int64_t found = 1;
    while (cells_next_word(&row, "").length)
        found++;
    if (found == expected || (found > expected && !hides_its_positions(x)))
        return CELLS_OK;

    char names[200] = "";
    cells_xyz_property property = {0};
    for (cells_word rest = x->properties; cells_xyz_next_property(&rest, &property);)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%.*s",
                 property.first ? ", " : "", QUOTED(property.name));
    return FAIL_AT_LINE(&x->text, "expected %" PRId64 " columns (%s), found %" PRId64 "%s",
                        expected, names, found,
                        found > expected ? "; name them all in Properties" : "");
}

static cells_status read_header(cells_reader *reader)
{
    xyz *x = reader->state;
    cells_word properties;
    TRY(cells_xyz_read_header(&x->text, !reader->box_is_given, &reader->info, &properties));
    TRY(cells_reserve(reader->ctx, &x->kept, properties.length));
    x->properties =
        (cells_word){memcpy(x->kept.data, properties.start, properties.length), properties.length};
    return CELLS_OK;
}

static cells_status seek(cells_reader *reader, int64_t frame)
{
    xyz *x = reader->state;
    TRY(advance(x, frame == CELLS_LAST_FRAME ? INT64_MAX : frame));
    TRY(cells_reader_find_frame(reader, x->recent.frame + 1, &frame));
    reader->info.frame = frame;

    int64_t total;
    TRY(cells_text_seek(&x->text, x->recent.position));
    TRY(read_count(&x->text, NULL, &total));
    TRY(reach_header(&x->text, total));
    TRY(read_header(reader));
    reader->chosen.at[0].rows = total;
    TRY(cells_reader_share(reader));

    const int64_t columns = count_columns(x->properties);
    x->share = x->text.position;
    for (int64_t row = 0; row < total; row++) {
        if (row == reader->info.first)
            x->share = x->text.position;
        TRY(read_row(&x->text, row, total));
        TRY(check_columns(x, columns));
    }
    /* A count that is too small would otherwise lose particles silently. */
    return read_count(&x->text, reader->box_is_given ? NULL : &reader->info, &total);
}

static bool find_property(const xyz *x, const char *name, cells_xyz_property *property)
{
    *property = (cells_xyz_property){0};
    for (cells_word rest = x->properties; cells_xyz_next_property(&rest, property);)
        if (cells_word_is(property->name, name))
            return property->kind != 'S';
    return false;
}

/* The name "position" always means the property that the header's check has accepted. */
static bool find_column(const xyz *x, const char *name, cells_xyz_property *property)
{
    if (strcmp(name, "position") != 0)
        return find_property(x, name, property);
    const bool found = find_property(x, "pos", property) || find_property(x, "positions", property);
    property->kind = 'R';
    return found;
}

static cells_status describe(cells_reader *reader, int group, const char *name, cells_field *stored)
{
    (void)group;
    cells_xyz_property property;
    if (find_column(reader->state, name, &property)) {
        const cells_type integer = property.kind == 'I' ? CELLS_I64 : CELLS_I32;
        *stored =
            cells_packed(NULL, property.kind == 'R' ? CELLS_F64 : integer, (int)property.count);
    }
    return CELLS_OK;
}

static bool store_integer(const cells_field *to, int64_t k, int64_t value)
{
    switch (to->type) {
    case CELLS_I32:
        return (((int32_t *)to->data)[k] = (int32_t)value) == value;
    case CELLS_U32:
        return (((uint32_t *)to->data)[k] = (uint32_t)value) == value;
    case CELLS_BYTE:
        return (((uint8_t *)to->data)[k] = (uint8_t)value) == value;
    case CELLS_I64:
    case CELLS_U64:
        ((int64_t *)to->data)[k] = value;
        return value >= 0 || to->type == CELLS_I64;
    default:
        cells_store_real(to, k, (double)value);
        return true;
    }
}

static bool convert(const cells_text *text, cells_word word, char kind, const cells_field *to,
                    int64_t k)
{
    double real;
    int64_t integer;
    bool logical;
    if (kind == 'I')
        return cells_parse_integer(word, &integer) && store_integer(to, k, integer);
    if (kind == 'L')
        return cells_parse_logical(word, &logical) && store_integer(to, k, logical);
    if (!cells_parse_real(text, word, &real))
        return false;
    cells_store_real(to, k, real);
    return true;
}

static const char *expectation(char kind)
{
    return kind == 'R' ? "a number" : kind == 'L' ? "T or F" : "an integer that fits its array";
}

static cells_status read_field(cells_reader *reader, cells_row_range rows, const char *name,
                               cells_field to)
{
    xyz *x = reader->state;
    cells_xyz_property property;
    find_column(x, name, &property);
    TRY(cells_text_seek(&x->text, x->share));
    for (int64_t row = 0; row < rows.count; row++) {
        TRY(read_row(&x->text, rows.first + row, reader->info.total));
        cells_word rest = cells_whole_line(&x->text);
        for (int64_t c = -property.first; c < property.count; c++) {
            const cells_word word = cells_next_word(&rest, "");
            if (c >= 0 && !convert(&x->text, word, property.kind, &to, row * property.count + c))
                return FAIL_AT_LINE(&x->text,
                                    "expected %s in column %" PRId64 " (%.*s), found `%.*s`",
                                    expectation(property.kind), property.first + c + 1,
                                    QUOTED(property.name), QUOTED(word));
        }
    }
    return CELLS_OK;
}

const cells_format cells_xyz_format = {.state_bytes = sizeof(xyz),
                                       .open = open_xyz,
                                       .close = close_xyz,
                                       .count_frames = count_frames,
                                       .seek = seek,
                                       .describe = describe,
                                       .read = read_field};
