/* A hash by which ranks compare their arguments, so that one value can stand for many. */
#ifndef CELLS_CORE_HASH_H
#define CELLS_CORE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Folds bytes into a hash. */
static inline void cells_hash(uint64_t *hash, const void *data, size_t bytes)
{
    for (size_t k = 0; k < bytes; k++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): any bytes are set */
        *hash = (*hash + ((const unsigned char *)data)[k] + 1) * UINT64_C(0x9E3779B97F4A7C15);
        *hash ^= *hash >> 29;
    }
}

#endif
