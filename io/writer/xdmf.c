/* Each frame is a grid of vertices, whose arrays are hyperslabs of its segment's datasets. */
#include "io/writer/xdmf.h"
#include "io/writer/resume.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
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

    /* ParaView shows nothing unless the times rise. Where they do not, the steps serve as times. */
    bool use_steps, times_rise;
    double last_time;
} grid;

bool cells_xdmf_alias(const char *path, char alias[CELLS_XDMF_ALIAS_BYTES])
{
    if (!strchr(path, ':'))
        return false;
    int length = snprintf(alias, CELLS_XDMF_ALIAS_BYTES, CELLS_H5_PARAMETERS "/xdmf/");
    for (const char *c = path + sizeof CELLS_H5_PARTICLES;
         *c != '/' && length < CELLS_XDMF_ALIAS_BYTES - 4; c++)
        length += snprintf(alias + length, 4, *c == ':' || *c == '%' ? "%%%02X" : "%c", *c);
    return true;
}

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
    if (strchr(g->source, ':')) /* The part before the first of several colons names a driver. */
        fputs("FILE:", out);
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
    char alias[CELLS_XDMF_ALIAS_BYTES];
    if (cells_xdmf_alias(array.name, alias)) {
        if (!cells_h5_exists(g->file, alias)) /* The first release made no such links. */
            return CELLS_OK;
        memcpy(array.name, alias, sizeof alias);
    }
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
    TRY(cells_h5_read_values(g->scope, g->file, CELLS_H5_PARTICLES,
                             g->use_steps ? "position/step" : "position/time", g->slot,
                             cells_packed(&time, CELLS_F64, 1)));
    if (g->count == 0) /* XDMF has no empty grid. */
        return CELLS_OK;
    g->times_rise &= time > g->last_time;
    g->last_time = time;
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

static cells_status put_segment(cells_context *ctx, grid *g, const cells_segment_index *index,
                                const cells_segment *segment)
{
    char path[PATH_MAX];
    cells_segment_path(index, segment, path);
    TRY(cells_segment_open(ctx, index, segment, segment->first, &g->file));
    cells_h5_scope scope = cells_h5_begin(ctx, path);
    cells_h5_keep(&scope, "", g->file);
    grid here = *g;
    here.scope = &scope;
    here.source = cells_relative_path(index, path);
    for (here.slot = 0; here.slot < segment->frames && scope.status == CELLS_OK; here.slot++)
        scope.status = put_frame(&here);
    g->times_rise = here.times_rise;
    g->last_time = here.last_time;
    return cells_h5_end(&scope, CELLS_OK);
}

static cells_status put_document(const cells_disk *disk, grid *g)
{
    fputs("<?xml version=\"1.0\"?>\n<Xdmf Version=\"2.0\"><Domain>\n"
          "<Grid Name=\"frames\" GridType=\"Collection\" CollectionType=\"Temporal\">\n",
          g->out);
    cells_segment_index index = {0};
    cells_status status = cells_read_index(disk->ctx, disk->path, &index);
    for (int64_t k = 0; k < index.segment_count && status == CELLS_OK; k++)
        status = put_segment(disk->ctx, g, &index, &index.segments[k]);
    cells_release(disk->ctx, &index.table);
    fputs("</Grid>\n</Domain></Xdmf>\n", g->out);
    return status;
}

/* The caller frees `*text`, also after a failure. */
static cells_status compose(const cells_disk *disk, grid *g, char **text, size_t *bytes)
{
    const locale_t numbers = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    FILE *out = g->out = numbers ? open_memstream(text, bytes) : NULL;
    cells_status status = CELLS_OK;
    if (out) {
        const locale_t before = uselocale(numbers);
        status = put_document(disk, g);
        uselocale(before);
    }
    if (numbers)
        freelocale(numbers);
    const bool failed = !out || ferror(out);
    if ((out && fclose(out)) || failed)
        return FAIL(disk->ctx, CELLS_ERROR_MEMORY, "out of memory for %s.xdmf", disk->path);
    return status;
}

cells_status cells_xdmf_write(cells_disk *disk)
{
    char *text = NULL, path[PATH_MAX + 8];
    size_t bytes = 0;
    grid g = {.times_rise = true, .last_time = -HUGE_VAL};
    cells_status status = compose(disk, &g, &text, &bytes);
    if (status == CELLS_OK && !g.times_rise) {
        free(text);
        text = NULL;
        g.use_steps = true;
        status = compose(disk, &g, &text, &bytes);
    }
    if (status == CELLS_OK)
        status = cells_disk_begin(disk, text, bytes, 0);
    free(text);
    TRY(status);
    snprintf(path, sizeof path, "%s.xdmf", disk->path);
    return cells_disk_publish(disk, path, true);
}
