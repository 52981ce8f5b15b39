/* What the binding of a window function shares with that of its OVER clause. */
#pragma once

#include "plan/binding.h"

/* One call being bound. */
typedef struct Over {
    Binder *binder;
    Clause inner;
    const AstExpr *ast;
    const AstWindow *spec;
    Exprs partition;
    SortKeys order;
    WindowCall window;
    Bytes *name;       /* Spark's, for the column */
    const char *frame; /* as that name has it */
    bool holds_window; /* so it needs a node of its own, above the other's */
} Over;

/* Fills in the spec, the keys and the frame. */
Status bind_over(Over *over, AstWindows named);
