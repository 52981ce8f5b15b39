/* Rebuilds structs, arrays and maps by running Expr.members over their children. Only the children
 * of selected rows that are not NULL are seen. */
#include "column/batch.h"
#include "expr/node.h"

/* Lists the elements of `rows` one after another, and points the result's entries at them. */
static Status list_elements(const Vector *lists, Selection rows, Vector *result,
                            RowBuffer *elements, uint32_t *count, Error *err) {
    uint64_t total = 0;
    FOR_EACH_ROW (row, rows)
        total += VECTOR_AT(lists, ListEntry, row).length;
    if (total >= ROW_NONE)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a batch holds too many array elements");
    TRY(row_buffer_reserve(result->budget, elements, total, err));
    uint32_t next = 0;
    FOR_EACH_ROW (row, rows) {
        ListEntry entry = VECTOR_AT(lists, ListEntry, row);
        ((ListEntry *)result->values)[row] = (ListEntry){next, entry.length};
        for (uint32_t i = 0; i < entry.length; i++)
            elements->rows[next++] = entry.offset + i;
    }
    *count = next;
    return STATUS_OK;
}

static Status open_children(Node *node, const Vector *nested, Selection rows, Vector *result,
                            Batch *children, Error *err) {
    size_t count = nested->type->field_count;
    if (nested->type->kind == TYPE_STRUCT) {
        TRY(batch_init(node->budget, count, nested->count, children, err));
        children->selection = rows;
        for (size_t i = 0; i < count; i++)
            TRY(vector_field(node->budget, nested, i, &children->columns[i], err));
        return STATUS_OK;
    }
    SCOPED(row_buffer_release) RowBuffer elements = {0};
    uint32_t total;
    TRY(list_elements(nested, rows, result, &elements, &total, err));
    TRY(batch_init(node->budget, count, total, children, err));
    for (size_t i = 0; i < count; i++)
        TRY(vector_gather(node->budget, nested->children[i], (Selection){elements.rows, total},
                          &children->columns[i], err));
    return STATUS_OK;
}

Status run_members(Node *node, const Vector *nested, Selection rows, Vector **out, Error *err) {
    const Type *type = node->expr->type;
    SCOPED(vector_release) Vector *result = NULL;
    TRY(vector_create(node->budget, type, nested->count, &result, err));
    if (nested->nulls) {
        TRY(vector_add_nulls(result, err));
        for (uint32_t row = 0; row < nested->count; row++)
            result->nulls[row] = vector_is_null(nested, row);
    }
    TRY(row_buffer_reserve(node->budget, &node->remaining, rows.count, err));
    rows = select_not_null(nested, rows, node->remaining.rows);

    SCOPED(batch_release) Batch children = {0};
    TRY(open_children(node, nested, rows, result, &children, err));
    Input input = {.columns = children.columns, .row_count = children.row_count};
    for (size_t i = 0; i < type->field_count; i++)
        TRY(node_run(node->members[i], &input, children.selection, &result->children[i], err));
    *out = TAKE(result);
    return STATUS_OK;
}
