/* Defaults, state and row-by-row building, for all the families of functions. */
#include "expr/functions/support.h"

#include "base/limits.h"

Status bind_default(Binding *binding, size_t index, const Type *type, Value value) {
    if (binding->count != index)
        return STATUS_OK;
    Expr *literal;
    TRY(expr_literal(binding->context, type, value, &literal, binding->err));
    TRY(LIST_PUSH(binding->context->arena, binding->call->arguments, literal, binding->err));
    binding->arguments = binding->call->arguments.items;
    binding->count++;
    return STATUS_OK;
}

Status bind_signature(Binding *binding, const char *signature) {
    const Type *result;
    TRY(signature_apply(binding->context, binding->name, signature, binding->call->arguments,
                        &result, binding->err));
    if (result)
        binding->call->type = result;
    return STATUS_OK;
}

Status bind_shown(Binding *binding, size_t count) {
    Expr *shown;
    TRY(expr_new(binding->context, EXPR_CALL, binding->call->type,
                 (Exprs){binding->arguments, count, 0}, &shown, binding->err));
    shown->function = binding->call->function;
    binding->call->written = shown;
    return STATUS_OK;
}

static void release_plain(void *state) {
    memory_free(&state);
}

Status call_keep_state(Call *call, size_t size, void (*release)(void *state)) {
    if (call->state)
        return STATUS_OK;
    call->release_state = release ? release : release_plain;
    return memory_allocate_zeroed(call->budget, 1, size, &call->state, call->err);
}

Status call_append_repeated(Call *call, char byte, size_t count) {
    TRY(call_check_size(call, (UInt128)call->text.size + count));
    TRY(bytes_reserve(&call->text, count, call->err));
    memset(call->text.data + call->text.size, byte, count);
    call->text.size += count;
    return STATUS_OK;
}

static void build_release(Build *build) {
    builder_destroy(&build->builder);
    row_buffer_release(&build->room);
}

Status call_build(Call *call, StatusCode (*append)(Build *build), Vector **out) {
    SCOPED(build_release) Build build = {.call = call, .err = call->err};
    TRY(builder_create(call->budget, call->expr->type, &build.builder, call->err));
    FOR_EACH_ROW (row, call->rows) {
        build.row = call->row = row;
        TRY(append(&build));
    }
    return call_finish_rows(call, build.builder, out);
}

Status build_copy(Build *build, VectorBuilder *target, const Vector *source, ListEntry run) {
    TRY(row_buffer_reserve(build->call->budget, &build->room, run.length, build->err));
    for (uint32_t i = 0; i < run.length; i++)
        build->room.rows[i] = run.offset + i;
    return builder_append(target, source, (Selection){build->room.rows, run.length}, build->err);
}

Status build_check_length(Build *build, Int128 length) {
    if (length <= LIMIT_ARRAY_ELEMENTS)
        return STATUS_OK;
    return error_set(build->err, ERR_LIMIT_EXCEEDED, "the result of %s has more than %d elements",
                     build->call->function->name, LIMIT_ARRAY_ELEMENTS);
}
