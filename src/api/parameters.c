/* A session's parameters. They are held as one row, and each statement gets its own copy. */
#include "plan/parameters.h"
#include "api/handles.h"
#include "base/limits.h"
#include "column/arrow.h"
#include "column/text.h"

void bound_release(Bound *bound) {
    batch_release(&bound->row);
    arena_release(&bound->arena);
    *bound = (Bound){0};
}

Status bound_give(const Bound *bound, Statement *statement, AstParameters *out, Error *err) {
    for (size_t i = 0; i < bound->row.column_count; i++)
        TRY(parameters_add_vector(statement, out, bound->names[i], bound->row.columns[i],
                                  bound->types[i], err));
    return STATUS_OK;
}

static Status bound_start(Bound *bound, size_t count, Error *err) {
    TRY(ARENA_ARRAY(&bound->arena, bound->names, count, err));
    return ARENA_ARRAY(&bound->arena, bound->types, count, err);
}

/* Tries them on a statement first, so that a bad one fails here. */
static Status install(silt_session *handle, Bound *take, Error *err) {
    SCOPED(statement_release) Statement trial;
    AstParameters parameters = {0};
    statement_begin(&trial, handle->session);
    TRY(bound_give(take, &trial, &parameters, err));
    handle->parameters = *take;
    *take = (Bound){0};
    return STATUS_OK;
}

static Status read_value(const silt_parameter *parameter, TypeKind *kind, Value *out, Error *err) {
    static const TypeKind KINDS[] = {
        [SILT_NULL] = TYPE_NULL,     [SILT_BOOLEAN] = TYPE_BOOLEAN, [SILT_BIGINT] = TYPE_LONG,
        [SILT_DOUBLE] = TYPE_DOUBLE, [SILT_STRING] = TYPE_STRING,   [SILT_BINARY] = TYPE_BINARY,
    };
    if ((size_t)parameter->kind >= COUNT_OF(KINDS))
        return error_set(err, ERR_INVALID_ARGUMENT, "a parameter has the unknown kind %d",
                         (int)parameter->kind);
    *kind = KINDS[parameter->kind];
    *out = value_integer(*kind == TYPE_BOOLEAN ? parameter->integer != 0 : parameter->integer);
    out->is_null = *kind == TYPE_NULL;
    if (*kind == TYPE_DOUBLE)
        *out = value_real(parameter->real);
    if (*kind != TYPE_STRING && *kind != TYPE_BINARY)
        return STATUS_OK;
    TRY(api_require(parameter->data, "parameter's data", err));
    if (parameter->size > LIMIT_VALUE_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a parameter has more than %d bytes",
                         LIMIT_VALUE_BYTES);
    *out = value_bytes((Slice){parameter->data, parameter->size});
    if (*kind == TYPE_STRING && !text_is_utf8(out->bytes))
        return error_set(err, ERR_INVALID_UTF8_STRING, "a STRING parameter is not UTF-8");
    return STATUS_OK;
}

static Status bind_values(silt_session *handle, const silt_parameter *parameters, size_t count,
                          Error *err) {
    TRY(api_require(handle, "session", err));
    bound_release(&handle->parameters);
    if (count)
        TRY(api_require(parameters, "list of parameters", err));
    Budget *budget = handle->session->runtime.budget;
    SCOPED(bound_release) Bound bound = {.arena.budget = budget};
    TRY(bound_start(&bound, count, err));
    TRY(batch_init(budget, count, 1, &bound.row, err));
    for (size_t i = 0; i < count; i++) {
        TypeKind kind;
        Value value;
        TRY(read_value(&parameters[i], &kind, &value, err));
        TRY(vector_constant(budget, type_simple(kind), value, 1, &bound.row.columns[i], err));
        if (parameters[i].name)
            TRY(arena_text(&bound.arena, slice_of(parameters[i].name), &bound.names[i], err));
        if (parameters[i].type)
            TRY(arena_text(&bound.arena, slice_of(parameters[i].type), &bound.types[i], err));
    }
    return install(handle, &bound, err);
}

silt_status silt_bind(silt_session *session, const silt_parameter *parameters, size_t count,
                      silt_error *error) {
    Error err;
    return api_return(bind_values(session, parameters, count, &err), &err, error);
}

static Status bind_row(silt_session *handle, const struct ArrowSchema *schema,
                       const struct ArrowArray *array, Error *err) {
    TRY(api_require(handle, "session", err));
    bound_release(&handle->parameters);
    TRY(api_require(schema, "schema", err));
    TRY(api_require(array, "array", err));
    if (!schema->release || !array->release || array->length != 1)
        return error_set(err, ERR_INVALID_ARGUMENT,
                         "parameters are a struct array of one row that has not been released");
    Budget *budget = handle->session->runtime.budget;
    SCOPED(bound_release) Bound bound = {.arena.budget = budget};
    const Type *type;
    TRY(arrow_import_schema(&bound.arena, schema, &type, err));
    TRY(arrow_import_batch(budget, schema, type, array, 0, 1, &bound.row, err));
    TRY(bound_start(&bound, type->field_count, err));
    for (size_t i = 0; i < type->field_count; i++)
        bound.names[i] = type->fields[i].name;
    return install(handle, &bound, err);
}

silt_status silt_bind_arrow(silt_session *session, const struct ArrowSchema *schema,
                            const struct ArrowArray *array, silt_error *error) {
    Error err;
    return api_return(bind_row(session, schema, array, &err), &err, error);
}
