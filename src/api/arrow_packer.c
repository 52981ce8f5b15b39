/* Arrays start as one batch, so that the first rows come soon, and grow to a size at which their
 * batches are still in the processor's cache when they are copied. A scan that gives its columns
 * one at a time needs the cache for only one of them, so its arrays grow until they are long
 * enough. */
#include "api/arrow_packer.h"

#include "base/mutex.h"
#include "column/arrow.h"
#include "exec/streaming.h"
#include "silt_arrow.h"
#include "table/scan.h"

enum { MOST_BATCHES = 32, ARRAY_BYTES = 4 << 20, MOST_OVERSHOOT = 8 };
/* A run's vector fits in the second cache. The pages and dictionaries of many columns do not fit in
 * any, so longer runs, which fetch them less often, are then better. */
enum { RUN_BATCHES = 16, MANY_COLUMNS = 32, RUN_BATCHES_OF_MANY = 64 };

typedef struct Packed {
    struct ArrowArray array;
    size_t split, size_bytes;
    struct Packed *next;
} Packed;

/* What a cursor needs while it makes one array. There are as many as threads ever worked at once.
 */
typedef struct Bench {
    ArrowSpace space;
    /* A batch stays until its place is needed, or malloc would return the memory of them all to the
     * system, and fetch it again, for each array. */
    Batch batches[MOST_BATCHES];
    struct Bench *next;
} Bench;

typedef struct Packer {
    Streaming frame;
    const Type *schema;
    bool reads_columns;
    atomic_size_t batches_per_array;
    size_t kept_bytes;
    pthread_mutex_t lock; /* for the two lists */
    Packed *packed;       /* in the order of the rows */
    Bench *idle_benches;
} Packer;

typedef struct PackCursor {
    Cursor base;
    Packer *packer;
    Cursor *input;
    size_t split;
    Bench *bench;        /* while batches on it wait for their arrays */
    size_t first, count; /* those batches */
    bool has_ended, has_failed;
    size_t short_runs; /* that are still to be read in place of a long one */
    Error failure;     /* which waits until the rows before it are given */
} PackCursor;

static Status take_bench(Packer *packer, Bench **out, Error *err) {
    LOCK_SCOPE(&packer->lock);
    *out = packer->idle_benches;
    if (*out) {
        packer->idle_benches = (*out)->next;
        return STATUS_OK;
    }
    TRY(MEMORY_NEW(packer->frame.base.runtime->budget, *out, err));
    (*out)->space.budget = packer->frame.base.runtime->budget;
    return STATUS_OK;
}

static void return_bench(Packer *packer, Bench *bench) {
    LOCK_SCOPE(&packer->lock);
    bench->next = packer->idle_benches;
    packer->idle_benches = bench;
}

static void insert_packed(Packer *packer, Packed *packed) {
    LOCK_SCOPE(&packer->lock);
    Packed **link = &packer->packed;
    while (*link && (*link)->split <= packed->split)
        link = &(*link)->next;
    packed->next = *link;
    *link = packed;
}

void packer_note_kept(Operator *packer, size_t kept_bytes) {
    ((Packer *)packer)->kept_bytes = kept_bytes;
}

size_t packer_take(Operator *packer, struct ArrowArray *out) {
    Packer *self = (Packer *)packer;
    SCOPED(memory_free) Packed *first = self->packed;
    self->packed = first->next;
    *out = first->array;
    return first->size_bytes;
}

/* Returns how many batches it has put on the bench. */
static size_t gather(PackCursor *cursor, Bench *bench) {
    const Runtime *runtime = cursor->packer->frame.base.runtime;
    size_t wanted = cursor->packer->batches_per_array, count = 0;
    size_t ceiling =
        MIN(budget_used_bytes(runtime->budget) + runtime_threads(runtime) * BATCH_BYTES * 8,
            budget_limit_bytes(runtime->budget) / 2);
    for (size_t i = wanted; i < MOST_BATCHES; i++)
        batch_release(&bench->batches[i]);
    while (count < wanted && !cursor->has_ended &&
           (!count || budget_used_bytes(runtime->budget) < ceiling)) {
        Batch *batch = &bench->batches[count];
        batch_release(batch);
        cursor->has_failed =
            runtime_check(runtime, &cursor->failure) != STATUS_OK ||
            cursor->input->next(cursor->input, batch, &cursor->failure) != STATUS_OK;
        cursor->has_ended = cursor->has_failed || !batch->selection.count;
        count += !cursor->has_ended;
    }
    return count;
}

/* A reader that keeps what it gets loses nothing by large arrays, and pays for each buffer. */
static size_t usual_array_bytes(const Packer *packer) {
    size_t limit = budget_limit_bytes(packer->frame.base.runtime->budget);
    size_t share = limit / 16 / runtime_threads(packer->frame.base.runtime);
    size_t earned = packer->reads_columns ? MIN(2 * packer->kept_bytes, share) : 0;
    return MAX(MIN((size_t)ARRAY_BYTES, limit / 256), earned);
}

static size_t most_batches(const Packer *packer) {
    if (!packer->reads_columns)
        return MOST_BATCHES;
    return packer->schema->field_count < MANY_COLUMNS ? RUN_BATCHES : RUN_BATCHES_OF_MANY;
}

/* Makes an array of `count` batches: those on the bench, or else the `run` of a scan. */
static Status pack(PackCursor *cursor, size_t count, Selection run, Error *err) {
    Packer *packer = cursor->packer;
    ArrowSpace *space = &cursor->bench->space;
    SCOPED(memory_free) Packed *packed = NULL;
    TRY(MEMORY_NEW(space->budget, packed, err));
    size_t before = space->total_bytes, usual_bytes = usual_array_bytes(packer);
    space->ceiling_bytes = count > 1 ? before + MOST_OVERSHOOT * usual_bytes : 0;
    if (packer->reads_columns)
        TRY(arrow_export_columns(space, packer->schema, run, scan_load_column, cursor->input,
                                 &packed->array, err));
    else
        TRY(arrow_export_batches(space, packer->schema, &cursor->bench->batches[cursor->first],
                                 count, &packed->array, err));
    packed->split = cursor->split;
    packed->size_bytes = space->total_bytes - before;
    size_t fitting = usual_bytes * count / (packed->size_bytes + 1);
    size_t most = most_batches(packer);
    packer->batches_per_array =
        MAX((size_t)1, MIN(MIN(fitting, 2 * packer->batches_per_array), most));
    insert_packed(packer, TAKE(packed));
    return STATUS_OK;
}

static Status pack_bench(PackCursor *cursor, size_t count, Error *err) {
    TRY(pack(cursor, count, (Selection){0}, err));
    cursor->first += count;
    cursor->count -= count;
    return STATUS_OK;
}

static void leave_bench(PackCursor *cursor) {
    if (cursor->bench)
        return_bench(cursor->packer, TAKE(cursor->bench));
}

/* Batches that turn out to be too large together go one by one. */
static StatusCode next_array(Cursor *base, Batch *out, Error *err) {
    PackCursor *cursor = (PackCursor *)base;
    if (!cursor->count && !cursor->has_ended) {
        TRY(take_bench(cursor->packer, &cursor->bench, err));
        cursor->first = 0;
        cursor->count = gather(cursor, cursor->bench);
    }
    if (cursor->count) {
        if (cursor->first || cursor->count == 1 ||
            pack_bench(cursor, cursor->count, err) != STATUS_OK)
            TRY(pack_bench(cursor, 1, err));
        *out = (Batch){.row_count = 1, .selection = selection_all(1)};
    } else if (cursor->has_failed) {
        *err = cursor->failure;
        return STATUS_FAILED;
    }
    if (!cursor->count)
        leave_bench(cursor);
    return STATUS_OK;
}

static bool is_for_size(const Error *err) {
    return err->error_class == ERR_LIMIT_EXCEEDED || err->error_class == ERR_OUT_OF_MEMORY;
}

/* A long run that turns out to be too large is read again, batch by batch. */
static StatusCode next_from_columns(Cursor *base, Batch *out, Error *err) {
    PackCursor *cursor = (PackCursor *)base;
    for (;;) {
        size_t count = cursor->short_runs ? 1 : cursor->packer->batches_per_array;
        Selection run;
        cursor->short_runs -= cursor->short_runs > 0;
        TRY(scan_next_run(cursor->input, (uint32_t)count, &run, err));
        if (!run.count)
            return STATUS_OK;
        TRY(take_bench(cursor->packer, &cursor->bench, err));
        StatusCode status = pack(cursor, count, run, err);
        leave_bench(cursor);
        if (status == STATUS_OK)
            break;
        if (count == 1 || !is_for_size(err))
            return status;
        scan_go_back(cursor->input);
        cursor->short_runs = count;
    }
    *out = (Batch){.row_count = 1, .selection = selection_all(1)};
    return STATUS_OK;
}

static void release_cursor(Cursor *base) {
    leave_bench((PackCursor *)base);
    cursor_close(&((PackCursor *)base)->input);
}

static StatusCode open_split(Operator *self, size_t split, Cursor **out, Error *err) {
    Packer *packer = (Packer *)self;
    PackCursor *cursor;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    cursor->base = (Cursor){packer->reads_columns ? next_from_columns : next_array, release_cursor};
    cursor->packer = packer;
    cursor->split = split;
    *out = &cursor->base;
    return packer->frame.input->open(packer->frame.input, split, &cursor->input, err);
}

static void release_packer(void *object) {
    Packer *packer = object;
    while (packer->packed) {
        struct ArrowArray array;
        packer_take(&packer->frame.base, &array);
        array.release(&array);
    }
    while (packer->idle_benches) {
        SCOPED(memory_free) Bench *bench = packer->idle_benches;
        packer->idle_benches = bench->next;
        arrow_space_release(&bench->space);
        for (size_t i = 0; i < MOST_BATCHES; i++)
            batch_release(&bench->batches[i]);
    }
}

Status packer_create(Arena *arena, Operator *input, const Type *schema, Operator **out,
                     Error *err) {
    Packer *packer;
    TRY(ARENA_NEW(arena, packer, err));
    *packer = (Packer){.frame = streaming_over(input, (Layout){0}),
                       .schema = schema,
                       .reads_columns = scan_gives_columns(input),
                       .batches_per_array = 1,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    packer->frame.base.open = open_split;
    *out = &packer->frame.base;
    return arena_defer(arena, release_packer, packer, err);
}
