/* The step on the GPU: one thread for each row. The rows are interleaved, so a warp reads its 32
 * next indices in one transaction. */
#include "examples/demo/step.h"

constexpr int THREADS = 256;
constexpr int AHEAD = 4; /* indices that are on their way while as many pairs are computed */

template <typename real>
struct alignas(16) real4 {
    real x, y, z, unused;
};

static __device__ float reciprocal(float value)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value)); /* one instruction, good to 1 ulp */
    return value;
}

static __device__ double reciprocal(double value)
{
    return __drcp_rn(value);
}

template <typename real, bool measure>
static __global__ void __launch_bounds__(THREADS) step_kernel(const __grid_constant__ step_job job)
{
    const int64_t t = int64_t{blockIdx.x} * THREADS + threadIdx.x;
    if (t >= job.count)
        return;
    const real4<real> *__restrict__ x = static_cast<const real4<real> *>(job.x);
    const int32_t i = job.order[t], count = job.rows.counts[i];
    const int32_t *row = job.rows.neighbours + job.rows.offsets[i];
    const real4<real> own = x[i], far = {real(1e18), 0, 0, 0}; /* fills up the last batch */

    /* The list is read once: stream it, and leave the cache to the positions. */
    const auto entry = [&](int32_t k) { return k < count ? __ldcs(row + int64_t{32} * k) : -1; };
    int32_t next[AHEAD];
    for (int b = 0; b < AHEAD; b++)
        next[b] = entry(b);

    real fx = 0, fy = 0, fz = 0, energy = 0;
    for (int32_t k = 0; k < count; k += AHEAD) {
        real4<real> others[AHEAD];
        for (int b = 0; b < AHEAD; b++) {
            others[b] = next[b] < 0 ? far : x[next[b]];
            next[b] = entry(k + AHEAD + b);
        }
        for (const real4<real> &other : others) {
            const real dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
            const real r2 = dx * dx + dy * dy + dz * dz;
            const real inverse = reciprocal(r2);
            const real s2 = r2 < real(CUTOFF * CUTOFF) ? inverse : 0, s6 = s2 * s2 * s2;
            const real force = s6 * s2 * (s6 - real(0.5)); /* over 48 r */
            fx += force * dx;
            fy += force * dy;
            fz += force * dz;
            energy += s6 * (s6 - 1);
        }
    }

    real4<real> v = static_cast<real4<real> *>(job.v)[i];
    const real h = real(24 * TIME_STEP), dt = real(TIME_STEP);
    for (int kicks = job.arriving + !measure; kicks > 0; kicks--)
        v = {fma(h, fx, v.x), fma(h, fy, v.y), fma(h, fz, v.z), 0};
    static_cast<real4<real> *>(job.v)[i] = v;
    if (measure) {
        job.energies[i][0] = 2 * energy;
        job.energies[i][1] = 2.0 * energy + (v.x * v.x + v.y * v.y + v.z * v.z) / 2;
    } else {
        static_cast<real4<real> *>(job.next_x)[i] = {own.x + dt * v.x, own.y + dt * v.y,
                                                     own.z + dt * v.z, 0};
    }
}

template <typename real>
static void launch(const step_job &job)
{
    const auto kernel = job.next_x ? step_kernel<real, false> : step_kernel<real, true>;
    kernel<<<static_cast<unsigned>((job.count + THREADS - 1) / THREADS), THREADS>>>(job);
}

const char *step_gpu(const step_job *job, cells_type real)
{
    (real == CELLS_F32 ? launch<float> : launch<double>)(*job);
    const cudaError_t error = cudaGetLastError();
    return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
