/* AND, OR, CASE and COALESCE: each child sees only the rows that those before it left undecided,
 * so it cannot raise on a row that does not need it. */
#include "column/builder.h"
#include "expr/node.h"

Status run_connective(Node *node, const Input *input, Selection rows, Vector **out, Error *err) {
    uint8_t decisive = node->expr->kind == EXPR_OR;
    SCOPED(vector_release) Vector *result = NULL;
    TRY(vector_create_unset(node->budget, node->expr->type, input->row_count, &result, err));
    TRY(row_buffer_reserve(node->budget, &node->remaining, rows.count, err));
    uint8_t *values = result->values;
    uint32_t *undecided = node->remaining.rows;
    memset(values, !decisive, input->row_count);
    for (size_t i = 0; i < node->child_count && rows.count; i++) {
        SCOPED(vector_release) Vector *term = NULL;
        TRY(node_run(node->children[i], input, rows, &term, err));
        if (term->nulls)
            TRY(vector_add_nulls(result, err));
        uint8_t *nulls = result->nulls;
        uint32_t count = 0;
        FOR_EACH_ROW (row, rows) {
            bool is_null = vector_is_null(term, row);
            bool decides = !is_null & (VECTOR_AT(term, uint8_t, row) == decisive);
            values[row] ^= decides;
            if (nulls)
                nulls[row] = (nulls[row] | is_null) & !decides;
            undecided[count] = row;
            count += !decides;
        }
        rows = (Selection){undecided, count};
    }
    *out = TAKE(result);
    return STATUS_OK;
}

Status filter_and(Node *node, const Input *input, Selection rows, Selection *out, Error *err) {
    for (size_t i = 0; i < node->child_count && rows.count; i++)
        TRY(node_filter(node->children[i], input, rows, &rows, err));
    *out = rows;
    return STATUS_OK;
}

Status filter_or(Node *node, const Input *input, Selection rows, Selection *out, Error *err) {
    TRY(row_buffer_reserve(node->budget, &node->remaining, rows.count, err));
    Selection remaining = rows;
    for (size_t i = 0; i < node->child_count && remaining.count; i++) {
        Selection passed;
        TRY(node_filter(node->children[i], input, remaining, &passed, err));
        remaining = select_rest(remaining, passed, node->remaining.rows);
    }
    *out = select_rest(rows, remaining, node->selected.rows);
    return STATUS_OK;
}

/* Puts one result together from the branches' values. */
typedef struct Assembly {
    Budget *budget;
    const Type *type;
    uint32_t row_count;
    uint32_t wanted; /* how many rows the branches will give in all */
    Vector *result;
    /* Nested values are appended, and picked in the end. */
    VectorBuilder *builder;
    uint32_t *positions;
} Assembly;

static Assembly assembly_start(const Node *node, const Input *input, Selection rows) {
    return (Assembly){.budget = node->budget,
                      .type = node->expr->type,
                      .row_count = input->row_count,
                      .wanted = rows.count};
}

static void assembly_release(Assembly *assembly) {
    vector_release(&assembly->result);
    builder_destroy(&assembly->builder);
    memory_free(&assembly->positions);
}

static Status add_nested(Assembly *assembly, const Vector *values, Selection rows, Error *err) {
    if (!assembly->builder) {
        TRY(builder_create(assembly->budget, assembly->type, &assembly->builder, err));
        TRY(MEMORY_ZEROED(assembly->budget, assembly->positions, assembly->row_count, err));
    }
    uint32_t next = builder_count(assembly->builder);
    FOR_EACH_ROW (row, rows)
        assembly->positions[row] = next++;
    return builder_append(assembly->builder, values, rows, err);
}

static Status assembly_add(Assembly *assembly, const Vector *values, Selection rows, Error *err) {
    if (!rows.count)
        return STATUS_OK;
    if (rows.count == assembly->wanted) {
        assembly->result = vector_retain(values);
        return STATUS_OK;
    }
    if (type_is_nested(assembly->type))
        return add_nested(assembly, values, rows, err);
    if (!assembly->result)
        TRY(vector_create(assembly->budget, assembly->type, assembly->row_count, &assembly->result,
                          err));
    Vector *result = assembly->result;
    values_copy(values, rows, result);
    if (values->nulls) {
        TRY(vector_add_nulls(result, err));
        FOR_EACH_ROW (row, rows)
            result->nulls[row] = vector_is_null(values, row);
    }
    return assembly->type->physical == PHYSICAL_STRING ? vector_keep_vector(result, values, err)
                                                       : STATUS_OK;
}

static Status assembly_run(Assembly *assembly, Node *node, const Input *input, Selection rows,
                           Error *err) {
    SCOPED(vector_release) Vector *values = NULL;
    if (rows.count)
        TRY(node_run(node, input, rows, &values, err));
    return assembly_add(assembly, values, rows, err);
}

static Status assembly_finish(Assembly *assembly, Vector **out, Error *err) {
    if (!assembly->builder) {
        *out = TAKE(assembly->result);
        return STATUS_OK;
    }
    TRY(builder_finish(assembly->builder, &assembly->result, err));
    return vector_take(assembly->budget, assembly->result,
                       (Selection){assembly->positions, assembly->row_count}, out, err);
}

Status run_case(Node *node, const Input *input, Selection rows, Vector **out, Error *err) {
    SCOPED(assembly_release) Assembly assembly = assembly_start(node, input, rows);
    TRY(row_buffer_reserve(node->budget, &node->remaining, rows.count, err));
    size_t last = node->child_count - 1;
    for (size_t i = 0; i < last && rows.count; i += 2) {
        Selection taken;
        TRY(node_filter(node->children[i], input, rows, &taken, err));
        TRY(assembly_run(&assembly, node->children[i + 1], input, taken, err));
        rows = select_rest(rows, taken, node->remaining.rows);
    }
    TRY(assembly_run(&assembly, node->children[last], input, rows, err));
    return assembly_finish(&assembly, out, err);
}

Status run_coalesce(Node *node, const Input *input, Selection rows, Vector **out, Error *err) {
    SCOPED(assembly_release) Assembly assembly = assembly_start(node, input, rows);
    SCOPED(memory_free) uint32_t *room = NULL;
    TRY(MEMORY_ARRAY(node->budget, room, rows.count, err));
    TRY(row_buffer_reserve(node->budget, &node->remaining, rows.count, err));
    size_t last = node->child_count - 1;
    for (size_t i = 0; i < last && rows.count; i++) {
        SCOPED(vector_release) Vector *values = NULL;
        TRY(node_run(node->children[i], input, rows, &values, err));
        Selection taken = select_not_null(values, rows, room);
        TRY(assembly_add(&assembly, values, taken, err));
        rows = select_rest(rows, taken, node->remaining.rows);
    }
    TRY(assembly_run(&assembly, node->children[last], input, rows, err));
    return assembly_finish(&assembly, out, err);
}
