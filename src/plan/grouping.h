/* What grouping.c and grouping_sets.c share. */
#pragma once

#include "plan/binding.h"

/* A call of grouping() or grouping_id(). */
typedef struct GroupingTest {
    bool is_id;
    Exprs keys;
    ColumnId column;
    SourcePosition position;
} GroupingTest;

struct Grouping {
    Binder *binder;
    ColumnId last_input; /* no column of the input has a higher id */
    PlanNode *node;
    PlanNode *map_node;  /* makes maps again of the keys that stand for them; or NULL */
    Layout call_columns; /* until the keys are all there */
    struct Entry **buckets;
    size_t bucket_count, entry_count;

    bool has_sets;
    KeySets sets;
    LIST(GroupingTest) tests; /* until the keys are all there */
    size_t key_count;         /* without those that tell the sets apart */
    Expr *set_id;
    PlanNode *test_node;
};

/* Which of the keys `expr` is, if any. */
bool grouping_key_position(const Grouping *grouping, const Expr *expr, size_t *out);
/* Puts the expansion over `*node`, and makes the aggregate's keys read it. */
Status grouping_expand(Grouping *grouping, PlanNode **node);
/* Puts what computes the tests over `*node`, which is the aggregate. */
Status grouping_add_tests(Grouping *grouping, PlanNode **node);
