/* Each change is a numbered file that is published whole, and only if its number is free.
 *
 *   WAREHOUSE/_catalog/format      "1\n"
 *   WAREHOUSE/_catalog/changes/N   the lines of version N, from 1; never changed or deleted
 *   WAREHOUSE/_catalog/summary     "N\n", and the live lines as of version N, sorted by name
 *
 * The summary only saves reading the older changes, so any version of it will do, or none. */
#include "plan/catalog_log.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/name.h"
#include "store/lookahead.h"
#include "store/store.h"

#define FORMAT "1\n"
#define FORMAT_PATH "%s/_catalog/format"
#define SUMMARY_PATH "%s/_catalog/summary"
#define CHANGES_PATH "%s/_catalog/changes"
#define CHANGE_PATH CHANGES_PATH "/%020" PRId64

enum { SUMMARY_INTERVAL = 16 };

static void release_buffer(void *object) {
    Buffer *buffer = object;
    buffer_release(&buffer);
}

/* `out->data` is NULL if there is no such file. */
static Status read_lines(Arena *arena, const char *path, Slice *out, Error *err) {
    SCOPED(buffer_release) Buffer *buffer = NULL;
    *out = (Slice){0};
    if (store_read_all(arena->budget, path, &buffer, err) != STATUS_OK)
        return err->error_class == ERR_FAILED_READ_FILE__FILE_NOT_EXIST ? STATUS_OK : STATUS_FAILED;
    if (!slice_ends_with(buffer_slice(buffer), SLICE("\n")))
        return error_set(err, ERR_UNSUPPORTED_CATALOG_FORMAT, "%s is damaged", path);
    *out = buffer_slice(buffer);
    return arena_defer(arena, release_buffer, TAKE(buffer), err);
}

/* Takes the text up to the next `separator`, and that, off `*rest`. */
static Slice take_until(Slice *rest, char separator) {
    const char *end = memchr(rest->data, separator, rest->size);
    Slice taken = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = slice_from(*rest, taken.size + (end != NULL));
    return taken;
}

static Status check_format(Arena *arena, const char *warehouse, bool *exists, Error *err) {
    const char *path;
    Slice format;
    TRY(arena_printf(arena, &path, err, FORMAT_PATH, warehouse));
    TRY(read_lines(arena, path, &format, err));
    *exists = format.data != NULL;
    if (!*exists || slice_equals(format, SLICE(FORMAT)))
        return STATUS_OK;
    Slice stated = take_until(&format, '\n');
    return error_set(err, ERR_UNSUPPORTED_CATALOG_FORMAT,
                     "%s states catalog format '%.*s', and this version of Silt reads format 1",
                     path, SLICE_ARGS(stated));
}

static Status read_summary(CatalogLog *log, Error *err) {
    const char *path;
    Slice lines;
    TRY(arena_printf(log->arena, &path, err, SUMMARY_PATH, log->warehouse));
    TRY(read_lines(log->arena, path, &lines, err));
    if (!lines.data)
        return STATUS_OK;
    char *end;
    log->version = strtoll(take_until(&lines, '\n').data, &end, 10);
    if (*end != '\n' || log->version < 1 || log->version > INT64_MAX / 2)
        return error_set(err, ERR_UNSUPPORTED_CATALOG_FORMAT, "%s is damaged; it is safe to delete",
                         path);
    log->has_summary = true;
    return LIST_PUSH(log->arena, log->parts, lines, err);
}

static StatusCode prepare_change(void *context, size_t item, Arena *held, Error *err) {
    const CatalogLog *summary = context;
    const char *path;
    TRY(arena_printf(held, &path, err, CHANGE_PATH, summary->warehouse,
                     summary->version + 1 + (int64_t)item));
    return input_share(held, path, 0, SMALL_REMOTE_BYTES, err);
}

Status catalog_log_read(Arena *arena, const char *warehouse, CatalogLog *out, Error *err) {
    *out = (CatalogLog){.arena = arena, .warehouse = warehouse};
    bool exists;
    TRY(check_format(arena, warehouse, &exists, err));
    if (!exists)
        return STATUS_OK;
    TRY(read_summary(out, err));
    CatalogLog summary = *out;
    SCOPED(lookahead_destroy) Lookahead *lookahead = NULL;
    TRY(lookahead_create(arena->budget, warehouse, SUMMARY_INTERVAL, prepare_change, &summary,
                         &lookahead, err));
    for (;; out->version++) {
        const char *path;
        Slice lines;
        if (out->version - summary.version < SUMMARY_INTERVAL)
            lookahead_reach(lookahead, (size_t)(out->version - summary.version));
        TRY(arena_printf(arena, &path, err, CHANGE_PATH, warehouse, out->version + 1));
        TRY(read_lines(arena, path, &lines, err));
        if (!lines.data)
            return STATUS_OK;
        TRY(LIST_PUSH(arena, out->parts, lines, err));
    }
}

static Slice bisect(Slice lines, Slice wanted) {
    while (lines.size) {
        const char *before = memrchr(lines.data, '\n', lines.size / 2);
        size_t start = before ? (size_t)(before + 1 - lines.data) : 0;
        Slice later = slice_from(lines, start), line = take_until(&later, '\n');
        int order = slice_compare(wanted, take_until(&line, ' '));
        if (order == 0)
            return line;
        lines = order > 0 ? later : (Slice){lines.data, start};
    }
    return (Slice){0};
}

Slice catalog_log_find(const CatalogLog *log, const char *name) {
    Slice wanted = slice_of(name);
    for (size_t i = log->parts.count; i-- > log->has_summary;) {
        for (Slice rest = log->parts.items[i]; rest.size;) {
            Slice line = take_until(&rest, '\n');
            if (slice_equals(take_until(&line, ' '), wanted))
                return line;
        }
    }
    return log->has_summary ? bisect(log->parts.items[0], wanted) : (Slice){0};
}

static int compare_records(const void *a, const void *b) {
    return strcmp(((const CatalogRecord *)a)->name, ((const CatalogRecord *)b)->name);
}

Status catalog_log_list(const CatalogLog *log, const char *prefix, CatalogRecords *out,
                        Error *err) {
    NameIndex seen = {0};
    *out = (CatalogRecords){0};
    for (size_t i = log->parts.count; i-- > 0;) {
        for (Slice rest = log->parts.items[i]; rest.size;) {
            CatalogRecord record = {.text = take_until(&rest, '\n')};
            Slice name = take_until(&record.text, ' ');
            if (!slice_starts_with(name, slice_of(prefix)))
                continue;
            size_t count = seen.count;
            TRY(arena_text(log->arena, name, &record.name, err));
            TRY(name_index_add(log->arena, &seen, record.name, 0, err));
            if (seen.count > count && record.text.size)
                TRY(LIST_PUSH(log->arena, *out, record, err));
        }
    }
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, compare_records);
    return STATUS_OK;
}

Status catalog_log_prepare(Arena *arena, const char *warehouse, Error *err) {
    bool exists;
    TRY(check_format(arena, warehouse, &exists, err));
    const char *path;
    TRY(arena_printf(arena, &path, err, CHANGES_PATH, warehouse));
    TRY(store_make_folder(path, err));
    if (exists)
        return STATUS_OK;
    bool created;
    TRY(arena_printf(arena, &path, err, FORMAT_PATH, warehouse));
    TRY(store_put_if_absent(arena->budget, path, slice_of(FORMAT), &created, err));
    return created ? STATUS_OK : check_format(arena, warehouse, &exists, err);
}

static Status write_summary(const CatalogLog *log, Error *err) {
    CatalogRecords records;
    SCOPED(bytes_release) Bytes text = {.budget = log->arena->budget};
    TRY(catalog_log_list(log, "", &records, err));
    TRY(bytes_printf(&text, err, "%" PRId64 "\n", log->version));
    FOR_EACH (record, records)
        TRY(bytes_printf(&text, err, "%s %.*s\n", record->name, (int)record->text.size,
                         record->text.data));
    const char *path;
    SCOPED(output_close) OutputFile *file = NULL;
    TRY(arena_printf(log->arena, &path, err, SUMMARY_PATH, log->warehouse));
    TRY(output_open(log->arena->budget, path, OUTPUT_REPLACE, &file, err));
    TRY(output_write(file, text.data, text.size, err));
    return output_finish(file, err);
}

Status catalog_log_commit(CatalogLog *log, Slice lines, bool *committed, Error *err) {
    const char *path;
    *committed = false;
    TRY(catalog_log_prepare(log->arena, log->warehouse, err));
    if (log->parts.count >= SUMMARY_INTERVAL)
        TRY(write_summary(log, err));
    TRY(arena_printf(log->arena, &path, err, CHANGE_PATH, log->warehouse, log->version + 1));
    return store_put_if_absent(log->arena->budget, path, lines, committed, err);
}
