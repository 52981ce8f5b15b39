/* PROTOCOL.md, "Add File and Remove File". */
#include "delta/file_actions.h"

#include <inttypes.h>

#include "formats/json/json_print.h"
#include "formats/json/json_tree.h"

static Status read_map(Arena *arena, const Json *object, TextMap *out, Error *err) {
    if (!json_is(object, JSON_OBJECT) || object->span == 1)
        return STATUS_OK;
    TextEntry *entries;
    TRY(ARENA_ARRAY(arena, entries, object->span - 1, err));
    *out = (TextMap){entries, 0};
    FOR_EACH_JSON (member, object) {
        TextEntry *entry = &entries[out->count++];
        TRY(arena_copy(arena, member->key, &entry->key, err));
        if (member->kind != JSON_NULL)
            TRY(arena_copy(arena, member->text, &entry->value, err));
    }
    return STATUS_OK;
}

static ALWAYS_INLINE Status read_member(Arena *arena, const Json *member, FileAction *out,
                                        Error *err) {
    Slice key = member->key;
    bool is_string = member->kind == JSON_STRING;
    if (slice_equals(key, SLICE("partitionValues")))
        return read_map(arena, member, &out->partition_values, err);
    if (slice_equals(key, SLICE("tags")))
        return read_map(arena, member, &out->tags, err);
    if (slice_equals(key, SLICE("stats")) && is_string && out->is_add)
        return arena_copy(arena, member->text, &out->statistics, err);
    if (slice_equals(key, SLICE("clusteringProvider")) && is_string)
        return arena_copy(arena, member->text, &out->clustering_provider, err);
    if (slice_equals(key, SLICE("deletionVector")))
        return deletion_vector_parse(arena, out->key, member, &out->vector, err);
    if (slice_equals(key, SLICE("size")))
        out->size_bytes = json_integer(member, -1);
    else if (slice_equals(key, SLICE("dataChange")))
        out->data_change = json_boolean(member, true);
    else if (slice_equals(key, SLICE("baseRowId")))
        out->base_row_id = json_integer(member, -1);
    else if (slice_equals(key, SLICE("defaultRowCommitVersion")))
        out->row_commit_version = json_integer(member, -1);
    else if (out->is_add ? slice_equals(key, SLICE("modificationTime"))
                         : slice_equals(key, SLICE("deletionTimestamp")))
        out->time_millis = json_integer(member, 0);
    return STATUS_OK;
}

Status file_action_parse(Arena *arena, const Json *node, bool is_add, FileAction *out, Error *err) {
    const Json *path = json_member(node, "path");
    if (!json_is(path, JSON_STRING) || !path->text.size)
        return error_set(err, ERR_DELTA_MALFORMED_LOG, "the action has no path");
    *out = (FileAction){.is_add = is_add,
                        .data_change = true,
                        .size_bytes = -1,
                        .base_row_id = -1,
                        .row_commit_version = -1};
    TRY(arena_copy(arena, path->text, &out->path, err));
    TRY(path_key(arena, out->path, &out->key, err));
    FOR_EACH_JSON (member, node)
        if (member->kind != JSON_NULL)
            TRY(read_member(arena, member, out, err));
    return STATUS_OK;
}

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
    TRY(deletion_vector_copy(arena, copy->key, file->vector, &copy->vector, err));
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

Status file_action_print_start(const FileAction *file, Bytes *out, Error *err) {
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
    return file_action_print_vector(file->vector, out, err);
}

Status file_action_print_vector(const DeletionVector *vector, Bytes *out, Error *err) {
    if (!vector)
        return STATUS_OK;
    TRY(bytes_append_text(out, ",\"deletionVector\":", err));
    return deletion_vector_print(vector, out, err);
}

Status file_action_print_end(int64_t base_row_id, int64_t row_commit_version, Bytes *out,
                             Error *err) {
    if (base_row_id >= 0)
        TRY(bytes_printf(out, err, ",\"baseRowId\":%" PRId64, base_row_id));
    if (row_commit_version >= 0)
        TRY(bytes_printf(out, err, ",\"defaultRowCommitVersion\":%" PRId64, row_commit_version));
    return bytes_append_text(out, "}}\n", err);
}

Slice text_map_find(const TextMap *map, const char *key) {
    for (size_t i = 0; i < map->count; i++)
        if (slice_equals(map->entries[i].key, slice_of(key)))
            return map->entries[i].value;
    return (Slice){0};
}
