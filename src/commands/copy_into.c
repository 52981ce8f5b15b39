/* COPY INTO: an INSERT from those of a location's files that the table has not taken yet. One that
 * loses a file to a concurrent load starts again, and then skips that file. */
#include <inttypes.h>

#include "base/name.h"
#include "commands/copy_into_ledger.h"
#include "commands/insert.h"
#include "formats/files/options.h"
#include "plan/ddl.h"
#include "table/sources.h"

enum { MOST_ATTEMPTS = 100, PREVIEW_ROWS = 50 };

/* One attempt. */
typedef struct Copy {
    Command *command;
    const AstCopyInto *ast;
    Arena *arena;
    bool force;
    AstStatement insert;
    Command insertion;
    Dml dml;
    FileSourceRequest *request;
    LedgerChoice choice;
} Copy;

static void copy_release(Copy *copy) {
    dml_release(&copy->dml);
}

static Status read_copy_options(Copy *copy, Error *err) {
    const Properties *options = &copy->ast->copy_options;
    FOR_EACH (option, *options)
        if (!name_is_like(option->key, "force|mergeSchema"))
            return error_set(err, ERR_INVALID_OPTIONS,
                             "COPY_OPTIONS takes force and mergeSchema, not `%s`", option->key);
    TRY(option_flag(options, "force", &copy->force, err));
    return option_flag(options, "mergeSchema", &copy->insert.evolves_schema, err);
}

/* ---- Which files ---- */

static Status add_location(Copy *copy, const char *below, Error *err) {
    const char *location;
    TRY(arena_printf(copy->arena, &location, err, "%s/%s", copy->ast->location, below));
    return LIST_PUSH(copy->arena, copy->request->locations, location, err);
}

static Status make_request(Copy *copy, Error *err) {
    const AstCopyInto *ast = copy->ast;
    TRY(ARENA_NEW(copy->arena, copy->request, err));
    FileSourceRequest *request = copy->request;
    request->infer_by_default = true;
    TRY(name_lower(copy->arena, ast->format, &request->format, err));
    /* Only Parquet files have schemas to merge: the others' is inferred from them all. */
    FOR_EACH (option, ast->format_options)
        if (!name_equals(option->key, "mergeSchema") || name_equals(ast->format, "parquet"))
            TRY(properties_set(copy->arena, &request->options, option->key, option->value, err));
    if (!ast->pattern && !ast->file_names.count)
        return LIST_PUSH(copy->arena, request->locations, ast->location, err);
    if (!properties_get(&request->options, "basePath"))
        TRY(properties_set(copy->arena, &request->options, "basePath", ast->location, err));
    FOR_EACH (name, ast->file_names)
        TRY(add_location(copy, *name, err));
    return ast->pattern ? add_location(copy, ast->pattern, err) : STATUS_OK;
}

/* That nothing has arrived yet is no error, but a source that is missing is. */
static Status list_files(Copy *copy, LooseFiles *out, Error *err) {
    Statement *statement = copy->command->statement;
    if (file_source_list(&statement->exec, copy->request, out, err) == STATUS_OK)
        return STATUS_OK;
    if (!copy->ast->pattern || err->error_class != ERR_PATH_NOT_FOUND)
        return STATUS_FAILED;
    const char *folder;
    EntryInfo info;
    *out = (LooseFiles){0};
    TRY(store_resolve(copy->arena, copy->ast->location, &folder, err));
    TRY(store_stat(copy->arena->budget, folder, &info, err));
    return info.kind == ENTRY_FOLDER ? STATUS_OK : STATUS_FAILED;
}

/* ---- Reading them by the table's types ---- */

/* The file's column of that name need not be of the table's type if the SELECT computes one. */
static bool is_computed(const AstRelation *query, const char *name) {
    for (; query; query = query->input) {
        if (query->kind != AST_PROJECT)
            continue;
        FOR_EACH (item, query->select.items)
            if ((*item)->kind == AST_ALIAS && (*item)->name && name_equals((*item)->name, name))
                return true;
    }
    return false;
}

static Status add_hint(Arena *arena, const char *name, const Type *type, Bytes *hints, Error *err) {
    TRY(bytes_append_text(hints, hints->size ? ", " : "", err));
    TRY(name_print(name, hints, err));
    TRY(bytes_append_byte(hints, ' ', err));
    return ddl_type(arena, type, hints, err);
}

static Status hint_types(Copy *copy, Error *err) {
    const AstRelation *query = copy->command->ast->query;
    const Type *schema = copy->dml.schema;
    Names listed = copy->ast->columns;
    Properties *options = &copy->request->options;
    if (properties_get(options, "schemaHints"))
        return STATUS_OK;
    SCOPED(bytes_release) Bytes hints = {.budget = copy->arena->budget};
    for (size_t i = 0; i < schema->field_count; i++)
        if (!is_computed(query, schema->fields[i].name))
            TRY(add_hint(copy->arena, schema->fields[i].name, schema->fields[i].type, &hints, err));
    bool is_positional = !copy->insert.insert.by_name && query == copy->ast->files;
    for (size_t i = 0; is_positional && i < (listed.count ? listed.count : schema->field_count);
         i++) {
        const char *name;
        size_t position = i, taken;
        TRY(arena_printf(copy->arena, &name, err, "_c%zu", i));
        if ((!listed.count || type_find_field(schema, listed.items[i], &position)) &&
            !type_find_field(schema, name, &taken))
            TRY(add_hint(copy->arena, name, schema->fields[position].type, &hints, err));
    }
    return hints.size ? properties_set(copy->arena, options, "schemaHints", bytes_text(&hints), err)
                      : STATUS_OK;
}

static bool drops_digits(const Type *own, const Type *table) {
    bool is_fixed = type_is_integer(table) || table->kind == TYPE_DECIMAL;
    if (own->kind == TYPE_DECIMAL)
        return is_fixed && own->scale > (table->kind == TYPE_DECIMAL ? table->scale : 0);
    if (table->kind == TYPE_DATE)
        return type_is_timestamp(own);
    return is_fixed && type_is_float(own);
}

/* Parquet has its own types, and INSERT would round them to the table's without a word. */
static Status check_types(Copy *copy, Error *err) {
    FileSource *source;
    TRY(file_source_open(&copy->command->statement->exec, copy->request, &source, err));
    const Type *data = file_source_schema(source), *table = copy->dml.schema;
    for (size_t i = 0, position; i < data->field_count; i++) {
        const Field *field = &data->fields[i];
        if (type_find_field(table, field->name, &position) &&
            drops_digits(field->type, table->fields[position].type) &&
            !is_computed(copy->command->ast->query, field->name))
            return error_set(err, ERR_DELTA_FAILED_TO_MERGE_FIELDS,
                             "the column `%s` is %s in the files, which the table's %s would "
                             "round; to allow that, SELECT it with CAST and AS",
                             field->name, type_name(field->type).text,
                             type_name(table->fields[position].type).text);
    }
    return STATUS_OK;
}

/* ---- Loading ---- */

static Status limit_rows(Arena *arena, int64_t count, AstRelation **query, Error *err) {
    AstRelation *limit;
    AstExpr *literal;
    const char *digits;
    TRY(ARENA_NEW(arena, limit, err));
    TRY(ARENA_NEW(arena, literal, err));
    TRY(arena_printf(arena, &digits, err, "%" PRId64, MIN(count, INT32_MAX)));
    *literal = (AstExpr){.kind = AST_LITERAL,
                         .depth = 1,
                         .text = slice_of(digits),
                         .literal = LITERAL_INTEGER,
                         .value = slice_of(digits)};
    *limit = (AstRelation){.kind = AST_LIMIT,
                           .depth = (uint16_t)((*query)->depth + 1),
                           .position = (*query)->position,
                           .input = *query,
                           .limit.count = literal};
    *query = limit;
    return STATUS_OK;
}

static Status write_rows(Copy *copy, int64_t *row_count, Error *err) {
    LooseFiles *files;
    TRY(ARENA_NEW(copy->arena, files, err));
    *files = copy->choice.files;
    copy->request->files = files;
    copy->ast->files->copied = copy->request;
    TRY(name_equals(copy->ast->format, "parquet") ? check_types(copy, err) : hint_types(copy, err));
    if (copy->ast->validates && copy->ast->validated_rows >= 0)
        TRY(limit_rows(copy->arena, copy->ast->validated_rows, &copy->insert.query, err));
    if (insert_rows(&copy->dml, true, row_count, err) == STATUS_OK)
        return STATUS_OK;
    if (err->error_class != ERR_DELTA_METADATA_MISMATCH || !copy->insert.insert.by_name)
        return STATUS_FAILED;
    return error_prefix(err, "COPY INTO matches columns by name, unless it says BY POSITION, and "
                             "adds new ones only with COPY_OPTIONS ('mergeSchema' = 'true')");
}

/* The rows passed every check. They are not committed, so their files go with the transaction. */
static Status return_preview(Copy *copy, Error *err) {
    AstStatement preview = {.kind = AST_QUERY, .query = copy->insert.query};
    TRY(limit_rows(copy->arena, PREVIEW_ROWS, &preview.query, err));
    Command query = {.statement = copy->command->statement, .ast = &preview};
    TRY(command_query(&query, err));
    copy->command->schema = query.schema;
    copy->command->rows = query.rows;
    return STATUS_OK;
}

static void warn_of_changes(const Copy *copy) {
    Session *session = copy->command->statement->session;
    if (!copy->choice.changed)
        return;
    session->has_warning = true;
    error_format(&session->warning, ERR_DELTA_SOURCE_TABLE_IGNORE_CHANGES,
                 "COPY INTO skipped %" PRId64 " file(s) that changed after they were loaded, such "
                 "as %s; COPY_OPTIONS ('force' = 'true') loads a file again",
                 copy->choice.changed, copy->choice.changed_path);
}

static Status begin(Copy *copy, Error *err) {
    const AstStatement *given = copy->command->ast;
    copy->insert =
        (AstStatement){.kind = AST_INSERT,
                       .position = given->position,
                       .name = given->name,
                       .query = given->query,
                       .insert = {.by_name = !given->copy.by_position && !given->copy.columns.count,
                                  .columns = given->copy.columns}};
    copy->insertion = (Command){.statement = copy->command->statement, .ast = &copy->insert};
    TRY(read_copy_options(copy, err));
    TRY(make_request(copy, err));
    return dml_begin(&copy->insertion, &copy->dml, err);
}

static Status attempt(Command *command, Error *err) {
    SCOPED(copy_release)
    Copy copy = {
        .command = command, .ast = &command->ast->copy, .arena = &command->statement->arena};
    Target *target = &copy.dml.target;
    LooseFiles listed = {0};
    int64_t row_count = 0;
    TRY(begin(&copy, err));
    if (!target->already_applied)
        TRY(list_files(&copy, &listed, err));
    TRY(ledger_claim(target, listed, copy.force, &copy.choice, err));
    warn_of_changes(&copy);
    int64_t file_count = (int64_t)copy.choice.files.count;
    if (file_count)
        TRY(write_rows(&copy, &row_count, err));
    if (file_count && copy.ast->validates)
        return return_preview(&copy, err);

    static const char *const NAMES[] = {"num_affected_rows", "num_inserted_rows",
                                        "num_loaded_files", "num_skipped_files"};
    const int64_t counts[] = {row_count, row_count, file_count, copy.choice.skipped};
    TRY(command_return_counts(command, NAMES, counts, COUNT_OF(NAMES), err));
    if (!file_count)
        return STATUS_OK;
    target->must_commit = true;
    TRY(target_metric(target, "numSourceFiles", file_count, err));
    return target_commit(target, "COPY INTO", err);
}

Status command_copy_into(Command *command, Error *err) {
    Statement *statement = command->statement;
    for (int attempts = 1; attempt(command, err) != STATUS_OK; attempts++) {
        if (attempts == MOST_ATTEMPTS || (err->error_class != ERR_DELTA_CONCURRENT_TRANSACTION &&
                                          err->error_class != ERR_DELTA_METADATA_CHANGED))
            return STATUS_FAILED;
        transaction_destroy(&statement->transaction);
        statement->tables.count = 0;
    }
    return STATUS_OK;
}
