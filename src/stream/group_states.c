/* A state of fixed size is saved as it is. Any other is some of the input's rows, which are saved
 * after their count. */
#include "stream/group_states.h"

#include "expr/kept_rows.h"
#include "expr/summary.h"
#include "stream/row_bytes.h"

typedef struct CallStates {
    Accumulator *accumulator;
    /* The kept rows by group: those of group g end at ends[g]. */
    Vector *kept[2];
    uint32_t *rows, *ends;
} CallStates;

static bool keeps_rows(const Accumulator *accumulator) {
    const Method *method = accumulator->method;
    return method == &PICK_METHOD || method == &COLLECT_METHOD || method == &ORDERED_METHOD;
}

bool group_state_can_be_saved(const AggregateCall *call) {
    return call->function->summary != &VARIANT_SCHEMA_SUMMARY;
}

Status group_states_init(Budget *budget, AggregateCalls calls, GroupStates *out, Error *err) {
    *out = (GroupStates){.budget = budget};
    TRY(MEMORY_ZEROED(budget, out->calls, calls.count, err));
    out->call_count = calls.count;
    for (size_t i = 0; i < calls.count; i++)
        TRY(accumulator_create(budget, &calls.items[i], &out->calls[i].accumulator, err));
    return STATUS_OK;
}

void group_states_release(GroupStates *states) {
    for (size_t i = 0; i < states->call_count; i++) {
        accumulator_destroy(&states->calls[i].accumulator);
        memory_free(&states->calls[i].rows);
        memory_free(&states->calls[i].ends);
    }
    memory_free(&states->calls);
    *states = (GroupStates){0};
}

/* ---- Loading ---- */

typedef struct Loaded {
    VectorBuilder *columns[2];
    Bytes groups;
} Loaded;

static void loaded_release(Loaded *loaded) {
    for (size_t i = 0; i < COUNT_OF(loaded->columns); i++)
        builder_destroy(&loaded->columns[i]);
    bytes_release(&loaded->groups);
}

static Status read_rows(const Accumulator *accumulator, uint32_t group, Slice *saved, Loaded *out,
                        Error *err) {
    uint32_t count;
    TRY(row_bytes_take(saved, sizeof count, &count, err));
    while (count--) {
        for (size_t i = 0; i < kept_columns(accumulator); i++)
            TRY(row_bytes_read(saved, accumulator->call.arguments.items[i]->type, out->columns[i],
                               err));
        TRY(bytes_append(&out->groups, &group, sizeof group, err));
    }
    return STATUS_OK;
}

static Status load_rows(Accumulator *accumulator, uint32_t first, Slice *saved, uint32_t count,
                        Error *err) {
    SCOPED(loaded_release) Loaded loaded = {.groups.budget = accumulator->budget};
    Vector *arguments[2] = {0};
    for (size_t i = 0; i < kept_columns(accumulator); i++)
        TRY(builder_create(accumulator->budget, accumulator->call.arguments.items[i]->type,
                           &loaded.columns[i], err));
    for (uint32_t i = 0; i < count; i++)
        if (saved[i].data)
            TRY(read_rows(accumulator, first + i, &saved[i], &loaded, err));
    if (!loaded.groups.size)
        return STATUS_OK;
    for (size_t i = 0; i < kept_columns(accumulator); i++)
        arguments[i] = (Vector *)builder_peek(loaded.columns[i]);
    Update update = {arguments, selection_all(builder_count(loaded.columns[0])),
                     (const uint32_t *)loaded.groups.data, NULL};
    return accumulator->method->update(accumulator, &update, err);
}

static Status load_fixed(Accumulator *accumulator, uint32_t first, Slice *saved, uint32_t count,
                         Error *err) {
    size_t size = accumulator->state_bytes;
    for (uint32_t i = 0; i < count; i++)
        if (saved[i].data)
            TRY(row_bytes_take(&saved[i], size, (char *)accumulator->states + (first + i) * size,
                               err));
    return STATUS_OK;
}

Status group_states_load(GroupStates *states, const Slice *saved, uint32_t count, Error *err) {
    SCOPED(memory_free) Slice *rest = NULL;
    TRY(MEMORY_ARRAY(states->budget, rest, count, err));
    memcpy(rest, saved, count * sizeof *rest);
    uint32_t first = states->group_count;
    states->group_count += count;
    for (size_t i = 0; i < states->call_count; i++) {
        Accumulator *accumulator = states->calls[i].accumulator;
        /* Merging nothing only adds the groups. */
        TRY(accumulator_merge(accumulator, &(Accumulator){0}, NULL, 0, states->group_count, err));
        TRY((keeps_rows(accumulator) ? load_rows : load_fixed)(accumulator, first, rest, count,
                                                               err));
    }
    return STATUS_OK;
}

Status group_states_update(GroupStates *states, size_t call, Vector *const *arguments,
                           Selection rows, const uint32_t *groups, Error *err) {
    return accumulator_update(states->calls[call].accumulator, arguments, rows, groups,
                              states->group_count, err);
}

/* ---- Saving ---- */

static Status sort_kept_rows(const GroupStates *states, CallStates *call, Error *err) {
    Update kept;
    TRY((call->accumulator->method == &PICK_METHOD ? pick_kept_rows : collect_kept_rows)(
        call->accumulator, call->kept, &kept, err));
    TRY(MEMORY_ARRAY(states->budget, call->rows, kept.rows.count, err));
    TRY(MEMORY_ZEROED(states->budget, call->ends, (size_t)states->group_count + 1, err));
    for (uint32_t i = 0; i < kept.rows.count; i++)
        call->ends[kept.groups[i] + 1]++;
    for (uint32_t group = 0; group < states->group_count; group++)
        call->ends[group + 1] += call->ends[group];
    FOR_EACH_ROW (row, kept.rows)
        call->rows[call->ends[kept.groups[row_position]]++] = row;
    return STATUS_OK;
}

static Status save_rows(const GroupStates *states, CallStates *call, uint32_t group, Bytes *out,
                        Error *err) {
    if (!call->ends)
        TRY(sort_kept_rows(states, call, err));
    uint32_t start = group ? call->ends[group - 1] : 0, count = call->ends[group] - start;
    TRY(bytes_append(out, &count, sizeof count, err));
    for (uint32_t i = 0; i < count; i++)
        for (size_t column = 0; column < kept_columns(call->accumulator); column++)
            TRY(row_bytes_append(call->kept[column], call->rows[start + i], false, out, err));
    return STATUS_OK;
}

Status group_states_save(GroupStates *states, uint32_t group, Bytes *out, Error *err) {
    for (size_t i = 0; i < states->call_count; i++) {
        const Accumulator *accumulator = states->calls[i].accumulator;
        size_t size = accumulator->state_bytes;
        TRY(keeps_rows(accumulator)
                ? save_rows(states, &states->calls[i], group, out, err)
                : bytes_append(out, (const char *)accumulator->states + group * size, size, err));
    }
    return STATUS_OK;
}

Status group_states_finish(GroupStates *states, Vector **out, Error *err) {
    for (size_t i = 0; i < states->call_count; i++)
        TRY(accumulator_finish(states->calls[i].accumulator, states->group_count, &out[i], err));
    return STATUS_OK;
}
