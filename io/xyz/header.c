#include "io/xyz/header.h"

#include <string.h>

enum key {
    LATTICE,
    ORIGIN,
    PBC,
    PROPERTIES,
    STEP,
    TIME,
    KEY_COUNT
};

static const char *const key_names[KEY_COUNT] = {"Lattice",    "Origin", "pbc",
                                                 "Properties", "step",   "time"};

/* These characters separate the items of "1 2 3", {1 2 3} and [[1, 2], [3, 4]]. */
#define ARRAY_SEPARATORS ",[]{}\"'"

/* Returns the closing mark of the quotes or brackets that open at `start`, or NULL. */
static const char *find_closing(const char *start)
{
    const char opening = *start;
    const int closing = opening == '[' ? ']' : opening == '{' ? '}' : opening;
    int64_t depth = 1;
    for (const char *c = start + 1; *c; c++) {
        if (*c == '\\' && c[1])
            c++;
        else if (*c == closing && --depth == 0)
            return c;
        else if (*c == opening)
            depth++;
    }
    return NULL;
}

typedef struct scanner {
    const char *at;
    char openings[5]; /* These marks may still have a closing one later in the line. */
} scanner;

static void skip(scanner *s, const char *marks)
{
    while (*s->at && (cells_is_blank(*s->at) || strchr(marks, *s->at)))
        s->at++;
}

/* Takes a word in quotes or brackets, or else up to a blank or one of the `stops`. Free text may
 * leave a quote open, so such a mark counts as a letter. */
static cells_word take(scanner *s, const char *stops)
{
    const char *start = s->at;
    char *opening = *start ? strchr(s->openings, *start) : NULL;
    const char *closing = opening ? find_closing(start) : NULL;
    if (closing) {
        s->at = closing + 1;
        return (cells_word){start + 1, (size_t)(closing - start - 1)};
    }
    if (opening) /* Another search for each such mark would take quadratic time. */
        memmove(opening, opening + 1, strlen(opening));
    while (*s->at && !cells_is_blank(*s->at) && !strchr(stops, *s->at))
        s->at++;
    return (cells_word){start, (size_t)(s->at - start)};
}

static cells_status find_values(const cells_text *text, cells_word values[KEY_COUNT])
{
    scanner s = {text->line, "\"'[{"};
    while (*s.at) {
        skip(&s, ",;#");
        const cells_word key = take(&s, "=");
        skip(&s, "");
        if (*s.at != '=')
            continue;
        s.at++;
        skip(&s, "");
        const cells_word value = take(&s, "");
        for (int k = 0; k < KEY_COUNT; k++) {
            if (!cells_word_is(key, key_names[k]))
                continue;
            if (values[k].start && k <= PROPERTIES)
                return FAIL_AT_LINE(text, "%s is given twice", key_names[k]);
            values[k] = value;
        }
        /* A quote that was left open swallows the keys after it, up to their opening quote. */
        if (value.length && value.start[value.length - 1] == '=' && *s.at && !cells_is_blank(*s.at))
            return FAIL_AT_LINE(text, "the value of %.*s lacks its closing quote", QUOTED(key));
    }
    return CELLS_OK;
}

static bool parse_vector(const cells_text *text, cells_word *rest, double vector[3])
{
    for (int c = 0; c < 3; c++)
        if (!cells_parse_real(text, cells_next_word(rest, ARRAY_SEPARATORS), &vector[c]))
            return false;
    return true;
}

static bool parse_vectors(const cells_text *text, cells_word rest, double vectors[][3], int count)
{
    for (int v = 0; v < count; v++)
        if (!parse_vector(text, &rest, vectors[v]))
            return false;
    return cells_next_word(&rest, ARRAY_SEPARATORS).length == 0;
}

static bool parse_periodic(cells_word rest, bool periodic[3])
{
    for (int a = 0; a < 3; a++)
        if (!cells_parse_logical(cells_next_word(&rest, ARRAY_SEPARATORS), &periodic[a]))
            return false;
    return cells_next_word(&rest, ARRAY_SEPARATORS).length == 0;
}

static cells_status read_box(const cells_text *text, const cells_word values[KEY_COUNT],
                             cells_box *box)
{
    const bool has_lattice = values[LATTICE].start;
    *box = (cells_box){.periodic = {has_lattice, has_lattice, has_lattice}};
    if (has_lattice && !parse_vectors(text, values[LATTICE], box->vectors, 3))
        return FAIL_AT_LINE(text, "expected 9 numbers in quotes for Lattice, found `%.*s`",
                            QUOTED(values[LATTICE]));
    if (values[PBC].start && !parse_periodic(values[PBC], box->periodic))
        return FAIL_AT_LINE(text, "expected three of T and F in quotes for pbc, found `%.*s`",
                            QUOTED(values[PBC]));
    if (!has_lattice && (box->periodic[0] || box->periodic[1] || box->periodic[2]))
        return FAIL_AT_LINE(text, "pbc is `%.*s`, but there is no Lattice", QUOTED(values[PBC]));
    /* Some files use this key for where they came from. */
    if (values[ORIGIN].start && !parse_vectors(text, values[ORIGIN], &box->origin, 1))
        memset(box->origin, 0, sizeof box->origin);
    return CELLS_OK;
}

bool cells_xyz_next_property(cells_word *rest, cells_xyz_property *property)
{
    property->first += property->count;
    property->count = 0;
    property->name = cells_next_word(rest, ":");
    const cells_word kind = cells_next_word(rest, ":");
    property->kind = '\0';
    for (const char *k = "S\0R\0I\0L\0"; *k; k += 2)
        if (cells_word_is(kind, k))
            property->kind = *k;
    int64_t count;
    if (!property->kind || !cells_parse_integer(cells_next_word(rest, ":"), &count) || count < 1 ||
        count > INT16_MAX)
        return false;
    property->count = count;
    return true;
}

static cells_status check_properties(const cells_text *text, cells_word rest)
{
    cells_xyz_property property = {0};
    int positions = 0;
    while (cells_xyz_next_property(&rest, &property)) {
        if (!cells_word_is(property.name, "pos") && !cells_word_is(property.name, "positions"))
            continue;
        if (property.kind != 'R' || property.count != 3)
            return FAIL_AT_LINE(text, "in Properties, %.*s must be R:3", QUOTED(property.name));
        positions++;
    }
    if (property.name.length)
        return FAIL_AT_LINE(text, "in Properties, %.*s needs a type (S, R, I or L) and a count",
                            QUOTED(property.name));
    if (positions != 1)
        return FAIL_AT_LINE(text, "Properties must have %s once", "pos:R:3");
    return CELLS_OK;
}

cells_status cells_xyz_read_header(const cells_text *text, cells_frame_info *info,
                                   cells_word *properties)
{
    static const char plain[] = "species:S:1:pos:R:3";
    cells_word values[KEY_COUNT] = {0};
    TRY(find_values(text, values));
    TRY(read_box(text, values, &info->box));
    if (!cells_parse_integer(values[STEP], &info->step))
        info->step = 0;
    if (!cells_parse_real(text, values[TIME], &info->time))
        info->time = 0;
    *properties =
        values[PROPERTIES].start ? values[PROPERTIES] : (cells_word){plain, sizeof plain - 1};
    return check_properties(text, *properties);
}
