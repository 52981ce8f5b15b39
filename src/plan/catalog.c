/* The catalog is one small file for each name. A file appears whole or not at all, and is never
 * changed, so processes need no lock and a crash leaves nothing half done.
 *
 *   WAREHOUSE/_catalog/format               "1\n"
 *   WAREHOUSE/_catalog/DATABASE/NAME.entry  "KIND\n" and then what that kind holds
 *
 * The kinds are "managed table" and "external table". Both hold a location and a newline; one
 * inside the warehouse is relative to it, so the warehouse can move. */
#include "plan/catalog.h"

#include "base/limits.h"
#include "base/name.h"
#include "base/system.h"
#include "store/store.h"

#define FORMAT "1\n"
#define FORMAT_PATH "%s/_catalog/format"
#define DATABASE_PATH "%s/_catalog/default"
#define ENTRY_SUFFIX ".entry"
#define MANAGED "managed table\n"
#define EXTERNAL "external table\n"

/* Spark's rule, which also keeps a name from meaning anything in a path. */
static bool is_valid_name(const char *name) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return length && !name[length] && length <= LIMIT_TABLE_NAME_BYTES;
}

Status catalog_check_name(const char *name, Error *err) {
    if (is_valid_name(name))
        return STATUS_OK;
    return error_set(err, ERR_INVALID_SCHEMA_OR_RELATION_NAME,
                     "`%.*s` is not a valid name for a table: use up to %d of the letters A to Z, "
                     "digits and _",
                     SLICE_ARGS(slice_of(name)), LIMIT_TABLE_NAME_BYTES);
}

/* `*out` stays NULL if there is no such file. */
static Status read_if_present(Budget *budget, const char *path, Buffer **out, Error *err) {
    if (store_read_all(budget, path, out, err) == STATUS_OK ||
        err->error_class == ERR_FAILED_READ_FILE__FILE_NOT_EXIST)
        return STATUS_OK;
    return STATUS_FAILED;
}

static Slice first_line(Slice text) {
    const char *end = memchr(text.data, '\n', text.size);
    return (Slice){text.data, end ? (size_t)(end - text.data) : text.size};
}

static Status check_format(const Catalog *catalog, Arena *arena, bool *exists, Error *err) {
    const char *path;
    SCOPED(buffer_release) Buffer *format = NULL;
    TRY(arena_printf(arena, &path, err, FORMAT_PATH, catalog->warehouse));
    TRY(read_if_present(arena->budget, path, &format, err));
    *exists = format != NULL;
    if (!format || slice_equals(buffer_slice(format), SLICE(FORMAT)))
        return STATUS_OK;
    return error_set(err, ERR_UNSUPPORTED_CATALOG_FORMAT,
                     "%s states catalog format '%.*s', and this version of Silt reads format 1",
                     path, SLICE_ARGS(first_line(buffer_slice(format))));
}

Status catalog_prepare(const Catalog *catalog, Arena *arena, Error *err) {
    bool exists;
    TRY(check_format(catalog, arena, &exists, err));
    const char *path;
    TRY(arena_printf(arena, &path, err, DATABASE_PATH, catalog->warehouse));
    TRY(store_make_folder(path, err));
    if (exists)
        return STATUS_OK;
    bool created;
    TRY(arena_printf(arena, &path, err, FORMAT_PATH, catalog->warehouse));
    TRY(store_put_if_absent(path, SLICE(FORMAT), &created, err));
    return created ? STATUS_OK : check_format(catalog, arena, &exists, err);
}

static Status entry_path(const Catalog *catalog, Arena *arena, const char *name, const char **out,
                         Error *err) {
    TRY(catalog_check_name(name, err));
    TRY(name_lower(arena, name, &name, err));
    return arena_printf(arena, out, err, DATABASE_PATH "/%s" ENTRY_SUFFIX, catalog->warehouse,
                        name);
}

static Status parse_entry(const Catalog *catalog, Arena *arena, const char *path, Slice text,
                          CatalogEntry *out, Error *err) {
    out->managed = slice_starts_with(text, SLICE(MANAGED));
    if (!out->managed && !slice_starts_with(text, SLICE(EXTERNAL)))
        return error_set(err, ERR_UNSUPPORTED_CATALOG_FORMAT,
                         "%s is of the kind '%.*s', which this version of Silt does not know", path,
                         SLICE_ARGS(first_line(text)));
    Slice rest = slice_from(text, first_line(text).size + 1);
    const char *location = "";
    if (slice_ends_with(rest, SLICE("\n")))
        TRY(arena_text(arena, (Slice){rest.data, rest.size - 1}, &location, err));
    /* DROP TABLE deletes a managed table's folder, so it must be one that we could have made. */
    if (!*location || (out->managed && (strchr(location, '/') || strchr(location, '.'))))
        return error_set(err, ERR_UNSUPPORTED_CATALOG_FORMAT, "%s is damaged", path);
    if (*location != '/' && !strstr(location, "://"))
        TRY(arena_printf(arena, &location, err, "%s/%s", catalog->warehouse, location));
    out->location = location;
    return STATUS_OK;
}

Status catalog_find(const Catalog *catalog, Arena *arena, const char *name, CatalogEntry *out,
                    Error *err) {
    *out = (CatalogEntry){0};
    bool exists;
    TRY(check_format(catalog, arena, &exists, err));
    if (!is_valid_name(name))
        return STATUS_OK;
    const char *path;
    SCOPED(buffer_release) Buffer *text = NULL;
    TRY(entry_path(catalog, arena, name, &path, err));
    TRY(read_if_present(arena->budget, path, &text, err));
    return text ? parse_entry(catalog, arena, path, buffer_slice(text), out, err) : STATUS_OK;
}

Status catalog_list(const Catalog *catalog, Arena *arena, Names *out, Error *err) {
    bool exists;
    const char *folder;
    Names files = {0};
    TRY(check_format(catalog, arena, &exists, err));
    TRY(arena_printf(arena, &folder, err, DATABASE_PATH, catalog->warehouse));
    TRY(store_list(arena, folder, "", &files, err));
    FOR_EACH (file, files) {
        Slice text = slice_of(*file);
        if (!slice_ends_with(text, SLICE(ENTRY_SUFFIX)))
            continue;
        const char *name;
        TRY(arena_text(arena, (Slice){text.data, text.size - strlen(ENTRY_SUFFIX)}, &name, err));
        if (is_valid_name(name))
            TRY(LIST_PUSH(arena, *out, name, err));
    }
    return STATUS_OK;
}

Status catalog_claim_folder(const Catalog *catalog, Arena *arena, const char *name,
                            const char **out, Error *err) {
    TRY(catalog_check_name(name, err));
    TRY(name_lower(arena, name, &name, err));
    const char *folder;
    TRY(arena_printf(arena, &folder, err, "%s/%s", catalog->warehouse, name));
    for (;;) {
        bool claimed;
        TRY(store_claim_folder(folder, &claimed, err));
        if (claimed)
            break;
        char uuid[UUID_TEXT_BYTES];
        system_uuid(uuid);
        TRY(arena_printf(arena, &folder, err, "%s/%s-%.8s", catalog->warehouse, name, uuid));
    }
    *out = folder;
    return STATUS_OK;
}

Status catalog_add(const Catalog *catalog, Arena *arena, const char *name, CatalogEntry entry,
                   bool *added, Error *err) {
    size_t length = strlen(catalog->warehouse);
    if (strncmp(entry.location, catalog->warehouse, length) == 0 && entry.location[length] == '/')
        entry.location += length + 1;
    const char *path;
    const char *text;
    TRY(entry_path(catalog, arena, name, &path, err));
    TRY(arena_printf(arena, &text, err, "%s%s\n", entry.managed ? MANAGED : EXTERNAL,
                     entry.location));
    TRY(catalog_prepare(catalog, arena, err));
    return store_put_if_absent(path, slice_of(text), added, err);
}

Status catalog_drop(const Catalog *catalog, Arena *arena, const char *name, bool *dropped,
                    Error *err) {
    CatalogEntry entry;
    *dropped = false;
    TRY(catalog_find(catalog, arena, name, &entry, err));
    if (!entry.location)
        return STATUS_OK;
    const char *path;
    const char *folder;
    TRY(entry_path(catalog, arena, name, &path, err));
    TRY(arena_printf(arena, &folder, err, DATABASE_PATH, catalog->warehouse));
    TRY(store_remove(path, dropped, err));
    if (!*dropped)
        return STATUS_OK;
    /* The name must be gone for good before its files start to go. */
    bool removed;
    if (store_sync_folder(folder, err) == STATUS_OK &&
        (!entry.managed || store_remove(entry.location, &removed, err) == STATUS_OK))
        return STATUS_OK;
    return error_prefix(err, "the table %s was dropped, but its files remain", name);
}
