/* The functions that read and write an element of XML, with the parts of the files' reader. */
#include "expr/functions/formats.h"
#include "expr/functions/strings.h"
#include "expr/functions/support.h"
#include "formats/xml/xml_print.h"
#include "formats/xml/xml_rows.h"

typedef struct XmlState {
    Arena arena;
    FormatTable table;
    XmlOptions options;
    CellOptions cells;
    BadRecords bad;
    XmlRows *rows;
    LIST(size_t) columns; /* all but the one for corrupt records */
    VectorBuilder **builders;
    XmlStyle style;
} XmlState;

static void release_state(XmlState *state) {
    bad_records_release(&state->bad);
    arena_release(&state->arena);
}

static void free_state(void *state) {
    release_state(state);
    memory_free(&state);
}

/* The outermost element is the row, whatever its name. */
static Status read_options(XmlState *state, const Expr *call, size_t index, const Type *schema,
                           Error *err) {
    Arena *arena = &state->arena;
    FormatTable *table = &state->table;
    *table = (FormatTable){.zone = call->zone, .schema = schema};
    TRY(LIST_PUSH(arena, table->files, (LooseFile){.path = "the text"}, err));
    TRY(LIST_PUSH(arena, table->options, ((Property){"mode", "PERMISSIVE"}), err));
    TRY(read_format_options(arena, call, index, &table->options, err));
    TRY(option_zone(&table->options, &table->zone, err));
    TRY(bad_record_policy_read(arena, &table->options, schema, &table->policy, err));
    TRY(xml_options_read(&table->options, &state->options, err));
    TRY(cell_options_read(table, arena, INFER_AS_SPARK, &state->cells, err));
    state->options.row_tag = NULL;
    state->cells.has_no_ints = true;
    return STATUS_OK;
}

static Status start_reading(XmlState *state, const Expr *call, size_t index, Error *err) {
    const Type *type = call->type;
    TRY(read_options(state, call, index, type, err));
    state->bad = (BadRecords){
        .policy = &state->table.policy, .path = "the text", .arena.budget = state->arena.budget};
    for (size_t i = 0; i < type->field_count; i++)
        if (strcmp(type->fields[i].name, state->table.policy.corrupt_column) != 0)
            TRY(LIST_PUSH(&state->arena, state->columns, i, err));
    TRY(ARENA_ARRAY(&state->arena, state->builders, type->field_count, err));
    return xml_rows_create(&state->arena, type, NULL, &state->cells, &state->bad, &state->rows,
                           err);
}

static Status call_state(Call *call, bool *is_new, XmlState **out) {
    *is_new = !call->state;
    TRY(call_keep_state(call, sizeof(XmlState), free_state));
    *out = call->state;
    (*out)->arena.budget = call->budget;
    return STATUS_OK;
}

DEFINE_BUILT(from_xml) {
    Call *call = build->call;
    if (vector_is_null(call->arguments[0], build->row))
        return build_null(build);
    XmlState *state;
    bool is_new;
    TRY(call_state(call, &is_new, &state));
    if (is_new)
        TRY(start_reading(state, call->expr, call->variant, build->err));
    Slice text = vector_string(call->arguments[0], build->row);
    SCOPED(xml_records_release) XmlRecords records = {0};
    TRY(xml_records_read_text(&records, call->budget, &state->options, text, build->err));
    for (size_t i = 0; i < state->columns.count; i++)
        state->builders[i] = builder_child(build->builder, state->columns.items[i]);
    TRY(xml_rows_append(state->rows, &records, state->columns.items, state->columns.count,
                        state->builders, 0, build->err));
    for (size_t i = 0; i < call->expr->type->field_count; i++)
        if (strcmp(call->expr->type->fields[i].name, state->table.policy.corrupt_column) == 0)
            TRY(builder_append_value(builder_child(build->builder, i),
                                     state->bad.rows.count ? value_bytes(text) : VALUE_NULL,
                                     build->err));
    TRY(bad_records_end_batch(&state->bad, &(Batch){0}, build->err));
    return build_close(build);
}

static Status bind_from_xml(Binding *binding) {
    TRY(bind_record_schema(binding));
    const Type *type = binding->arguments[1]->type;
    TRY(xml_check_schema(type, binding->err));
    SCOPED(release_state) XmlState trial = {.arena.budget = binding->context->arena->budget};
    TRY(read_options(&trial, binding->call, binding->variant, type, binding->err));
    binding->call->can_fail = bad_records_fail(&trial.table.policy);
    return bind_shown(binding, 1);
}

static Status schema_of_xml(Call *call) {
    SCOPED(release_state) XmlState state = {.arena.budget = call->budget};
    SCOPED(xml_records_release) XmlRecords records = {0};
    TRY(read_options(&state, call->expr, call->variant, NULL, call->err));
    TRY(xml_records_read_text(&records, call->budget, &state.options, call->in[0].bytes,
                              call->err));
    if (records.is_broken)
        return STATUS_FAILED;
    XmlInference inference = {.table = &state.table, .arena = &state.arena, .cells = &state.cells};
    TRY(xml_inference_start(&inference, call->err));
    TRY(xml_inference_add(&inference, &records, call->err));
    TRY(xml_inference_finish(&inference, &state.options, call->err));
    TRY(call_append_schema(call, state.table.schema));
    return give_text(call);
}

static Status read_style(Arena *arena, const Expr *call, size_t index, XmlStyle *out, Error *err) {
    Properties options = {0};
    const TimeZone *zone = call->zone;
    TRY(LIST_PUSH(arena, options, ((Property){"rowTag", "ROW"}), err));
    TRY(read_format_options(arena, call, index, &options, err));
    TRY(option_zone(&options, &zone, err));
    return xml_style_read(arena, &options, zone, out, err);
}

static Status to_xml(Call *call) {
    XmlState *state;
    bool is_new;
    TRY(call_state(call, &is_new, &state));
    if (is_new)
        TRY(read_style(&state->arena, call->expr, call->variant, &state->style, call->err));
    TRY(xml_print_struct(&state->style, call->arguments[0], call->row, &call->text, call->err));
    return give_text(call);
}

static Status bind_to_xml(Binding *binding) {
    const Type *type = binding->arguments[0]->type;
    if (type->kind != TYPE_STRUCT)
        return error_set(binding->err, ERR_DATATYPE_MISMATCH__UNEXPECTED_INPUT_TYPE,
                         "to_xml needs a STRUCT, but got %s", type_name(type).text);
    TRY(xml_check_schema(type, binding->err));
    TRY(bind_format_options(binding));
    TRY(read_style(binding->context->arena, binding->call, binding->variant, &(XmlStyle){0},
                   binding->err));
    return bind_shown(binding, 1);
}

const Function XML_FUNCTIONS[] = {
    {"from_xml", "string any any?", "A struct of a given schema from an element of XML",
     .vector = from_xml, .bind = bind_from_xml, .flags = FUNCTION_SEES_NULL | FUNCTION_GIVES_NULL,
     .variant = 2},
    {"schema_of_xml", "string any? -> string", "The schema that fits an element of XML",
     schema_of_xml, .bind = bind_schema_of_record, .flags = FUNCTION_CAN_FAIL, .variant = 1},
    {"to_xml", "any any? -> string", "A struct as an element of XML", to_xml, .bind = bind_to_xml,
     .flags = FUNCTION_CAN_FAIL, .variant = 1},
    {0},
};
