#include "examples/common/program.h"
#include "examples/common/ranks.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_OPTIONS = 32
};

static const char *program_name = "cells";
static poptContext command_line; /* owns the text of `file` */

void program_fail(const char *format, ...)
{
    char cause[1000], message[1100];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    snprintf(message, sizeof message, "%s: %s\n", program_name, cause);
    fflush(stdout);
    ranks_fail(message);
    _Exit(1);
}

void program_check(const program *p, cells_status status)
{
    if (status != CELLS_OK)
        program_fail("%s", cells_error_message(p->ctx));
}

int program_choose(const char *option, char *value, const char *choices, int otherwise)
{
    if (!value)
        return otherwise;
    int index = 0;
    for (const char *choice = choices; *choice; index++) {
        const size_t length = strcspn(choice, "|");
        if (strlen(value) == length && strncmp(value, choice, length) == 0) {
            free(value);
            return index;
        }
        choice += length + (choice[length] == '|');
    }
    program_fail("%s takes %s, not `%s`", option, choices, value);
}

/* popt would read 010 as octal. So its copy of each table has integers as text, and their place
 * here, from 1 on, as the code to return. */
typedef struct tables {
    struct poptOption given[MOST_OPTIONS], for_popt[MOST_OPTIONS];
    int count;
} tables;

static struct poptOption *add_table(tables *all, const struct poptOption *option)
{
    struct poptOption *first = &all->for_popt[all->count];
    do {
        if (all->count == MOST_OPTIONS)
            program_fail("this program has more than %d options", MOST_OPTIONS);
        struct poptOption *copy = &all->for_popt[all->count];
        *copy = all->given[all->count++] = *option;
        if (copy->argInfo == POPT_ARG_INT || copy->argInfo == POPT_ARG_LONGLONG)
            copy->argInfo = POPT_ARG_STRING, copy->arg = NULL, copy->val = all->count;
    } while (option++->longName);
    return first;
}

static void read_integer(const struct poptOption *option, char *text)
{
    char *end;
    errno = 0;
    const long long value = strtoll(text, &end, 10);
    if (end == text || *end)
        program_fail("--%s takes a whole number, not `%s`", option->longName, text);
    if (errno || (option->argInfo == POPT_ARG_INT && (value < INT_MIN || value > INT_MAX)))
        program_fail("--%s %s is out of range", option->longName, text);
    if (option->argInfo == POPT_ARG_INT)
        *(int *)option->arg = (int)value;
    else
        *(long long *)option->arg = value;
    free(text);
}

static void parse(program *p, const tables *all, const char *usage, const int *help)
{
    poptSetOtherOptionHelp(command_line, usage);
    int result;
    while ((result = poptGetNextOpt(command_line)) > 0)
        read_integer(&all->given[result - 1], poptGetOptArg(command_line));
    if (result != -1)
        program_fail("%s: %s; see --help", poptBadOption(command_line, 0), poptStrerror(result));
    if (*help) {
        if (p->rank == 0)
            poptPrintHelp(command_line, stdout, 0);
        exit(program_finish(p));
    }
    if (strstr(usage, "FILE"))
        p->file = poptGetArg(command_line);
    if (poptPeekArg(command_line))
        program_fail("unexpected argument `%s`; see --help", poptPeekArg(command_line));
}

program program_start(int argc, char **argv, const struct poptOption *options, const char *usage)
{
    static const char backends[] = "cpu|cuda", precisions[] = "f32|f64",
                      isas[] = "best|portable|avx2|avx512";
    program p = {0};
    ranks_start(&p);
    program_name = strrchr(argv[0], '/') ? strrchr(argv[0], '/') + 1 : argv[0];

    char *backend = NULL, *precision = NULL, *isa = NULL;
    int threads = 0, help = 0;
    struct poptOption common[] = {
        {"backend", 0, POPT_ARG_STRING, &backend, 0, "default: cuda if a GPU answers", backends},
        {"precision", 0, POPT_ARG_STRING, &precision, 0, "default: f64", precisions},
        {"isa", 0, POPT_ARG_STRING, &isa, 0, "the CPU's instruction set", isas},
        {"threads", 0, POPT_ARG_INT, &threads, 0, "for each rank; default: share the cores", "N"},
        {"help", 'h', POPT_ARG_NONE, &help, 0, "show this help", NULL},
        POPT_TABLEEND};
    tables all = {0};
    struct poptOption *own = add_table(&all, options), *shared = add_table(&all, common);
    const struct poptOption both[] = {
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, own, 0, NULL, NULL},
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, shared, 0, "Options of every program:", NULL},
        POPT_TABLEEND};
    command_line = poptGetContext(NULL, argc, (const char **)argv, both, 0);
    parse(&p, &all, usage, &help);

    p.real = program_choose("--precision", precision, precisions, 1) ? CELLS_F64 : CELLS_F32;
    const cells_context_options chosen = {
        .size = sizeof chosen,
        .backend =
            (cells_backend)program_choose("--backend", backend, backends, CELLS_BACKEND_BEST),
        .isa = (cells_isa)program_choose("--isa", isa, isas, CELLS_ISA_BEST),
        .threads = threads};
    const cells_status status = ranks_create_context(&chosen, &p.ctx);
    program_check(&p, status);
    omp_set_num_threads(cells_context_threads(p.ctx)); /* for the program's own loops */
    p.backend = cells_context_backend(p.ctx) == CELLS_BACKEND_CUDA ? "cuda" : "cpu";
    return p;
}

int program_finish(program *p)
{
    if (fflush(stdout) || ferror(stdout))
        program_fail("cannot write the results to standard output");
    cells_context_destroy(p->ctx);
    poptFreeContext(command_line);
    ranks_finish();
    return 0;
}

void program_refuse_existing(const program *p, const char *path)
{
    struct stat about;
    if (program_sum(p->rank == 0 && stat(path, &about) == 0 && S_ISREG(about.st_mode)) > 0)
        program_fail("%s exists; choose another name, or give --overwrite", path);
}

void *program_allocate(const program *p, int64_t count, size_t item_bytes)
{
    if (count < 0 || (item_bytes && (size_t)count > SIZE_MAX / 2 / item_bytes))
        program_fail("cannot allocate %" PRId64 " items of %zu bytes", count, item_bytes);
    void *memory;
    program_check(p, cells_allocate(p->ctx, (size_t)count * item_bytes, &memory));
    return memory;
}

void program_report(const program *p, const char *key, const char *format, ...)
{
    if (p->rank != 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    printf("%s ", key);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

double program_clock(const program *p)
{
    program_check(p, cells_synchronize(p->ctx));
    program_sum(0); /* no rank gets its answer before all have asked */
    return omp_get_wtime();
}
