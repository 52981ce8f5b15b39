/* Each column of a row group is a task that copies, patches or recodes its chunks. No task waits
 * for its turn to write: whichever thread finds the next column ready writes it, and those after.
 * A column whose turn has come when it starts is written page by page. Columns run in waves, which
 * bounds what can be ready and not yet written. The calling thread takes them in order, while
 * threads that join it take the largest first, so that one long column does not end alone. */
#include "formats/parquet/editor.h"

#include <inttypes.h>

#include "base/mutex.h"
#include "column/text.h"
#include "formats/parquet/copy_plan.h"
#include "formats/parquet/recode.h"

enum {
    WAVE_BYTES = 32 << 20,
    LOOK_AHEAD_COLUMNS = 64,
    /* Once splices have grown a file by this much, its edited pages are compressed afresh. */
    SPLICE_EXCESS_PERCENT = 4,
};

static const char SPLICE_EXCESS_KEY[] = "silt.splice_excess_bytes";

typedef struct ColumnResult {
    uint64_t stored_bytes;
    bool is_taken, is_ready;
    ChunkMethod method;
    EncodedChunk patched;
    Encoder *encoder;
    RowGroupEncoder *recoded;
} ColumnResult;

typedef struct Worker {
    Patcher *patcher;
    SpliceAccount account;
    Bytes spare; /* the memory of a chunk that has been written */
} Worker;

struct ParquetEditor {
    const Runtime *runtime;
    const ParquetFile *source;
    const Type *schema;
    ParquetOptions options;
    Arena arena;
    CopyPlan plan;
    Assembler *assembler;
    int64_t old_excess_bytes;
    Worker *workers;
    ColumnResult *results;

    /* The row group at hand. */
    size_t row_group;
    const RowGroupEdit *edit;
    size_t wave_end;
    pthread_mutex_t lock; /* for `is_taken`, `is_ready` and what follows */
    size_t first_untaken;
    size_t next_column;
    bool is_writing;
};

static int64_t stored_excess_bytes(const ParquetFile *source) {
    Value value;
    FOR_EACH (pair, source->footer.key_values) {
        if (slice_equals(pair->key, slice_of(SPLICE_EXCESS_KEY)) &&
            text_parse(type_simple(TYPE_LONG), pair->value, NULL, &value) && value.integer > 0)
            return (int64_t)MIN(value.integer, (Int128)source->footer_offset);
    }
    return 0;
}

bool parquet_has_codec(const ParquetFile *file, Codec codec) {
    return parquet_row_group_count(file) && file->root.leaf_count &&
           parquet_chunk(file, 0, 0)->codec == codec;
}

Status parquet_editor_create(const Runtime *runtime, const ParquetFile *source, const Type *schema,
                             const ParquetOptions *options, bool copy, OutputFile *output,
                             ParquetEditor **out, Error *err) {
    SCOPED(parquet_editor_destroy) ParquetEditor *editor = NULL;
    TRY(MEMORY_NEW(runtime->budget, editor, err));
    *editor = (ParquetEditor){.runtime = runtime,
                              .source = source,
                              .schema = schema,
                              .options = *options,
                              .arena = {.budget = runtime->budget},
                              .old_excess_bytes = copy ? stored_excess_bytes(source) : 0,
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    Arena *arena = &editor->arena;
    TRY(ARENA_ARRAY(arena, editor->results, schema->field_count, err));
    TRY(ARENA_ARRAY(arena, editor->workers, runtime_threads(runtime), err));
    for (size_t i = 0; i < runtime_threads(runtime); i++)
        editor->workers[i].account.allowed = (uint64_t)editor->old_excess_bytes * 100 <=
                                             source->footer_offset * SPLICE_EXCESS_PERCENT;
    TRY(copy_plan_create(arena, source, schema, options->codec, copy, &editor->plan, err));
    TRY(assembler_create(runtime->budget, output, schema, editor->plan.elements.items,
                         editor->plan.elements.count, &editor->assembler, err));
    *out = TAKE(editor);
    return STATUS_OK;
}

static void result_release(ColumnResult *result) {
    chunk_release(&result->patched);
    row_group_destroy(&result->recoded);
    encoder_destroy(&result->encoder);
}

void parquet_editor_destroy(ParquetEditor **editor) {
    ParquetEditor *self = *editor;
    if (!self)
        return;
    for (size_t i = 0; self->results && i < self->schema->field_count; i++)
        result_release(&self->results[i]);
    for (size_t i = 0; self->workers && i < runtime_threads(self->runtime); i++) {
        patcher_destroy(&self->workers[i].patcher);
        bytes_release(&self->workers[i].spare);
    }
    assembler_destroy(&self->assembler);
    arena_release(&self->arena);
    memory_free(editor);
}

/* Once true, this stays so until the column is ready. */
static bool is_next_to_write(ParquetEditor *editor, size_t column) {
    LOCK_SCOPE(&editor->lock);
    return editor->next_column == column && !editor->is_writing;
}

static Status patch_column(ParquetEditor *editor, Worker *worker, const ColumnEdit *edit,
                           size_t column, Error *err) {
    size_t leaf = editor->plan.columns[column].source_leaves.items[0];
    EncodedChunk *out = &editor->results[column].patched;
    Budget *budget = editor->runtime->budget;
    if (!worker->patcher)
        TRY(patcher_create(budget, &worker->patcher, err));
    ValueFormat format = value_format_of(editor->source->leaves[leaf]->element);
    *out = chunk_init(budget, format, editor->options.codec);
    out->data.data = TAKE(worker->spare.data);
    out->data.capacity = worker->spare.capacity;
    worker->spare.capacity = 0;
    Assembler *assembler = is_next_to_write(editor, column) ? editor->assembler : NULL;
    return patch_chunk(worker->patcher, edit, &worker->account, out, assembler, err);
}

static Status prepare_column(ParquetEditor *editor, Worker *worker, size_t column, Error *err) {
    const ColumnPlan *plan = &editor->plan.columns[column];
    ColumnResult *result = &editor->results[column];
    ColumnEdit edit = {.file = editor->source,
                       .row_group = editor->row_group,
                       .field = &editor->schema->fields[column],
                       .deleted = editor->edit->deleted};
    if (editor->edit->patches && editor->edit->patches[column].values)
        edit.patch = editor->edit->patches[column];
    result->method = copy_plan_method(plan, &edit);
    if (result->method == METHOD_COPY)
        return STATUS_OK;
    if (result->method == METHOD_PATCH)
        return patch_column(editor, worker, &edit, column, err);
    TRY(encoder_create(editor->runtime, edit.field, 1, &editor->options, &result->encoder, err));
    TRY(row_group_create(result->encoder, &result->recoded, err));
    return recode_chunk(&edit, result->recoded, err);
}

static Status write_column(ParquetEditor *editor, Worker *worker, size_t column, Error *err) {
    ColumnResult *result = &editor->results[column];
    if (result->method == METHOD_COPY) {
        FOR_EACH (leaf, editor->plan.columns[column].source_leaves)
            TRY(assembler_copy_chunk(editor->assembler, editor->source, editor->row_group, *leaf,
                                     err));
    } else if (result->method == METHOD_RECODE) {
        TRY(row_group_write(result->recoded, editor->assembler, err));
    } else {
        TRY(assembler_write_chunk(editor->assembler, &result->patched, err));
        if (result->patched.data.capacity > worker->spare.capacity) {
            Bytes smaller = worker->spare;
            worker->spare = result->patched.data;
            result->patched.data = smaller;
        }
    }
    result_release(result);
    return STATUS_OK;
}

/* After a failure `is_writing` stays set, so that nothing more is written. */
static Status write_ready_columns(ParquetEditor *editor, Worker *worker, size_t ready, Error *err) {
    pthread_mutex_lock(&editor->lock);
    editor->results[ready].is_ready = true;
    while (!editor->is_writing && editor->next_column < editor->schema->field_count &&
           editor->results[editor->next_column].is_ready) {
        size_t column = editor->next_column++;
        editor->results[column].is_ready = false;
        editor->is_writing = true;
        pthread_mutex_unlock(&editor->lock);
        TRY(write_column(editor, worker, column, err));
        pthread_mutex_lock(&editor->lock);
        editor->is_writing = false;
    }
    pthread_mutex_unlock(&editor->lock);
    return STATUS_OK;
}

static size_t take_column(ParquetEditor *editor, bool largest) {
    LOCK_SCOPE(&editor->lock);
    ColumnResult *results = editor->results;
    while (results[editor->first_untaken].is_taken)
        editor->first_untaken++;
    size_t column = editor->first_untaken;
    size_t end = MIN(column + LOOK_AHEAD_COLUMNS, editor->wave_end);
    for (size_t i = column; largest && i < end; i++)
        if (!results[i].is_taken && results[i].stored_bytes > results[column].stored_bytes)
            column = i;
    results[column].is_taken = true;
    return column;
}

static Status edit_column(void *context, size_t task, size_t worker, Error *err) {
    (void)task;
    ParquetEditor *editor = context;
    size_t column = take_column(editor, worker > 0);
    TRY(prepare_column(editor, &editor->workers[worker], column, err));
    return write_ready_columns(editor, &editor->workers[worker], column, err);
}

/* Takes in at least one column. */
static void start_wave(ParquetEditor *editor) {
    const ParquetFile *source = editor->source;
    uint64_t bytes = 0, limit = MIN(budget_limit_bytes(editor->runtime->budget) / 16, WAVE_BYTES);
    editor->first_untaken = editor->wave_end;
    do {
        const Field *field = &editor->schema->fields[editor->wave_end];
        const SchemaNode *node = schema_find_child(&source->root, field);
        ColumnResult *result = &editor->results[editor->wave_end++];
        result->is_taken = false;
        result->stored_bytes = 0;
        for (size_t i = 0; node && i < node->leaf_count; i++)
            result->stored_bytes +=
                parquet_chunk(source, editor->row_group, node->first_leaf + i)->compressed_bytes;
        bytes += result->stored_bytes;
    } while (editor->wave_end < editor->schema->field_count && bytes < limit);
}

Status parquet_editor_apply(ParquetEditor *editor, size_t row_group, const RowGroupEdit *edit,
                            Error *err) {
    uint32_t row_count = parquet_row_group_rows(editor->source, row_group) - edit->deleted.count;
    if (row_count == 0)
        return STATUS_OK;
    editor->row_group = row_group;
    editor->edit = edit;
    editor->next_column = 0;
    for (editor->wave_end = 0; editor->wave_end < editor->schema->field_count;) {
        start_wave(editor);
        TRY(runtime_run(editor->runtime, editor->wave_end - editor->first_untaken, edit_column,
                        editor, err));
    }
    return assembler_end_row_group(editor->assembler, row_count, err);
}

/* The old excess is taken to have been spread evenly, so recompressed pages shed their share. */
static int64_t excess_bytes(const ParquetEditor *editor) {
    int64_t added = 0, size = (int64_t)editor->source->footer_offset, kept = size;
    for (size_t i = 0; i < runtime_threads(editor->runtime); i++) {
        added += editor->workers[i].account.excess_bytes;
        kept -= editor->workers[i].account.recompressed_bytes;
    }
    return added + (int64_t)((Int128)editor->old_excess_bytes * MAX(kept, 0) / size);
}

Status parquet_editor_finish(ParquetEditor *editor, Arena *arena, ParquetSummary *out, Error *err) {
    int64_t excess = excess_bytes(editor);
    if (excess) {
        const char *text;
        TRY(arena_printf(&editor->arena, &text, err, "%" PRId64, excess));
        KeyValue pair = {slice_of(SPLICE_EXCESS_KEY), slice_of(text)};
        TRY(assembler_add_key_value(editor->assembler, pair, err));
    }
    return assembler_finish(editor->assembler, arena, out, err);
}
