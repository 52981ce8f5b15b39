/* Each function takes a table's name as a string, and then versions. All but table_unshared_rows
 * make their rows while they are bound. */
#include "plan/bind_inspection.h"

#include "column/builder.h"
#include "column/text.h"
#include "delta/history.h"
#include "delta/listing.h"
#include "delta/schema.h"
#include "delta/skipping.h"
#include "plan/ddl.h"
#include "syntax/parser.h"

typedef struct Inspection {
    Binder *binder;
    const char *name;
    AstExprs arguments;
    AstRelation table; /* at the first version, if one is given */
    LIST(Value) cells; /* row after row */
    uint32_t row_count;
} Inspection;

/* ---- Rows as a plan ---- */

static StatusCode scan_batch(void *state, const ExecContext *context, Layout layout, Operator **out,
                             Error *err) {
    SCOPED(batch_release) Batch batch = {0};
    TRY(batch_share(context->runtime->budget, state, &batch, err));
    return exec_rows(context, layout, &batch, out, err);
}

static void release_batch(void *batch) {
    batch_release(batch);
}

/* The caller fills `*rows`. */
static Status plan_batch(Inspection *inspection, const Type *schema, Batch **rows, Plan *out) {
    Binder *binder = inspection->binder;
    DataFrame *frame;
    TRY(ARENA_NEW(binder->arena, frame, binder->err));
    TRY(ARENA_NEW(binder->arena, *rows, binder->err));
    TRY(arena_defer(binder->arena, release_batch, *rows, binder->err));
    *frame = (DataFrame){.schema = schema, .source = {.state = *rows, .scan = scan_batch}};
    TRY(plan_start(binder, NODE_FRAME, schema->fields, schema->field_count, (Names){0}, out));
    out->root->frame = frame;
    out->root->view_name = inspection->name;
    return STATUS_OK;
}

typedef struct Heading {
    const char *name;
    TypeKind kind;
} Heading;

static Status plan_cells(Inspection *inspection, const Heading *headings, size_t width, Plan *out) {
    Arena *arena = inspection->binder->arena;
    Error *err = inspection->binder->err;
    Field *fields;
    const Type *schema;
    Batch *rows;
    TRY(ARENA_ARRAY(arena, fields, width, err));
    for (size_t i = 0; i < width; i++)
        fields[i] = (Field){
            .name = headings[i].name, .type = type_simple(headings[i].kind), .nullable = true};
    TRY(type_struct(arena, fields, width, &schema, err));
    TRY(plan_batch(inspection, schema, &rows, out));
    TRY(batch_init(arena->budget, width, inspection->row_count, rows, err));
    for (size_t column = 0; column < width; column++) {
        SCOPED(builder_destroy) VectorBuilder *builder = NULL;
        TRY(builder_create(arena->budget, fields[column].type, &builder, err));
        for (size_t i = column; i < inspection->cells.count; i += width)
            TRY(builder_append_value(builder, inspection->cells.items[i], err));
        TRY(builder_finish(builder, &rows->columns[column], err));
    }
    return STATUS_OK;
}

static Status add_row(Inspection *inspection, const Value *cells, size_t width) {
    inspection->row_count++;
    for (size_t i = 0; i < width; i++)
        TRY(LIST_PUSH(inspection->binder->arena, inspection->cells, cells[i],
                      inspection->binder->err));
    return STATUS_OK;
}

static Value text_or_null(const char *text) {
    return text ? value_bytes(slice_of(text)) : VALUE_NULL;
}

static Status open_table(Inspection *inspection, Table *out) {
    return bind_table_version(inspection->binder->statement, &inspection->table, out,
                              inspection->binder->err);
}

/* ---- table_columns ---- */

static Status add_column(Inspection *inspection, const Field *field, bool is_partition) {
    Arena *arena = inspection->binder->arena;
    Error *err = inspection->binder->err;
    SCOPED(bytes_release) Bytes text = {.budget = arena->budget};
    const char *type, *comment;
    TRY(ddl_type(arena, field->type, &text, err));
    TRY(arena_text(arena, bytes_slice(&text), &type, err));
    TRY(field_get(arena, field, FIELD_COMMENT, &comment, err));
    const Value row[] = {text_or_null(field->name), text_or_null(type),
                         value_integer(field->nullable), value_integer(is_partition),
                         text_or_null(comment)};
    return add_row(inspection, row, COUNT_OF(row));
}

static Status bind_columns(Inspection *inspection, Plan *out) {
    static const Heading HEADINGS[] = {{"name", TYPE_STRING},
                                       {"type", TYPE_STRING},
                                       {"nullable", TYPE_BOOLEAN},
                                       {"partition", TYPE_BOOLEAN},
                                       {"comment", TYPE_STRING}};
    Plan table;
    TRY(bind_table(inspection->binder, &inspection->table, &table));
    for (size_t i = 0; i < table.columns.count; i++)
        TRY(add_column(inspection, &table.columns.items[i].field,
                       table.root->kind == NODE_TABLE &&
                           is_partition_column(snapshot_metadata(table.root->table.snapshot), i)));
    return plan_cells(inspection, HEADINGS, COUNT_OF(HEADINGS), out);
}

/* ---- table_files, table_unshared_rows ---- */

static Status select_files(Binder *binder, Snapshot *snapshot, FileSelection *out) {
    Layout layout;
    TRY(statement_new_layout(binder->statement, snapshot_metadata(snapshot)->schema, &layout,
                             binder->err));
    FileQuery query = {.layout = &layout, .zone = binder->expressions->zone};
    *out = (FileSelection){0};
    return snapshot_select_files(snapshot, &query, binder->arena, out, binder->err);
}

/* As "day=2026-01-31/shop=7"; NULL without partitioning. */
static Status describe_partition(Binder *binder, const Metadata *metadata, const DataFile *file,
                                 const char **out) {
    SCOPED(bytes_release) Bytes text = {.budget = binder->arena->budget};
    *out = NULL;
    for (size_t i = 0; i < metadata->partition_columns.count; i++) {
        const Field *field = &metadata->schema->fields[metadata->partition_columns.items[i]];
        TRY(bytes_printf(&text, binder->err, "%s%s=", i ? "/" : "", field->name));
        if (!file->partition_values[i].is_null)
            TRY(text_print(field->type, file->partition_values[i], binder->expressions->zone, &text,
                           binder->err));
    }
    return text.size ? arena_text(binder->arena, bytes_slice(&text), out, binder->err) : STATUS_OK;
}

static Status bind_files(Inspection *inspection, Plan *out) {
    static const Heading HEADINGS[] = {{"path", TYPE_STRING},
                                       {"partition", TYPE_STRING},
                                       {"size_bytes", TYPE_LONG},
                                       {"num_rows", TYPE_LONG},
                                       {"num_deleted_rows", TYPE_LONG}};
    Table table;
    FileSelection selection;
    TRY(open_table(inspection, &table));
    TRY(select_files(inspection->binder, table.snapshot, &selection));
    FOR_EACH (file, selection.files) {
        const char *partition;
        TRY(describe_partition(inspection->binder, snapshot_metadata(table.snapshot), file,
                               &partition));
        const Value row[] = {
            text_or_null(file->location), text_or_null(partition), value_integer(file->size_bytes),
            file->row_count < 0 ? VALUE_NULL : value_integer(data_file_live_rows(file)),
            value_integer(file->vector ? file->vector->cardinality : 0)};
        TRY(add_row(inspection, row, COUNT_OF(row)));
    }
    return plan_cells(inspection, HEADINGS, COUNT_OF(HEADINGS), out);
}

/* A file with another deletion vector is another file. */
static Slice identity_of(const DataFile *file) {
    return file->vector ? file->vector->identity.text : slice_of(file->path);
}

static Status drop_shared_files(Binder *binder, Snapshot *other, FileSelection *own) {
    FileSelection others;
    SCOPED(key_set_release) KeySet shared = {.budget = binder->arena->budget};
    bool is_new;
    TRY(select_files(binder, other, &others));
    FOR_EACH (file, others.files)
        TRY(key_set_add_text(&shared, binder->arena, identity_of(file), &is_new, binder->err));
    size_t kept = 0;
    FOR_EACH (file, own->files) {
        Key key = key_of(identity_of(file));
        if (!key_set_contains(&shared, &key))
            own->files.items[kept++] = *file;
    }
    own->files.count = kept;
    return STATUS_OK;
}

/* Under other columns, or other stored names for them, the same file holds other rows. */
static Status reads_alike(Arena *arena, const Metadata *a, const Metadata *b, bool *out,
                          Error *err) {
    SCOPED(bytes_release) Bytes first = {.budget = arena->budget};
    SCOPED(bytes_release) Bytes second = {.budget = arena->budget};
    TRY(schema_to_json(a->schema, &first, err));
    TRY(schema_to_json(b->schema, &second, err));
    *out = slice_equals(bytes_slice(&first), bytes_slice(&second));
    return STATUS_OK;
}

static Status bind_unshared_rows(Inspection *inspection, Plan *out) {
    Binder *binder = inspection->binder;
    Table table, other;
    TRY(open_table(inspection, &table));
    inspection->table.table.version = inspection->arguments.items[2];
    TRY(open_table(inspection, &other));
    const Metadata *metadata = snapshot_metadata(table.snapshot);
    FileSelection *selection;
    FileSource *source;
    bool alike;
    TRY(ARENA_NEW(binder->arena, selection, binder->err));
    TRY(select_files(binder, table.snapshot, selection));
    TRY(reads_alike(binder->arena, metadata, snapshot_metadata(other.snapshot), &alike,
                    binder->err));
    if (alike)
        TRY(drop_shared_files(binder, other.snapshot, selection));
    const Type *schema = metadata->schema;
    TRY(file_source_of_files(binder->arena, schema, metadata->partition_columns, selection, &source,
                             binder->err));
    TRY(plan_start(binder, NODE_FILES, schema->fields, schema->field_count, (Names){0}, out));
    out->root->source = source;
    out->root->location = table.location;
    return STATUS_OK;
}

/* ---- table_history, table_log ---- */

static Status bind_history(Inspection *inspection, Plan *out) {
    Table table;
    Batch *rows;
    TRY(open_table(inspection, &table));
    TRY(plan_batch(inspection, history_schema(), &rows, out));
    return snapshot_history(table.snapshot, -1, rows, inspection->binder->err);
}

static Status add_log_entry(Inspection *inspection, int64_t version, const char *kind) {
    const Value row[] = {value_integer(version), text_or_null(kind)};
    return add_row(inspection, row, COUNT_OF(row));
}

static Status bind_log(Inspection *inspection, Plan *out) {
    static const Heading HEADINGS[] = {{"version", TYPE_LONG}, {"kind", TYPE_STRING}};
    Table table;
    Listing listing = {0};
    TRY(open_table(inspection, &table));
    TRY(listing_read(inspection->binder->arena, table.location, 0, &listing,
                     inspection->binder->err));
    FOR_EACH (version, listing.commits)
        TRY(add_log_entry(inspection, *version, "commit"));
    FOR_EACH (checkpoint, listing.checkpoints)
        TRY(add_log_entry(inspection, checkpoint->version, "checkpoint"));
    FOR_EACH (range, listing.compactions)
        TRY(add_log_entry(inspection, range->last, "compaction"));
    return plan_cells(inspection, HEADINGS, COUNT_OF(HEADINGS), out);
}

/* ---- The functions ---- */

typedef struct InspectionFunction {
    const char *name, *takes;
    size_t least_arguments, most_arguments;
    StatusCode (*bind)(Inspection *inspection, Plan *out);
} InspectionFunction;

static const InspectionFunction FUNCTIONS[] = {
    {"table_columns", "a table and perhaps a version", 1, 2, bind_columns},
    {"table_files", "a table and perhaps a version", 1, 2, bind_files},
    {"table_unshared_rows", "a table and two versions", 3, 3, bind_unshared_rows},
    {"table_history", "a table", 1, 1, bind_history},
    {"table_log", "a table", 1, 1, bind_log},
};

static const InspectionFunction *find_function(const char *name) {
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        if (name_equals(name, FUNCTIONS[i].name))
            return &FUNCTIONS[i];
    return NULL;
}

bool is_inspection(const char *name) {
    return find_function(name) != NULL;
}

Status bind_inspection(Binder *binder, const char *name, AstExprs arguments, Plan *out) {
    const InspectionFunction *function = find_function(name);
    if (arguments.count < function->least_arguments || arguments.count > function->most_arguments)
        return error_set(binder->err, ERR_WRONG_NUM_ARGS__WITHOUT_SUGGESTION,
                         "%s takes %s, but has %zu arguments", function->name, function->takes,
                         arguments.count);
    const AstExpr *first = arguments.items[0];
    Expr *text;
    TRY(bind_constant(binder, first, &text));
    if (text->type->kind != TYPE_STRING || text->kind != EXPR_LITERAL || text->literal.is_null)
        return error_at(first->position, binder->err, ERR_UNEXPECTED_INPUT_TYPE,
                        "%s needs the table's name as a string", function->name);
    Inspection inspection = {
        .binder = binder,
        .name = function->name,
        .arguments = arguments,
        .table = {.kind = AST_TABLE,
                  .position = first->position,
                  .table = {.name.position = first->position,
                            .version = arguments.count > 1 ? arguments.items[1] : NULL}}};
    TRY(parse_table_name(binder->arena, text->literal.bytes, &inspection.table.table.name.parts,
                         binder->err));
    return function->bind(&inspection, out);
}
