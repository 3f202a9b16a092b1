/* These functions split a text file into lines, words and numbers. */
#ifndef CELLS_IO_XYZ_TEXT_H
#define CELLS_IO_XYZ_TEXT_H

#include "kernels/backend.h"

#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

/* A position lies between two lines. */
typedef struct cells_text_position {
    int64_t offset, lines; /* These count the bytes and the lines before it. */
} cells_text_position;

typedef struct cells_text {
    cells_context *ctx;
    const char *path;
    FILE *file;
    int64_t bytes;
    locale_t numbers; /* Numbers are parsed in the C locale, whatever the program's is. */
    cells_text_position position; /* The next line starts here. */
    char *line; /* This is the last line read, without its end, or NULL at the end of the file. */
    cells_buffer buffer;
} cells_text;

/* A word is a part of a line. */
typedef struct cells_word {
    const char *start;
    size_t length;
} cells_word;

/* Fails with a message that begins with the file and the last line read. */
#define FAIL_AT_LINE(text, format, ...)                                                \
    FAIL((text)->ctx, CELLS_ERROR_FILE, "%s, line %" PRId64 ": " format, (text)->path, \
         (text)->position.lines, __VA_ARGS__)

/* This macro gives the arguments of "%.*s" that quote the start of a word. */
#define QUOTED(word) (int)((word).length < 40 ? (word).length : 40), (word).start

/* Opens a file at its start, after any byte-order mark. Close it even if this fails. */
cells_status cells_text_open(cells_context *ctx, const char *path, cells_text *text);
void cells_text_close(cells_text *text);

cells_status cells_text_seek(cells_text *text, cells_text_position position);

/* Reads the next line, or the next that is not blank. Lines end with LF, CR LF or CR. */
cells_status cells_text_line(cells_text *text);
cells_status cells_text_nonblank_line(cells_text *text);

static inline cells_word cells_whole_line(const cells_text *text)
{
    return (cells_word){text->line, strlen(text->line)};
}

static inline bool cells_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\v' || c == '\f';
}

/* Takes the next word from the front of `rest`; its length is 0 if there is none. Words are parted
 * by blanks, and by any of the `separators`. */
cells_word cells_next_word(cells_word *rest, const char *separators);

/* Compares in any letter case. */
bool cells_word_is(cells_word word, const char *text);

/* Each parser returns false unless the whole word is a value that fits. A real may have a Fortran
 * exponent. */
bool cells_parse_real(const cells_text *text, cells_word word, double *value);
bool cells_parse_integer(cells_word word, int64_t *value);
bool cells_parse_logical(cells_word word, bool *value);

#endif
