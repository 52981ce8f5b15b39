/* The input is pulled a window at a time. What is left of a window is a phase, with a split for
 * each batch. */
#include "table/export_divert.h"

#include "column/key_table.h"
#include "column/window.h"

typedef struct Divert {
    Operator base;
    Diversion diversion;
    Puller *puller;
    KeyTable *table;
    Vector **keys;
    uint32_t *ends; /* of each key's rows in the batch at hand, and then of the others' */
    BatchWindow window;
    bool goes_on, has_taken, has_ended;
} Divert;

static void release_divert(void *object) {
    Divert *divert = object;
    batch_window_release(&divert->window);
    puller_destroy(&divert->puller);
    key_table_destroy(&divert->table);
}

static Status number_rows(Divert *divert, const Batch *batch, uint32_t *numbers, Error *err) {
    Positions columns = divert->diversion.key_columns;
    for (size_t i = 0; i < columns.count; i++)
        divert->keys[i] = batch->columns[columns.items[i]];
    if (key_table_count(divert->table) < divert->diversion.most_keys)
        return key_table_insert(divert->table, divert->keys, batch->selection, numbers, err);
    key_table_find(divert->table, divert->keys, batch->selection, numbers);
    return STATUS_OK;
}

/* A counting sort. The batch keeps the rows of the other keys. */
static Status divert_batch(Divert *divert, Batch *batch, Error *err) {
    Budget *budget = divert->base.runtime->budget;
    uint32_t count = batch->selection.count, most = divert->diversion.most_keys,
             *ends = divert->ends;
    SCOPED(memory_free) uint32_t *numbers = NULL;
    TRY(MEMORY_ARRAY(budget, numbers, 2 * (size_t)count, err));
    TRY(number_rows(divert, batch, numbers, err));
    /* Very many keys in turn would leave each only a few rows at a time. */
    if (!divert->has_taken && key_table_count(divert->table) > most) {
        divert->goes_on = false;
        return STATUS_OK;
    }
    divert->has_taken = true;
    memset(ends, 0, (most + 1) * sizeof *ends);
    for (uint32_t i = 0; i < count; i++) {
        numbers[i] = MIN(numbers[i], most);
        ends[numbers[i]]++;
    }
    for (uint32_t key = 0, start = 0; key <= most; key++) {
        start += ends[key];
        ends[key] = start - ends[key];
    }
    uint32_t *rows = numbers + count, start = 0;
    for (uint32_t i = 0; i < count; i++)
        rows[ends[numbers[i]]++] = selection_row(batch->selection, i);
    for (uint32_t key = 0; key < most; start = ends[key++])
        if (ends[key] > start)
            TRY(divert->diversion.take(divert->diversion.context, key, batch,
                                       (Selection){rows + start, ends[key] - start}, err));
    return batch_select(budget, batch, (Selection){rows + start, count - start}, err);
}

static Status read_window(Divert *divert, Error *err) {
    Budget *budget = divert->base.runtime->budget;
    BatchWindow *window = &divert->window;
    batch_window_release(window);
    while (!divert->has_ended && !batch_window_is_full(budget, window)) {
        SCOPED(batch_release) Batch batch = {0};
        TRY(puller_next(divert->puller, &batch, err));
        divert->has_ended = batch.selection.count == 0;
        if (!divert->has_ended)
            TRY(batch_window_add(budget, window, &batch, err));
    }
    return STATUS_OK;
}

static StatusCode next_phase(Operator *self, size_t *split_count, Error *err) {
    Divert *divert = (Divert *)self;
    BatchWindow *window = &divert->window;
    for (*split_count = 0; !*split_count && !divert->has_ended;) {
        TRY(runtime_check(self->runtime, err));
        TRY(read_window(divert, err));
        for (size_t i = 0; i < window->count; i++) {
            if (divert->goes_on)
                TRY(divert_batch(divert, &window->items[i], err));
            if (window->items[i].selection.count)
                *split_count = window->count;
        }
        if (divert->goes_on)
            TRY(divert->diversion.flush(divert->diversion.context, &divert->goes_on, err));
    }
    return STATUS_OK;
}

typedef struct BatchCursor {
    Cursor base;
    Batch *batch;
} BatchCursor;

static StatusCode next_batch(Cursor *cursor, Batch *out, Error *err) {
    (void)err;
    Batch *batch = ((BatchCursor *)cursor)->batch;
    if (batch->selection.count)
        *out = batch_move(batch);
    return STATUS_OK;
}

static StatusCode open_split(Operator *self, size_t split, Cursor **out, Error *err) {
    BatchCursor *cursor;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    *cursor = (BatchCursor){{.next = next_batch}, &((Divert *)self)->window.items[split]};
    *out = &cursor->base;
    return STATUS_OK;
}

Status export_divert(const ExecContext *context, Operator *input, Diversion diversion,
                     Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    Positions columns = diversion.key_columns;
    Divert *divert;
    const Type **types;
    TRY(ARENA_NEW(arena, divert, err));
    *divert = (Divert){
        {context->runtime, input->layout, next_phase, open_split}, diversion, .goes_on = true};
    TRY(arena_defer(arena, release_divert, divert, err));
    TRY(ARENA_ARRAY(arena, divert->keys, columns.count, err));
    TRY(ARENA_ARRAY(arena, divert->ends, diversion.most_keys + 1, err));
    TRY(ARENA_ARRAY(arena, types, columns.count, err));
    for (size_t i = 0; i < columns.count; i++)
        types[i] = input->layout.items[columns.items[i]].type;
    TRY(key_table_create(arena->budget, types, columns.count, &divert->table, err));
    TRY(puller_create(input, &divert->puller, err));
    *out = &divert->base;
    return STATUS_OK;
}
