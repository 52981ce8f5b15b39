/* A join whose held side did not fit: the other side is spilled by the same keys, and each pair of
 * parts is a join of its own. */
#include "exec/join_table.h"
#include "exec/sequence.h"

typedef struct SpilledJoin {
    Sequence sequence;
    JoinType type;
    Operator *left;
    const JoinTable *table;
    Partitions *left_parts;
} SpilledJoin;

static Status spilled_advance(Sequence *self, size_t step, const ExecContext *context,
                              Operator **next, Error *err) {
    SpilledJoin *join = (SpilledJoin *)self;
    if (step == 0) {
        TRY(partitions_fill(join->left_parts, join->left, err));
        TRY(partitions_finish(join->left_parts, err));
    }
    if (step == PARTITION_COUNT)
        return STATUS_OK;
    Operator *left;
    Operator *right;
    TRY(partitions_reader(context, join->left_parts, step, &left, err));
    TRY(partitions_reader(context, join_table_spilled(join->table), step, &right, err));
    return exec_join(context, join->type, left, right, join_table_condition(join->table), next,
                     err);
}

static void spilled_release(Sequence *self) {
    partitions_destroy(&((SpilledJoin *)self)->left_parts);
}

Status join_spilled(const ExecContext *context, JoinType type, Operator *left,
                    const JoinTable *table, Operator **out, Error *err) {
    SpilledJoin *join;
    Layout layout;
    TRY(join_layout(table, type, left->layout, &layout, err));
    TRY(sequence_create(context, layout, sizeof *join, &join, err));
    join->sequence.advance = spilled_advance;
    join->sequence.release = spilled_release;
    join->type = type;
    join->left = left;
    join->table = table;
    *out = &join->sequence.base;
    return partitions_create(context, left->layout, join_table_probe_keys(table), &join->left_parts,
                             err);
}
