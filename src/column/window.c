/* A window is bounded by its rows, and by an estimate of its bytes. */
#include "column/window.h"

enum { WINDOW_ROWS = 32 << 10, WINDOW_BYTES = 16 << 20, WINDOW_SHARE = 32 /* of the limit */ };

static size_t estimate_bytes(const Vector *vector) {
    enum { SAMPLES = 8 };
    size_t bytes = 0;
    for (size_t i = 0; i < vector->type->field_count; i++)
        bytes += estimate_bytes(vector->children[i]);
    if (vector->shape == VECTOR_CONSTANT || vector->count == 0)
        return bytes;
    size_t string_bytes = 0;
    for (size_t i = 0; vector->type->physical == PHYSICAL_STRING && i < SAMPLES; i++)
        string_bytes += vector_string(vector, (uint32_t)(i * vector->count / SAMPLES)).size;
    return bytes + vector->count * (type_width(vector->type) + string_bytes / SAMPLES);
}

size_t batch_estimate_bytes(const Batch *batch) {
    size_t bytes = 0;
    for (size_t i = 0; i < batch->column_count; i++)
        bytes += estimate_bytes(batch->columns[i]);
    return bytes;
}

Status batch_window_add(Budget *budget, BatchWindow *window, Batch *batch, Error *err) {
    TRY(MEMORY_RESERVE(budget, window->items, window->capacity, window->count + 1, err));
    window->selected_rows += batch->selection.count;
    window->held_bytes += batch_estimate_bytes(batch);
    window->items[window->count++] = batch_move(batch);
    return STATUS_OK;
}

bool batch_window_is_full(const Budget *budget, const BatchWindow *window) {
    return window->selected_rows >= WINDOW_ROWS ||
           window->held_bytes >= MIN(budget_limit_bytes(budget) / WINDOW_SHARE, WINDOW_BYTES);
}

void batch_window_release(BatchWindow *window) {
    for (size_t i = 0; i < window->count; i++)
        batch_release(&window->items[i]);
    memory_free(&window->items);
    *window = (BatchWindow){0};
}
