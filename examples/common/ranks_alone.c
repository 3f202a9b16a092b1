#include "examples/common/ranks.h"

#include <stdio.h>

void ranks_start(program *p)
{
    p->ranks = 1;
}

cells_status ranks_create_context(const cells_context_options *options, cells_context **ctx)
{
    return cells_context_create(options, ctx);
}

void ranks_finish(void) {}

void ranks_fail(const char *message)
{
    fputs(message, stderr);
}

double program_sum(double value)
{
    return value;
}

uint64_t program_sum_integers(uint64_t value)
{
    return value;
}

double program_greatest(double value)
{
    return value;
}
