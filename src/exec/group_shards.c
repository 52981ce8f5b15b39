/* Each worker deals its rows out and holds them. One shard, the sample, gets its rows at once,
 * which tells how many groups there are. A worker hands the rest over when they far outnumber the
 * groups, or memory is wanted. What is left at the end goes in as each shard is read, so with few
 * rows to a group only one full table exists for each thread, and it stays in the cache. */
#include "exec/group_shards.h"

#include "base/mutex.h"
#include "exec/dealer.h"

enum {
    SAMPLE = 0,
    LEAST_GROUPS = 1 << 14, /* so far, */
    LEAST_EXPECTED_GROUPS = 1 << 18,
    MOST_COLUMNS = 64,
    LEAST_THREAD_BYTES = 64 << 20,
    LEAST_HELD_ROWS = 1 << 19,
    HELD_ROWS_PER_GROUP = 8,
    BUDGET_SHARE = 6,
    COLUMN_BYTES = 24, /* of a group, roughly */
};

typedef struct Shard {
    pthread_mutex_t lock;
    Groups groups;
    bool is_broken; /* a worker failed in it, and the others keep out until they learn of that */
} Shard;

struct Shards {
    const Aggregation *aggregation;
    const Runtime *runtime;
    Layout dealt; /* the keys, then the columns that the calls read */
    LayoutColumn dealt_columns[MOST_COLUMNS];
    size_t sources[MOST_COLUMNS]; /* where those stand in the input */
    atomic_size_t sampled_groups;
    atomic_bool are_few;  /* the groups proved to fit in the cache after all */
    pthread_mutex_t lock; /* over making the shards */
    Shard *shards;        /* NULL until a worker joins */
    Groups merged;
    Dealer *dealers[]; /* by worker; NULL while it uses its own table */
};

/* ---- Whether to use them ---- */

/* False if a column cannot be dealt. */
static bool deal_column(Shards *shards, const Type *type, size_t source) {
    if (shards->dealt.count == MOST_COLUMNS || type_is_nested(type) || !type_width(type))
        return false;
    shards->sources[shards->dealt.count] = source;
    shards->dealt_columns[shards->dealt.count++].type = type;
    return true;
}

/* Clears `*suits` for a call whose groups cannot move one by one, or that cannot wait. */
static Status mark_reads(Arena *arena, const Aggregation *aggregation, const AggregateCall *call,
                         bool *reads, bool *suits, Error *err) {
    SCOPED(accumulator_destroy) Accumulator *accumulator = NULL;
    TRY(accumulator_create(arena->budget, call, &accumulator, err));
    *suits &= !call->distinct && accumulator_reuse(accumulator) == REUSE_ANY &&
              (!call->filter || call->filter->deterministic);
    FOR_EACH (argument, call->arguments) {
        *suits &= (*argument)->deterministic;
        TRY(layout_mark_reads(arena, &aggregation->input, *argument, reads, err));
    }
    return layout_mark_reads(arena, &aggregation->input, call->filter, reads, err);
}

static Status choose_columns(Shards *shards, bool *suits, Error *err) {
    const Aggregation *aggregation = shards->aggregation;
    SCOPED(arena_release) Arena arena = {.budget = shards->runtime->budget};
    bool *reads;
    TRY(ARENA_ARRAY(&arena, reads, aggregation->input.count, err));
    FOR_EACH (call, aggregation->calls)
        TRY(mark_reads(&arena, aggregation, call, reads, suits, err));
    shards->dealt.items = shards->dealt_columns;
    FOR_EACH (key, aggregation->keys)
        *suits &= deal_column(shards, (*key)->type, 0);
    for (size_t i = 0; i < aggregation->input.count; i++)
        *suits &= !reads[i] || deal_column(shards, aggregation->input.items[i].type, i);
    return STATUS_OK;
}

Status shards_create(const Aggregation *aggregation, Shards **out, Error *err) {
    const Runtime *runtime = aggregation->context.runtime;
    size_t threads = runtime_threads(runtime);
    if (!aggregation->keys.count ||
        budget_limit_bytes(runtime->budget) / threads < LEAST_THREAD_BYTES)
        return STATUS_OK;
    SCOPED(shards_destroy) Shards *shards = NULL;
    TRY(memory_allocate_zeroed(runtime->budget, 1, sizeof *shards + threads * sizeof(Dealer *),
                               &shards, err));
    shards->aggregation = aggregation;
    shards->runtime = runtime;
    shards->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    bool suits = true;
    TRY(choose_columns(shards, &suits, err));
    if (suits)
        *out = TAKE(shards);
    return STATUS_OK;
}

void shards_destroy(Shards **shards) {
    Shards *ended = TAKE(*shards);
    if (!ended)
        return;
    for (size_t i = 0; ended->shards && i < KEY_SHARDS; i++)
        groups_release(ended->aggregation, &ended->shards[i].groups);
    memory_free(&ended->shards);
    groups_release(ended->aggregation, &ended->merged);
    for (size_t i = 0; i < runtime_threads(ended->runtime); i++)
        dealer_destroy(&ended->dealers[i]);
    memory_free(&ended);
}

/* The share of the rows whose keys were known is about the share of all keys that are known. Rows
 * that come sorted by key find their groups in the cache, however many there are. */
bool shards_are_worthwhile(const Shards *shards, uint32_t known, const uint32_t *ids,
                           uint32_t count) {
    if (!shards || known < (shards->are_few ? 2 * LEAST_EXPECTED_GROUPS : LEAST_GROUPS))
        return false;
    uint32_t old = 0, repeated = 0;
    for (size_t i = 1; i < count; i++) {
        old += ids[i] < known;
        repeated += ids[i] == ids[i - 1];
    }
    return repeated < count / 8 * 7 &&
           (uint64_t)known * count > (uint64_t)LEAST_EXPECTED_GROUPS * (old + 1);
}

bool shards_have_worker(const Shards *shards, size_t worker) {
    return shards && shards->dealers[worker];
}

bool shards_are_used(const Shards *shards) {
    for (size_t i = 0; shards && i < runtime_threads(shards->runtime); i++)
        if (shards->dealers[i])
            return true;
    return false;
}

/* ---- Filling a shard ---- */

/* The shard counts as broken until the caller has done with it. */
static Status enter_shard(const Shards *shards, Shard *shard, Error *err) {
    shard->is_broken = true;
    if (shard->groups.calls)
        return STATUS_OK;
    TRY(groups_init(shards->aggregation, &shard->groups, err));
    key_table_make_shard(shard->groups.table);
    return STATUS_OK;
}

/* Makes room for as many groups as the sample has, if that many rows come and it saves growing. */
static Status expect_rows(const Shards *shards, Groups *groups, size_t row_count, Error *err) {
    size_t known = groups_count(groups), sampled = shards->sampled_groups;
    size_t expected = MIN(sampled + sampled / 16, known + row_count);
    return expected > 2 * known ? key_table_reserve(groups->table, expected, err) : STATUS_OK;
}

static Status add_dealt(const Shards *shards, Groups *groups, Batch *dealt, Error *err) {
    const Aggregation *aggregation = shards->aggregation;
    Budget *budget = shards->runtime->budget;
    SCOPED(batch_release) Batch rows = {0};
    SCOPED(memory_free) uint32_t *ids = NULL;
    TRY(batch_init(budget, aggregation->input.count, dealt->row_count, &rows, err));
    TRY(MEMORY_ARRAY(budget, ids, rows.row_count, err));
    for (size_t i = aggregation->keys.count; i < dealt->column_count; i++)
        rows.columns[shards->sources[i]] = TAKE(dealt->columns[i]);
    return groups_add(aggregation, groups, dealt->columns, &rows, ids, err);
}

/* Adds a shard's rows from some dealers, any of which may be NULL, and from one deck on. */
static Status fill_shard(Shards *shards, size_t number, Dealer *const *dealers, size_t dealer_count,
                         size_t first_deck, Error *err) {
    Shard *shard = &shards->shards[number];
    LOCK_SCOPE(&shard->lock);
    size_t row_count = 0;
    for (size_t i = 0; i < dealer_count; i++)
        row_count += dealers[i] ? dealer_shard_row_count(dealers[i], number) : 0;
    if (shard->is_broken)
        return STATUS_OK;
    TRY(enter_shard(shards, shard, err));
    TRY(expect_rows(shards, &shard->groups, row_count, err));
    for (size_t i = 0; i < dealer_count; i++) {
        for (size_t next = first_deck; dealers[i] && next < dealer_deck_count(dealers[i]);) {
            SCOPED(batch_release) Batch dealt = {0};
            TRY(runtime_check(shards->runtime, err));
            TRY(dealer_read(dealers[i], number, &next, &dealt, err));
            if (dealt.row_count)
                TRY(add_dealt(shards, &shard->groups, &dealt, err));
        }
    }
    shard->is_broken = false;
    if (number == SAMPLE)
        shards->sampled_groups = groups_count(&shard->groups);
    return STATUS_OK;
}

static Status pack_deck(Shards *shards, size_t worker, Error *err) {
    Dealer *dealer = shards->dealers[worker];
    size_t deck = dealer_deck_count(dealer);
    TRY(dealer_pack(dealer, err));
    return fill_shard(shards, SAMPLE, &dealer, 1, deck, err);
}

/* Workers start at different shards, so as not to wait for each other. */
static Status hand_over(Shards *shards, size_t worker, Error *err) {
    size_t first = worker * KEY_SHARDS / runtime_threads(shards->runtime);
    for (size_t i = first; i < first + KEY_SHARDS; i++)
        if (i % KEY_SHARDS != SAMPLE)
            TRY(fill_shard(shards, i % KEY_SHARDS, &shards->dealers[worker], 1, 0, err));
    dealer_drop_decks(shards->dealers[worker]);
    return STATUS_OK;
}

static size_t count_groups(Shards *shards) {
    size_t count = 0;
    for (Shard *shard = shards->shards; shard < shards->shards + KEY_SHARDS; shard++) {
        LOCK_SCOPE(&shard->lock);
        count += groups_count(&shard->groups);
    }
    return count;
}

/* The rows that are held must be able to become groups before the operator has to spill. */
static bool holds_enough(const Shards *shards, const Dealer *dealer) {
    const Budget *budget = shards->runtime->budget;
    size_t groups = shards->sampled_groups * KEY_SHARDS, rows = dealer_row_count(dealer);
    size_t threads = runtime_threads(shards->runtime);
    size_t group_bytes = (shards->aggregation->output.count + 1) * COLUMN_BYTES;
    size_t most_groups = MAX(groups, MIN(rows, (size_t)LEAST_HELD_ROWS) * threads);
    return rows > MAX((size_t)LEAST_HELD_ROWS, groups * HELD_ROWS_PER_GROUP / threads) ||
           budget_used_bytes(budget) + most_groups * group_bytes >
               budget_limit_bytes(budget) / BUDGET_SHARE;
}

Status shards_add(Shards *shards, size_t worker, Vector *const *keys, const Batch *batch,
                  Error *err) {
    Dealer *dealer = shards->dealers[worker];
    size_t key_count = shards->aggregation->keys.count;
    Vector *columns[MOST_COLUMNS];
    for (size_t i = 0; i < shards->dealt.count; i++)
        columns[i] = i < key_count ? keys[i] : batch->columns[shards->sources[i]];
    TRY(dealer_add(dealer, columns, key_count, batch->selection, err));
    if (!dealer_is_due(dealer))
        return STATUS_OK;
    TRY(pack_deck(shards, worker, err));
    if (!holds_enough(shards, dealer))
        return STATUS_OK;
    size_t row_count = dealer_row_count(dealer);
    TRY(hand_over(shards, worker, err));
    /* Keys that come in a cycle all look new until it ends. */
    if (count_groups(shards) < MIN((size_t)LEAST_EXPECTED_GROUPS, row_count / 2)) {
        shards->are_few = true;
        dealer_destroy(&shards->dealers[worker]);
    }
    return STATUS_OK;
}

/* ---- Taking over a worker's groups ---- */

static Status move_groups(Shards *shards, Shard *shard, Groups *from, const Batch *keys,
                          Selection moved, Error *err) {
    SCOPED(memory_free) uint32_t *ids = NULL;
    LOCK_SCOPE(&shard->lock);
    TRY(MEMORY_ARRAY(shards->runtime->budget, ids, moved.count, err));
    if (shard->is_broken)
        return STATUS_OK;
    TRY(enter_shard(shards, shard, err));
    TRY(key_table_insert(shard->groups.table, keys->columns, moved, ids, err));
    for (size_t call = 0; call < shards->aggregation->calls.count; call++)
        for (uint32_t i = 0; i < moved.count; i++)
            TRY(accumulator_add_group(shard->groups.calls[call].accumulator, ids[i],
                                      from->calls[call].accumulator, moved.rows[i], err));
    shard->is_broken = false;
    return runtime_check(shards->runtime, err);
}

static Status take_over(Shards *shards, Groups *from, Error *err) {
    Budget *budget = shards->runtime->budget;
    size_t key_count = shards->aggregation->keys.count;
    SCOPED(batch_release) Batch keys = {0};
    SCOPED(memory_free) uint8_t *numbers = NULL;
    SCOPED(memory_free) uint32_t *order = NULL;
    TRY(key_table_take_batch(budget, from->table, key_count, key_count, &keys, err));
    TRY(MEMORY_ARRAY(budget, numbers, keys.row_count, err));
    TRY(MEMORY_ARRAY(budget, order, keys.row_count, err));
    key_table_deal(keys.columns, key_count, keys.selection, numbers);
    uint32_t starts[KEY_SHARDS + 1] = {0};
    dealer_place_rows(numbers, keys.row_count, starts, order);
    SCOPED(memory_free) uint32_t *rows = NULL;
    TRY(MEMORY_ARRAY(budget, rows, keys.row_count, err));
    for (uint32_t row = 0; row < keys.row_count; row++)
        rows[order[row]] = row;
    for (size_t i = 0; i < KEY_SHARDS; i++)
        if (starts[i + 1] > starts[i])
            TRY(move_groups(shards, &shards->shards[i], from, &keys,
                            (Selection){rows + starts[i], starts[i + 1] - starts[i]}, err));
    groups_release(shards->aggregation, from);
    return STATUS_OK;
}

static Status make_shards(Shards *shards, Error *err) {
    LOCK_SCOPE(&shards->lock);
    if (shards->shards)
        return STATUS_OK;
    TRY(MEMORY_ARRAY(shards->runtime->budget, shards->shards, KEY_SHARDS, err));
    for (size_t i = 0; i < KEY_SHARDS; i++)
        shards->shards[i] = (Shard){.lock = PTHREAD_MUTEX_INITIALIZER};
    return STATUS_OK;
}

Status shards_join(Shards *shards, size_t worker, Groups *groups, Error *err) {
    TRY(make_shards(shards, err));
    TRY(dealer_create(shards->runtime->budget, &shards->dealt, &shards->dealers[worker], err));
    TRY(take_over(shards, groups, err));
    return groups_init(shards->aggregation, groups, err);
}

/* ---- The end ---- */

typedef struct Ending {
    Shards *shards;
    Groups *workers;
} Ending;

static Status finish_worker(void *context, size_t number, size_t worker, Error *err) {
    (void)worker;
    const Ending *ending = context;
    Groups *groups = &ending->workers[number];
    if (ending->shards->dealers[number])
        return pack_deck(ending->shards, number, err);
    return groups->calls ? take_over(ending->shards, groups, err) : STATUS_OK;
}

Status shards_finish(Shards *shards, Groups *workers, Error *err) {
    return runtime_run(shards->runtime, runtime_threads(shards->runtime), finish_worker,
                       &(Ending){shards, workers}, err);
}

/* The shards have the earlier rows, so it is `into` that is merged into them. */
Status shards_merge(Shards *shards, Groups *into, Error *err) {
    if (!shards || !shards->shards)
        return STATUS_OK;
    for (size_t i = 0; i < runtime_threads(shards->runtime); i++) {
        if (!shards->dealers[i])
            continue;
        TRY(pack_deck(shards, i, err));
        TRY(hand_over(shards, i, err));
        dealer_destroy(&shards->dealers[i]);
    }
    const Aggregation *aggregation = shards->aggregation;
    Groups *merged = &shards->merged;
    TRY(groups_init(aggregation, merged, err));
    TRY(key_table_reserve(merged->table, MIN(count_groups(shards), (size_t)INT32_MAX), err));
    for (Shard *shard = shards->shards; shard < shards->shards + KEY_SHARDS; shard++) {
        TRY(groups_merge(aggregation, merged, &shard->groups, false, err));
        groups_release(aggregation, &shard->groups);
    }
    TRY(groups_merge(aggregation, merged, into, false, err));
    groups_release(aggregation, into);
    *into = *merged;
    *merged = (Groups){0};
    return STATUS_OK;
}

typedef struct Reader {
    Operator base;
    Shards *shards;
    bool started;
} Reader;

typedef struct ShardCursor {
    Cursor base;
    const Runtime *runtime;
    Batch rows;
    uint32_t next;
} ShardCursor;

static Status next_groups(Cursor *base, Batch *out, Error *err) {
    ShardCursor *cursor = (ShardCursor *)base;
    uint32_t start = cursor->next;
    uint32_t count = MIN(cursor->rows.row_count - start, cursor->runtime->batch_rows);
    cursor->next += count;
    return count ? batch_slice(cursor->runtime->budget, &cursor->rows, start, count, out, err)
                 : STATUS_OK;
}

static void release_cursor(Cursor *base) {
    batch_release(&((ShardCursor *)base)->rows);
}

static Status open_shard(Operator *self, size_t split, Cursor **out, Error *err) {
    Shards *shards = ((Reader *)self)->shards;
    Groups *groups = &shards->shards[split].groups;
    ShardCursor *cursor;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    *cursor = (ShardCursor){.base = {next_groups, release_cursor}, .runtime = self->runtime};
    *out = &cursor->base;
    if (split != SAMPLE)
        TRY(fill_shard(shards, split, shards->dealers, runtime_threads(self->runtime), 0, err));
    TRY(groups_finish(shards->aggregation, groups, &cursor->rows, err));
    groups_release(shards->aggregation, groups);
    return STATUS_OK;
}

static Status next_phase(Operator *self, size_t *split_count, Error *err) {
    (void)err;
    *split_count = only_phase(&((Reader *)self)->started, KEY_SHARDS);
    return STATUS_OK;
}

Status shards_reader(const ExecContext *context, Shards *shards, Operator **out, Error *err) {
    Reader *reader;
    TRY(ARENA_NEW(context->expressions->arena, reader, err));
    reader->base =
        (Operator){context->runtime, shards->aggregation->output, next_phase, open_shard};
    reader->shards = shards;
    *out = &reader->base;
    return STATUS_OK;
}
