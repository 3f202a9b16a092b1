/* Each frame is a grid of vertices, whose arrays are hyperslabs of its segment's datasets. */
#include "io/writer/xdmf.h"
#include "io/hdf5/layout.h"
#include "io/writer/segment_index.h"

#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_COMPONENTS = 9 /* Wider fields are left out. */
};

typedef struct grid {
    FILE *out;
    cells_h5_scope *scope;
    hid_t file;
    const char *source; /* This is the segment's path, relative to the XDMF file. */
    int64_t slot, count;
} grid;

static void put_escaped(FILE *out, const char *text)
{
    for (; *text; text++)
        if (strchr("&<>\"", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
}

/* Prints two numbers, or three for an array with components. */
static void put_numbers(const grid *g, const cells_h5_array *array, int64_t frames, int64_t rows,
                        int64_t components)
{
    fprintf(g->out, "%" PRId64 " %" PRId64, frames, rows);
    if (array->axes > 2)
        fprintf(g->out, " %" PRId64, components);
}

/* Prints a hyperslab of `width` components, from the `first`. */
static void put_slab(const grid *g, const cells_h5_array *array, int64_t first, int64_t width)
{
    static const char *const kinds[] = {
        [CELLS_F32] = "Float", [CELLS_F64] = "Float", [CELLS_I32] = "Int",   [CELLS_I64] = "Int",
        [CELLS_U32] = "UInt",  [CELLS_U64] = "Int",   [CELLS_BYTE] = "UChar"};
    char type[64];
    snprintf(type, sizeof type, "NumberType=\"%s\" Precision=\"%zu\"", kinds[array->type],
             cells_type_size(array->type));
    FILE *out = g->out;
    fprintf(out, "<DataItem ItemType=\"HyperSlab\" %s Dimensions=\"%" PRId64, type, g->count);
    if (width > 1)
        fprintf(out, " %" PRId64, width);
    fprintf(out, "\">\n <DataItem Format=\"XML\" NumberType=\"Int\" Dimensions=\"3 %d\">",
            array->axes);
    put_numbers(g, array, g->slot, 0, first);
    fputs(array->axes > 2 ? " 1 1 1 " : " 1 1 ", out);
    put_numbers(g, array, 1, g->count, width);
    fprintf(out, "</DataItem>\n <DataItem Format=\"HDF\" %s Dimensions=\"", type);
    put_numbers(g, array, array->extent[0], array->extent[1], array->extent[2]);
    fputs("\">", out);
    put_escaped(out, g->source);
    fputc(':', out);
    put_escaped(out, array->name);
    fputs("</DataItem>\n</DataItem>", out);
}

/* Readers agree only on scalars and on vectors of three, so other fields are split into scalars. */
static void put_field(const grid *g, const cells_h5_array *array, const char *name)
{
    const int64_t components = cells_h5_entry_size(array, 2), width = components == 3 ? 3 : 1;
    for (int64_t first = 0; first < components && components <= MAX_COMPONENTS; first += width) {
        fputs("<Attribute Center=\"Node\" Name=\"", g->out);
        put_escaped(g->out, name);
        if (width < components)
            fprintf(g->out, "_%" PRId64, first);
        fprintf(g->out, "\" AttributeType=\"%s\">", width == 3 ? "Vector" : "Scalar");
        put_slab(g, array, first, width);
        fputs("</Attribute>\n", g->out);
    }
}

static cells_status put_array(cells_h5_scope *scope, const grid *g, const char *name)
{
    char group[CELLS_H5_NAME_BYTES];
    snprintf(group, sizeof group, CELLS_H5_PARTICLES "/%s", name);
    cells_h5_array array;
    TRY(cells_h5_open_array(scope, g->file, group, "value", &array));
    if (!array.type || array.axes < 2 || array.axes > 3)
        return cells_h5_wrong_shape(scope, &array, "frames, particles and components");
    if (strcmp(name, "position") != 0) {
        put_field(g, &array, name);
        return CELLS_OK;
    }
    fprintf(g->out, "<Geometry GeometryType=\"%s\">", array.extent[2] == 2 ? "XY" : "XYZ");
    put_slab(g, &array, 0, array.extent[2]);
    fputs("</Geometry>\n", g->out);
    return CELLS_OK;
}

static herr_t put_member(hid_t group, const char *name, const H5L_info_t *link, void *state)
{
    (void)group, (void)link;
    const grid *g = state;
    cells_h5_scope inner = cells_h5_begin(g->scope->ctx, g->scope->path);
    g->scope->status =
        cells_h5_end(&inner, strcmp(name, "box") != 0 ? put_array(&inner, g, name) : CELLS_OK);
    return g->scope->status != CELLS_OK;
}

static cells_status put_frame(grid *g)
{
    double time = 0;
    TRY(cells_h5_read_values(g->scope, g->file, CELLS_H5_PARAMETERS, "count", g->slot,
                             cells_packed(&g->count, CELLS_I64, 1)));
    TRY(cells_h5_read_values(g->scope, g->file, CELLS_H5_PARTICLES, "position/time", g->slot,
                             cells_packed(&time, CELLS_F64, 1)));
    if (g->count == 0) /* XDMF has no empty grid. */
        return CELLS_OK;
    fprintf(
        g->out,
        "<Grid Name=\"particles\" GridType=\"Uniform\">\n<Time Value=\"%.17g\"/>\n"
        "<Topology TopologyType=\"Polyvertex\" NodesPerElement=\"1\" NumberOfElements=\"%" PRId64
        "\"/>\n",
        time, g->count);
    cells_h5_check(g->scope, CELLS_H5_PARTICLES,
                   H5Literate_by_name(g->file, CELLS_H5_PARTICLES, H5_INDEX_NAME, H5_ITER_INC, NULL,
                                      put_member, g, H5P_DEFAULT));
    fputs("</Grid>\n", g->out);
    return g->scope->status;
}

static cells_status put_segment(FILE *out, const cells_disk *disk, int64_t series,
                                const cells_segment *segment)
{
    char path[PATH_MAX];
    cells_segment_path(disk, series, segment->first, path);
    cells_h5_scope scope = cells_h5_begin(disk->ctx, series == CELLS_NO_SERIES ? disk->path : path);
    grid g = {out, &scope, cells_h5_keep(&scope, "", cells_h5_open(&scope)),
              .source = cells_relative_path(disk, scope.path)};
    for (; g.slot < segment->frames && scope.status == CELLS_OK; g.slot++)
        scope.status = put_frame(&g);
    return cells_h5_end(&scope, CELLS_OK);
}

static cells_status put_document(FILE *out, const cells_disk *disk)
{
    fputs("<?xml version=\"1.0\"?>\n<Xdmf Version=\"2.0\"><Domain>\n"
          "<Grid Name=\"frames\" GridType=\"Collection\" CollectionType=\"Temporal\">\n",
          out);
    cells_segment_index index = cells_segment_index_empty("");
    cells_status status = cells_segment_index_read(disk, NULL, &index);
    for (int64_t k = 0; k < index.segment_count && status == CELLS_OK; k++)
        status = put_segment(out, disk, index.series, &index.segments[k]);
    cells_release(disk->ctx, &index.table);
    fputs("</Grid>\n</Domain></Xdmf>\n", out);
    return status;
}

/* The caller frees `*text`, also after a failure. */
static cells_status compose(const cells_disk *disk, char **text, size_t *bytes)
{
    const locale_t numbers = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    FILE *out = numbers ? open_memstream(text, bytes) : NULL;
    cells_status status = CELLS_OK;
    if (out) {
        const locale_t before = uselocale(numbers);
        status = put_document(out, disk);
        uselocale(before);
    }
    if (numbers)
        freelocale(numbers);
    const bool failed = !out || ferror(out);
    if ((out && fclose(out)) || failed)
        return FAIL(disk->ctx, CELLS_ERROR_MEMORY, "out of memory for %s.xdmf", disk->path);
    return status;
}

cells_status cells_xdmf_write(const cells_disk *disk)
{
    char *text = NULL, path[PATH_MAX + 8];
    size_t bytes = 0;
    cells_status status = compose(disk, &text, &bytes);
    if (status == CELLS_OK)
        status = cells_disk_begin(disk, text, bytes, 0);
    free(text);
    TRY(status);
    snprintf(path, sizeof path, "%s.xdmf", disk->path);
    return cells_disk_publish(disk, path, true);
}
