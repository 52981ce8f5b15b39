/* What a name in FROM means: a WITH query, a view, loose files, or a version of a Delta table. */
#include "plan/binding.h"

#include <stdio.h>

#include "column/text.h"
#include "syntax/parser.h"

/* ---- Views ---- */

Status bind_view_query(Binder *binder, const ViewFrame *frame, Plan *out) {
    const View *view = frame->view;
    AstRelation *query;
    TRY(parse_query(binder->arena, slice_of(view->query), &query, binder->err));
    Binder outside = *binder;
    binder->views = frame;
    binder->definitions = NULL;
    binder->outer = NULL;
    TRY(bind_relation(binder, query, out));
    binder->views = outside.views;
    binder->definitions = outside.definitions;
    binder->outer = outside.outer;
    if (view->columns.count && view->columns.count != out->columns.count)
        return error_set(binder->err,
                         view->columns.count < out->columns.count
                             ? ERR_CREATE_VIEW_COLUMN_ARITY_MISMATCH__TOO_MANY_DATA_COLUMNS
                             : ERR_CREATE_VIEW_COLUMN_ARITY_MISMATCH__NOT_ENOUGH_DATA_COLUMNS,
                         "the view `%s` names %zu columns, but its query has %zu", view->name,
                         view->columns.count, out->columns.count);
    return apply_alias(binder, view->name, view->columns, out);
}

/* In a view, a name that meant a table when the view was made still does. */
static View *find_view(const Binder *binder, const AstName *name) {
    View *view = statement_find_view(binder->statement, name);
    const ViewFrame *frame = binder->views;
    if (!view || !frame || frame->used_views)
        return view;
    FOR_EACH (used, frame->view->used_views)
        if (name_equals(*used, view->name))
            return view;
    return NULL;
}

static void release_view(void *object) {
    View *view = object;
    view_release(&view);
}

static Status read_view(Binder *binder, View *view, Plan *out) {
    for (const ViewFrame *frame = binder->views; frame; frame = frame->outer)
        if (name_equals(frame->view->name, view->name))
            return error_set(binder->err, ERR_RECURSIVE_VIEW, "the view `%s` would read itself",
                             view->name);
    view->references++;
    TRY(arena_defer(binder->arena, release_view, view, binder->err));
    if (binder->views && binder->views->used_views)
        TRY(LIST_PUSH(binder->arena, *binder->views->used_views, view->name, binder->err));
    if (view->query) {
        if (bind_view_query(binder, &(ViewFrame){.view = view, .outer = binder->views}, out) !=
            STATUS_OK)
            return binder->views ? STATUS_FAILED
                                 : error_prefix(binder->err, "in the view `%s`", view->name);
        return STATUS_OK;
    }
    const Type *schema = view->source.schema;
    TRY(plan_start(binder, NODE_VIEW_SOURCE, schema->fields, schema->field_count, (Names){0}, out));
    out->root->view = view;
    return apply_alias(binder, view->name, (Names){0}, out);
}

/* ---- Time travel ---- */

typedef struct Travel {
    enum { TO_LATEST, TO_VERSION, TO_TIME } kind;
    int64_t target;
} Travel;

static Status travel_to_version(Slice text, Travel *out, Error *err) {
    Value value;
    if (!text_parse(type_simple(TYPE_LONG), text, NULL, &value))
        return error_set(err, ERR_DELTA_VERSION_INVALID, "'%.*s' is not a version",
                         SLICE_ARGS(text));
    *out = (Travel){TO_VERSION, (int64_t)value.integer};
    return STATUS_OK;
}

static Status travel_to_time(Binder *binder, Expr *time, Travel *out) {
    Expr *written = time;
    TRY(expr_cast(binder->expressions, time, type_simple(TYPE_TIMESTAMP), CAST_TRY, &time,
                  binder->err));
    if (time->kind != EXPR_LITERAL || time->literal.is_null)
        return error_set(binder->err, ERR_INVALID_TIME_TRAVEL_TIMESTAMP_EXPR__INPUT,
                         "%s is not a timestamp", expr_text(binder->arena->budget, written).text);
    *out = (Travel){TO_TIME, (int64_t)time->literal.integer};
    return STATUS_OK;
}

static bool is_digits(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

/* `suffix` is v3, or a time as yyyyMMddHHmmssSSS. */
static Status travel_by_suffix(Binder *binder, const char *suffix, Travel *out) {
    if (!is_digits(suffix))
        return travel_to_version(slice_of(suffix + 1), out, binder->err);
    char text[32];
    snprintf(text, sizeof text, "%.4s-%.2s-%.2s %.2s:%.2s:%.2s.%.3s", suffix, suffix + 4,
             suffix + 6, suffix + 8, suffix + 10, suffix + 12, suffix + 14);
    Expr *time;
    TRY(expr_literal(binder->expressions, type_simple(TYPE_STRING), value_bytes(slice_of(text)),
                     &time, binder->err));
    return travel_to_time(binder, time, out);
}

/* Takes a suffix such as @v3 off the name, unless a table has the whole name. */
static Status take_suffix(Binder *binder, AstName *name, Travel *out) {
    enum { TIME_DIGITS = 17 };
    Names parts = name->parts;
    const char *last = parts.items[parts.count - 1];
    const char *at = strrchr(last, '@');
    if (!at || !((at[1] | 0x20) == 'v' ? is_digits(at + 2)
                                       : is_digits(at + 1) && strlen(at + 1) == TIME_DIGITS))
        return STATUS_OK;
    if (parts.count > 1) {
        Table whole;
        TRY(statement_find_table(binder->statement, name, &whole, binder->err));
        if (whole.snapshot)
            return STATUS_OK;
    }
    if (out->kind != TO_LATEST)
        return error_set(binder->err, ERR_MULTIPLE_TIME_TRAVEL_SPEC,
                         "a table cannot have both @ in its name and AS OF");
    name->parts = (Names){0};
    FOR_EACH (part, parts)
        TRY(LIST_PUSH(binder->arena, name->parts, *part, binder->err));
    TRY(arena_text(binder->arena, (Slice){last, (size_t)(at - last)},
                   &name->parts.items[parts.count - 1], binder->err));
    return travel_by_suffix(binder, at + 1, out);
}

static Status bind_travel(Binder *binder, const AstRelation *ast, Travel *out) {
    *out = (Travel){.kind = TO_LATEST};
    if (ast->table.version)
        return travel_to_version(ast->table.version->value, out, binder->err);
    if (!ast->table.timestamp)
        return STATUS_OK;
    Expr *time;
    TRY(bind_constant(binder, ast->table.timestamp, &time));
    return travel_to_time(binder, time, out);
}

static Status read_delta_table(Binder *binder, AstName name, Travel travel, Plan *out) {
    Table table;
    TRY(take_suffix(binder, &name, &travel));
    TRY(statement_open_stored_table(binder->statement, &name, &table, binder->err));
    if (travel.kind != TO_LATEST) {
        TRY(travel.kind == TO_VERSION
                ? snapshot_at_version(table.log, travel.target, &table.snapshot, binder->err)
                : snapshot_at_time(table.log, travel.target, &table.snapshot, binder->err));
        TRY(statement_take_snapshot(binder->statement, table.snapshot, binder->err));
    }
    const Type *schema = snapshot_metadata(table.snapshot)->schema;
    TRY(plan_start(binder, NODE_TABLE, schema->fields, schema->field_count, table.name, out));
    out->root->table = table;
    return STATUS_OK;
}

/* ---- Any name ---- */

static bool names_files(Names parts) {
    static const char *const FORMATS[] = {"parquet", "csv", "json", "text", "xml", "orc", "avro"};
    for (size_t i = 0; parts.count == 2 && i < COUNT_OF(FORMATS); i++)
        if (name_equals(parts.items[0], FORMATS[i]))
            return true;
    return false;
}

Status bind_table(Binder *binder, const AstRelation *ast, Plan *out) {
    const AstName *name = &ast->table.name;
    Travel travel;
    TRY(bind_travel(binder, ast, &travel));
    *out = (Plan){0};
    if (name->parts.count == 1)
        TRY(bind_defined(binder, name->parts.items[0], out));
    View *view = out->root ? NULL : find_view(binder, name);
    if (!out->root && !view && !names_files(name->parts))
        return read_delta_table(binder, *name, travel, out);
    if (travel.kind != TO_LATEST)
        return error_set(binder->err, ERR_UNSUPPORTED_FEATURE__TIME_TRAVEL,
                         "%s is not a Delta table, so it has no earlier versions",
                         name_quoted(name->parts).text);
    if (out->root)
        return STATUS_OK;
    if (view)
        return read_view(binder, view, out);
    FileSourceRequest request = {.location = name->parts.items[1]};
    TRY(name_lower(binder->arena, name->parts.items[0], &request.format, binder->err));
    return plan_files(binder, &request, out);
}
