/* Functions that tell where the session stands in the catalog. */
#include "expr/function.h"

static Status replace_with_text(Binding *binding, const char *text) {
    TRY(arena_text(binding->context->arena, slice_of(text), &text, binding->err));
    return expr_literal(binding->context, type_simple(TYPE_STRING), value_bytes(slice_of(text)),
                        &binding->replacement, binding->err);
}

static Status bind_catalog(Binding *binding) {
    return replace_with_text(binding, "spark_catalog");
}

static Status bind_database(Binding *binding) {
    const char *database = binding->context->database;
    return replace_with_text(binding, database ? database : "default");
}

const Function SESSION_FUNCTIONS[] = {
    {"current_catalog", "", "The name of the catalog", .bind = bind_catalog},
    {"current_database", "", "The same as current_schema", .bind = bind_database},
    {"current_schema", "", "The database that USE chose", .bind = bind_database},
    {0},
};
