/* A statement's beginning and end, and what its table names mean. */
#include "plan/statement.h"

#include "base/name.h"
#include "base/system.h"

void statement_begin(Statement *statement, Session *session) {
    session->runtime.batch_rows = session->settings.batch_rows;
    *statement = (Statement){
        .session = session,
        .arena = {.budget = session->runtime.budget},
        .expressions = {.arena = &statement->arena,
                        .legacy = session->settings.legacy,
                        .assign_policy = session->settings.assign_policy,
                        .zone = session->settings.zone,
                        .now_micros = system_time_micros()},
        .exec = {.runtime = &session->runtime, .expressions = &statement->expressions},
    };
}

void statement_release(Statement *statement) {
    arena_release(&statement->arena);
    *statement = (Statement){0};
}

Status statement_new_layout(Statement *statement, const Type *schema, Layout *out, Error *err) {
    *out = (Layout){.count = schema->field_count, .capacity = schema->field_count};
    TRY(ARENA_ARRAY(&statement->arena, out->items, out->count, err));
    for (size_t i = 0; i < out->count; i++)
        out->items[i] = (LayoutColumn){statement_new_column(statement), schema->fields[i].type};
    return STATUS_OK;
}

static void release_snapshot(void *object) {
    Snapshot *snapshot = object;
    snapshot_release(&snapshot);
}

Status statement_take_snapshot(Statement *statement, Snapshot *snapshot, Error *err) {
    return arena_defer(&statement->arena, release_snapshot, snapshot, err);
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

/* "default", "delta", or NULL for a database that does not exist. */
static const char *database_of(Names parts) {
    if (parts.count == 1)
        return "default";
    if (parts.count > 3 || (parts.count == 3 && !name_equals(parts.items[0], "spark_catalog")))
        return NULL;
    const char *database = parts.items[parts.count - 2];
    if (name_equals(database, "default"))
        return "default";
    return name_equals(database, "delta") ? "delta" : NULL;
}

Status statement_locate_table(Statement *statement, const AstName *name, Table *out, Error *err) {
    Arena *arena = &statement->arena;
    Names parts = name->parts;
    const char *database = database_of(parts);
    const char *last = parts.items[parts.count - 1];
    if (!database)
        return error_at(name->position, err, ERR_SCHEMA_NOT_FOUND,
                        "there is no database %s; only `default` is supported so far",
                        name_quoted((Names){parts.items, parts.count - 1, 0}).text);
    *out = (Table){0};
    TRY(LIST_PUSH(arena, out->name, "spark_catalog", err));
    TRY(LIST_PUSH(arena, out->name, database, err));
    TRY(LIST_PUSH(arena, out->name, last, err));
    if (strcmp(database, "delta") == 0) {
        TRY(store_resolve(arena, last, &out->location, err));
    } else {
        CatalogEntry entry;
        TRY(catalog_find(&statement->session->catalog, arena, last, &entry, err));
        out->catalog_name = last;
        out->location = entry.location;
    }
    return STATUS_OK;
}

Status statement_find_table(Statement *statement, const AstName *name, Table *out, Error *err) {
    TRY(statement_locate_table(statement, name, out, err));
    return out->location ? statement_load_table(statement, out, err) : STATUS_OK;
}

Status statement_open_stored_table(Statement *statement, const AstName *name, Table *out,
                                   Error *err) {
    *out = (Table){0};
    if (database_of(name->parts))
        TRY(statement_find_table(statement, name, out, err));
    if (out->snapshot)
        return STATUS_OK;
    if (!out->location)
        return error_at(name->position, err, ERR_TABLE_OR_VIEW_NOT_FOUND,
                        "the table or view %s cannot be found", name_quoted(name->parts).text);
    EntryInfo info;
    TRY(store_stat(out->location, &info, err));
    if (info.kind == ENTRY_MISSING)
        return error_at(name->position, err, ERR_PATH_NOT_FOUND,
                        "there is no Delta table at %s: the path does not exist", out->location);
    return error_at(name->position, err, ERR_DELTA_MISSING_DELTA_TABLE, "%s is not a Delta table",
                    out->location);
}

Status statement_open_table(Statement *statement, const AstName *name, Table *out, Error *err) {
    if (statement_find_view(statement, name))
        return error_at(name->position, err, ERR_EXPECT_TABLE_NOT_VIEW__NO_ALTERNATIVE,
                        "this statement needs a table, but %s is a view",
                        name_quoted(name->parts).text);
    return statement_open_stored_table(statement, name, out, err);
}

View *statement_find_view(const Statement *statement, const AstName *name) {
    return name->parts.count == 1 ? session_find_view(statement->session, name->parts.items[0])
                                  : NULL;
}
