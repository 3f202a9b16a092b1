#include "examples/common/options.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OPTIONS = 64
};

typedef struct reader {
    struct poptOption options[MAX_OPTIONS]; /* These are the program's, in one flat table. */
    int count;
    const char *program_name;
    FILE *warnings;
    options_failure *fail;
} reader;

static unsigned type_of(const struct poptOption *option)
{
    return option->argInfo & POPT_ARG_MASK;
}

static void add_options(reader *r, const struct poptOption *table)
{
    for (const struct poptOption *option = table; option->longName || option->arg; option++) {
        if (type_of(option) == POPT_ARG_INCLUDE_TABLE)
            add_options(r, option->arg);
        else if (r->count == MAX_OPTIONS)
            r->fail("a program has at most %d options", MAX_OPTIONS);
        else
            r->options[r->count++] = *option;
    }
}

/* Reads a number as C does, or else in a form such as 1e3. A long double holds any 64-bit integer
 * exactly. */
static long long whole_number(const reader *r, const char *name, const char *text, long long most)
{
    char *integer_end, *end;
    const long long integer = strtoll(text, &integer_end, 0);
    const long double decimal = strtold(text, &end);
    const bool is_octal = !*integer_end && strtoll(text, NULL, 8) == integer && integer != decimal;
    const long double value = is_octal ? integer : decimal;
    if (*end || value != floorl(value))
        r->fail("--%s takes a whole number, not `%s`", name, text);
    if (value < -most - 1 || value > most)
        r->fail("--%s takes %lld to %lld, not `%s`", name, -most - 1, most, text);
    if (is_octal && r->warnings)
        fprintf(r->warnings, "%s: warning: --%s %s means %lld, since a leading 0 makes it octal\n",
                r->program_name, name, text, integer);
    return (long long)value;
}

static double real_number(const reader *r, const char *name, const char *text)
{
    char *end;
    errno = 0;
    const double value = strtod(text, &end);
    if (*end || errno)
        r->fail("--%s takes a number%s, not `%s`", name, *end ? "" : " in range", text);
    return value;
}

static void store(const reader *r, const struct poptOption *option, const char *text)
{
    const char *name = option->longName;
    switch (type_of(option)) {
    case POPT_ARG_INT:
        *(int *)option->arg = (int)whole_number(r, name, text, INT_MAX);
        break;
    case POPT_ARG_LONGLONG:
        *(long long *)option->arg = whole_number(r, name, text, LLONG_MAX);
        break;
    case POPT_ARG_DOUBLE:
        *(double *)option->arg = real_number(r, name, text);
        break;
    case POPT_ARG_STRING:
        *(char **)option->arg = strdup(text);
        break;
    case POPT_ARG_ARGV:
        poptSaveString(option->arg, 0, text);
        break;
    default:
        r->fail("--%s has a type that options_read does not know", name);
    }
}

/* `argument` is the one that held the value. In `--name=--value` it is not the value itself. */
static bool is_missing(const char *value, const char *argument)
{
    const bool is_option = strncmp(value, "--", 2) == 0 || strcmp(value, "-h") == 0;
    return !*value || (is_option && strcmp(value, argument) == 0);
}

poptContext options_read(int argc, const char **argv, const struct poptOption *table,
                         FILE *warnings, options_failure *fail)
{
    const char *slash = strrchr(argv[0], '/');
    reader r = {.program_name = slash ? slash + 1 : argv[0], .warnings = warnings, .fail = fail};
    add_options(&r, table);

    /* With this table, popt hands each value over as text, and returns its option's number. */
    static struct poptOption as_text[MAX_OPTIONS + 1];
    for (int k = 0; k < r.count; k++) {
        as_text[k] = r.options[k];
        if (type_of(&as_text[k]) != POPT_ARG_NONE) {
            as_text[k].argInfo = POPT_ARG_STRING;
            as_text[k].arg = NULL;
            as_text[k].val = k + 1;
        }
    }
    poptContext parser = poptGetContext(NULL, argc, argv, as_text, 0);
    int number;
    while ((number = poptGetNextOpt(parser)) > 0) {
        const struct poptOption *option = &r.options[number - 1];
        char *value = poptGetOptArg(parser);
        if (is_missing(value, poptBadOption(parser, 0)))
            fail("--%s needs a value; see --help", option->longName);
        store(&r, option, value);
        free(value);
    }
    if (number != -1)
        fail("%s: %s; see --help", poptBadOption(parser, 0), poptStrerror(number));
    return parser;
}

void options_print_help(const char *program_name, const struct poptOption *table, const char *usage)
{
    const char *arguments[] = {program_name, NULL};
    poptContext parser = poptGetContext(NULL, 1, arguments, table, 0);
    poptSetOtherOptionHelp(parser, usage);
    poptPrintHelp(parser, stdout, 0);
    poptFreeContext(parser);
    printf("\nA whole number may be written as 1000 or 1e3. As in C, a leading 0 means octal,\n"
           "and 0x hexadecimal.\n");
}
