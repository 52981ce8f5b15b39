/* Threads share the work on a key table: by merging their own, by dealing keys out to many, or by
 * each filling a stretch of the slots of one. */
#include "column/key_sharing.h"

#include "base/cpu.h"
#include "column/compare.h"
#include "column/key_table_internal.h"
#include "column/vector_internal.h"

enum { SEARCH_ROWS = 16 * RUN_ROWS, LEAST_STRETCH_SLOT_BITS = 14, MOST_STRETCH_BITS = 4 };

typedef struct Search {
    const KeyTable *table;
    const Batch *keys;
    uint32_t *ids;
} Search;

static Status search_slice(void *context, size_t task, size_t worker, Error *err) {
    (void)worker;
    const Search *search = context;
    uint32_t start = (uint32_t)task * SEARCH_ROWS;
    SCOPED(batch_release) Batch keys = {0};
    TRY(batch_slice(search->table->budget, search->keys, start,
                    MIN(search->keys->row_count - start, (uint32_t)SEARCH_ROWS), &keys, err));
    key_table_find(search->table, keys.columns, keys.selection, search->ids + start);
    return STATUS_OK;
}

typedef struct Appending {
    KeyTable *table;
    Vector *const *keys;
    Selection rows;
} Appending;

static Status append_column(void *context, size_t column, size_t worker, Error *err) {
    (void)worker;
    const Appending *appending = context;
    struct KeyColumn *own = &appending->table->columns[column];
    TRY(builder_reserve(own->builder, appending->table->count + appending->rows.count, err));
    TRY(builder_append(own->builder, appending->keys[column], appending->rows, err));
    own->keys = builder_peek(own->builder);
    return STATUS_OK;
}

Status key_table_merge(const Runtime *runtime, KeyTable *table, const Batch *keys, bool is_last,
                       uint32_t *ids, Error *err) {
    size_t tasks = ((size_t)keys->row_count + SEARCH_ROWS - 1) / SEARCH_ROWS;
    TRY(runtime_run(runtime, tasks, search_slice, &(Search){table, keys, ids}, err));
    SCOPED(memory_free) uint32_t *rows = NULL;
    TRY(MEMORY_ARRAY(table->budget, rows, keys->row_count, err));
    uint32_t count = 0;
    for (uint32_t row = 0, total = keys->row_count; row < total; row++) {
        rows[count] = row;
        count += ids[row] == ROW_NONE;
    }
    Selection unknown = {rows, count};
    if (is_last && (size_t)table->count + count <= INT32_MAX) {
        memory_free(&table->slots);
        TRY(runtime_run(runtime, table->column_count, append_column,
                        &(Appending){table, keys->columns, unknown}, err));
        for (uint32_t i = 0; i < count; i++)
            ids[rows[i]] = table->count++;
        return STATUS_OK;
    }
    SCOPED(memory_free) uint32_t *new_ids = NULL;
    TRY(MEMORY_ARRAY(table->budget, new_ids, count, err));
    TRY(key_table_insert(table, keys->columns, unknown, new_ids, err));
    for (uint32_t i = 0; i < count; i++)
        ids[rows[i]] = new_ids[i];
    return STATUS_OK;
}

/* ---- Shards ---- */

/* Of KEY_SHARDS neighbouring pages each goes to another shard, whose directory then has no gaps. */
static ALWAYS_INLINE uint8_t shard_of_integer(int64_t key) {
    int64_t page = key >> KEY_DIRECTORY_PAGE_BITS, stripe = page >> KEY_SHARD_BITS;
    uint32_t mixed = ((uint32_t)stripe ^ (uint32_t)(stripe >> 32)) * 0x9e3779b1U;
    return (uint8_t)((uint32_t)page + (mixed >> (32 - KEY_SHARD_BITS)));
}

static VECTORISED void deal_integers(const Vector *key, Selection rows, uint8_t *restrict shards) {
    union {
        int32_t narrow[RUN_ROWS];
        int64_t wide[RUN_ROWS];
    } values;
    gather_values(key, rows, false, &values);
    if (key->type->physical == PHYSICAL_I64)
        for (size_t i = 0; i < rows.count; i++)
            shards[i] = shard_of_integer(values.wide[i]);
    else
        for (size_t i = 0; i < rows.count; i++)
            shards[i] = shard_of_integer(values.narrow[i]);
    for (uint32_t i = 0; key->nulls && i < rows.count; i++)
        shards[i] = vector_is_null(key, selection_row(rows, i)) ? KEY_SHARDS - 1 : shards[i];
}

/* By bits that pick no slot. */
static VECTORISED void deal_by_hash(Vector *const *keys, size_t column_count, Selection rows,
                                    uint8_t *restrict shards) {
    uint64_t hashes[RUN_ROWS];
    vector_hash(keys[0], rows, false, hashes);
    for (size_t i = 1; i < column_count; i++)
        vector_hash(keys[i], rows, true, hashes);
    for (size_t i = 0; i < rows.count; i++)
        shards[i] = (uint8_t)(hashes[i] >> (32 - KEY_SHARD_BITS));
}

VECTORISED static void count_from(uint32_t start, uint32_t count, uint32_t *out) {
    for (uint32_t i = 0; i < count; i++)
        out[i] = start + i;
}

void key_table_deal(Vector *const *keys, size_t column_count, Selection rows, uint8_t *shards) {
    uint32_t listed[RUN_ROWS];
    for (uint32_t start = 0; start < rows.count; start += RUN_ROWS) {
        Selection run = {rows.rows ? rows.rows + start : NULL,
                         MIN(rows.count - start, (uint32_t)RUN_ROWS)};
        if (!rows.rows && start) {
            count_from(start, run.count, listed);
            run.rows = listed;
        }
        if (column_count == 1 && key_directory_suits(keys[0]->type))
            deal_integers(keys[0], run, shards + start);
        else
            deal_by_hash(keys, column_count, run, shards + start);
    }
}

void key_table_make_shard(KeyTable *table) {
    table->shard_bits = table->directory.shard_bits = KEY_SHARD_BITS;
}

/* ---- An index ---- */

typedef struct Indexing {
    const Runtime *runtime;
    KeyTable *table;
    const Batch *keys;
    uint32_t *halves; /* of each row's hash, the high one */
    uint32_t *ids;    /* ROW_NONE for a row that found no room in its stretch */
    unsigned stretch_bits;
    atomic_uint key_count;
    atomic_bool has_strays;
} Indexing;

static Status hash_slice(void *context, size_t task, size_t worker, Error *err) {
    (void)worker;
    const Indexing *indexing = context;
    uint32_t start = (uint32_t)task * SEARCH_ROWS;
    Selection rows = selection_all(MIN(indexing->keys->row_count, start + SEARCH_ROWS));
    for (Run run; start < rows.count; start += run.count) {
        key_run_start(&run, indexing->table, indexing->keys->columns, rows, start, indexing->ids);
        for (size_t i = 0, count = run.count; i < count; i++)
            indexing->halves[start + i] = (uint32_t)(run.hashes[i] >> 32);
        count_from(start, run.count, run.ids);
    }
    return runtime_check(indexing->runtime, err);
}

/* The id in the first slot from `*place` on that has this half-hash, or is empty and gets `row`.
 * ROW_NONE if there is none before `end`. */
static ALWAYS_INLINE uint32_t claim_slot(const KeyTable *table, uint64_t hash, uint32_t row,
                                         size_t *place, size_t end) {
    for (; *place < end; ++*place) {
        uint64_t *slot = &table->slots[*place & slot_mask(table)];
        if (is_in_the_way(*slot, hash))
            continue;
        if (!*slot)
            *slot = slot_of(hash, row);
        return id_of(*slot);
    }
    return ROW_NONE;
}

/* The same, comparing the keys. */
static uint32_t claim_own_slot(const Indexing *indexing, uint32_t row, size_t *place, size_t end) {
    uint64_t hash = (uint64_t)indexing->halves[row] << 32;
    for (*place = home_of(indexing->table, hash);; ++*place) {
        uint32_t id = claim_slot(indexing->table, hash, row, place, end);
        if (id == ROW_NONE || key_table_matches(indexing->table, indexing->keys->columns, row, id))
            return id;
    }
}

static void index_run(Indexing *indexing, Run *run, size_t end) {
    const KeyTable table = *indexing->table;
    uint32_t guesses[RUN_ROWS];
    uint32_t guess_count = 0, added = 0;
    for (uint32_t i = 0; i < run->count; i++)
        run->hashes[i] = (uint64_t)indexing->halves[run->rows[i]] << 32;
    for (uint32_t i = 0; i < run->count; i++) {
        if (i + PREFETCH_DISTANCE < run->count)
            prefetch_slot(&table, run, i + PREFETCH_DISTANCE);
        size_t place = home_of(&table, run->hashes[i]);
        run->ids[i] = claim_slot(&table, run->hashes[i], run->rows[i], &place, end);
    }
    for (uint32_t i = 0; i < run->count; i++) {
        guesses[guess_count] = i;
        guess_count += run->ids[i] != run->rows[i] && run->ids[i] != ROW_NONE;
    }
    uint32_t wrong = key_run_keep_wrong(indexing->table, run, guesses, guess_count);
    for (const uint32_t *i = guesses; i < guesses + wrong; i++)
        run->ids[*i] = claim_own_slot(indexing, run->rows[*i], &(size_t){0}, end);
    for (uint32_t i = 0; i < run->count; i++) {
        if (run->ids[i] == run->rows[i])
            added++;
        else if ((indexing->ids[run->rows[i]] = run->ids[i]) == ROW_NONE)
            indexing->has_strays = true;
    }
    indexing->key_count += added;
}

static size_t stretch_slots(const Indexing *indexing) {
    return (size_t)1 << (indexing->table->slot_bits - indexing->stretch_bits);
}

static Status index_stretch(void *context, size_t stretch, size_t worker, Error *err) {
    (void)worker;
    Indexing *indexing = context;
    size_t size = stretch_slots(indexing), shift = 32 - indexing->stretch_bits;
    memset(indexing->table->slots + stretch * size, 0, size * sizeof(uint64_t));
    const uint32_t *halves = indexing->halves;
    uint32_t ids[RUN_ROWS];
    Run run = {.keys = indexing->keys->columns, .ids = ids};
    for (size_t row = 0, total = indexing->keys->row_count; row < total;) {
        size_t count = 0;
        for (; row < total && count < RUN_ROWS; row++) {
            run.rows[count] = (uint32_t)row;
            count += (uint64_t)halves[row] >> shift == stretch;
        }
        run.count = (uint32_t)count;
        index_run(indexing, &run, (stretch + 1) * size);
        TRY(runtime_check(indexing->runtime, err));
    }
    return STATUS_OK;
}

static Status filter_stretch(void *context, size_t stretch, size_t worker, Error *err) {
    (void)worker, (void)err;
    const Indexing *indexing = context;
    key_filter_fill(indexing->table, stretch * stretch_slots(indexing), stretch_slots(indexing));
    return STATUS_OK;
}

static void index_strays(const Indexing *indexing) {
    KeyTable *table = indexing->table;
    const uint32_t *ids = indexing->ids;
    for (uint32_t row = 0, total = indexing->keys->row_count; row < total; row++) {
        size_t place;
        if (ids[row] != ROW_NONE)
            continue;
        indexing->ids[row] = claim_own_slot(indexing, row, &place, SIZE_MAX);
        table->count += ids[row] == row;
        key_filter_fill(table, place & slot_mask(table), 1);
    }
}

static Status fill_index(Indexing *indexing, Error *err) {
    const Runtime *runtime = indexing->runtime;
    KeyTable *table = indexing->table;
    size_t stretches = 1, row_count = indexing->keys->row_count;
    for (; stretches < runtime_threads(runtime) && indexing->stretch_bits < MOST_STRETCH_BITS &&
           indexing->stretch_bits + LEAST_STRETCH_SLOT_BITS < table->slot_bits;
         stretches *= 2)
        indexing->stretch_bits++;
    TRY(runtime_run(runtime, (row_count + SEARCH_ROWS - 1) / SEARCH_ROWS, hash_slice, indexing,
                    err));
    TRY(runtime_run(runtime, stretches, index_stretch, indexing, err));
    table->count = indexing->key_count;
    TRY(key_filter_create(table, err));
    TRY(runtime_run(runtime, stretches, filter_stretch, indexing, err));
    if (indexing->has_strays)
        index_strays(indexing);
    return STATUS_OK;
}

Status key_table_index(const Runtime *runtime, const Batch *keys, uint32_t *ids, KeyTable **out,
                       Error *err) {
    SCOPED(key_table_destroy) KeyTable *table = NULL;
    TRY(memory_allocate_zeroed(runtime->budget, 1,
                               sizeof *table + keys->column_count * sizeof *table->columns, &table,
                               err));
    table->budget = runtime->budget;
    table->column_count = keys->column_count;
    for (size_t i = 0; i < keys->column_count; i++)
        table->columns[i].keys = keys->columns[i];
    size_t row_count = keys->row_count;
    for (table->slot_bits = FIRST_SLOT_BITS;
         keys->column_count && slot_mask(table) < row_count + row_count / 2;)
        table->slot_bits++;
    TRY(MEMORY_ARRAY(table->budget, table->slots, slot_mask(table) + 1, err));
    SCOPED(memory_free) uint32_t *halves = NULL;
    TRY(MEMORY_ARRAY(table->budget, halves, row_count, err));
    TRY(fill_index(
        &(Indexing){.runtime = runtime, .table = table, .keys = keys, .halves = halves, .ids = ids},
        err));
    *out = TAKE(table);
    return STATUS_OK;
}
