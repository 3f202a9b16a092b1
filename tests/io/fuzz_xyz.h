#ifndef CELLS_TESTS_IO_FUZZ_XYZ_H
#define CELLS_TESTS_IO_FUZZ_XYZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

#endif
