/* Lambdas. A body runs over a batch of its own, made of the parameters and of what it reads from
 * outside. A value that an expression reads several times is the parameter of a lambda too. */
#include "expr/lambda.h"

#include "column/batch.h"
#include "expr/node.h"

/* One number serves every shared value: no stand-in is read inside another's lambda. */
enum { SHARED_VARIABLE = FIRST_VARIABLE - 1 };

Status expr_variable(const ExprContext *context, uint32_t number, const Field *field, Expr **out,
                     Error *err) {
    TRY(expr_new(context, EXPR_VARIABLE, field->type, (Exprs){0}, out, err));
    (*out)->variable = number;
    (*out)->name = VARIABLE_NAME;
    (*out)->nullable = field->nullable;
    return STATUS_OK;
}

Status expr_lambda(const ExprContext *context, uint32_t first_variable, size_t parameter_count,
                   Expr *body, Expr **out, Error *err) {
    TRY(expr_new(context, EXPR_LAMBDA, body->type, EXPRS(body), out, err));
    (*out)->variable = first_variable;
    (*out)->parameter_count = (uint32_t)parameter_count;
    return expr_seal(context, out, err);
}

/* What the pruner has bounds for stays in its sight, and costs little to compute again. */
static bool is_worth_sharing(const Expr *value) {
    while (value->kind == EXPR_FIELD ||
           (value->kind == EXPR_CAST &&
            cast_keeps_order(argument_type(value, 0), value->type, value->zone)))
        value = value->arguments.items[0];
    return (!value->constant || value->can_fail) && value->kind != EXPR_COLUMN &&
           value->kind != EXPR_VARIABLE;
}

Status expr_share_begin(const ExprContext *context, Expr *value, Expr **stand_in, Error *err) {
    *stand_in = value;
    if (!is_worth_sharing(value))
        return STATUS_OK;
    Field field = {.type = value->type, .nullable = value->nullable};
    TRY(expr_variable(context, SHARED_VARIABLE, &field, stand_in, err));
    return expr_short_name(context->arena, value, &(*stand_in)->name, err);
}

Status expr_share_end(const ExprContext *context, Expr *value, const Expr *stand_in, Expr **expr,
                      Error *err) {
    static const Function SHARE = {"share", .flags = FUNCTION_SPECIAL, .variant = SPECIAL_SHARE};
    if (stand_in == value)
        return STATUS_OK;
    Expr *lambda;
    TRY(expr_lambda(context, SHARED_VARIABLE, 1, *expr, &lambda, err));
    TRY(expr_new(context, EXPR_CALL, lambda->type, EXPRS(value, lambda), expr, err));
    (*expr)->function = &SHARE;
    return expr_seal(context, expr, err);
}

/* The batch of the lambda's body. */
static Status enter(Node *lambda, const Input *outer, Vector *const *parameters, Selection owners,
                    Batch *out, Error *err) {
    size_t count = lambda->expr->parameter_count;
    TRY(batch_init(lambda->budget, count + lambda->child_count, owners.count, out, err));
    for (size_t i = 0; i < count; i++)
        out->columns[i] = vector_retain(parameters[i]);
    for (size_t i = 0; i < lambda->child_count; i++) {
        SCOPED(vector_release) Vector *captured = NULL;
        TRY(node_compute(lambda->children[i], outer, owners, &captured, err));
        TRY(vector_take(lambda->budget, captured, owners, &out->columns[count + i], err));
    }
    return STATUS_OK;
}

static Input input_of(const Batch *batch) {
    return (Input){.columns = batch->columns, .row_count = batch->row_count};
}

Status lambda_run(Call *call, size_t index, Vector *const *parameters, Selection owners,
                  Vector **out) {
    Node *lambda = call->node->children[call->argument_count + index];
    SCOPED(batch_release) Batch batch = {0};
    TRY(enter(lambda, call->input, parameters, owners, &batch, call->err));
    Input input = input_of(&batch);
    return node_run(lambda->body, &input, selection_all(owners.count), out, call->err);
}

static Status enter_shared(Node *node, const Input *input, Selection rows, Batch *out, Error *err) {
    SCOPED(vector_release) Vector *value = NULL;
    TRY(node_run(node->children[0], input, rows, &value, err));
    return enter(node->children[1], input, &value, selection_all(input->row_count), out, err);
}

Status run_shared(Node *node, const Input *input, Selection rows, Vector **out, Error *err) {
    SCOPED(batch_release) Batch batch = {0};
    TRY(enter_shared(node, input, rows, &batch, err));
    Input inner = input_of(&batch);
    return node_run(node->children[1]->body, &inner, rows, out, err);
}

Status filter_shared(Node *node, const Input *input, Selection rows, Selection *out, Error *err) {
    SCOPED(batch_release) Batch batch = {0};
    TRY(enter_shared(node, input, rows, &batch, err));
    Input inner = input_of(&batch);
    return node_filter(node->children[1]->body, &inner, rows, out, err);
}
