/* `* EXCEPT (...)`: leaves out columns, and rebuilds the structs that lose fields. */
#include "plan/binding.h"

/* For a column or a field: whether it goes, or else what its fields lose. */
typedef struct Removal {
    bool is_whole;
    struct Removal *fields;
} Removal;

static Status mark(Binder *binder, Names parts, size_t next, const Type *type, Removal *removal) {
    for (; next < parts.count && !removal->is_whole; next++) {
        size_t index;
        if (type->kind != TYPE_STRUCT)
            return error_set(binder->err, ERR_EXCEPT_NESTED_COLUMN_INVALID_TYPE,
                             "EXCEPT can leave out only a struct's fields, and %s is in %s",
                             name_quoted(parts).text, type_name(type).text);
        if (!type_find_field(type, parts.items[next], &index))
            return error_set(binder->err, ERR_FIELD_NOT_FOUND, "there is no field `%s` in %s",
                             parts.items[next], type_name(type).text);
        if (!removal->fields)
            TRY(ARENA_ARRAY(binder->arena, removal->fields, type->field_count, binder->err));
        removal = &removal->fields[index];
        type = type->fields[index].type;
    }
    if (removal->is_whole || removal->fields)
        return error_set(binder->err, ERR_EXCEPT_OVERLAPPING_COLUMNS,
                         "%s overlaps another name in EXCEPT", name_quoted(parts).text);
    removal->is_whole = true;
    return STATUS_OK;
}

static Status remove_fields(Binder *binder, const Removal *removals, Expr **expr) {
    const ExprContext *context = binder->expressions;
    const Type *type = (*expr)->type;
    Fields fields = {0};
    Exprs values = {0};
    for (size_t i = 0; i < type->field_count; i++) {
        Expr *value;
        if (removals[i].is_whole)
            continue;
        TRY(expr_field(context, *expr, type->fields[i].name, &value, binder->err));
        if (removals[i].fields)
            TRY(remove_fields(binder, removals[i].fields, &value));
        Field field = {
            .name = type->fields[i].name, .type = value->type, .nullable = value->nullable};
        TRY(LIST_PUSH(binder->arena, fields, field, binder->err));
        TRY(LIST_PUSH(binder->arena, values, value, binder->err));
    }
    TRY(type_struct(binder->arena, fields.items, fields.count, &type, binder->err));
    return expr_struct(context, type, values, NULL, expr, binder->err);
}

/* A scope in which each of `named` has its position, plus one, as its id. */
static Status scope_of_named(Binder *binder, NamedExprs named, Scope **out) {
    PlanColumns columns = {0};
    FOR_EACH (each, named) {
        PlanColumn column = {.id = (ColumnId)columns.count + 1,
                             .field = {.name = each->name, .type = each->expr->type}};
        if (each->column)
            column.qualifier = each->column->qualifier;
        TRY(LIST_PUSH(binder->arena, columns, column, binder->err));
    }
    return scope_create(binder->arena, columns, columns.count, out, binder->err);
}

static Status mark_name(Binder *binder, const Scope *scope, Names parts, Removal *removals) {
    ScopeMatch match;
    TRY(scope_find(scope, parts, &match, binder->err));
    if (!match.column)
        return error_unresolved(scope, parts, binder->err);
    return mark(binder, parts, match.part + 1, match.column->field.type,
                &removals[match.column->id - 1]);
}

Status leave_out_columns(Binder *binder, AstExprs names, size_t first, NamedExprs *all) {
    NamedExprs named = {all->items + first, all->count - first, 0};
    Scope *scope;
    Removal *removals;
    TRY(scope_of_named(binder, named, &scope));
    TRY(ARENA_ARRAY(binder->arena, removals, named.count, binder->err));
    FOR_EACH (name, names)
        if (mark_name(binder, scope, (*name)->parts, removals) != STATUS_OK)
            return error_locate(binder->err, (*name)->position);
    all->count = first;
    for (size_t i = 0; i < named.count; i++) {
        if (removals[i].fields) {
            TRY(remove_fields(binder, removals[i].fields, &named.items[i].expr));
            named.items[i].column = NULL;
        }
        if (!removals[i].is_whole)
            all->items[all->count++] = named.items[i];
    }
    return STATUS_OK;
}
