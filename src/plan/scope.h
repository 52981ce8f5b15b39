/* The names that columns answer to. */
#pragma once

#include "base/name.h"
#include "plan/binder.h"

struct Scope {
    /* After the visible ones come the keys that USING has merged away, which a name still finds but
     * a bare star leaves out. */
    PlanColumns columns;
    size_t visible_count;
    NameIndex index;
    size_t *next_alike; /* the next column of the same name, or 0 */

    /* For a select list's scope: its input's, which ORDER BY also sees, and its grouping if any. */
    const Scope *below;
    struct Grouping *grouping;
    AstWindows windows; /* and its WINDOW clause */

    /* For a scope that a command binds in: a plan for its rows, which correlated subqueries are run
     * for. */
    PlanNode *rows;
};

Status scope_create(Arena *arena, PlanColumns columns, size_t visible_count, Scope **out,
                    Error *err);

static inline PlanColumns scope_visible(const Scope *scope) {
    return (PlanColumns){scope->columns.items, scope->visible_count, 0};
}
static inline PlanColumns scope_hidden(const Scope *scope) {
    size_t count = scope->columns.count - scope->visible_count;
    return (PlanColumns){count ? scope->columns.items + scope->visible_count : NULL, count, 0};
}

/* Whether the column's qualifier ends with `parts`. */
bool column_is_qualified_by(const PlanColumn *column, Names parts);

typedef struct ScopeMatch {
    const PlanColumn *column; /* NULL if there is none */
    size_t part;              /* which part names it; those after it are fields */
} ScopeMatch;

/* The longest qualifier wins. Two columns that match are an error. A NULL scope has none. */
Status scope_find(const Scope *scope, Names parts, ScopeMatch *out, Error *err);

/* UNRESOLVED_COLUMN, with the nearest names in the scope and in what is below it. */
void scope_format_unresolved(const Scope *scope, Names parts, Error *err) __attribute__((cold));
#define error_unresolved(scope, parts, err)                                                        \
    (scope_format_unresolved(scope, parts, err), status_failed())
