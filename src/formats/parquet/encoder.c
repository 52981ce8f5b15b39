/* A task is one leaf of one row group. Tasks borrow their working memory from the encoder, so that
 * it grows with the threads and not with the open row groups. */
#include "formats/parquet/encoder.h"

#include <pthread.h>

#include "formats/parquet/leaf_encoder.h"

enum {
    PAGE_ROWS = 20 << 10,

    ROW_GROUP_BYTES = 64 << 20,
    OPEN_PAGE_BYTES =
        128 << 10, /* allowed on top for each leaf, so wide tables get long groups too */
    /* Less work than this is done before another thread would have woken. */
    PARALLEL_VALUES = 8 << 10,
    MANY_LEAVES = 500,
};

typedef struct Loan {
    LeafScratch scratch;
    struct Loan *next;
} Loan;

struct Encoder {
    const Runtime *runtime;
    ParquetOptions options;
    Arena arena;
    StoredSchema schema;
    LeafHistory *histories;
    size_t *first_leaves; /* by field, and then their count */
    pthread_mutex_t lock;
    Loan *idle;
};

struct RowGroupEncoder {
    Encoder *encoder;
    uint32_t row_count;
    size_t size_bytes;
    LeafEncoder leaves[];
};

Status encoder_create(const Runtime *runtime, const Field *fields, size_t field_count,
                      const ParquetOptions *options, Encoder **out, Error *err) {
    SCOPED(encoder_destroy) Encoder *encoder = NULL;
    TRY(MEMORY_NEW(runtime->budget, encoder, err));
    *encoder = (Encoder){.runtime = runtime,
                         .options = *options,
                         .arena = {.budget = runtime->budget},
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!options->page_rows)
        encoder->options.page_rows = PAGE_ROWS;
    if (!options->row_group_rows)
        encoder->options.row_group_rows = PARQUET_ROW_GROUP_ROWS;
    TRY(stored_schema_create(&encoder->arena, fields, field_count, &encoder->schema, err));
    TRY(ARENA_ARRAY(&encoder->arena, encoder->histories, encoder->schema.leaves.count, err));
    for (size_t i = 0; i < encoder->schema.leaves.count; i++)
        encoder->histories[i].samples_one_step = encoder->schema.leaves.count >= MANY_LEAVES;
    TRY(ARENA_ARRAY(&encoder->arena, encoder->first_leaves, field_count + 1, err));
    for (size_t i = 0; i < encoder->schema.leaves.count; i++)
        encoder->first_leaves[encoder->schema.leaves.items[i].column + 1] = i + 1;
    *out = TAKE(encoder);
    return STATUS_OK;
}

void encoder_destroy(Encoder **encoder) {
    if (!*encoder)
        return;
    while ((*encoder)->idle) {
        Loan *loan = (*encoder)->idle;
        (*encoder)->idle = loan->next;
        leaf_scratch_release(&loan->scratch);
        memory_free(&loan);
    }
    arena_release(&(*encoder)->arena);
    memory_free(encoder);
}

const StoredSchema *encoder_schema(const Encoder *encoder) {
    return &encoder->schema;
}

Status row_group_create(Encoder *encoder, RowGroupEncoder **out, Error *err) {
    Budget *budget = encoder->runtime->budget;
    size_t count = encoder->schema.leaves.count;
    RowGroupEncoder *group = NULL;
    TRY(memory_allocate(budget, 1, sizeof *group + count * sizeof *group->leaves, &group, err));
    *group = (RowGroupEncoder){.encoder = encoder};
    for (size_t i = 0; i < count; i++)
        group->leaves[i] =
            leaf_encoder_init(budget, &encoder->schema.leaves.items[i], &encoder->histories[i],
                              encoder->options.codec, encoder->options.page_rows);
    *out = group;
    return STATUS_OK;
}

void row_group_destroy(RowGroupEncoder **group) {
    for (size_t i = 0; *group && i < (*group)->encoder->schema.leaves.count; i++)
        leaf_encoder_release(&(*group)->leaves[i]);
    memory_free(group);
}

uint32_t row_group_rows(const RowGroupEncoder *group) {
    return group->row_count;
}

size_t row_group_size_bytes(const RowGroupEncoder *group) {
    return group->size_bytes;
}

size_t row_group_room_bytes(const RowGroupEncoder *group) {
    const Encoder *encoder = group->encoder;
    size_t share = budget_limit_bytes(encoder->runtime->budget) / 8;
    size_t most = MIN(share, ROW_GROUP_BYTES + encoder->schema.leaves.count * OPEN_PAGE_BYTES);
    return most - MIN(group->size_bytes, most);
}

uint32_t row_group_room(const RowGroupEncoder *group) {
    const Encoder *encoder = group->encoder;
    if (row_group_room_bytes(group) == 0)
        return 0;
    return encoder->options.row_group_rows - MIN(group->row_count, encoder->options.row_group_rows);
}

static Status borrow(Encoder *encoder, Loan **out, Error *err) {
    pthread_mutex_lock(&encoder->lock);
    *out = encoder->idle;
    if (*out)
        encoder->idle = (*out)->next;
    pthread_mutex_unlock(&encoder->lock);
    if (*out)
        return STATUS_OK;
    TRY(MEMORY_NEW(encoder->runtime->budget, *out, err));
    (*out)->scratch = leaf_scratch_init(encoder->runtime->budget);
    return STATUS_OK;
}

static void give_back(Encoder *encoder, Loan *loan) {
    pthread_mutex_lock(&encoder->lock);
    loan->next = encoder->idle;
    encoder->idle = loan;
    pthread_mutex_unlock(&encoder->lock);
}

/* An append without runs finishes its group. */
typedef struct Work {
    Encoder *encoder;
    const GroupAppend *appends;
    size_t count;
    size_t first_leaf;
} Work;

/* The leaf with the most bytes so far. If it started last, the other threads would wait for it. */
static size_t heaviest_leaf(const RowGroupEncoder *group) {
    size_t heaviest = 0;
    for (size_t i = 1; i < group->encoder->schema.leaves.count; i++)
        if (group->leaves[i].chunk.uncompressed_bytes >
            group->leaves[heaviest].chunk.uncompressed_bytes)
            heaviest = i;
    return heaviest;
}

/* `column` is the leaf's place in the runs. */
static Status work_on_leaf(const GroupAppend *append, size_t leaf, size_t column, Error *err) {
    LeafEncoder *encoder = &append->group->leaves[leaf];
    Loan *loan;
    TRY(borrow(append->group->encoder, &loan, err));
    StatusCode status = append->runs
                            ? leaf_encoder_append(encoder, append, column, &loan->scratch, err)
                            : leaf_encoder_finish(encoder, &loan->scratch, err);
    give_back(append->group->encoder, loan);
    return status;
}

static Status run_task(void *context, size_t task, size_t worker, Error *err) {
    (void)worker;
    const Work *work = context;
    const StoredSchema *schema = &work->encoder->schema;
    size_t leaf = (work->first_leaf + task / work->count) % schema->leaves.count;
    return work_on_leaf(&work->appends[task % work->count], leaf, schema->leaves.items[leaf].column,
                        err);
}

static Status run_work(Work work, uint64_t rows, Error *err) {
    size_t leaf_count = work.encoder->schema.leaves.count;
    size_t task_count = work.count * leaf_count;
    if (rows > 64 && rows * leaf_count >= PARALLEL_VALUES) {
        work.first_leaf = heaviest_leaf(work.appends->group);
        return runtime_run(work.encoder->runtime, task_count, run_task, &work, err);
    }
    for (size_t task = 0; task < task_count; task++)
        TRY(run_task(&work, task, 0, err));
    return STATUS_OK;
}

Status encoder_append(Encoder *encoder, const GroupAppend *appends, size_t count, Error *err) {
    uint64_t rows = 0;
    for (size_t i = 0; i < count; i++)
        rows += appends[i].row_count;
    TRY(run_work((Work){encoder, appends, count, 0}, rows, err));
    for (size_t i = 0; i < count; i++)
        row_group_count_rows(appends[i].group, appends[i].row_count);
    return STATUS_OK;
}

Status row_group_append_column(const GroupAppend *append, size_t field, size_t column, Error *err) {
    const size_t *first_leaves = append->group->encoder->first_leaves;
    for (size_t leaf = first_leaves[field]; leaf < first_leaves[field + 1]; leaf++)
        TRY(work_on_leaf(append, leaf, column, err));
    return STATUS_OK;
}

void row_group_count_rows(RowGroupEncoder *group, uint32_t count) {
    group->row_count += count;
    group->size_bytes = 0;
    for (size_t leaf = 0; leaf < group->encoder->schema.leaves.count; leaf++)
        group->size_bytes += leaf_encoder_size_bytes(&group->leaves[leaf]);
}

Status batch_window_runs(Budget *budget, const BatchWindow *window, RowRun **out, Error *err) {
    TRY(MEMORY_ARRAY(budget, *out, window->count, err));
    for (size_t i = 0; i < window->count; i++)
        (*out)[i] = (RowRun){window->items[i].columns, window->items[i].selection};
    return STATUS_OK;
}

Status row_group_append(RowGroupEncoder *group, Vector *const *columns, Selection rows,
                        Error *err) {
    RowRun run = {columns, rows};
    GroupAppend append = {.group = group, .runs = &run, .row_count = rows.count};
    return encoder_append(group->encoder, &append, 1, err);
}

Status row_group_finish(RowGroupEncoder *group, Error *err) {
    GroupAppend finish = {.group = group};
    return run_work((Work){group->encoder, &finish, 1, 0}, group->row_count, err);
}

Status row_group_write(const RowGroupEncoder *group, Assembler *assembler, Error *err) {
    for (size_t i = 0; i < group->encoder->schema.leaves.count; i++)
        TRY(assembler_write_chunk(assembler, &group->leaves[i].chunk, err));
    return STATUS_OK;
}
