/* These calls list a file's particle groups, and choose those to read. */
#include "io/format.h"

#include <stdio.h>
#include <string.h>

cells_status cells_group_list_add(cells_context *ctx, cells_group_list *list, const char *name)
{
    TRY(cells_extend(ctx, &list->buffer, (size_t)(list->count + 1) * sizeof *list->at));
    list->at = list->buffer.data;
    cells_particle_group *group = &list->at[list->count++];
    group->rows = 0;
    snprintf(group->name, sizeof group->name, "%s", name);
    return CELLS_OK;
}

int cells_group_list_find(const cells_group_list *list, const char *name)
{
    for (int k = 0; k < list->count; k++)
        if (strcmp(list->at[k].name, name) == 0)
            return k;
    return -1;
}

cells_status cells_reader_no_group(cells_reader *reader, const char *name)
{
    char names[CELLS_MESSAGE_BYTES / 2] = "none";
    size_t length = 0;
    for (int k = 0; k < reader->listed.count && length < sizeof names; k++)
        length += (size_t)snprintf(names + length, sizeof names - length, "%s%s", k ? ", " : "",
                                   reader->listed.at[k].name);
    return FAIL(reader->ctx, CELLS_ERROR_FILE,
                "%s has no particles in a group %s; the groups to choose from are: %s",
                reader->path, name, names);
}

const char *cells_reader_group(const cells_reader *reader, int32_t index, bool *chosen)
{
    const bool exists = reader && index >= 0 && index < reader->listed.count;
    const char *name = exists ? reader->listed.at[index].name : NULL;
    if (chosen)
        *chosen = exists && cells_group_list_find(&reader->chosen, name) >= 0;
    return name;
}

static cells_status list_choice(cells_reader *reader, const char *const *names, int32_t count,
                                cells_group_list *choice, uint64_t *hash)
{
    if (!names || count < 1)
        return FAIL(reader->ctx, CELLS_ERROR_ARGUMENT, "%s: choose at least one group",
                    reader->path);
    for (int k = 0; k < count; k++) {
        const char *name = names[k] ? names[k] : "NULL";
        if (!names[k] || cells_group_list_find(&reader->listed, name) < 0)
            return cells_reader_no_group(reader, name);
        if (cells_group_list_find(choice, name) >= 0)
            return FAIL(reader->ctx, CELLS_ERROR_ARGUMENT, "%s: the group %s is chosen twice",
                        reader->path, name);
        TRY(cells_group_list_add(reader->ctx, choice, name));
        cells_hash_text(hash, name);
    }
    return CELLS_OK;
}

cells_status cells_reader_choose_groups(cells_reader *reader, const char *const *names,
                                        int32_t count)
{
    if (!reader)
        return CELLS_ERROR_ARGUMENT;
    TRY(cells_io_enter(&reader->comm, __func__, false));
    cells_group_list choice = {.buffer.space = CELLS_SPACE_HOST};
    uint64_t hash = 0;
    cells_status status =
        cells_io_agree(&reader->comm, list_choice(reader, names, count, &choice, &hash));
    if (status == CELLS_OK)
        status = cells_io_agree_on_value(&reader->comm, (int64_t)hash, "the groups to read");
    cells_release(reader->ctx, status == CELLS_OK ? &reader->chosen.buffer : &choice.buffer);
    TRY(status);
    reader->chosen = choice;
    reader->has_frame = false;
    return CELLS_OK;
}
