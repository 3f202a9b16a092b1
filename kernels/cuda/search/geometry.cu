/* The pair geometry of finished rows: shifts, distances and vectors.
 *
 * One or a few warps take the slots of a tile, in batches of a few steps (tile_slots.cuh). The
 * lanes gather their neighbours' positions, and pass their results through shared memory so that
 * every store is of consecutive words. This is a kernel of its own because the search has no
 * registers to spare for it. */
#include "kernels/common/search.h"
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/device/warp.cuh"
#include "kernels/cuda/search/steps.cuh"
#include "kernels/cuda/search/tile_slots.cuh"

namespace cells_cuda::search
{
namespace
{

constexpr int WARPS = 4, BLOCKS_PER_MULTIPROCESSOR = 6;
/* With fewer tiles than this for each multiprocessor, the warps of a block share one. They also do
 * with vectors, which is 5% faster; otherwise their repeated set-up would cost as much. */
constexpr int MANY_TILES = 100;

/* A kernel is compiled for one way of finding an entry's image; see images.cuh. */
enum image_source {
    NEAREST,
    TAGS,
    DOMAIN_SHIFTS
};

struct geometry_plan {
    image_plan images;
    /* Component c of position j is at components[c] + j * stride. In 2D the last is NULL. */
    const char *components[3];
    uint32_t stride;
    /* This is S H for a shift of 0. It is a zero, whose sign a vector can show. */
    double no_offset[3];
    uint32_t warps_per_tile;
};

/* This is a row's centre, as far as the geometry needs it. */
struct row_centre {
    double x[3];
    int32_t shift[3]; /* With a domain, this is its image's shift. */
    int32_t particle;
    int32_t at[3]; /* With tags, this is its point. */
};

/* Sets the S of the pair test, given the `direct` displacement to the particle itself. */
__device__ void nearest_shift(const cells_grid_frame &frame, const image_plan &plan,
                              const double direct[3], int32_t shift[3])
{
    double sum[3] = {0, 0, 0};
    for (int a = 0; a < 3; a++) {
        const double *normal = plan.normals[a];
        const double periods =
            rint(direct[0] * normal[0] + direct[1] * normal[1] + direct[2] * normal[2]);
        for (int c = 0; c < 3; c++)
            sum[c] -= periods * frame.basis[a][c];
    }
    for (int c = 0; c < 3; c++)
        shift[c] = static_cast<int32_t>(sum[c]);
}

/* Does the same from a tag. It locates the neighbour at `x` as binning did, which gives the
 * displacement that the search saw. */
__device__ void tagged_shift(const cells_grid_frame &frame, const image_tags &tags,
                             const row_centre &centre, uint32_t entry, const double x[3],
                             int32_t shift[3])
{
    double from_origin[3], along[3];
    for (int c = 0; c < 3; c++)
        from_origin[c] = x[c] - frame.box.origin[c];
    cells_rotate_and_bound(&frame, from_origin, along, nullptr);
    const cells_point point = cells_locate(&frame, along[0], along[1], along[2]);
    float approx[3];
    for (int c = 0; c < 3; c++) {
        int32_t difference = point.at[c] - centre.at[c];
        for (int a = c; a < 3; a++)
            difference += tags.image_of(entry, a) * frame.steps[a][c];
        approx[c] = static_cast<float>(difference);
    }
    cells_find_shift(&frame, centre.x, x, approx, shift);
}

/* Stores three values for each slot of one step of a batch. */
template <typename T>
__device__ void store_triples(T (*array)[3], const slot_range &batch, int step, const T values[3])
{
    __shared__ T buffers[WARPS][3 * 32];
    const int lane = threadIdx.x % 32;
    T *buffer = buffers[threadIdx.x / 32], *to = &array[batch.first][0] + lane;
    __syncwarp();
    for (int c = 0; c < 3; c++)
        buffer[3 * lane + c] = values[c];
    __syncwarp();
    const T words[3] = {buffer[lane], buffer[32 + lane], buffer[64 + lane]};
    for (int c = 0; c < 3; c++)
        if (batch.has(32 * (3 * step + c) + lane, 3))
            __stcs(to + 32 * (3 * step + c), words[c]);
}

template <int STEPS>
__device__ void store_zero_shifts(const cells_row_arrays &rows, const slot_range &batch)
{
    const int lane = threadIdx.x % 32;
    int32_t *to = &rows.shifts[batch.first][0];
    if (STEPS == 4 && batch.end - batch.begin == 32 * STEPS) {
        for (int quad = lane; quad < lane + 96; quad += 32)
            __stcs(reinterpret_cast<int4 *>(to) + quad, int4{});
        return;
    }
#pragma unroll
    for (int part = 0; part < 3 * STEPS; part++)
        if (batch.has(32 * part + lane, 3))
            __stcs(to + 32 * part + lane, 0);
}

/* Tells whether no entry of a row can have a shift, by the bounds that binning has measured. Along
 * the last axis of the frame in which an entry's image differs, the particle itself would be nearly
 * a period away. */
__device__ bool is_far_from_faces(const cells_search_job &job, const geometry_plan &plan,
                                  const row_centre &centre)
{
    const cells_grid_frame &frame = job.grid.frame;
    const double *origin = frame.box.origin;
    const auto bound = [&](int which) { return cells_measured_bound(job.counters, which); };
    bool far = job.self_search;
    for (int a = 0; a < 3; a++) {
        const double along = cells_on_axis(&frame, centre.x[0] - origin[0], centre.x[1] - origin[1],
                                           centre.x[2] - origin[2], a);
        const double farthest =
            fmax(bound(CELLS_BOUND_HIGH + a) - along, bound(CELLS_BOUND_LOW + a) + along);
        far &= (farthest + plan.images.reach) * frame.per_period[a] < 1 - 0x1p-16;
    }
    return far;
}

/* A warp's batch holds the entries of so many steps in its registers. */
template <image_source SOURCE, typename Real, typename Slots>
class entry_batch
{
  public:
    static constexpr int STEPS = SOURCE == NEAREST ? 4 : SOURCE == DOMAIN_SHIFTS ? 2 : 1;

    __device__ entry_batch(const cells_search_job &the_job, const geometry_plan &the_plan,
                           const Slots &the_tile, const row_centre &the_own)
        : job(the_job), plan(the_plan), tile(the_tile), own(the_own)
    {
    }

    /* The entries of a batch are loaded while the batch before is computed. */
    __device__ void load_entries(int32_t step)
    {
        const int32_t *from =
            job.rows.neighbours + tile.range(step, STEPS).first + threadIdx.x % 32;
#pragma unroll
        for (int s = 0; s < STEPS; s++)
            next_entries[s] = tile.is_entry(step + s) ? __ldcs(from + 32 * s) : 0;
    }

    __device__ void load_neighbours()
    {
#pragma unroll
        for (int s = 0; s < STEPS; s++) {
            entries[s] = next_entries[s];
            const uint32_t j =
                SOURCE == TAGS ? plan.images.tags.particle_of(entries[s]) : entries[s];
            for (int c = 0; c < 3; c++) {
                const char *address = plan.components[c] + uint64_t{j} * plan.stride;
                x[s][c] = c < 2 || plan.components[c]
                              ? __ldg(reinterpret_cast<const Real *>(address))
                              : 0;
                image_shifts[s][c] =
                    SOURCE == DOMAIN_SHIFTS ? __ldg(&job.grid.particles.images[j].shift[c]) : 0;
            }
        }
    }

    __device__ void write(int32_t step)
    {
        const cells_row_arrays &rows = job.rows;
        const slot_range range = tile.range(step, STEPS);
        const int lane = threadIdx.x % 32;
        const unsigned shifted = displace_directly(step);
        if (__any_sync(ALL_LANES, shifted)) {
#pragma unroll
            for (int s = 0; s < STEPS; s++) {
                int32_t shift[3] = {0, 0, 0};
                move_to_image(s, centre_of(step + s), shifted >> s & 1, shift);
                if (rows.shifts)
                    store_triples(rows.shifts, range, s, shift);
            }
        } else {
            if (rows.shifts)
                store_zero_shifts<STEPS>(rows, range);
            if (rows.vectors)
                for (int k = 0; k < 3 * STEPS; k++)
                    d[k / 3][k % 3] += plan.no_offset[k % 3];
        }
        if (SOURCE == TAGS && range.has(lane))
            rows.neighbours[range.first + lane] = plan.images.tags.particle_of(entries[0]);
        if (rows.distances)
#pragma unroll
            for (int s = 0; s < STEPS; s++) {
                const double distance = sqrt(tile.is_entry(step + s) ? squared[s] : 1);
                if (range.has(32 * s + lane))
                    __stcs(rows.distances + range.first + lane + 32 * s, distance);
            }
        if (rows.vectors)
#pragma unroll
            for (int s = 0; s < STEPS; s++)
                store_triples(rows.vectors, range, s, d[s]);
    }

  private:
    const cells_search_job &job;
    const geometry_plan &plan;
    const Slots &tile;
    const row_centre &own;

    uint32_t entries[STEPS], next_entries[STEPS];
    Real x[STEPS][3];
    int32_t image_shifts[STEPS]
                        [3]; /* With a domain, these are the shifts of the neighbours' images. */
    double d[STEPS][3], squared[STEPS];

    /* Returns the centre of the row that has the lane's slot. */
    __device__ row_centre centre_of(int32_t step) const
    {
        const int lane = tile.row_lane(step);
        row_centre centre = {};
        for (int c = 0; c < 3; c++) {
            centre.x[c] = Slots::of_row(own.x[c], lane);
            centre.shift[c] = SOURCE == DOMAIN_SHIFTS ? Slots::of_row(own.shift[c], lane) : 0;
            centre.at[c] = SOURCE == TAGS ? Slots::of_row(own.at[c], lane) : 0;
        }
        centre.particle = SOURCE == DOMAIN_SHIFTS ? Slots::of_row(own.particle, lane) : 0;
        return centre;
    }

    /* Sets the displacements to the particles themselves. Returns a bit for each step in which the
     * lane's entry may be another image. */
    __device__ unsigned displace_directly(int32_t step)
    {
        unsigned shifted = 0;
#pragma unroll
        for (int s = 0; s < STEPS; s++) {
            const row_centre centre = centre_of(step + s);
            int32_t any_shift = SOURCE == TAGS;
            for (int c = 0; c < 3; c++) {
                d[s][c] = x[s][c] - centre.x[c];
                any_shift |= image_shifts[s][c] | centre.shift[c];
            }
            squared[s] = cells_squared_length(d[s]);
            const bool is_shifted =
                SOURCE == NEAREST ? squared[s] >= plan.images.nearest_squared : any_shift != 0;
            shifted |= is_shifted && tile.is_entry(step + s) ? 1U << s : 0;
        }
        return shifted;
    }

    /* Completes the displacement of step s, and sets the shift that the caller gets. */
    __device__ void move_to_image(int s, const row_centre &centre, bool is_shifted,
                                  int32_t shift[3])
    {
        const cells_grid_frame &frame = job.grid.frame;
        if (!is_shifted) {
            for (int c = 0; c < 3; c++)
                d[s][c] += plan.no_offset[c];
            return;
        }
        if (SOURCE == NEAREST)
            nearest_shift(frame, plan.images, d[s], shift);
        if (SOURCE == TAGS) {
            const double position[3] = {x[s][0], x[s][1], x[s][2]};
            tagged_shift(frame, plan.images.tags, centre, entries[s], position, shift);
        }
        for (int a = 0; a < 3 && SOURCE == DOMAIN_SHIFTS; a++)
            shift[a] = image_shifts[s][a] - centre.shift[a];
        for (int c = 0; c < 3; c++)
            d[s][c] += cells_shift_along(&frame.box, shift, c);
        squared[s] = cells_squared_length(d[s]);
        /* The caller's copies of a domain's ghosts are shifted already. */
        for (int a = 0; a < 3 && SOURCE == DOMAIN_SHIFTS; a++)
            shift[a] = (entries[s] < job.grid.owned ? image_shifts[s][a] : 0) -
                       (centre.particle < job.grid.owned ? centre.shift[a] : 0);
    }
};

template <image_source SOURCE, typename Real, typename Slots>
__global__ void __launch_bounds__(32 * WARPS, BLOCKS_PER_MULTIPROCESSOR)
    pair_geometry(const __grid_constant__ cells_search_job job,
                  const __grid_constant__ geometry_plan plan)
{
    const uint32_t warp = blockIdx.x * WARPS + warp_number();
    const int64_t first_row = int64_t{warp / plan.warps_per_tile} * CELLS_TILE;
    const int64_t t = first_row + threadIdx.x % 32;
    await_previous_kernel();
    const cells_point point = cells_load_point(job.points, min(t, job.count - 1));
    if (__any_sync(ALL_LANES, cells_has_failed(job.counters, &job.rows)) || first_row >= job.count)
        return;
    const int64_t offset = job.rows.offsets[point.index];
    const int32_t count = job.rows.counts[point.index];
    const cells_centre given = cells_centre_of(&job.centres, point.index);
    row_centre own = {{}, {}, given.particle, {}};
    for (int c = 0; c < 3; c++)
        own.x[c] = given.x[c], own.shift[c] = given.shift[c], own.at[c] = point.at[c];
    const Slots tile(offset, count, t < job.count);

    constexpr int STEPS = entry_batch<SOURCE, Real, Slots>::STEPS;
    entry_batch<SOURCE, Real, Slots> batch(job, plan, tile, own);
    const int32_t first = STEPS * (warp % plan.warps_per_tile),
                  stride = STEPS * plan.warps_per_tile;
    const bool shifts_alone = !job.rows.distances && !job.rows.vectors;
    if (SOURCE == NEAREST && shifts_alone &&
        __all_sync(ALL_LANES, is_far_from_faces(job, plan, own))) {
        for (int32_t step = first; step < tile.steps(); step += stride)
            store_zero_shifts<STEPS>(job.rows, tile.range(step, STEPS));
        return;
    }
    batch.load_entries(first);
#pragma unroll 1
    for (int32_t step = first; step < tile.steps(); step += stride) {
        batch.load_neighbours();
        batch.load_entries(step + stride);
        batch.write(step);
    }
}

template <image_source SOURCE>
auto kernel_for(bool floats, bool interleaved)
{
    if (interleaved)
        return floats ? pair_geometry<SOURCE, float, interleaved_slots>
                      : pair_geometry<SOURCE, double, interleaved_slots>;
    return floats ? pair_geometry<SOURCE, float, compressed_slots>
                  : pair_geometry<SOURCE, double, compressed_slots>;
}

} // namespace

cells_status write_geometry(cells_context *ctx, const cells_search_job *job,
                            const image_plan &images)
{
    const cells_field &positions = job->grid.particles.positions;
    const int32_t no_shift[3] = {0, 0, 0};
    const int64_t tiles = blocks_for(job->count, CELLS_TILE);
    const bool shared = tiles < MANY_TILES * device_of(ctx).multiprocessors || job->rows.vectors;
    const uint32_t warps_per_tile = shared ? WARPS : 1;
    geometry_plan plan = {images, {}, static_cast<uint32_t>(positions.stride), {}, warps_per_tile};
    for (int c = 0; c < 3; c++)
        plan.no_offset[c] = cells_shift_along(&job->grid.frame.box, no_shift, c);
    for (int c = 0; c < positions.components; c++)
        plan.components[c] = static_cast<const char *>(
            cells_address(&positions, 0, c, cells_type_size(positions.type)));

    const bool floats = positions.type == CELLS_F32, interleaved = job->rows.stride > 1;
    const auto kernel = job->grid.particles.images ? kernel_for<DOMAIN_SHIFTS>(floats, interleaved)
                        : images.tags.are_used()   ? kernel_for<TAGS>(floats, interleaved)
                                                   : kernel_for<NEAREST>(floats, interleaved);
    return launch(ctx, "the pair geometry", kernel,
                  {blocks_for(tiles * warps_per_tile, WARPS), 32 * WARPS}, *job, plan);
}

} // namespace cells_cuda::search
