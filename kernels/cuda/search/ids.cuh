/* Loading IDs of either type without a branch. */
#ifndef CELLS_CUDA_SEARCH_IDS_CUH
#define CELLS_CUDA_SEARCH_IDS_CUH

#include <cells/particles.h>

namespace cells_cuda::search
{

/* A key is a 64-bit ID, in two halves. */
struct table_key {
    uint32_t lower;
    int32_t upper;
};

/* A field of IDs is read the same way for both types. A 32-bit ID is loaded twice, and the second
 * copy gives its sign; that is done only where the key is used, so as not to wait for the load. */
struct id_reader {
    uint32_t stride, upper_offset, sign_shift;

    id_reader() = default;

    explicit id_reader(const cells_field &field)
        : stride(static_cast<uint32_t>(field.stride)),
          upper_offset(field.type == CELLS_I32 ? 0 : 4),
          sign_shift(field.type == CELLS_I32 ? 31 : 0)
    {
    }

    /* Loads entry i of a component whose entry 0 is at `data`. */
    __device__ table_key load(const void *data, uint32_t i) const
    {
        const char *address = static_cast<const char *>(data) + uint64_t{i} * stride;
        return {__ldg(reinterpret_cast<const uint32_t *>(address)),
                __ldg(reinterpret_cast<const int32_t *>(address + upper_offset))};
    }

    __device__ table_key key_of(table_key loaded) const
    {
        return {loaded.lower, loaded.upper >> sign_shift};
    }
};

} // namespace cells_cuda::search

#endif
