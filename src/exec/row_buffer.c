/* A builder for each column. */
#include "exec/row_buffer.h"

Status row_buffer_init(Budget *budget, const Layout *layout, RowBuffer *out, Error *err) {
    *out = (RowBuffer){.budget = budget};
    TRY(MEMORY_ZEROED(budget, out->builders, layout->count, err));
    out->column_count = layout->count;
    for (size_t i = 0; i < layout->count; i++)
        TRY(builder_create(budget, layout->items[i].type, &out->builders[i], err));
    return STATUS_OK;
}

void row_buffer_release(RowBuffer *buffer) {
    for (size_t i = 0; i < buffer->column_count; i++)
        builder_destroy(&buffer->builders[i]);
    memory_free(&buffer->builders);
    *buffer = (RowBuffer){0};
}

Status row_buffer_append(RowBuffer *buffer, Vector *const *columns, Selection rows, Error *err) {
    for (size_t i = 0; i < buffer->column_count; i++)
        TRY(builder_append(buffer->builders[i], columns[i], rows, err));
    buffer->row_count += rows.count;
    return STATUS_OK;
}

size_t row_buffer_size_bytes(const RowBuffer *buffer) {
    size_t size = 0;
    for (size_t i = 0; i < buffer->column_count; i++)
        size += builder_size_bytes(buffer->builders[i]);
    return size;
}

Status row_buffer_finish(RowBuffer *buffer, Batch *out, Error *err) {
    TRY(batch_init(buffer->budget, buffer->column_count, buffer->row_count, out, err));
    for (size_t i = 0; i < buffer->column_count; i++)
        TRY(builder_finish(buffer->builders[i], &out->columns[i], err));
    buffer->row_count = 0;
    return STATUS_OK;
}
