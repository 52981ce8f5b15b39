/* A table's writer as the target of a wide copy. With partitions, a section's rows are parted by
 * their keys alone, and each other column is then read once and dealt among the row groups. */
#include "table/wide_copy.h"
#include "table/write_worker.h"

static StatusCode lend_group(void *state, RowGroupEncoder **out, Error *err) {
    Worker *worker = state;
    PartitionSet *set = &worker->writer->set;
    if (!worker->slots.count)
        TRY(worker_add_slot(worker, NULL, NULL, 0, err));
    Slot *slot = worker->slots.items;
    if (slot->own && !open_group_update(set, slot->own))
        TRY(partition_write(set, slot->partition, &slot->own, err));
    if (!slot->own)
        TRY(open_group_create(set, 0, &slot->own, err));
    *out = slot->own->rows;
    return STATUS_OK;
}

typedef struct Dealing {
    Worker *worker;
    const WideSection *section;
} Dealing;

static Status add_piece(Worker *worker, const Batch *piece, Error *err) {
    const PartitionSet *set = &worker->writer->set;
    Budget *budget = set->runtime->budget;
    size_t column_count = set->data_schema->field_count +
                          transaction_metadata(set->transaction)->partition_columns.count;
    SCOPED(batch_release) Batch batch = {0};
    TRY(batch_init(budget, column_count, piece->row_count, &batch, err));
    batch.selection = piece->selection;
    return window_take(&worker->window, &batch, 0, err);
}

/* Fills the window with batches that have only the partition columns. */
static Status read_keys(Worker *worker, const WideSection *section, Error *err) {
    Window *window = &worker->window;
    FOR_EACH (position, transaction_metadata(worker->writer->set.transaction)->partition_columns) {
        SCOPED(batch_window_release) BatchWindow pieces = {0};
        TRY(wide_section_read(section, *position, &pieces, err));
        for (size_t i = 0; i < pieces.count; i++) {
            if (i == window->batches.count)
                TRY(add_piece(worker, &pieces.items[i], err));
            window->batches.items[i].batch.columns[*position] = TAKE(pieces.items[i].columns[0]);
        }
    }
    return STATUS_OK;
}

static Status deal_column(void *context, size_t field, size_t thread, Error *err) {
    (void)thread;
    const Dealing *dealing = context;
    const Worker *worker = dealing->worker;
    SCOPED(batch_window_release) BatchWindow pieces = {0};
    TRY(wide_section_read(dealing->section, worker->writer->data_columns[field], &pieces, err));
    for (size_t i = 0; i < pieces.count; i++)
        worker->window.batches.items[i].data_columns[field] = pieces.items[i].columns[0];
    FOR_EACH (number, worker->window.slots)
        TRY(row_group_append_column(&worker->slots.items[*number].append, field, field, err));
    return STATUS_OK;
}

static Status make_room(PartitionSet *set, Slot *slot, Error *err) {
    if (slot->own && open_group_update(set, slot->own) < slot->append.row_count)
        TRY(partition_write(set, slot->partition, &slot->own, err));
    if (!slot->own)
        TRY(open_group_create(set, 0, &slot->own, err));
    slot->append.group = slot->own->rows;
    return STATUS_OK;
}

static StatusCode deal_section(void *state, const WideSection *section, bool *declines,
                               Error *err) {
    Worker *worker = state;
    Window *window = &worker->window;
    PartitionSet *set = &worker->writer->set;
    TRY(read_keys(worker, section, err));
    TRY(worker_route_window(worker, err));
    /* So many may need spilling. */
    *declines = !worker->has_encoded && worker->slots.count > MANY_PARTITIONS;
    if (!*declines) {
        FOR_EACH (number, window->slots)
            TRY(make_room(set, &worker->slots.items[*number], err));
        TRY(runtime_run(set->runtime, set->data_schema->field_count, deal_column,
                        &(Dealing){worker, section}, err));
        FOR_EACH (number, window->slots) {
            const Slot *slot = &worker->slots.items[*number];
            row_group_count_rows(slot->own->rows, slot->append.row_count);
            open_group_update(set, slot->own);
        }
        worker->has_encoded = true;
    }
    window_release(window);
    return worker_bound_memory(worker, err);
}

Status table_writer_copy_wide(TableWriter *writer, Operator *rows, bool *is_done, Error *err) {
    enum { LEAST_FILE_BYTES = 64 << 20 }; /* since a row group's size is known late */
    const WriteOptions *options = &writer->set.options;
    int64_t row_count = -1;
    if (options->file_bytes >= LEAST_FILE_BYTES && !writer->set.keys)
        TRY(wide_copy(rows, lend_group, writer->workers, &row_count, err));
    else if (options->file_bytes >= LEAST_FILE_BYTES && !options->parquet.row_group_rows)
        TRY(wide_copy_sections(rows, deal_section, writer->workers, &row_count, err));
    *is_done = row_count >= 0;
    return STATUS_OK;
}
