/* A statement's beginning and end, and what its table names mean. */
#include "plan/statement.h"

#include "base/name.h"
#include "base/system.h"
#include "store/session.h"
#include "table/sources.h"

void statement_begin(Statement *statement, Session *session) {
    store_configure(session->runtime.budget, &session->settings.assigned);
    session->runtime.batch_rows = session->settings.batch_rows;
    session->runtime.rebases_datetimes = session->settings.rebases_datetimes;
    session->runtime.rebases_int96 = session->settings.rebases_int96;
    *statement = (Statement){
        .session = session,
        .database = session->database,
        .arena = {.budget = session->runtime.budget},
        .expressions = {.arena = &statement->arena,
                        .legacy = session->settings.legacy,
                        .last_key_wins = session->settings.last_key_wins,
                        .formats = session->settings.formats,
                        .assign_policy = session->settings.assign_policy,
                        .zone = session->settings.zone,
                        .database = session->database,
                        .now_micros = system_time_micros()},
        .exec = {.runtime = &session->runtime, .expressions = &statement->expressions},
    };
}

void statement_release(Statement *statement) {
    arena_release(&statement->arena);
    store_settle(statement->arena.budget);
    *statement = (Statement){0};
}

Status statement_new_layout(Statement *statement, const Type *schema, Layout *out, Error *err) {
    *out = (Layout){.count = schema->field_count, .capacity = schema->field_count};
    TRY(ARENA_ARRAY(&statement->arena, out->items, out->count, err));
    for (size_t i = 0; i < out->count; i++)
        out->items[i] = (LayoutColumn){statement_new_column(statement), schema->fields[i].type};
    return STATUS_OK;
}

Status statement_take_snapshot(Statement *statement, Snapshot *snapshot, Error *err) {
    return snapshot_hand_over(snapshot, &statement->arena, err);
}

Status statement_load_table(Statement *statement, Table *table, Error *err) {
    FOR_EACH (known, statement->tables) {
        if (strcmp(known->location, table->location) == 0) {
            table->log = known->log;
            table->snapshot = known->snapshot;
            return STATUS_OK;
        }
    }
    TRY(session_open_log(statement->session, table->location, &statement->arena, &table->log, err));
    TRY(snapshot_latest(table->log, &table->snapshot, err));
    TRY(statement_take_snapshot(statement, table->snapshot, err));
    return LIST_PUSH(&statement->arena, statement->tables, *table, err);
}

Status statement_catalog(Statement *statement, const CatalogLog **out, Error *err) {
    *out = &statement->catalog;
    if (statement->catalog.arena)
        return STATUS_OK;
    CatalogLog log;
    TRY(catalog_log_read(&statement->arena, statement->session->catalog.warehouse, &log, err));
    statement->catalog = log;
    return STATUS_OK;
}

Status statement_database_name(Statement *statement, const AstName *name, const char **out,
                               Error *err) {
    Names parts = name->parts;
    *out = statement->database;
    if (!parts.count)
        return STATUS_OK;
    if (parts.count > 2 || (parts.count == 2 && !name_equals(parts.items[0], CATALOG_NAME)))
        return error_at(name->position, err, ERR_SCHEMA_NOT_FOUND,
                        "the database %s cannot be found: the only catalog is " CATALOG_NAME,
                        name_quoted(parts).text);
    return name_lower(&statement->arena, parts.items[parts.count - 1], out, err);
}

static bool is_format(const char *name) {
    return name_equals(name, "delta") || file_format_find(name) || name_equals(name, "orc") ||
           name_equals(name, "avro");
}

Status statement_names_path(Statement *statement, const AstName *name, bool *out, Error *err) {
    Names parts = name->parts;
    bool has_catalog = parts.count == 3 && name_equals(parts.items[0], CATALOG_NAME);
    *out = parts.count == 2 ? is_format(parts.items[0])
                            : has_catalog && name_equals(parts.items[1], "delta");
    if (!*out || strpbrk(parts.items[parts.count - 1], "/."))
        return STATUS_OK;
    const CatalogLog *catalog;
    const char *database;
    TRY(statement_catalog(statement, &catalog, err));
    TRY(name_lower(&statement->arena, parts.items[parts.count - 2], &database, err));
    *out = !catalog_log_find(catalog, database).size;
    return STATUS_OK;
}

static Status locate_in_catalog(Statement *statement, const AstName *name, const char **database,
                                Table *out, Error *err) {
    AstName start = {{name->parts.items, name->parts.count - 1, 0}, name->position};
    const CatalogLog *catalog;
    const char *last;
    TRY(statement_catalog(statement, &catalog, err));
    TRY(statement_database_name(statement, &start, database, err));
    if (catalog_get_database(catalog, *database, &out->entry, err) != STATUS_OK)
        return error_locate(err, name->position);
    TRY(name_lower(&statement->arena, name->parts.items[start.parts.count], &last, err));
    TRY(arena_printf(&statement->arena, &out->catalog_name, err, "%s.%s", *database, last));
    TRY(catalog_get(catalog, out->catalog_name, &out->entry, err));
    out->location = out->entry.kind == CATALOG_FILES ? NULL : out->entry.location;
    return STATUS_OK;
}

Status statement_locate_table(Statement *statement, const AstName *name, Table *out, Error *err) {
    Arena *arena = &statement->arena;
    Names parts = name->parts;
    const char *last = parts.items[parts.count - 1];
    const char *database = "delta";
    bool is_path;
    *out = (Table){0};
    TRY(statement_names_path(statement, name, &is_path, err));
    if (is_path && name_equals(parts.items[parts.count - 2], database))
        TRY(store_resolve(arena, last, &out->location, err));
    else
        TRY(locate_in_catalog(statement, name, &database, out, err));
    TRY(LIST_PUSH(arena, out->name, CATALOG_NAME, err));
    TRY(LIST_PUSH(arena, out->name, database, err));
    return LIST_PUSH(arena, out->name, last, err);
}

Status statement_look_up(Statement *statement, const AstName *name, Table *out, Error *err) {
    if (statement_locate_table(statement, name, out, err) == STATUS_OK)
        return STATUS_OK;
    *out = (Table){0};
    return err->error_class == ERR_SCHEMA_NOT_FOUND ? STATUS_OK : STATUS_FAILED;
}

Status fail_table_not_found(const AstName *name, Error *err) {
    return error_at(name->position, err, ERR_TABLE_OR_VIEW_NOT_FOUND,
                    "the table or view %s cannot be found", name_quoted(name->parts).text);
}

static Status fail_view(const AstName *name, Error *err) {
    return error_at(name->position, err, ERR_EXPECT_TABLE_NOT_VIEW__NO_ALTERNATIVE,
                    "this statement needs a table, but %s is a view",
                    name_quoted(name->parts).text);
}

Status statement_find_table(Statement *statement, const AstName *name, Table *out, Error *err) {
    TRY(statement_locate_table(statement, name, out, err));
    return out->location ? statement_load_table(statement, out, err) : STATUS_OK;
}

Status statement_open_stored_table(Statement *statement, const AstName *name, Table *out,
                                   Error *err) {
    TRY(statement_look_up(statement, name, out, err));
    if (out->entry.kind == CATALOG_FILES)
        return error_at(name->position, err, ERR_DELTA_MISSING_DELTA_TABLE,
                        "%s is not a Delta table, but one of %s files",
                        name_quoted(name->parts).text, out->entry.files.format);
    if (!out->location)
        return out->entry.kind == CATALOG_VIEW ? fail_view(name, err)
                                               : fail_table_not_found(name, err);
    TRY(statement_load_table(statement, out, err));
    if (out->snapshot)
        return STATUS_OK;
    EntryInfo info;
    TRY(store_stat(statement->arena.budget, out->location, &info, err));
    if (info.kind == ENTRY_MISSING)
        return error_at(name->position, err, ERR_PATH_NOT_FOUND,
                        "there is no Delta table at %s: the path does not exist", out->location);
    return error_at(name->position, err, ERR_DELTA_MISSING_DELTA_TABLE, "%s is not a Delta table",
                    out->location);
}

Status statement_open_table(Statement *statement, const AstName *name, Table *out, Error *err) {
    if (statement_find_view(statement, name))
        return fail_view(name, err);
    return statement_open_stored_table(statement, name, out, err);
}

Status statement_note_context(const Statement *statement, Arena *arena, ViewQuery *out,
                              Error *err) {
    out->legacy = statement->expressions.legacy;
    TRY(arena_text(arena, slice_of(statement->database), &out->database, err));
    return arena_text(arena, slice_of(zone_name(statement->expressions.zone)), &out->zone, err);
}

bool view_answers_to(const View *view, Names parts) {
    const char *global = view_global_name(view->name);
    if (!global)
        return parts.count == 1 && name_equals(parts.items[0], view->name);
    return parts.count == 2 && name_equals(parts.items[0], GLOBAL_DATABASE) &&
           name_equals(parts.items[1], global);
}

View *statement_find_view(const Statement *statement, const AstName *name) {
    Names parts = name->parts;
    bool is_global = parts.count == 2 && name_equals(parts.items[0], GLOBAL_DATABASE);
    return is_global || parts.count == 1
               ? session_find_view_in(statement->session, is_global, parts.items[is_global])
               : NULL;
}
