/* The functions that read and write a record of CSV, through the files' reader and writer. */
#include "expr/functions/formats.h"
#include "expr/functions/strings.h"
#include "expr/functions/support.h"
#include "formats/csv/csv_print.h"
#include "formats/csv/csv_reader.h"
#include "formats/files/options.h"

typedef struct CsvState {
    Arena arena;
    Runtime runtime;
    FormatTable table;
    BadRecords bad;
    FormatScan scan;
    void *reader;
    size_t corrupt_field; /* SIZE_MAX for none */
    CsvStyle style;
} CsvState;

static void release_csv(void *pointer) {
    CsvState *state = pointer;
    bad_records_release(&state->bad);
    arena_release(&state->arena);
    memory_free(&state);
}

/* The text is one record, line ends and all. Of two options with one name, the last counts. */
static Status start_table(CsvState *state, const Expr *call, size_t index, const Type *schema,
                          Error *err) {
    static const Property FIXED[] = {
        {"header", "false"}, {"inferSchema", "true"}, {"multiLine", "true"}, {"lineSep", "\x1e"}};
    Arena *arena = &state->arena;
    FormatTable *table = &state->table;
    state->runtime = (Runtime){.budget = arena->budget, .batch_rows = 1};
    *table = (FormatTable){.runtime = &state->runtime, .zone = call->zone};
    TRY(LIST_PUSH(arena, table->options, ((Property){"mode", "PERMISSIVE"}), err));
    TRY(read_format_options(arena, call, index, &table->options, err));
    for (size_t i = 0; i < COUNT_OF(FIXED); i++)
        TRY(LIST_PUSH(arena, table->options, FIXED[i], err));
    TRY(option_zone(&table->options, &table->zone, err));
    return bad_record_policy_read(arena, &table->options, schema, &table->policy, err);
}

static Status start_reading(CsvState *state, const Expr *call, size_t index, Error *err) {
    Arena *arena = &state->arena;
    const Type *type = call->type;
    Fields fields = {0};
    LIST(size_t) columns = {0};
    TRY(start_table(state, call, index, type, err));
    state->corrupt_field = SIZE_MAX;
    for (size_t i = 0; i < type->field_count; i++) {
        if (strcmp(type->fields[i].name, state->table.policy.corrupt_column) == 0) {
            state->corrupt_field = i;
            continue;
        }
        TRY(LIST_PUSH(arena, columns, fields.count, err));
        TRY(LIST_PUSH(arena, fields, type->fields[i], err));
    }
    TRY(type_struct(arena, fields.items, fields.count, &state->table.schema, err));
    TRY(CSV_FORMAT.open(&state->table, arena, err));
    state->bad = (BadRecords){.policy = &state->table.policy, .arena.budget = arena->budget};
    state->scan =
        (FormatScan){&state->table, {0, 0, UINT64_MAX}, columns.items, columns.count, &state->bad};
    return arena_allocate(arena, 1, CSV_FORMAT.reader_bytes, &state->reader, err);
}

/* `*out` stays zeroed for a blank text. */
static Status read_record(CsvState *state, Slice text, Batch *out, Error *err) {
    state->table.text = text;
    StatusCode status = CSV_FORMAT.start(state->reader, &state->scan, err);
    if (status == STATUS_OK)
        status = CSV_FORMAT.next(state->reader, out, err);
    CSV_FORMAT.release(state->reader);
    return status;
}

DEFINE_BUILT(from_csv) {
    Call *call = build->call;
    if (vector_is_null(call->arguments[0], build->row))
        return build_null(build);
    bool is_new = !call->state;
    TRY(call_keep_state(call, sizeof(CsvState), release_csv));
    CsvState *state = call->state;
    state->arena.budget = call->budget;
    if (is_new)
        TRY(start_reading(state, call->expr, call->variant, build->err));
    Slice text = vector_string(call->arguments[0], build->row);
    SCOPED(batch_release) Batch row = {0};
    TRY(read_record(state, text, &row, build->err));
    for (size_t i = 0; i < call->expr->type->field_count; i++) {
        VectorBuilder *field = builder_child(build->builder, i);
        Value value = VALUE_NULL;
        if (i == state->corrupt_field && state->bad.rows.count)
            value = value_bytes(text);
        else if (i != state->corrupt_field && row.row_count)
            value = vector_get(row.columns[i - (i > state->corrupt_field)], 0);
        TRY(builder_append_value(field, value, build->err));
    }
    TRY(bad_records_end_batch(&state->bad, &row, build->err));
    return build_close(build);
}

static Status bind_from_csv(Binding *binding) {
    TRY(bind_record_schema(binding));
    CsvState trial = {.arena.budget = binding->context->arena->budget};
    StatusCode status = start_reading(&trial, binding->call, binding->variant, binding->err);
    binding->call->can_fail = bad_records_fail(&trial.table.policy);
    arena_release(&trial.arena);
    return status == STATUS_OK ? bind_shown(binding, 1) : status;
}

static Status infer_schema(Call *call, CsvState *state) {
    TRY(start_table(state, call->expr, call->variant, NULL, call->err));
    state->table.text = call->in[0].bytes;
    TRY(LIST_PUSH(&state->arena, state->table.files, (LooseFile){.path = "the text"}, call->err));
    TRY(CSV_FORMAT.open(&state->table, &state->arena, call->err));
    return call_append_schema(call, state->table.schema);
}

static Status schema_of_csv(Call *call) {
    CsvState state = {.arena.budget = call->budget};
    StatusCode status = infer_schema(call, &state);
    arena_release(&state.arena);
    return status == STATUS_OK ? give_text(call) : status;
}

static Status read_style(Arena *arena, const Expr *call, size_t index, CsvStyle *out, Error *err) {
    Properties options = {0};
    TRY(read_format_options(arena, call, index, &options, err));
    return csv_spark_style(arena, &options, call->zone, out, err);
}

static Status to_csv(Call *call) {
    bool is_new = !call->state;
    TRY(call_keep_state(call, sizeof(CsvState), release_csv));
    CsvState *state = call->state;
    state->arena.budget = call->budget;
    if (is_new)
        TRY(read_style(&state->arena, call->expr, call->variant, &state->style, call->err));
    const Vector *rows = call->arguments[0];
    TRY(csv_print_row(&state->style, rows->children, rows->type->field_count,
                      vector_slot(rows, call->row), &call->text, call->err));
    return give_text(call);
}

static Status bind_to_csv(Binding *binding) {
    const Type *type = binding->arguments[0]->type;
    if (type->kind != TYPE_STRUCT)
        return error_set(binding->err, ERR_DATATYPE_MISMATCH__UNSUPPORTED_INPUT_TYPE,
                         "to_csv needs a STRUCT, but got %s", type_name(type).text);
    TRY(bind_format_options(binding));
    TRY(read_style(binding->context->arena, binding->call, binding->variant, &(CsvStyle){0},
                   binding->err));
    return bind_shown(binding, 1);
}

const Function CSV_FUNCTIONS[] = {
    {"from_csv", "string any any?", "A struct of a given schema from a record of CSV",
     .vector = from_csv, .bind = bind_from_csv, .flags = FUNCTION_SEES_NULL | FUNCTION_GIVES_NULL,
     .variant = 2},
    {"schema_of_csv", "string any? -> string", "The schema that fits a record of CSV",
     schema_of_csv, .bind = bind_schema_of_record, .flags = FUNCTION_CAN_FAIL, .variant = 1},
    {"to_csv", "any any? -> string", "A struct as a record of CSV", to_csv, .bind = bind_to_csv,
     .variant = 1},
    {0},
};
