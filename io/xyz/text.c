#include "io/xyz/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static cells_status fail_to_read(const cells_text *text)
{
    return FAIL(text->ctx, CELLS_ERROR_FILE, "cannot read %s: %s", text->path, strerror(errno));
}

cells_status cells_text_open(cells_context *ctx, const char *path, cells_text *text)
{
    *text = (cells_text){.ctx = ctx, .path = path, .buffer.space = CELLS_SPACE_HOST};
    struct stat about;
    text->numbers = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    text->file = text->numbers ? fopen(path, "rbe") : NULL;
    if (!text->file || fstat(fileno(text->file), &about))
        return fail_to_read(text);
    text->bytes = about.st_size;
    TRY(cells_reserve(ctx, &text->buffer, 256));

    char mark[3];
    const bool marked = fread(mark, 1, 3, text->file) == 3 && !memcmp(mark, "\xEF\xBB\xBF", 3);
    return cells_text_seek(text, (cells_text_position){.offset = marked ? 3 : 0});
}

void cells_text_close(cells_text *text)
{
    if (text->file)
        fclose(text->file);
    if (text->numbers)
        freelocale(text->numbers);
    cells_release(text->ctx, &text->buffer);
}

cells_status cells_text_seek(cells_text *text, cells_text_position position)
{
    text->position = position;
    return fseeko(text->file, position.offset, SEEK_SET) ? fail_to_read(text) : CELLS_OK;
}

/* Moves from a line's last byte and the byte `after` it to the start of the next line. */
static void pass_line_end(cells_text *text, int after)
{
    text->position.offset += after != EOF;
    if (after != '\r')
        return;
    const int next = getc_unlocked(text->file);
    if (next == '\n')
        text->position.offset++;
    else
        ungetc(next, text->file);
}

cells_status cells_text_line(cells_text *text)
{
    text->line = NULL;
    size_t length = 0;
    int c;
    while ((c = getc_unlocked(text->file)) > 0 && c != '\n' && c != '\r') {
        if (length + 2 > text->buffer.bytes)
            TRY(cells_extend(text->ctx, &text->buffer, 2 * text->buffer.bytes));
        ((char *)text->buffer.data)[length++] = (char)c;
    }
    if (c == EOF && ferror(text->file))
        return fail_to_read(text);
    if (c == EOF && length == 0)
        return CELLS_OK;
    text->position.lines++;
    text->position.offset += (int64_t)length;
    if (c == 0)
        return FAIL_AT_LINE(text, "%s",
                            "a zero byte: the file is damaged, compressed, binary or UTF-16, and "
                            "must be ASCII or UTF-8 text");
    pass_line_end(text, c);
    text->line = text->buffer.data;
    text->line[length] = '\0';
    return CELLS_OK;
}

cells_status cells_text_nonblank_line(cells_text *text)
{
    for (;;) {
        TRY(cells_text_line(text));
        const char *c = text->line;
        while (c && cells_is_blank(*c))
            c++;
        if (!c || *c)
            return CELLS_OK;
    }
}

static bool is_separator(char c, const char *separators)
{
    return cells_is_blank(c) || (*separators && strchr(separators, c));
}

cells_word cells_next_word(cells_word *rest, const char *separators)
{
    const char *start = rest->start, *last = rest->start + rest->length;
    while (start < last && is_separator(*start, separators))
        start++;
    const char *end = start;
    while (end < last && !is_separator(*end, separators))
        end++;
    *rest = (cells_word){end, (size_t)(last - end)};
    return (cells_word){start, (size_t)(end - start)};
}

/* Unlike tolower and isdigit, these do not depend on the locale. */
static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool cells_word_is(cells_word word, const char *text)
{
    size_t k = 0;
    while (k < word.length && text[k] && lower(word.start[k]) == lower(text[k]))
        k++;
    return k == word.length && k == strlen(text);
}

bool cells_parse_real(const cells_text *text, cells_word word, double *value)
{
    char copy[400]; /* This size holds any double that was printed with %f. */
    if (word.length == 0 || word.length + 2 > sizeof copy)
        return false;
    size_t length = 0;
    for (size_t k = 0; k < word.length; k++) {
        const int c = lower(word.start[k]);
        if (c == 'x')
            return false;
        /* Fortran leaves out the letter to make capacity for an exponent of three digits. */
        if ((c == '+' || c == '-') && k + 4 == word.length && k > 0 &&
            is_digit(word.start[k - 1]) && memchr(word.start, '.', k))
            copy[length++] = 'e';
        copy[length++] = (char)(c == 'd' || c == 'q' ? 'e' : c);
    }
    copy[length] = '\0';

    char *end;
    const locale_t before = uselocale(text->numbers);
    errno = 0;
    *value = strtod(copy, &end);
    const bool overflow = errno == ERANGE && isinf(*value);
    uselocale(before);
    return end == copy + length && !overflow;
}

bool cells_parse_integer(cells_word word, int64_t *value)
{
    char copy[32], *end;
    if (word.length == 0 || word.length >= sizeof copy)
        return false;
    memcpy(copy, word.start, word.length);
    copy[word.length] = '\0';
    errno = 0;
    *value = strtoll(copy, &end, 10);
    return *end == '\0' && errno == 0;
}

bool cells_parse_logical(cells_word word, bool *value)
{
    static const char *const spellings[] = {"F",       "T",      "false", "true",
                                            ".false.", ".true.", "0",     "1"};
    for (size_t k = 0; k < sizeof spellings / sizeof *spellings; k++)
        if (cells_word_is(word, spellings[k])) {
            *value = k % 2;
            return true;
        }
    return false;
}
