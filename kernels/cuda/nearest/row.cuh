/* One row of the k nearest, which the whole warp works on. The lanes take the pair test of four
 * leaves at a time. The hits are then counted into buckets by their distance, and each finds its
 * rank among the few in its bucket. */
#ifndef CELLS_CUDA_NEAREST_ROW_CUH
#define CELLS_CUDA_NEAREST_ROW_CUH

#include "kernels/cuda/nearest/memory.cuh"

#include <cells/scan.cuh>

namespace cells_cuda::nearest
{

class row_search
{
  public:
    __device__ row_search(const cells_nearest_job &the_job, const warp_layout &the_layout,
                          uint32_t the_centre)
        : job(the_job), layout(the_layout), centre_number(the_centre)
    {
    }

    /* Keeps the points of the chosen leaves whose squared distance is below the limit, but for the
     * centre itself. Returns their count, which may be more than have been kept. */
    __device__ int32_t find_hits(int32_t chosen, int32_t tags, double limit)
    {
        const cells_leaf_point centre = own_centre();
        const int32_t particle = cells_particle_of_row(&job, centre.index);
        const int32_t itself = particle < 0 ? -1 : job.tree.places[particle];
        squared_limit = limit, hits = 0;
        if (__builtin_expect(warp_or(tags | cells_is_shifted(centre.wrap)), 0))
            test_shifted(chosen * CELLS_LEAF_POINTS, centre, itself);
        else
            test_unshifted(chosen, centre.x, itself);
        return hits;
    }

    /* Sorts the hits and writes the row's slots. Returns its last distance. */
    __device__ double finish() const
    {
        const int32_t count = min(hits, job.wanted);
        fill_buckets();
        rank_in_buckets(count);
        double distance = 0;
        for (int32_t k = lane_number(); k < count; k += 32) {
            const int32_t place = layout.places[k];
            distance = sqrt(layout.squares[1][place]);
            if (job.rows.neighbours)
                write_entry(k, layout.numbers[1][place], distance);
        }
        if (count < job.k && job.rows.neighbours)
            for (int32_t k = count + lane_number(); k < job.k; k += 32)
                cells_write_padding(&job.rows, slot_of(k));
        return __shfl_sync(ALL_LANES, distance, (count + 31) % 32);
    }

  private:
    const cells_nearest_job &job;
    const warp_layout &layout;
    const uint32_t centre_number;
    double squared_limit = 0;
    int32_t hits = 0;

    /* The centre is loaded anew wherever it is needed, which spares its registers. */
    __device__ cells_leaf_point own_centre() const
    {
        return cells_leaf_point_at(job.centres, centre_number);
    }

    __device__ chosen_leaf leaf_of(uint32_t number) const
    {
        return layout.chosen[number / CELLS_LEAF_POINTS];
    }

    __device__ uint32_t point_of(uint32_t number) const
    {
        return leaf_of(number).leaf * CELLS_LEAF_POINTS + number % CELLS_LEAF_POINTS;
    }

    /* Returns a candidate without its distance. */
    __device__ cells_near_point candidate(uint32_t number) const
    {
        int32_t image[3];
        cells_image_of_tag(leaf_of(number).tag, image);
        const cells_leaf_point centre = own_centre();
        return cells_point_in_image(&job, &centre, point_of(number), image);
    }

    __device__ void keep(bool is_hit, double squared, int32_t number)
    {
        const unsigned lanes = __ballot_sync(ALL_LANES, is_hit);
        const int32_t place = hits + __popc(lanes & lanes_before());
        if (is_hit & (place < layout.most_hits)) {
            layout.squares[0][place] = squared;
            layout.numbers[0][place] = number;
        }
        hits += __popc(lanes);
    }

    __device__ void test_shifted(int32_t candidates, const cells_leaf_point &centre, int32_t itself)
    {
#pragma unroll 1
        for (int32_t done = 0; done < candidates; done += 32) {
            const int32_t number = done + lane_number();
            const cells_near_point near = candidate(min(number, candidates - 1));
            double d[3];
            const double squared = cells_displacement_to(&job, &centre, &near, d);
            const bool is_other = near.point != itself || cells_is_shifted(near.shift);
            keep((squared < squared_limit) & is_other & (number < candidates), squared, number);
        }
    }

    /* Does the same where every shift is 0. */
    __device__ void test_unshifted(int32_t chosen, const double centre[3], int32_t itself)
    {
        constexpr int LOADS = 3; /* Each lane has so many points in flight. */
        constexpr int LEAVES = 32 / CELLS_LEAF_POINTS;
        const int lane = lane_number() % CELLS_LEAF_POINTS;
        const int32_t own_leaf =
            itself % CELLS_LEAF_POINTS == lane ? itself / CELLS_LEAF_POINTS : -1;
        const char *lanes = reinterpret_cast<const char *>(&job.tree.leaves->x[0][lane]);
#pragma unroll 1
        for (int32_t done = 0; done < chosen; done += LEAVES * LOADS) {
            double d[LOADS][3];
            bool counts[LOADS];
            for (int l = 0; l < LOADS; l++) {
                const int32_t n = done + LEAVES * l + lane_number() / CELLS_LEAF_POINTS;
                const int32_t leaf = layout.chosen[min(n, chosen - 1)].leaf;
                const double *x =
                    reinterpret_cast<const double *>(lanes + leaf * int64_t{sizeof(cells_leaf)});
                for (int c = 0; c < 3; c++)
                    d[l][c] = cells_minus(__ldg(x + c * CELLS_LEAF_POINTS), centre[c]);
                counts[l] = (n < chosen) & (leaf != own_leaf);
            }
#pragma unroll
            for (int l = 0; l < LOADS; l++) {
                const double squared = cells_squared_length(d[l]);
                keep((squared < squared_limit) & counts[l], squared,
                     done * CELLS_LEAF_POINTS + 32 * l + lane_number());
            }
        }
    }

    /* The buckets have about equal volumes. Every step here is monotonic, rounding included. */
    __device__ int32_t bucket_of(double squared, double scale) const
    {
        const float share = static_cast<float>(squared * scale);
        const float volume = __fmul_rn(share, __fmaf_rn(0.6F, share, 0.4F));
        return min(__float2int_rz(__fmul_rn(volume, layout.buckets)), layout.buckets - 1);
    }

    /* Returns about 1 over the limit, from the upper word of that alone. */
    __device__ double bucket_scale() const
    {
        double scale;
        asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(scale) : "d"(squared_limit));
        return scale;
    }

    /* Turns the counts of the buckets into their starts. */
    __device__ void scan_buckets() const
    {
        int2 *pairs = reinterpret_cast<int2 *>(layout.starts.data());
        int32_t before = 0;
#pragma unroll 1
        for (int32_t first = 0; 2 * first < layout.buckets; first += 32) {
            const int32_t b = first + lane_number();
            const int2 counts = pairs[b];
            int32_t total;
            const int32_t end =
                before + cells::warp_inclusive_scan(counts.x + counts.y, cells::plus{}, &total);
            pairs[b] = {end - counts.x - counts.y, end - counts.y};
            before += total;
        }
        if (lane_number() == 0)
            layout.starts[layout.buckets] = before;
    }

    __device__ void fill_buckets() const
    {
        const double scale = bucket_scale(), *squares = layout.squares[0].data();
        int32_t *starts = layout.starts.data();
        uint16_t *places = layout.places.data();
#pragma unroll 1
        for (int32_t b = lane_number(); 2 * b < layout.buckets; b += 32)
            reinterpret_cast<int2 *>(starts)[b] = {0, 0};
        __syncwarp();
#pragma unroll 1
        for (int32_t h = lane_number(); h < hits; h += 32)
            places[h] = atomicAdd(&starts[bucket_of(squares[h], scale)], 1);
        __syncwarp();
        scan_buckets();
        __syncwarp();
#pragma unroll 1
        for (int32_t h = lane_number(); h < hits; h += 32) {
            const int32_t place = starts[bucket_of(squares[h], scale)] + places[h];
            layout.squares[1][place] = squares[h];
            layout.numbers[1][place] = layout.numbers[0][h];
        }
        __syncwarp();
    }

    /* Returns how many hits of a bucket are as far as the one at `own`, and come before it. */
    __device__ int32_t ties_before(int32_t own, int32_t begin, int32_t end) const
    {
        const double *squares = layout.squares[1].data();
        const uint16_t *numbers = layout.numbers[1].data();
        const int64_t own_id = cells_id_of_point(&job, point_of(numbers[own]));
        int32_t before = 0;
#pragma unroll 1
        for (int32_t other = begin; other < end; other++) {
            if (squares[other] != squares[own] || other == own)
                continue;
            const int64_t id = cells_id_of_point(&job, point_of(numbers[other]));
            before += id < own_id;
            if (id == own_id) {
                const cells_near_point a = candidate(numbers[other]), b = candidate(numbers[own]);
                before += cells_is_nearer(&job, &a, &b);
            }
        }
        return before;
    }

    /* Sets the places of the row's `count` entries. */
    __device__ void rank_in_buckets(int32_t count) const
    {
        const double scale = bucket_scale(), *squares = layout.squares[1].data();
        const int32_t *starts = layout.starts.data();
#pragma unroll 1
        for (int32_t own = lane_number(); own < hits; own += 32) {
            const double squared = squares[own];
            const int32_t bucket = bucket_of(squared, scale);
            const int32_t begin = starts[bucket], end = starts[bucket + 1];
            if (begin >= count)
                break;
            int32_t rank = begin, equal = 0;
#pragma unroll 1
            for (int32_t other = begin; other < end; other++)
                rank += squares[other] < squared, equal += squares[other] == squared;
            if (__builtin_expect(equal > 1 && rank < count, false))
                rank += ties_before(own, begin, end);
            if (rank < count)
                layout.places[rank] = own;
        }
        __syncwarp();
    }

    __device__ int64_t slot_of(int32_t k) const
    {
        return int64_t{own_centre().index} * job.k + k;
    }

    __device__ void write_entry(int32_t k, uint32_t number, double distance) const
    {
        const int64_t slot = slot_of(k);
        job.rows.neighbours[slot] = cells_index_of_point(&job, point_of(number));
        if (job.rows.distances)
            job.rows.distances[slot] = distance;
        if (job.rows.shifts || job.rows.vectors) {
            const cells_near_point near = candidate(number);
            const cells_leaf_point centre = own_centre();
            cells_write_shift_and_vector(&job, &centre, &near, slot);
        }
    }
};

} // namespace cells_cuda::nearest

#endif
