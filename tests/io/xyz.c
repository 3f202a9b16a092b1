/* These tests read extended XYZ as people save it, and as it gets damaged. */
#include "tests/io/fuzz_xyz.h"
#include "tests/io/ranks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LATTICE "Lattice=\"4 0 0 1 5 0 0 0 6\""
#define COLUMNS "Properties=species:S:1:pos:R:3:velo:R:3"
#define HEADER LATTICE " " COLUMNS " pbc=\"T F T\""
#define ROW_0 "Ar 0.5 150 -0.025 1 2 3"
#define ROW_1 "Ar 1e-100 2 3 4 5 6"
#define CLEAN "2\n" HEADER "\n" ROW_0 "\n" ROW_1 "\n"

static const char frames[] =
    CLEAN "VEC1 1 2 3\n3\nstep=7 time=0.5 Origin=\"1 2 3\" note='a \\' b=c' flag "
          "Properties=id:I:1:name:S:2:fixed:L:1:pos:R:3\n"
          "5000000000 a b T 1 2 3\n2 c d F 4 5 6\n3 e f true 7 8 9\n"
          "0\nCELL(abcABC): 4 5 6 90 80 70 cell{angstrom}\n"
          "1\nit's free text, box 1 2 3\nH 7 8 9";

static cells_reader *open_text(cells_context *ctx, const char *text)
{
    cells_reader *reader;
    put_file("in.xyz", text);
    assert_ok(ctx, cells_reader_open(ctx, "in.xyz", world.address, &reader));
    return reader;
}

/* `all` holds the rows of every rank. */
static void expect_field(cells_context *ctx, cells_reader *reader, const cells_frame_info *info,
                         const char *name, int components, const double *all)
{
    const size_t bytes = (size_t)(info->count * components) * sizeof *all;
    void *to;
    assert_ok(ctx, cells_allocate(ctx, bytes, &to));
    assert_ok(ctx, cells_reader_read(reader, name, cells_packed(to, CELLS_F64, components)));
    double *found = to_host(ctx, to, bytes);
    assert_memory_equal(found, all + info->first * components, bytes);
    free(found);
    cells_free(ctx, to);
}

static void other_spellings_read_like_a_clean_file(void **state)
{
    cells_context *ctx = *state;
    const char *const texts[] = {
        CLEAN,
        "2\r\n" HEADER "\r\n" ROW_0 "\r\n" ROW_1 "\r\n",
        "2\r" HEADER "\r" ROW_0 "\r" ROW_1,
        "\xEF\xBB\xBF" CLEAN "\n \t\n\r\n",
        "\n  2 \n" HEADER " \n\n\tAr\t0.5\t150  -0.025 1 2 3\t\n \n" ROW_1 "\n",
        "2\nLATTICE = \"4 0 0 1 5 0 0 0 6\"\tproperties=Species:s:1:POS:r:3:Velo:r:3 PBC=\"t f "
        "TRUE\"\n" ROW_0 "\n" ROW_1,
        "2\nLattice=[[4, 0, 0], [1, 5, 0], [0, 0, 6]] " COLUMNS " pbc=[T, F, T] flag\n" ROW_0
        "\n" ROW_1,
        "2\nLattice=\"4D0 0 0 1. 0.5d+1 0 0 0 6\" " COLUMNS " pbc=\"T F T\"\n"
        "Ar +.5 1.5D+02 -2.5d-2 1 2 3\nAr 1.0-100 2 3 4 5 6",
        "2\na= " LATTICE " b= " COLUMNS " c=\"\" label= pbc = \"T F T\" d=\n" ROW_0 "\n" ROW_1,
        "2\n" HEADER " " LATTICE "\n" ROW_0 " 7 extra\n" ROW_1 " # a remark\n\nThe end.\n",
        "2\n" LATTICE " " COLUMNS ":faulty:X:1 pbc=\"T F T\"\n" ROW_0 " ?\n" ROW_1 " ?",
    };
    const cells_box box = {.vectors = {{4, 0, 0}, {1, 5, 0}, {0, 0, 6}},
                           .periodic = {true, false, true}};
    for (size_t k = 0; k < sizeof texts / sizeof *texts; k++) {
        cells_reader *reader = open_text(ctx, texts[k]);
        cells_frame_info info = {.size = sizeof info};
        assert_ok(ctx, cells_reader_seek(reader, CELLS_LAST_FRAME, &info));
        assert_true(info.frame == 0 && info.total == 2);
        assert_memory_equal(&info.box, &box, offsetof(cells_box, periodic) + sizeof box.periodic);
        expect_field(ctx, reader, &info, "position", 3, (double[]){0.5, 150, -0.025, 1e-100, 2, 3});
        expect_field(ctx, reader, &info, "velocity", 3, (double[]){1, 2, 3, 4, 5, 6});
        cells_reader_close(reader);
    }
}

typedef struct notation {
    const char *comment, *after_rows;
    const char *periodic;
    bool assumed;
    double vectors[9];
} notation;

#define CUBOID                    \
    {                             \
        4, 0, 0, 0, 5, 0, 0, 0, 6 \
    }
#define TILTED                    \
    {                             \
        4, 0, 0, 1, 5, 0, 2, 3, 6 \
    }

static const notation notations[] = {
    {"fcc lattice = 3.61 A, properties = good, pbc = off", "", "FFF", true, {0}},
    {"molecule 12 0.5 31.2", "", "FFF", false, {0}},
    {"i = 5, time = 2.5, supercell 2 2 2", "", "FFF", false, {0}},
    {"100 0.5 31.2", "", "FFF", true, {0}},
    {"100 200 300", "", "FFF", true, {0}},
    {"0.500 298.15 1.013", "", "FFF", true, {0}},
    {"box -5 5 -5 5 -5 5", "", "FFF", true, {0}},
    {"box 10 50 10 50 10 50", "", "FFF", true, {0}},
    {"cell=\"4 5 6\" pbc=\"F F F\"", "", "FFF", false, {0}},
    {"Lattice=\"4 0 0 1 5 0 2 3 6\" pbc=F", "", "FFF", false, TILTED},
    {"Lattice=4 0 0 1 5 0 2 3 6 pbc=T", "", "TTT", true, TILTED},
    {"# CELL(abcABC): 4 5 6 90 90 90 Step: 3 positions{angstrom} cell{angstrom}", "", "TTT", false,
     CUBOID},
    /* These are the edges of a regular tetrahedron. */
    {"# CELL(abcABC): 2 2 2 60 60 60",
     "",
     "TTT",
     false,
     {2, 0, 0, 1, 1.7320508075688772, 0, 1, 0.57735026918962576, 1.6329931618554521}},
    {"# CELL(abcABC): 4 5 6 90 90 90 x_centroid{angstrom} cell{atomic_unit}",
     "",
     "TTT",
     false,
     {2.116708843612, 0, 0, 0, 2.645886054515, 0, 0, 0, 3.175063265418}},
    {"# CELL{H}: .4 .1 .2 0 .5 .3 0 0 .6 cell{nanometer} positions{angstrom}", "", "TTT", false,
     TILTED},
    {"# CELL[GENH]: 4 0 0 1 5 0 2 3 6", "", "TTT", false, TILTED},
    {" 4.000000 5.000000 6.000000", "", "TTT", true, CUBOID},
    {" 4.0 0.0 0.0 1.0 5.0 0.0 2.0 3.0 6.0", "", "TTT", true, TILTED},
    {"Frame number 1 boxsize 4 5 6", "", "TTT", true, CUBOID},
    {"cell=\"4 5 6 90 90 90\" 7 pbc=\"T T F\"", "", "TTF", true, CUBOID},
    {"cell_vec1 4 0 0 cell_vec2 1 5 0 cell_vec3 2 3 6 pbc 0 1 1", "", "FTT", false, TILTED},
    {"", "VEC1 4 0 0\nVEC2 1 5 0\n", "TTF", false, {4, 0, 0, 1, 5, 0}},
    {"%PBC", "\nVector1 4 0 0\nVector2 1 5 0\nVector3 2 3 6\nOffset 0 0 0\n", "TTT", false, TILTED},
};

static void a_box_is_read_in_any_notation_and_free_text_is_none(void **state)
{
    cells_context *ctx = *state;
    for (size_t k = 0; k < sizeof notations / sizeof *notations; k++) {
        const notation *n = &notations[k];
        char text[400];
        snprintf(text, sizeof text, "1\n\nH 0 0 0\nVEC1 9 9 9\n1\n%s\nH 1 2 3\n%s", n->comment,
                 n->after_rows);
        cells_reader *reader = open_text(ctx, text);
        cells_frame_info info = {.size = sizeof info};
        assert_ok(ctx, cells_reader_seek(reader, CELLS_LAST_FRAME, &info));
        for (int i = 0; i < 9; i++)
            if (fabs(info.box.vectors[i / 3][i % 3] - n->vectors[i]) > 1e-12 ||
                info.box.periodic[i / 3] != (n->periodic[i / 3] == 'T') ||
                info.box_assumed != n->assumed)
                fail_msg("wrong box for `%s`", n->comment);
        expect_field(ctx, reader, &info, "position", 3, (double[]){1, 2, 3});
        cells_reader_close(reader);
    }
}

static void frames_may_differ_in_size_and_columns(void **state)
{
    cells_context *ctx = *state;
    cells_reader *reader = open_text(ctx, frames);
    cells_frame_info info = {.size = sizeof info};
    int64_t count;
    assert_ok(ctx, cells_reader_count_frames(reader, &count));
    assert_int_equal(count, 4);

    assert_ok(ctx, cells_reader_seek(reader, 1, &info));
    assert_true(info.step == 7 && info.time == 0.5 && info.box.origin[2] == 3 &&
                !info.box.periodic[0]);
    expect_field(ctx, reader, &info, "position", 3, (double[]){1, 2, 3, 4, 5, 6, 7, 8, 9});
    expect_field(ctx, reader, &info, "id", 1, (double[]){5e9, 2, 3});
    expect_field(ctx, reader, &info, "fixed", 1, (double[]){1, 0, 1});
    assert_false(cells_reader_has(reader, "velocity", NULL, NULL));
    assert_false(cells_reader_has(reader, "name", NULL, NULL));

    assert_ok(ctx, cells_reader_seek(reader, CELLS_LAST_FRAME, &info));
    expect_field(ctx, reader, &info, "position", 3, (double[]){7, 8, 9});
    assert_ok(ctx, cells_reader_seek(reader, 2, &info));
    assert_int_equal(info.total, 0);
    assert_fails(ctx, cells_reader_seek(reader, 4, &info), CELLS_ERROR_FILE, "its last is 3");
    assert_fails(ctx, cells_reader_read(reader, "id", cells_packed(NULL, CELLS_I64, 1)),
                 CELLS_ERROR_STALE, "choose a frame");
    cells_reader_close(reader);
}

static cells_status read_positions(cells_context *ctx, const char *path)
{
    cells_reader *reader;
    cells_frame_info info = {.size = sizeof info};
    void *to = to_backend(ctx, (double[9]){0}, sizeof(double[9]));
    cells_status status = cells_reader_open(ctx, path, world.address, &reader);
    if (status == CELLS_OK)
        status = cells_reader_seek(reader, 0, &info);
    if (status == CELLS_OK)
        status = cells_reader_read(reader, "position", cells_packed(to, CELLS_F64, 3));
    cells_reader_close(reader);
    cells_free(ctx, to);
    return status;
}

static void damage_is_named_with_its_line_on_every_rank(void **state)
{
    cells_context *ctx = *state;
    const char *const cases[][2] = {
        {"", "in.xyz is empty"},
        {"ITEM: TIMESTEP\n0\n", "ase convert"},
        {"1000000000000\n\nH 0 0 0\n", "line 1: the frame claims 1000000000000 particles"},
        {"3\n" HEADER "\n" ROW_0 "\n" ROW_1 "\n", "line 4: the file ends after 2 of the frame's 3"},
        {"1\n" HEADER "\n" ROW_0 "\n" ROW_1 "\n", "line 4: expected the next frame"},
        {"2\n" HEADER "\n" ROW_0 "\nAr 1 2 3",
         "line 4: expected 7 columns (species, pos, velo), found 4"},
        {"2\n" HEADER "\n" ROW_0 "\nAr 1 2,5 3 4 5 6",
         "line 4: expected a number in column 3 (pos), found `2,5`"},
        {"1\n\nH 1e999 0 0", "line 3: expected a number"},
        {"1\nLattice=\"1 2 3\"\nH 0 0 0", "line 2: expected 9 numbers"},
        {"1\npbc=\"T T T\"\nH 0 0 0", "line 2: pbc is `T T T`, but there is no Lattice"},
        {"1\n" LATTICE " pbc=\"T T\"\nH 0 0 0", "line 2: expected three of T and F"},
        {"1\n" LATTICE " Lattice=\"1 0 0 0 1 0 0 0 1\"\nH 0 0 0", "line 2: Lattice is given twice"},
        {"1\n\n1 2 0.5 0.5 0.5", "line 3: expected 4 columns (species, pos), found 5"},
        {"1\n\nH 0 0 0\n\nH 1 1 1", "line 5: expected the next frame"},
        {"1\n\nH 0 0 0\n\nnotes\n1\n\nH 1 1 1", "line 6: a frame begins after text"},
        {"1\n# CELL(abcABC): 4 5 6\nH 0 0 0", "line 2: expected the 6 numbers of a box"},
        {"1\nCELL(abcABC): 4 5 6 90 90 90 cell{ell}\nH 0 0 0", "line 2: the box is in `ell`"},
        {"1\nCELL(abcABC): 4 5 6 10 10 170\nH 0 0 0", "line 2: expected the 6 numbers of a box"},
        {"1\nCELL(abcABC): 4 nan inf 90 90 90\nH 0 0 0", "line 2: expected the 6 numbers of a box"},
        {"1\nLattice 0 4 0 5 0 6\nH 0 0 0", "line 2: the numbers after `Lattice`"},
        {"1\n\nH 0 0 0\nVEC2 0 5 0", "line 4: VEC2 must have 3 numbers, and follow"},
        {"2\n\nH 0 0 0\nTv 4 0 0", "line 4: Tv is a box vector"},
        {"1\nProperties=species:S:1:pos:R:2\nH 0 0", "line 2: in Properties, pos must be R:3"},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        put_file("in.xyz", cases[k][0]);
        assert_fails(ctx, read_positions(ctx, "in.xyz"), CELLS_ERROR_FILE, cases[k][1]);
    }
    assert_fails(ctx, read_positions(ctx, "none.xyz"), CELLS_ERROR_FILE, "none.xyz: No such file");
    assert_fails(ctx, read_positions(ctx, "."), CELLS_ERROR_FILE, "not a regular file");
}

static void mutated_files_are_read_or_refused(void **state)
{
    (void)state;
    static const char letters[] = "0123456789 \t\r\n\"'[]{}=:\\.-+eDRISLTF";
    uint64_t seed = (uint64_t)world.rank;
    for (int trial = 0; trial < 2000; trial++) {
        uint8_t text[sizeof frames];
        memcpy(text, frames, sizeof text);
        for (int64_t changes = random_below(&seed, 4); changes >= 0; changes--)
            text[random_below(&seed, sizeof text)] =
                (uint8_t)letters[random_below(&seed, sizeof letters)];
        const int64_t cut = trial % 2 ? 0 : random_below(&seed, sizeof text);
        assert_int_equal(LLVMFuzzerTestOneInput(text, sizeof text - 1 - (size_t)cut), 0);
    }
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    start_mpi(strcmp(argv[1], "ranks") == 0);
    const struct CMUnitTest tests[] = {
        folder_test(other_spellings_read_like_a_clean_file),
        folder_test(a_box_is_read_in_any_notation_and_free_text_is_none),
        folder_test(frames_may_differ_in_size_and_columns),
        folder_test(damage_is_named_with_its_line_on_every_rank),
        folder_test(mutated_files_are_read_or_refused),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    finish_mpi();
    return failures;
}
