/* Tells a folder of somebody's files from one that a racing or crashed creation has written to. */
#include "commands/new_folder.h"

#include "base/system.h"
#include "store/store.h"

/* Starts the name of a file that lies in a new table's folder while its first rows are written. It
 * tells a racing creator, or the next after a crash, that the files there are nobody's data. */
#define CREATION_MARK ".silt-creating-"

/* Empty folders and hidden files, which a failed attempt may leave, do not count. */
static Status holds_files(Arena *arena, const char *path, bool *out, Error *err) {
    EntryInfo info;
    Names names = {0};
    TRY(store_stat(arena->budget, path, &info, err));
    *out = info.kind == ENTRY_FILE;
    if (info.kind == ENTRY_FOLDER)
        TRY(store_list(arena, path, "", &names, err));
    for (size_t i = 0; i < names.count && !*out; i++) {
        const char *child;
        TRY(arena_printf(arena, &child, err, "%s/%s", path, names.items[i]));
        if (names.items[i][0] != '.')
            TRY(holds_files(arena, child, out, err));
    }
    return STATUS_OK;
}

Status new_folder_look(Arena *arena, const char *location, NewFolder *folder, Error *err) {
    Names names = {0};
    EntryInfo info;
    TRY(holds_files(arena, location, &folder->occupied, err));
    if (!folder->occupied)
        return STATUS_OK;
    TRY(store_stat(arena->budget, location, &info, err));
    if (info.kind == ENTRY_FOLDER)
        TRY(store_list(arena, location, CREATION_MARK, &names, err));
    folder->is_marked =
        names.count && slice_starts_with(slice_of(names.items[0]), SLICE(CREATION_MARK));
    return STATUS_OK;
}

Status new_folder_mark(Arena *arena, const char *location, NewFolder *folder, Error *err) {
    char id[UUID_TEXT_BYTES];
    if (folder->claimed)
        return STATUS_OK;
    system_uuid(id);
    TRY(store_make_folder(location, err));
    TRY(arena_printf(arena, &folder->own_mark, err, "%s/" CREATION_MARK "%s", location, id));
    SCOPED(output_close) OutputFile *mark = NULL;
    TRY(output_open(arena->budget, folder->own_mark, OUTPUT_NEW, &mark, err));
    return output_finish(mark, err);
}

void new_folder_release(Budget *budget, NewFolder *folder) {
    bool existed;
    Error ignored;
    if (folder->own_mark && store_delete(budget, folder->own_mark, &ignored) == STATUS_OK)
        folder->own_mark = NULL;
    /* A folder that stays behind is never used again. */
    if (folder->claimed && store_remove(budget, folder->claimed, &existed, &ignored) == STATUS_OK)
        folder->claimed = NULL;
}
