/* The rows are stored, and their keys are dealt out by hash to the threads. Each thread numbers its
 * keys and keeps a leader for each, and the leaders are then selected where they lie.
 *
 * When memory runs short, the leaders so far are spilled by key, and each part is done in turn. */
#include "exec/first_rows.h"

#include "column/key_sharing.h"
#include "exec/order.h"
#include "exec/order_words.h"
#include "exec/partitions.h"
#include "exec/projection.h"
#include "exec/sequence.h"

enum { SHARE_ROWS = 1 << 15, MOST_SHARES = 64, SPLIT_CHUNKS = 32, PREFETCH_DISTANCE = 16 };

typedef struct FirstRows {
    Sequence sequence;
    ExecContext context;
    Operator *input;
    Exprs partition;
    SortKeys order;
    Exprs keys; /* the partition's, then the order's */
    Partitions *spilled;
} FirstRows;

typedef struct Chunk {
    Batch keys;
    uint8_t *shares; /* by row, which thread has its key */
    bool *leads;     /* by row */
} Chunk;

/* The choice among the rows of one store, and the operator that gives the chosen. */
typedef struct Contest {
    Operator base;
    const FirstRows *first;
    const RowStore *store;
    Chunk *chunks;
    size_t chunk_count, share_count;
    bool started;
} Contest;

typedef struct Leader {
    uint64_t word; /* of its first sort key */
    RowPlace place;
} Leader;

typedef struct Share {
    KeyTable *table;
    Leader *leaders; /* by key */
    size_t capacity;
} Share;

static void contest_release(void *object) {
    Contest *contest = object;
    for (size_t i = 0; contest->chunks && i < contest->chunk_count; i++) {
        batch_release(&contest->chunks[i].keys);
        memory_free(&contest->chunks[i].shares);
        memory_free(&contest->chunks[i].leads);
    }
    memory_free(&contest->chunks);
}

static void share_release(Share *share) {
    key_table_destroy(&share->table);
    memory_free(&share->leaders);
}

static const Batch *stored_chunk(const Contest *contest, size_t index) {
    return row_store_chunk(contest->store, index, &(uint32_t){0});
}

static Status deal_chunk(void *context, size_t index, size_t worker, Error *err) {
    (void)worker;
    const Contest *contest = context;
    const FirstRows *first = contest->first;
    Budget *budget = contest->base.runtime->budget;
    const Batch *rows = stored_chunk(contest, index);
    Chunk *chunk = &contest->chunks[index];
    SCOPED(projection_release) Projection keys = {0};
    SCOPED(memory_free) uint64_t *hashes = NULL;
    TRY(projection_init(budget, first->keys, &first->input->layout, &keys, err));
    TRY(projection_run(&keys, rows, rows->selection, &chunk->keys, err));
    TRY(MEMORY_ZEROED(budget, chunk->leads, rows->row_count, err));
    TRY(MEMORY_ARRAY(budget, chunk->shares, rows->row_count, err));
    TRY(MEMORY_ZEROED(budget, hashes, rows->row_count, err));
    if (contest->share_count > 1)
        key_table_spread(chunk->keys.columns, first->partition.count, rows->row_count, hashes);
    for (size_t row = 0, count = rows->row_count; row < count; row++)
        chunk->shares[row] =
            (uint8_t)((hashes[row] >> 16 & UINT16_MAX) * contest->share_count >> 16);
    return STATUS_OK;
}

static bool comes_first(const Contest *contest, RowPlace a, RowPlace b) {
    const FirstRows *first = contest->first;
    Vector *const *a_keys = contest->chunks[a.chunk].keys.columns + first->partition.count;
    Vector *const *b_keys = contest->chunks[b.chunk].keys.columns + first->partition.count;
    int order = 0;
    for (size_t i = 0; order == 0 && i < first->order.count; i++)
        order = order_compare(&first->order.items[i], a_keys[i], a.row, b_keys[i], b.row);
    return order < 0;
}

static void challenge(const Contest *contest, Leader *leaders, uint32_t chunk, Selection rows,
                      const uint32_t *ids, const uint64_t *words) {
    for (uint32_t i = 0; i < rows.count; i++) {
        __builtin_prefetch(&leaders[ids[MIN(i + PREFETCH_DISTANCE, rows.count - 1)]], 1);
        Leader *leader = &leaders[ids[i]];
        Leader both[] = {*leader, {words[i], {chunk, rows.rows[i]}}};
        bool wins = (words[i] < leader->word) | (leader->place.chunk == ROW_NONE);
        if (UNLIKELY(words[i] == leader->word) && !wins)
            wins = comes_first(contest, both[1].place, leader->place);
        *leader = both[wins];
    }
}

static Status enter_chunk(const Contest *contest, Share *share, size_t number, uint32_t index,
                          Error *err) {
    const FirstRows *first = contest->first;
    Budget *budget = contest->base.runtime->budget;
    const Chunk *chunk = &contest->chunks[index];
    uint32_t total = chunk->keys.row_count, count = 0;
    SCOPED(memory_free) uint32_t *own = NULL;
    SCOPED(memory_free) uint64_t *words = NULL;
    TRY(MEMORY_ARRAY(budget, own, 2 * (size_t)total, err));
    for (uint32_t row = 0; row < total; row++) {
        own[count] = row;
        count += chunk->shares[row] == number;
    }
    Selection rows = {own, count};
    uint32_t *ids = own + total, known = key_table_count(share->table);
    TRY(key_table_insert(share->table, chunk->keys.columns, rows, ids, err));
    size_t key_count = key_table_count(share->table);
    TRY(MEMORY_RESERVE(budget, share->leaders, share->capacity, key_count, err));
    memset(share->leaders + known, 0xff, (key_count - known) * sizeof(Leader));
    TRY(MEMORY_ZEROED(budget, words, count, err));
    if (first->order.count)
        order_first_words(first->order.items, chunk->keys.columns[first->partition.count], rows,
                          words);
    challenge(contest, share->leaders, index, rows, ids, words);
    return STATUS_OK;
}

static Status decide_share(void *context, size_t number, size_t worker, Error *err) {
    (void)worker;
    const Contest *contest = context;
    const Runtime *runtime = contest->base.runtime;
    SCOPED(share_release) Share share = {0};
    TRY(key_table_for_expressions(runtime->budget, contest->first->partition, &share.table, err));
    for (uint32_t i = 0; i < contest->chunk_count; i++) {
        TRY(runtime_check(runtime, err));
        TRY(enter_chunk(contest, &share, number, i, err));
    }
    for (uint32_t id = 0, count = key_table_count(share.table); id < count; id++)
        contest->chunks[share.leaders[id].place.chunk].leads[share.leaders[id].place.row] = true;
    return STATUS_OK;
}

static Status contest_decide(const FirstRows *first, const RowStore *store, size_t threads,
                             Contest *contest, Error *err) {
    const Runtime *runtime = first->context.runtime;
    size_t worthwhile = MIN(row_store_count(store) / SHARE_ROWS + 1, (size_t)MOST_SHARES);
    *contest = (Contest){.base = {runtime, first->input->layout},
                         .first = first,
                         .store = store,
                         .chunk_count = row_store_chunk_count(store),
                         .share_count = MIN(threads, worthwhile)};
    TRY(MEMORY_ZEROED(runtime->budget, contest->chunks, contest->chunk_count, err));
    TRY(runtime_run(runtime, contest->chunk_count, deal_chunk, contest, err));
    return runtime_run(runtime, contest->share_count, decide_share, contest, err);
}

/* `*out` stays zeroed if no row of the chunk leads. */
static Status select_leaders(const Contest *contest, size_t index, Batch *out, Error *err) {
    Budget *budget = contest->base.runtime->budget;
    const Batch *chunk = stored_chunk(contest, index);
    const bool *leads = contest->chunks[index].leads;
    SCOPED(memory_free) uint32_t *rows = NULL;
    TRY(MEMORY_ARRAY(budget, rows, chunk->row_count, err));
    uint32_t count = 0;
    for (uint32_t row = 0, total = chunk->row_count; row < total; row++) {
        rows[count] = row;
        count += leads[row];
    }
    if (!count)
        return STATUS_OK;
    TRY(batch_share(budget, chunk, out, err));
    return count < chunk->row_count ? batch_select(budget, out, (Selection){rows, count}, err)
                                    : STATUS_OK;
}

/* ---- Giving the leaders ---- */

typedef struct LeaderCursor {
    Cursor base;
    const Contest *contest;
    size_t next, end;
} LeaderCursor;

static Status next_leaders(Cursor *base, Batch *out, Error *err) {
    LeaderCursor *cursor = (LeaderCursor *)base;
    while (!out->selection.count && cursor->next < cursor->end)
        TRY(select_leaders(cursor->contest, cursor->next++, out, err));
    return STATUS_OK;
}

static Status open_leaders(Operator *self, size_t split, Cursor **out, Error *err) {
    const Contest *contest = (Contest *)self;
    LeaderCursor *cursor;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    size_t start = split * SPLIT_CHUNKS;
    *cursor = (LeaderCursor){
        {.next = next_leaders}, contest, start, MIN(start + SPLIT_CHUNKS, contest->chunk_count)};
    *out = &cursor->base;
    return STATUS_OK;
}

static Status next_phase(Operator *self, size_t *split_count, Error *err) {
    (void)err;
    Contest *contest = (Contest *)self;
    *split_count =
        only_phase(&contest->started, (contest->chunk_count + SPLIT_CHUNKS - 1) / SPLIT_CHUNKS);
    return STATUS_OK;
}

/* ---- The steps ---- */

static Status spill_leaders(void *state, size_t worker, const RowStore *rows, Error *err) {
    const FirstRows *first = state;
    SCOPED(contest_release) Contest contest = {0};
    TRY(contest_decide(first, rows, 1, &contest, err));
    for (size_t i = 0; i < contest.chunk_count; i++) {
        SCOPED(batch_release) Batch leaders = {0};
        TRY(select_leaders(&contest, i, &leaders, err));
        if (leaders.selection.count)
            TRY(partitions_append(first->spilled, worker, &leaders, leaders.selection, err));
    }
    return STATUS_OK;
}

static void release_store(void *store) {
    row_store_destroy(&(RowStore *){store});
}

/* Leaves `*out` NULL if the rows were spilled. */
static Status decide_in_memory(FirstRows *first, Arena *arena, Operator **out, Error *err) {
    bool can_spill = first->context.depth < MOST_PARTITION_DEPTH;
    RowStore *store;
    TRY(partitions_create(&first->context, first->input->layout, first->partition, &first->spilled,
                          err));
    TRY(row_store_fill(first->input, can_spill ? spill_leaders : NULL, first, &store, err));
    if (!store)
        return partitions_finish(first->spilled, err);
    TRY(arena_defer(arena, release_store, store, err));
    partitions_destroy(&first->spilled);
    Contest *contest;
    TRY(ARENA_NEW(arena, contest, err));
    TRY(arena_defer(arena, contest_release, contest, err));
    TRY(contest_decide(first, store, runtime_threads(first->context.runtime), contest, err));
    contest->base.next_phase = next_phase;
    contest->base.open = open_leaders;
    *out = &contest->base;
    return STATUS_OK;
}

static Status advance(Sequence *self, size_t step, const ExecContext *context, Operator **next,
                      Error *err) {
    FirstRows *first = (FirstRows *)self;
    if (step == 0)
        TRY(decide_in_memory(first, context->expressions->arena, next, err));
    if (!first->spilled || step == PARTITION_COUNT)
        return STATUS_OK;
    Operator *part;
    TRY(partitions_reader(context, first->spilled, step, &part, err));
    return exec_first_rows(context, part, first->partition, first->order, next, err);
}

static void release(Sequence *self) {
    partitions_destroy(&((FirstRows *)self)->spilled);
}

Status exec_first_rows(const ExecContext *context, Operator *input, Exprs partition, SortKeys order,
                       Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    FirstRows *first;
    TRY(sequence_create(context, input->layout, sizeof *first, &first, err));
    first->sequence.advance = advance;
    first->sequence.release = release;
    first->context = *context;
    first->input = input;
    first->partition = partition;
    first->order = order;
    FOR_EACH (key, partition)
        TRY(LIST_PUSH(arena, first->keys, *key, err));
    FOR_EACH (key, order)
        TRY(LIST_PUSH(arena, first->keys, key->expr, err));
    *out = &first->sequence.base;
    return STATUS_OK;
}
