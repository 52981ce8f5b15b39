/* An entry is a JSON object under its name in the catalog's log; docs/catalog.md lists the members.
 * A location inside the warehouse is stored relative to it, so the warehouse can move. */
#include "plan/catalog.h"

#include "base/limits.h"
#include "base/system.h"
#include "delta/definition.h"
#include "formats/json/json_print.h"
#include "formats/json/json_tree.h"
#include "store/store.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

static const char *const KINDS[] = {[CATALOG_DATABASE] = "database",
                                    [CATALOG_TABLE] = "table",
                                    [CATALOG_VIEW] = "view",
                                    [CATALOG_FILES] = "files"};

/* Spark's rule, which also keeps a name from meaning anything in a path or in the log. */
static Status catalog_check_database_name(const char *name, Error *err) {
    size_t length = strspn(name, NAME_CHARACTERS);
    if (length && !name[length] && length <= LIMIT_TABLE_NAME_BYTES)
        return STATUS_OK;
    return error_set(err, ERR_INVALID_SCHEMA_OR_RELATION_NAME,
                     "`%.*s` is not a valid name for a table, view or database: use up to %d of "
                     "the letters A to Z, digits and _",
                     SLICE_ARGS(slice_of(name)), LIMIT_TABLE_NAME_BYTES);
}

Status catalog_check_name(const char *name, Error *err) {
    return catalog_check_database_name(catalog_short_name(name), err);
}

static Status catalog_database_of(Arena *arena, const char *name, const char **out, Error *err) {
    return arena_text(arena, (Slice){name, strcspn(name, ".")}, out, err);
}

/* ---- Reading ---- */

static Status read_members(Arena *arena, const Json *json, CatalogEntry *out, Error *err) {
    out->managed = json_boolean(json_member(json, "managed"), false);
    out->query.legacy = !json_boolean(json_member(json, "ansi"), true);
    TRY(json_text(arena, json_member(json, "location"), &out->location, err));
    TRY(json_text(arena, json_member(json, "comment"), &out->comment, err));
    TRY(json_text(arena, json_member(json, "columns"), &out->columns, err));
    TRY(json_text(arena, json_member(json, "query"), &out->query.text, err));
    TRY(json_text(arena, json_member(json, "database"), &out->query.database, err));
    TRY(json_text(arena, json_member(json, "timeZone"), &out->query.zone, err));
    TRY(json_text(arena, json_member(json, "format"), &out->files.format, err));
    TRY(names_read(arena, json_member(json, "outputs"), &out->query.outputs, err));
    TRY(names_read(arena, json_member(json, "partitionBy"), &out->files.partitioning, err));
    TRY(properties_read(arena, json_member(json, "options"), &out->files.options, err));
    return properties_read(arena, json_member(json, "properties"), &out->properties, err);
}

/* DROP TABLE deletes a managed table's folder, so it must be one that we could have made. */
static bool is_claimed_folder(const char *location) {
    const char *slash = strrchr(location, '/');
    const char *last = slash ? slash + 1 : location;
    return *last && !last[strspn(last, NAME_CHARACTERS "-")];
}

static bool is_complete(const CatalogEntry *entry) {
    if (entry->kind == CATALOG_VIEW)
        return entry->columns && entry->query.text && entry->query.database && entry->query.zone &&
               !entry->location && !entry->managed;
    if (entry->kind == CATALOG_FILES && !(entry->columns && entry->files.format))
        return false;
    return entry->location && *entry->location &&
           (!entry->managed || is_claimed_folder(entry->location));
}

static Status read_entry(const CatalogLog *log, CatalogRecord record, CatalogEntry *out,
                         Error *err) {
    SCOPED(json_parser_release) JsonParser parser = {.budget = log->arena->budget};
    const Json *json = NULL;
    if (json_parse(&parser, record.text, &json, err) != STATUS_OK &&
        err->error_class != ERR_MALFORMED_JSON)
        return STATUS_FAILED;
    const char *kind;
    *out = (CatalogEntry){.name = record.name};
    TRY(json_text(log->arena, json_member(json, "kind"), &kind, err));
    for (CatalogKind known = CATALOG_DATABASE; kind && known < COUNT_OF(KINDS); known++)
        if (strcmp(kind, KINDS[known]) == 0)
            out->kind = known;
    if (kind && !out->kind)
        return error_set(err, ERR_UNSUPPORTED_CATALOG_FORMAT,
                         "%s is of the kind '%s', which this version of Silt does not know",
                         record.name, kind);
    TRY(read_members(log->arena, json, out, err));
    if (!kind || !is_complete(out))
        return error_set(err, ERR_UNSUPPORTED_CATALOG_FORMAT,
                         "the entry of %s in %s/_catalog is damaged", record.name, log->warehouse);
    if (!out->location || *out->location == '/' || strstr(out->location, "://"))
        return STATUS_OK;
    if (strcmp(out->location, ".") != 0)
        return arena_printf(log->arena, &out->location, err, "%s/%s", log->warehouse,
                            out->location);
    out->location = log->warehouse;
    return STATUS_OK;
}

Status catalog_get(const CatalogLog *log, const char *name, CatalogEntry *out, Error *err) {
    CatalogRecord record = {name, catalog_log_find(log, name)};
    if (record.text.size)
        return read_entry(log, record, out, err);
    *out = (CatalogEntry){0};
    if (strcmp(name, DEFAULT_DATABASE) == 0)
        *out = (CatalogEntry){.kind = CATALOG_DATABASE,
                              .name = DEFAULT_DATABASE,
                              .location = log->warehouse,
                              .comment = "default database"};
    return STATUS_OK;
}

Status catalog_get_database(const CatalogLog *log, const char *name, CatalogEntry *out,
                            Error *err) {
    TRY(catalog_get(log, name, out, err));
    if (out->kind == CATALOG_DATABASE)
        return STATUS_OK;
    return error_set(err, ERR_SCHEMA_NOT_FOUND, "the database `%s` cannot be found", name);
}

Status catalog_list(const CatalogLog *log, const char *database, CatalogEntries *out, Error *err) {
    const char *prefix = "";
    CatalogRecords records;
    CatalogEntry entry;
    if (database)
        TRY(arena_printf(log->arena, &prefix, err, "%s.", database));
    TRY(catalog_log_list(log, prefix, &records, err));
    /* The default database has a record only once it is altered. */
    bool lacks_default = !database && !catalog_log_find(log, DEFAULT_DATABASE).size;
    for (size_t i = 0; i < records.count || lacks_default;) {
        if (lacks_default &&
            (i == records.count || strcmp(records.items[i].name, DEFAULT_DATABASE) > 0)) {
            TRY(catalog_get(log, DEFAULT_DATABASE, &entry, err));
            lacks_default = false;
        } else if (database || !strchr(records.items[i].name, '.')) {
            TRY(read_entry(log, records.items[i++], &entry, err));
        } else {
            i++;
            continue;
        }
        TRY(LIST_PUSH(log->arena, *out, entry, err));
    }
    return STATUS_OK;
}

/* ---- Changing ---- */

static const char *stored_location(const char *warehouse, const char *location) {
    size_t length = strlen(warehouse);
    if (!location || strncmp(location, warehouse, length) != 0)
        return location;
    if (!location[length])
        return ".";
    return location[length] == '/' ? location + length + 1 : location;
}

static Status print_view_members(const CatalogEntry *view, Bytes *out, Error *err) {
    TRY(print_text_member("columns", view->columns, out, err));
    TRY(print_text_member("query", view->query.text, out, err));
    TRY(print_text_member("database", view->query.database, out, err));
    TRY(print_text_member("timeZone", view->query.zone, out, err));
    TRY(bytes_printf(out, err, ",\"ansi\":%s,\"outputs\":", view->query.legacy ? "false" : "true"));
    return json_print_names(view->query.outputs, out, err);
}

static Status print_file_members(const CatalogEntry *table, Bytes *out, Error *err) {
    TRY(print_text_member("format", table->files.format, out, err));
    TRY(print_text_member("columns", table->columns, out, err));
    TRY(bytes_append_text(out, ",\"options\":", err));
    TRY(properties_print(&table->files.options, out, err));
    TRY(bytes_append_text(out, ",\"partitionBy\":", err));
    return json_print_names(table->files.partitioning, out, err);
}

Status change_put(CatalogChange *change, const CatalogEntry *entry, Error *err) {
    if (entry->kind == CATALOG_DATABASE) {
        TRY(catalog_check_database_name(entry->name, err));
    } else {
        const char *name;
        CatalogEntry database;
        TRY(catalog_check_name(entry->name, err));
        TRY(catalog_database_of(change->log.arena, entry->name, &name, err));
        TRY(catalog_get_database(&change->log, name, &database, err));
    }
    Bytes *out = &change->lines;
    TRY(bytes_printf(out, err, "%s {\"kind\":\"%s\"%s", entry->name, KINDS[entry->kind],
                     entry->managed ? ",\"managed\":true" : ""));
    TRY(print_text_member("location", stored_location(change->log.warehouse, entry->location), out,
                          err));
    TRY(print_text_member("comment", entry->comment, out, err));
    if (entry->properties.count) {
        TRY(bytes_append_text(out, ",\"properties\":", err));
        TRY(properties_print(&entry->properties, out, err));
    }
    if (entry->kind == CATALOG_VIEW)
        TRY(print_view_members(entry, out, err));
    if (entry->kind == CATALOG_FILES)
        TRY(print_file_members(entry, out, err));
    return bytes_append_text(out, "}\n", err);
}

Status change_forget(CatalogChange *change, const char *name, Error *err) {
    return bytes_printf(&change->lines, err, "%s \n", name);
}

Status change_drop(CatalogChange *change, const CatalogEntry *entry, Error *err) {
    TRY(LIST_PUSH(change->log.arena, change->dropped, *entry, err));
    return change_forget(change, entry->name, err);
}

/* The names are gone for good before their files start to go. */
static Status delete_dropped(const CatalogChange *change, Error *err) {
    FOR_EACH (entry, change->dropped) {
        bool existed;
        if (entry->kind == CATALOG_DATABASE)
            store_remove_if_empty(change->log.arena->budget, entry->location);
        else if (entry->managed && store_remove(change->log.arena->budget, entry->location,
                                                &existed, err) != STATUS_OK) {
            err->error_class =
                ERR_COMMIT_OUTCOME_UNKNOWN; /* no other says that something changed */
            return error_prefix(err, "the table %s was dropped, but its files remain", entry->name);
        }
    }
    return STATUS_OK;
}

static void change_release(CatalogChange *change) {
    bytes_release(&change->lines);
}

Status catalog_change(const Catalog *catalog, Budget *budget, CatalogEdit edit, void *state,
                      Error *err) {
    for (;;) {
        SCOPED(arena_release) Arena arena = {.budget = budget};
        SCOPED(change_release) CatalogChange change = {.lines.budget = budget};
        TRY(catalog_log_read(&arena, catalog->warehouse, &change.log, err));
        TRY(edit(state, &change, err));
        if (!change.lines.size)
            return STATUS_OK;
        bool committed;
        TRY(catalog_log_commit(&change.log, bytes_slice(&change.lines), &committed, err));
        if (committed)
            return delete_dropped(&change, err);
    }
}

/* ---- Making a table ---- */

Status catalog_prepare(const Catalog *catalog, Arena *arena, Error *err) {
    return catalog_log_prepare(arena, catalog->warehouse, err);
}

Status catalog_claim_folder(const Catalog *catalog, Arena *arena, const char *name,
                            const char **out, Error *err) {
    CatalogLog log;
    CatalogEntry database;
    const char *database_name;
    TRY(catalog_check_name(name, err));
    TRY(catalog_log_read(arena, catalog->warehouse, &log, err));
    TRY(catalog_database_of(arena, name, &database_name, err));
    TRY(catalog_get_database(&log, database_name, &database, err));
    TRY(store_make_folder(database.location, err));
    const char *plain;
    TRY(arena_printf(arena, &plain, err, "%s/%s", database.location, catalog_short_name(name)));
    for (const char *folder = plain;;) {
        bool claimed;
        TRY(store_claim_folder(arena->budget, folder, &claimed, err));
        if (claimed) {
            *out = folder;
            return STATUS_OK;
        }
        char uuid[UUID_TEXT_BYTES];
        system_uuid(uuid);
        TRY(arena_printf(arena, &folder, err, "%s-%.8s", plain, uuid));
    }
}

typedef struct Addition {
    CatalogEntry entry;
    bool is_free;
} Addition;

static Status add_if_free(void *state, CatalogChange *change, Error *err) {
    Addition *addition = state;
    addition->is_free = !catalog_log_find(&change->log, addition->entry.name).size;
    return addition->is_free ? change_put(change, &addition->entry, err) : STATUS_OK;
}

Status catalog_add(const Catalog *catalog, Arena *arena, const char *name, CatalogEntry entry,
                   bool *added, Error *err) {
    Addition addition = {.entry = {.kind = CATALOG_TABLE,
                                   .name = name,
                                   .location = entry.location,
                                   .managed = entry.managed}};
    TRY(catalog_change(catalog, arena->budget, add_if_free, &addition, err));
    *added = addition.is_free;
    return STATUS_OK;
}
