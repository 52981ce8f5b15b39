/* Spark keeps the lengths of a column's strings on the column, as its whole declared type, such as
 * "struct<a:int,b:varchar(3)>". In a draft each string has its own. */
#include "commands/draft.h"

#include "delta/field_metadata.h"
#include "delta/widening.h"
#include "plan/binder.h"
#include "syntax/parser.h"

static Status open_field(Arena *arena, const Field *field, const AstType *declared, Draft *out,
                         Error *err) {
    const char *text;
    AstType *own;
    *out = (Draft){.field = *field};
    TRY(field_get(arena, field, CHAR_TYPE_KEY, &text, err));
    TRY(field_remove(arena, &out->field, CHAR_TYPE_KEY, err));
    if (text && !declared) {
        TRY(parse_schema(arena, slice_of(text), &own, err));
        declared = own;
    }
    const Type *type = field->type;
    if (declared && type->kind == TYPE_STRING && declared->parameter_count)
        TRY(arena_printf(arena, &out->length, err, "%s(%d)", declared->name,
                         declared->parameters[0]));
    for (size_t i = 0; i < type->field_count; i++) {
        bool is_declared = declared && i < declared->fields.count;
        Draft child;
        TRY(open_field(arena, &type->fields[i], is_declared ? declared->fields.items[i].type : NULL,
                       &child, err));
        TRY(draft_insert(arena, out, i, child, err));
    }
    return STATUS_OK;
}

Status draft_of_field(Arena *arena, const Field *field, Draft *out, Error *err) {
    return open_field(arena, field, NULL, out, err);
}

Status draft_open(Arena *arena, const Metadata *metadata, Draft *out, Error *err) {
    TRY(draft_of_field(arena, &(Field){.name = "", .type = metadata->schema}, out, err));
    for (size_t i = 0; i < metadata->partition_columns.count; i++)
        out->children.items[metadata->partition_columns.items[i]].partition_rank = i + 1;
    return STATUS_OK;
}

Draft *draft_child(const Draft *parent, const char *name) {
    size_t position;
    if (!name_index_find(&parent->names, name, &position))
        return NULL;
    if (position < parent->children.count &&
        name_equals(parent->children.items[position].field.name, name))
        return parent->children.items[position].is_dropped ? NULL
                                                           : &parent->children.items[position];
    FOR_EACH (child, parent->children)
        if (!child->is_dropped && name_equals(child->field.name, name))
            return child;
    return NULL;
}

Status draft_insert(Arena *arena, Draft *parent, size_t position, Draft child, Error *err) {
    TRY(LIST_PUSH(arena, parent->children, child, err));
    Draft *place = &parent->children.items[position];
    memmove(place + 1, place, (parent->children.count - 1 - position) * sizeof child);
    *place = child;
    return name_index_add(arena, &parent->names, child.field.name, position, err);
}

void draft_remove(Draft *parent, Draft *child) {
    Draft *last = &parent->children.items[--parent->children.count];
    memmove(child, child + 1, (size_t)(last - child) * sizeof *child);
}

void draft_drop(Draft *parent, Draft *child) {
    child->is_dropped = true;
    parent->dropped_children++;
}

void draft_sweep(Draft *schema) {
    size_t kept = 0;
    FOR_EACH (child, schema->children) {
        draft_sweep(child);
        if (!child->is_dropped)
            schema->children.items[kept++] = *child;
    }
    schema->children.count = kept;
    schema->dropped_children = 0;
}

Status draft_widen(Arena *arena, Draft *draft, const Type *type, Error *err) {
    Field field = draft->field;
    field.type = type;
    if (draft->field.type->kind == TYPE_NULL)
        return draft_of_field(arena, &field, draft, err);
    if (!draft->narrower)
        draft->narrower = draft->field.type;
    draft->field = field;
    return STATUS_OK;
}

static bool has_length(const Draft *draft) {
    FOR_EACH (child, draft->children)
        if (has_length(child))
            return true;
    return draft->length != NULL;
}

static Status print_declared(const Draft *draft, Bytes *out, Error *err) {
    const Type *type = draft->field.type;
    if (!draft->children.count)
        return draft->length ? bytes_append_text(out, draft->length, err)
                             : type_print(type, out, err);
    TRY(bytes_append_text(out,
                          type->kind == TYPE_STRUCT  ? "struct"
                          : type->kind == TYPE_ARRAY ? "array"
                                                     : "map",
                          err));
    FOR_EACH (child, draft->children) {
        TRY(bytes_append_byte(out, child == draft->children.items ? '<' : ',', err));
        if (type->kind == TYPE_STRUCT) {
            TRY(name_print(child->field.name, out, err));
            TRY(bytes_append_byte(out, ':', err));
        }
        TRY(print_declared(child, out, err));
    }
    return bytes_append_byte(out, '>', err);
}

/* `owner` is the nearest field of a struct, and `path` leads from it to the draft. */
static Status close_type(Arena *arena, const Draft *draft, Field *owner, const char *path,
                         const Type **out, Error *err) {
    const Type *type = *out = draft->field.type;
    if (draft->narrower)
        return widening_record(arena, owner, path, draft->narrower, type, err);
    if (!type_is_nested(type))
        return STATUS_OK;
    Fields fields = {0};
    FOR_EACH (child, draft->children) {
        Field field = child->field;
        const char *inner = "";
        if (type->kind != TYPE_STRUCT)
            TRY(arena_printf(arena, &inner, err, "%s%s%s", path, *path ? "." : "", field.name));
        TRY(close_type(arena, child, *inner ? owner : &field, inner, &field.type, err));
        TRY(LIST_PUSH(arena, fields, field, err));
    }
    return type_with_fields(arena, type, fields, out, err);
}

Status draft_close(Arena *arena, const Draft *schema, Metadata *metadata, Error *err) {
    SCOPED(bytes_release) Bytes declared = {.budget = arena->budget};
    Fields columns = {0};
    FOR_EACH (draft, schema->children) {
        Field column = draft->field;
        TRY(close_type(arena, draft, &column, "", &column.type, err));
        if (has_length(draft)) {
            declared.size = 0;
            TRY(print_declared(draft, &declared, err));
            TRY(field_put_text(arena, &column, CHAR_TYPE_KEY, bytes_text(&declared), err));
        }
        if (draft->partition_rank)
            metadata->partition_columns.items[draft->partition_rank - 1] = columns.count;
        TRY(LIST_PUSH(arena, columns, column, err));
    }
    return type_with_fields(arena, schema->field.type, columns, &metadata->schema, err);
}
