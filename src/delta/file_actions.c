/* PROTOCOL.md, "Add File and Remove File". */
#include "delta/file_actions.h"

#include <inttypes.h>

#include "formats/json/json_print.h"

static Status keep_text(Arena *arena, Slice *text, Error *err) {
    return text->data ? arena_copy(arena, *text, text, err) : STATUS_OK;
}

static Status keep_map(Arena *arena, TextMap *map, Error *err) {
    TextEntry *entries;
    TRY(ARENA_ARRAY(arena, entries, map->count, err));
    for (size_t i = 0; i < map->count; i++) {
        entries[i] = map->entries[i];
        TRY(keep_text(arena, &entries[i].key, err));
        TRY(keep_text(arena, &entries[i].value, err));
    }
    map->entries = entries;
    return STATUS_OK;
}

Status file_action_copy(Arena *arena, const FileAction *file, FileAction **out, Error *err) {
    FileAction *copy;
    TRY(ARENA_NEW(arena, copy, err));
    *copy = *file;
    *out = copy;
    TRY(keep_text(arena, &copy->path, err));
    TRY(path_key(arena, copy->path, &copy->key, err));
    TRY(keep_text(arena, &copy->statistics, err));
    TRY(keep_text(arena, &copy->clustering_provider, err));
    TRY(keep_map(arena, &copy->partition_values, err));
    return keep_map(arena, &copy->tags, err);
}

static Status print_map(const char *name, const TextMap *map, Bytes *out, Error *err) {
    TRY(bytes_printf(out, err, ",\"%s\":{", name));
    for (size_t i = 0; i < map->count; i++) {
        Slice value = map->entries[i].value;
        TRY(bytes_append_text(out, i ? "," : "", err));
        TRY(json_print_string(map->entries[i].key, out, err));
        TRY(bytes_append_byte(out, ':', err));
        TRY(value.data ? json_print_string(value, out, err) : bytes_append_text(out, "null", err));
    }
    return bytes_append_byte(out, '}', err);
}

static Status print_text(const char *name, Slice text, Bytes *out, Error *err) {
    if (!text.size)
        return STATUS_OK;
    TRY(bytes_printf(out, err, ",\"%s\":", name));
    return json_print_string(text, out, err);
}

Status file_action_print_labels(const FileAction *file, Bytes *out, Error *err) {
    if (file->tags.count)
        TRY(print_map("tags", &file->tags, out, err));
    return file->is_add ? print_text("clusteringProvider", file->clustering_provider, out, err)
                        : STATUS_OK;
}

Status file_action_print(const FileAction *file, Bytes *out, Error *err) {
    TRY(bytes_printf(out, err, "{\"%s\":{\"path\":", file->is_add ? "add" : "remove"));
    TRY(json_print_string(file->path, out, err));
    TRY(print_map("partitionValues", &file->partition_values, out, err));
    TRY(bytes_printf(out, err, ",\"size\":%" PRId64 ",\"%s\":%" PRId64 ",\"dataChange\":%s",
                     MAX(file->size_bytes, 0),
                     file->is_add ? "modificationTime" : "deletionTimestamp", file->time_millis,
                     file->data_change ? "true" : "false"));
    TRY(file->is_add ? print_text("stats", file->statistics, out, err)
                     : bytes_append_text(out, ",\"extendedFileMetadata\":true", err));
    TRY(file_action_print_labels(file, out, err));
    return bytes_append_text(out, "}}\n", err);
}

Slice text_map_find(const TextMap *map, const char *key) {
    for (size_t i = 0; i < map->count; i++)
        if (slice_equals(map->entries[i].key, slice_of(key)))
            return map->entries[i].value;
    return (Slice){0};
}
