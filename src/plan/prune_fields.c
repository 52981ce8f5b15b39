/* Finds the fields of structs that nothing reads, so that scans leave them undecoded. The structs
 * keep their types, and those fields read as NULL. */
#include "formats/parquet/reader.h"
#include "plan/optimiser.h"

/* Of the struct that a chain of fields leads to; NULL if it does not start at a column. */
static Status find_use(Optimiser *optimiser, const Expr *expr, FieldUse **out) {
    *out = expr->kind == EXPR_COLUMN ? &optimiser->facts[expr->column].use : NULL;
    if (expr->kind != EXPR_FIELD)
        return STATUS_OK;
    const Expr *base = expr->arguments.items[0];
    FieldUse *parent;
    TRY(find_use(optimiser, base, &parent));
    if (!parent)
        return STATUS_OK;
    if (!parent->fields)
        TRY(ARENA_ARRAY(optimiser->arena, parent->fields, base->type->field_count, optimiser->err));
    *out = &parent->fields[expr->field];
    return STATUS_OK;
}

static Status note_uses(Optimiser *optimiser, const Expr *expr) {
    FieldUse *use;
    TRY(find_use(optimiser, expr, &use));
    if (use)
        use->is_whole = true;
    for (size_t i = 0; !use && i < expr->arguments.count; i++)
        TRY(note_uses(optimiser, expr->arguments.items[i]));
    return STATUS_OK;
}

/* `uses` has an entry for each field. */
static Status hide_unread(Optimiser *optimiser, const FieldUse *uses, const Type **type) {
    Fields fields = {0};
    for (size_t i = 0; i < (*type)->field_count; i++) {
        Field field = (*type)->fields[i];
        if (!uses[i].is_whole && uses[i].fields) {
            TRY(hide_unread(optimiser, uses[i].fields, &field.type));
        } else if (!uses[i].is_whole) {
            field.stored = &UNREAD_FIELD;
            field.nullable = true;
        }
        TRY(LIST_PUSH(optimiser->arena, fields, field, optimiser->err));
    }
    return type_with_fields(optimiser->arena, *type, fields, type, optimiser->err);
}

static Status narrow_scan(Optimiser *optimiser, PlanNode *scan) {
    SCOPED(memory_free) FieldUse *uses = NULL;
    TRY(MEMORY_ARRAY(optimiser->arena->budget, uses, scan->columns.count, optimiser->err));
    bool narrows = false;
    for (size_t i = 0; i < scan->columns.count; i++) {
        uses[i] = optimiser->facts[scan->columns.items[i].id].use;
        uses[i].is_whole |= !uses[i].fields;
        narrows |= !uses[i].is_whole;
    }
    scan->read_schema = node_schema(scan);
    return narrows ? hide_unread(optimiser, uses, &scan->read_schema) : STATUS_OK;
}

static Status prune_node(Optimiser *optimiser, PlanNode *node) {
    FOR_EACH_EXPRESSION (expr, node)
        TRY(note_uses(optimiser, *expr));
    FOR_EACH (input, node->inputs)
        TRY(prune_node(optimiser, *input));
    return node->kind == NODE_TABLE || node->kind == NODE_FILES ? narrow_scan(optimiser, node)
                                                                : STATUS_OK;
}

Status prune_fields(Optimiser *optimiser, PlanNode *root, Exprs outputs) {
    FOR_EACH (output, outputs)
        TRY(note_uses(optimiser, *output));
    return prune_node(optimiser, root);
}
