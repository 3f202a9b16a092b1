/* A C++ program steps a moving cubic lattice, in which every site has six neighbours. Its arrays
 * are vectors, and a lambda grows them. */
#include <cells/step.h>

#include <array>
#include <cstdio>
#include <vector>

using positions = std::vector<std::array<double, 3>>;

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    positions x;
    for (int k = 0; k < 216 && rank == 0; k++) {
        const int site[3] = {k % 6, k / 6 % 6, k / 36};
        x.push_back({1.0 * site[0], 1.0 * site[1], 1.0 * site[2]});
    }

    cells_list_options list{};
    list.size = sizeof list;
    list.cutoff = 1.1;
    list.skin = 0.2;
    cells_stepper_options options{};
    options.size = sizeof options;
    options.capacity = static_cast<int64_t>(x.size());
    options.user = &x;
    options.grow = [](void *user, int64_t needed, cells_field *fields) {
        auto &grown = *static_cast<positions *>(user);
        grown.resize(static_cast<size_t>(needed));
        fields[0].data = grown.data();
        return needed;
    };
    cells_step_state state{};
    state.size = sizeof state;
    state.owned = options.capacity;
    state.box = cells_periodic_box(6, 6, 6);

    cells_context *ctx;
    cells_stepper *stepper = nullptr;
    bool good = cells_context_create_on(MPI_COMM_WORLD, nullptr, &ctx) == CELLS_OK &&
                cells_stepper_create(ctx, MPI_COMM_WORLD, &list, &options, &stepper) == CELLS_OK &&
                cells_stepper_add_field(stepper, CELLS_ROLE_POSITION, CELLS_GHOSTS_AS_NEEDED,
                                        cells_packed(x.data(), CELLS_F64, 3)) == CELLS_OK;
    int64_t entries = 0;
    for (int step = 0; step < 20 && good; step++) {
        good = cells_step(stepper, &state) == CELLS_OK;
        entries += good ? state.rows->entries : 0;
        for (int64_t i = 0; i < state.owned; i++)
            x[static_cast<size_t>(i)][2] += 0.07;
    }
    MPI_Allreduce(MPI_IN_PLACE, &entries, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    std::printf("%lld entries %s\n", static_cast<long long>(entries), cells_error_message(ctx));
    cells_stepper_destroy(stepper);
    cells_context_destroy(ctx);
    MPI_Finalize();
    return entries == 20 * 216 * 6 ? 0 : 1;
}
