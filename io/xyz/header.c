#include "io/xyz/header.h"
#include "io/format.h"
#include "io/xyz/box.h"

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

/* Tells whether the next word is a key, so that the `=` before it has an empty value. */
static bool is_at_key(const scanner *s)
{
    const char *c = s->at + strcspn(s->at, " \t=\"'[{");
    const bool has_name = c > s->at;
    while (cells_is_blank(*c))
        c++;
    return has_name && *c == '=';
}

static cells_word take_value(scanner *s)
{
    const char *start = s->at;
    skip(s, "");
    return s->at > start && is_at_key(s) ? (cells_word){start, 0} : take(s, "");
}

static int count_items(cells_word rest)
{
    int count = 0;
    while (count < 10 && cells_next_word(&rest, CELLS_XYZ_SEPARATORS).length)
        count++;
    return count;
}

/* Free text, such as `fcc lattice = 3.61 A`, may hold a key's word without meaning the key. */
static bool is_free_text(enum key k, cells_word key, cells_word value)
{
    if (k == PROPERTIES)
        return !memchr(value.start, ':', value.length);
    if (k != LATTICE)
        return value.length == 0;
    const bool exact = strncmp(key.start, key_names[k], key.length) == 0;
    return exact ? count_items(value) < 2 : count_items(value) < 7;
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
        const cells_word value = take_value(&s);
        for (enum key k = 0; k < KEY_COUNT; k++) {
            if (!cells_word_is(key, key_names[k]) || is_free_text(k, key, value))
                continue;
            const bool repeated = values[k].start && values[k].length == value.length &&
                                  memcmp(values[k].start, value.start, value.length) == 0;
            if (values[k].start && k <= PROPERTIES && !repeated)
                return FAIL_AT_LINE(text, "%s is given twice, with different values", key_names[k]);
            values[k] = value;
        }
        /* A quote that was left open swallows the keys after it, up to their opening quote. */
        if (value.length && value.start[value.length - 1] == '=' && *s.at && !cells_is_blank(*s.at))
            return FAIL_AT_LINE(text, "the value of %.*s lacks its closing quote", QUOTED(key));
    }
    return CELLS_OK;
}

/* One flag stands for all three axes. */
static bool parse_periodic(cells_word rest, bool periodic[3])
{
    const int count = count_items(rest);
    for (int a = 0; a < 3; a++)
        if (a > 0 && count == 1)
            periodic[a] = periodic[0];
        else if (!cells_parse_logical(cells_next_word(&rest, CELLS_XYZ_SEPARATORS), &periodic[a]))
            return false;
    return count <= 3;
}

static cells_status read_box(const cells_text *text, const cells_word values[KEY_COUNT],
                             cells_frame_info *info)
{
    cells_box *box = &info->box;
    bool pbc[3] = {false}, has_vectors = values[LATTICE].start;
    const bool has_pbc = values[PBC].start && parse_periodic(values[PBC], pbc);
    const bool any_pbc = has_pbc && (pbc[0] || pbc[1] || pbc[2]);
    *box = (cells_box){.periodic = {has_vectors, has_vectors, has_vectors}};
    double numbers[CELLS_XYZ_MAX_NUMBERS];
    if (has_vectors) {
        if (count_items(values[LATTICE]) != 9 ||
            cells_xyz_numbers(text, values[LATTICE], numbers) != 9)
            return FAIL_AT_LINE(text, "expected 9 numbers in quotes for Lattice, found `%.*s`",
                                QUOTED(values[LATTICE]));
        memcpy(box->vectors, numbers, sizeof box->vectors);
    } else if (!has_pbc || any_pbc) {
        TRY(cells_xyz_find_box(text, info, &has_vectors));
    }
    if (values[PBC].start && !has_pbc && has_vectors)
        return FAIL_AT_LINE(text, "expected three of T and F in quotes for pbc, found `%.*s`",
                            QUOTED(values[PBC]));
    if (any_pbc && !has_vectors)
        return FAIL_AT_LINE(text, "pbc is `%.*s`, but there is no Lattice" CELLS_GIVE_THE_BOX,
                            QUOTED(values[PBC]));
    if (has_pbc)
        memcpy(box->periodic, pbc, sizeof pbc);
    /* Some files use this key for where they came from. */
    if (values[ORIGIN].start && cells_xyz_numbers(text, values[ORIGIN], numbers) == 3)
        memcpy(box->origin, numbers, sizeof box->origin);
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
        if ((property.kind != 'R' && property.kind != 'I') || property.count != 3)
            return FAIL_AT_LINE(text, "in Properties, %.*s must be R:3", QUOTED(property.name));
        positions++;
    }
    /* A faulty property hides the columns after it, and matters only if the positions are there. */
    if (property.name.length && positions == 0)
        return FAIL_AT_LINE(text, "in Properties, %.*s needs a type (S, R, I or L) and a count",
                            QUOTED(property.name));
    if (positions != 1)
        return FAIL_AT_LINE(text, "Properties must have %s once", "pos:R:3");
    return CELLS_OK;
}

cells_status cells_xyz_read_header(const cells_text *text, bool wants_box, cells_frame_info *info,
                                   cells_word *properties)
{
    static const char plain[] = CELLS_XYZ_PLAIN_COLUMNS;
    cells_word values[KEY_COUNT] = {0};
    TRY(find_values(text, values));
    if (wants_box)
        TRY(read_box(text, values, info));
    if (!values[STEP].start) {
        cells_word rest = cells_xyz_after_label(text, "Step:"); /* i-PI writes this. */
        values[STEP] = cells_next_word(&rest, "");
    }
    if (!cells_parse_integer(values[STEP], &info->step))
        info->step = 0;
    if (!cells_parse_real(text, values[TIME], &info->time))
        info->time = 0;
    *properties =
        values[PROPERTIES].start ? values[PROPERTIES] : (cells_word){plain, sizeof plain - 1};
    return check_properties(text, *properties);
}
