/* Selects a snapshot's files for a query, on all threads. The checkpoint is streamed: first the
 * fields that the predicate needs, and then the rest, for the files that survive it. */
#include "delta/file_actions.h"
#include "delta/partition.h"
#include "delta/replay.h"
#include "delta/skipping.h"

enum { SAMPLE_STEP = 64 };

typedef struct Share {
    FileSelection selection;
    Arena arena;
} Share;

/* A task is a range of the checkpoint or, after those, a batch of the commits' files. */
typedef struct Selector {
    const Snapshot *snapshot;
    Skipping skipping;
    Replay replay;
    CheckpointRanges ranges;
    FileFields early_fields, late_fields;
    Share *shares; /* one for each task */
    size_t share_count;
    Arena arena;
} Selector;

static void selector_release(Selector *selector) {
    for (size_t i = 0; selector->shares && i < selector->share_count; i++)
        arena_release(&selector->shares[i].arena);
    replay_release(&selector->replay);
    arena_release(&selector->arena);
}

/* The log may state any size; a negative one is unknown. */
static int64_t saturating_add(int64_t total, int64_t size) {
    return total + MIN(MAX(size, 0), INT64_MAX - total);
}

Status data_file_from_action(Arena *arena, const char *path, const Metadata *metadata,
                             const TimeZone *zone, const FileAction *action, DataFile *out,
                             Error *err) {
    *out = (DataFile){.size_bytes = MAX(action->size_bytes, 0),
                      .row_count = file_row_count(action),
                      .base_row_id = action->base_row_id,
                      .row_commit_version = action->row_commit_version};
    Value *values;
    TRY(arena_text(arena, action->path, &out->path, err));
    TRY(path_location(arena, path, action->key, &out->location, err));
    TRY(ARENA_ARRAY(arena, values, metadata->partition_columns.count, err));
    for (size_t i = 0; i < metadata->partition_columns.count; i++) {
        const Field *field = &metadata->schema->fields[metadata->partition_columns.items[i]];
        TRY(partition_read(field, action, zone, &values[i], err));
        TRY(value_keep(arena, field->type, &values[i], err));
    }
    out->partition_values = values;
    return deletion_vector_resolve(arena, path, action->key, action->vector, &out->vector, err);
}

static Status keep_file(const Selector *selector, const FileAction *action, Share *share,
                        Error *err) {
    const Skipping *skipping = &selector->skipping;
    DataFile file;
    TRY(data_file_from_action(&share->arena, selector->snapshot->path, skipping->metadata,
                              skipping->query->zone, action, &file, err));
    FileAction *whole = NULL;
    size_t position = share->selection.files.count;
    bool is_sample = position < SAMPLE_STEP || position % SAMPLE_STEP == 0;
    if (skipping->query->with_actions || (skipping->query->samples_actions && is_sample))
        TRY(file_action_copy(&share->arena, action, &whole, err));
    file.action = whole;
    return LIST_PUSH(&share->arena, share->selection.files, file, err);
}

/* Sets keep[i] for the files that the query needs, and counts the others. */
static Status sift(const Selector *selector, const FileAction *const *files, uint32_t count,
                   uint8_t *keep, FileSelection *selection, Error *err) {
    TRY(runtime_check(selector->snapshot->runtime, err));
    memset(keep, 1, count);
    TRY(skipping_apply(&selector->skipping, files, count, keep, err));
    for (uint32_t i = 0; selector->skipping.query->count_skipped_rows && i < count; i++) {
        if (keep[i])
            continue;
        int64_t rows = file_row_count(files[i]);
        selection->skipped_files++;
        selection->skipped_bytes = saturating_add(selection->skipped_bytes, files[i]->size_bytes);
        selection->skipped_rows = saturating_add(selection->skipped_rows, rows);
    }
    return STATUS_OK;
}

static Status sift_batch(const Selector *selector, ActionBatch *batch, FileSelection *selection,
                         Error *err) {
    const FileAction *files[CHECKPOINT_BATCH_ROWS];
    uint8_t keep[CHECKPOINT_BATCH_ROWS];
    for (uint32_t i = 0; i < batch->count; i++)
        files[i] = &batch->actions[batch->rows[i]];
    TRY(sift(selector, files, batch->count, keep, selection, err));
    uint32_t kept = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        batch->rows[kept] = batch->rows[i];
        kept += keep[i];
    }
    batch->count = kept;
    return STATUS_OK;
}

static Status select_from_range(const Selector *selector, const CheckpointRange *range,
                                Share *share, Error *err) {
    Budget *budget = share->arena.budget;
    SCOPED(memory_free) ActionBatch *batch = NULL;
    SCOPED(action_reader_close) ActionReader *early = NULL;
    SCOPED(action_reader_close) ActionReader *late = NULL;
    TRY(MEMORY_NEW(budget, batch, err));
    TRY(action_reader_open(budget, range, ACTION_ADD, selector->early_fields, &early, err));
    if (selector->late_fields)
        TRY(action_reader_open(budget, range, ACTION_ADD, selector->late_fields, &late, err));
    while (action_batch_next(range, batch)) {
        TRY(action_reader_read(early, batch, err));
        if (late) {
            TRY(sift_batch(selector, batch, &share->selection, err));
            TRY(action_reader_read(late, batch, err));
        }
        replay_filter(&selector->replay, batch);
        if (!late)
            TRY(sift_batch(selector, batch, &share->selection, err));
        for (uint32_t i = 0; i < batch->count; i++)
            TRY(keep_file(selector, &batch->actions[batch->rows[i]], share, err));
    }
    return STATUS_OK;
}

static Status select_share(void *context, size_t task, size_t worker, Error *err) {
    (void)worker;
    const Selector *selector = context;
    Share *share = &selector->shares[task];
    share->arena.budget = selector->arena.budget;
    if (task < selector->ranges.count)
        return select_from_range(selector, &selector->ranges.items[task], share, err);
    size_t first = (task - selector->ranges.count) * CHECKPOINT_BATCH_ROWS;
    const FileAction *const *files = selector->replay.files + first;
    uint32_t count = (uint32_t)MIN(selector->replay.count - first, (size_t)CHECKPOINT_BATCH_ROWS);
    uint8_t keep[CHECKPOINT_BATCH_ROWS];
    TRY(sift(selector, files, count, keep, &share->selection, err));
    for (uint32_t i = 0; i < count; i++)
        if (keep[i])
            TRY(keep_file(selector, files[i], share, err));
    return STATUS_OK;
}

/* Counting what is skipped needs every path, to leave out the files that are gone. */
static Status plan_fields(Selector *selector, Error *err) {
    const FileQuery *query = selector->skipping.query;
    const Metadata *metadata = selector->skipping.metadata;
    FileFields all = state_file_fields(snapshot_protocol(selector->snapshot));
    if (!query->with_actions)
        all &=
            ~(FILE_FIELD(FILE_TIME) | FILE_FIELD(FILE_TAGS) | FILE_FIELD(FILE_CLUSTERING_PROVIDER));
    if (!metadata->partition_columns.count)
        all &= ~FILE_FIELD(FILE_PARTITION_VALUES);
    selector->early_fields = all;
    if (!query->predicate || query->count_skipped_rows)
        return STATUS_OK;
    ColumnIds columns = {0};
    TRY(expr_columns(&selector->arena, query->predicate, &columns, err));
    /* A field that every checkpoint has tells which rows are adds. */
    selector->early_fields = FILE_FIELD(FILE_SIZE);
    FOR_EACH (column, columns) {
        size_t position;
        if (layout_find(query->layout, *column, &position))
            selector->early_fields |= FILE_FIELD(
                is_partition_column(metadata, position) ? FILE_PARTITION_VALUES : FILE_STATISTICS);
    }
    selector->late_fields = all & ~selector->early_fields;
    return STATUS_OK;
}

static Status gather(Selector *selector, Arena *arena, FileSelection *out, Error *err) {
    *out = (FileSelection){0};
    for (size_t i = 0; i < selector->share_count; i++)
        out->files.capacity += selector->shares[i].selection.files.count;
    TRY(ARENA_ARRAY(arena, out->files.items, out->files.capacity, err));
    for (size_t i = 0; i < selector->share_count; i++) {
        const FileSelection *share = &selector->shares[i].selection;
        FOR_EACH (file, share->files)
            out->files.items[out->files.count++] = *file;
        out->skipped_files += share->skipped_files;
        out->skipped_bytes = saturating_add(out->skipped_bytes, share->skipped_bytes);
        out->skipped_rows = saturating_add(out->skipped_rows, share->skipped_rows);
        arena_adopt(arena, &selector->shares[i].arena);
    }
    return STATUS_OK;
}

Status snapshot_select_files(Snapshot *snapshot, const FileQuery *query, Arena *arena,
                             FileSelection *out, Error *err) {
    const Runtime *runtime = snapshot->runtime;
    SCOPED(selector_release)
    Selector selector = {
        .snapshot = snapshot,
        .skipping = {runtime->budget, query->evolved ? query->evolved : snapshot_metadata(snapshot),
                     query, true},
        .arena.budget = runtime->budget,
    };
    TRY(plan_fields(&selector, err));
    TRY(replay_commits(snapshot, false, &selector.replay, err));
    TRY(checkpoint_open(snapshot, runtime_threads(runtime), &selector.arena, &selector.ranges,
                        err));
    selector.share_count =
        selector.ranges.count +
        (selector.replay.count + CHECKPOINT_BATCH_ROWS - 1) / CHECKPOINT_BATCH_ROWS;
    TRY(ARENA_ARRAY(&selector.arena, selector.shares, selector.share_count, err));
    TRY(runtime_run(runtime, selector.share_count, select_share, &selector, err));
    return gather(&selector, arena, out, err);
}
