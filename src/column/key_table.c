/* Open addressing with linear probing. A slot is 0, or | high half of the hash | id + 1 |, and the
 * hash's top bits pick its place, so growing needs no keys. The keys stand in columns, by id.
 *
 * Rows go through in runs: hash them all, find each one's first slot with the same half-hash, then
 * compare the keys column by column. The rare row whose key differs walks on by itself. */
#include "column/key_table.h"

#include "column/builder.h"
#include "column/compare.h"

enum { RUN_ROWS = 1024, PREFETCH_DISTANCE = 16, FIRST_SLOT_BITS = 6, MOST_SLOT_BITS = 32 };

struct KeyTable {
    Budget *budget;
    uint64_t *slots;
    unsigned slot_bits;
    uint32_t count;
    size_t column_count;
    struct KeyColumn {
        VectorBuilder *builder;
        const Vector *keys;
    } columns[];
};

/* Up to RUN_ROWS rows on their way through. */
typedef struct Run {
    Vector *const *keys;
    uint32_t count;
    uint32_t *ids;
    uint32_t rows[RUN_ROWS];
    uint64_t hashes[RUN_ROWS];
} Run;

static size_t slot_mask(const KeyTable *table) {
    return ((size_t)1 << table->slot_bits) - 1;
}

static size_t home_of(const KeyTable *table, uint64_t hash) {
    return hash >> (64 - table->slot_bits);
}

static uint64_t slot_of(uint64_t hash, uint32_t id) {
    return (hash & ~(uint64_t)UINT32_MAX) | (id + 1);
}

/* An empty slot gives ROW_NONE. */
static uint32_t id_of(uint64_t slot) {
    return (uint32_t)slot - 1;
}

/* From `place` on, the first slot that is empty or has this half-hash. */
static ALWAYS_INLINE size_t probe(const KeyTable *table, uint64_t hash, size_t place) {
    size_t mask = slot_mask(table);
    for (place &= mask; table->slots[place] && (table->slots[place] ^ hash) >> 32;)
        place = (place + 1) & mask;
    return place;
}

Status key_table_create(Budget *budget, const Type *const *types, size_t column_count,
                        KeyTable **out, Error *err) {
    SCOPED(key_table_destroy) KeyTable *table = NULL;
    TRY(memory_allocate_zeroed(budget, sizeof *table + column_count * sizeof *table->columns, 1,
                               &table, err));
    table->budget = budget;
    table->column_count = column_count;
    table->slot_bits = FIRST_SLOT_BITS;
    TRY(MEMORY_ZEROED(budget, table->slots, slot_mask(table) + 1, err));
    for (size_t i = 0; i < column_count; i++) {
        TRY(builder_create(budget, types[i], &table->columns[i].builder, err));
        table->columns[i].keys = builder_peek(table->columns[i].builder);
    }
    *out = TAKE(table);
    return STATUS_OK;
}

void key_table_destroy(KeyTable **table) {
    if (!*table)
        return;
    for (size_t i = 0; i < (*table)->column_count; i++)
        builder_destroy(&(*table)->columns[i].builder);
    memory_free(&(*table)->slots);
    memory_free(table);
}

static Status reserve_slots(KeyTable *table, size_t count, Error *err) {
    unsigned bits = table->slot_bits;
    while (((size_t)1 << bits) < 2 * count)
        bits++;
    if (bits == table->slot_bits)
        return STATUS_OK;
    if (bits > MOST_SLOT_BITS)
        return error_set(err, ERR_LIMIT_EXCEEDED, "there are more than 2^31 distinct keys");
    SCOPED(memory_free) uint64_t *old = NULL;
    uint64_t *slots = NULL;
    TRY(MEMORY_ZEROED(table->budget, slots, (size_t)1 << bits, err));
    size_t old_count = slot_mask(table) + 1;
    old = table->slots;
    table->slots = slots;
    table->slot_bits = bits;
    for (size_t i = 0; i < old_count; i++) {
        if (!old[i])
            continue;
        size_t place = home_of(table, old[i]);
        while (slots[place])
            place = (place + 1) & slot_mask(table);
        slots[place] = old[i];
    }
    return STATUS_OK;
}

Status key_table_reserve(KeyTable *table, size_t count, Error *err) {
    TRY(reserve_slots(table, count, err));
    for (size_t i = 0; i < table->column_count; i++) {
        TRY(builder_reserve(table->columns[i].builder, (uint32_t)count, err));
        table->columns[i].keys = builder_peek(table->columns[i].builder);
    }
    return STATUS_OK;
}

static void run_start(Run *run, const KeyTable *table, Vector *const *keys, Selection rows,
                      uint32_t start, uint32_t *ids) {
    run->keys = keys;
    run->count = MIN(rows.count - start, (uint32_t)RUN_ROWS);
    run->ids = ids + start;
    if (rows.rows)
        memcpy(run->rows, rows.rows + start, run->count * sizeof *run->rows);
    else
        for (uint32_t i = 0; i < run->count; i++)
            run->rows[i] = start + i;
    Selection selection = {rows.rows || start ? run->rows : NULL, run->count};
    if (table->column_count == 0)
        memset(run->hashes, 0, run->count * sizeof *run->hashes);
    for (size_t i = 0; i < table->column_count; i++)
        vector_hash(keys[i], selection, i > 0, run->hashes);
}

static ALWAYS_INLINE void prefetch_ahead(const KeyTable *table, const Run *run, uint32_t i) {
    if (i + PREFETCH_DISTANCE < run->count)
        __builtin_prefetch(&table->slots[home_of(table, run->hashes[i + PREFETCH_DISTANCE])]);
}

static Status append_keys(KeyTable *table, Vector *const *keys, Selection rows, Error *err) {
    for (size_t i = 0; i < table->column_count && rows.count; i++) {
        TRY(builder_append(table->columns[i].builder, keys[i], rows, err));
        table->columns[i].keys = builder_peek(table->columns[i].builder);
    }
    return STATUS_OK;
}

static bool key_equals(const KeyTable *table, Vector *const *keys, uint32_t row, uint32_t id) {
    uint8_t equal = 1;
    for (size_t i = 0; i < table->column_count && equal; i++)
        vector_match(keys[i], &row, table->columns[i].keys, &id, 1, &equal);
    return equal;
}

/* The slot of one row's key, or the empty one where it belongs. */
static size_t find_one(const KeyTable *table, const Run *run, uint32_t i) {
    size_t place = probe(table, run->hashes[i], home_of(table, run->hashes[i]));
    while (table->slots[place] &&
           !key_equals(table, run->keys, run->rows[i], id_of(table->slots[place])))
        place = probe(table, run->hashes[i], place + 1);
    return place;
}

/* Of `positions` in the run, keeps those whose guessed id has another key. */
static uint32_t keep_wrong_guesses(const KeyTable *table, const Run *run, uint32_t *positions,
                                   uint32_t count) {
    uint32_t gathered_rows[RUN_ROWS];
    uint32_t gathered_ids[RUN_ROWS];
    uint8_t equal[RUN_ROWS];
    bool is_whole = count == run->count;
    for (uint32_t i = 0; !is_whole && i < count; i++) {
        gathered_rows[i] = run->rows[positions[i]];
        gathered_ids[i] = run->ids[positions[i]];
    }
    memset(equal, 1, count);
    for (size_t i = 0; i < table->column_count && count; i++)
        vector_match(run->keys[i], is_whole ? run->rows : gathered_rows, table->columns[i].keys,
                     is_whole ? run->ids : gathered_ids, count, equal);
    if (!memchr(equal, 0, count))
        return 0;
    uint32_t wrong = 0;
    for (uint32_t i = 0; i < count; i++)
        if (!equal[i])
            positions[wrong++] = positions[i];
    return wrong;
}

static void find_run(const KeyTable *table, Run *run) {
    uint32_t guesses[RUN_ROWS];
    uint32_t guess_count = 0;
    for (uint32_t i = 0; i < run->count; i++) {
        prefetch_ahead(table, run, i);
        uint64_t slot = table->slots[probe(table, run->hashes[i], home_of(table, run->hashes[i]))];
        run->ids[i] = id_of(slot);
        guesses[guess_count] = i;
        guess_count += slot != 0;
    }
    uint32_t wrong = keep_wrong_guesses(table, run, guesses, guess_count);
    for (uint32_t i = 0; i < wrong; i++)
        run->ids[guesses[i]] = id_of(table->slots[find_one(table, run, guesses[i])]);
}

void key_table_find(const KeyTable *table, Vector *const *keys, Selection rows, uint32_t *ids) {
    Run run;
    for (uint32_t start = 0; start < rows.count; start += run.count) {
        run_start(&run, table, keys, rows, start, ids);
        find_run(table, &run);
    }
}

static Status insert_run(KeyTable *table, Run *run, Error *err) {
    uint32_t guesses[RUN_ROWS];
    uint32_t new_rows[RUN_ROWS];
    uint32_t guess_count = 0;
    uint32_t new_count = 0;
    TRY(reserve_slots(table, (size_t)table->count + run->count, err));
    for (uint32_t i = 0; i < run->count; i++) {
        prefetch_ahead(table, run, i);
        uint64_t *slot =
            &table->slots[probe(table, run->hashes[i], home_of(table, run->hashes[i]))];
        if (*slot) {
            guesses[guess_count++] = i;
        } else {
            *slot = slot_of(run->hashes[i], table->count++);
            new_rows[new_count++] = run->rows[i];
        }
        run->ids[i] = id_of(*slot);
    }
    TRY(append_keys(table, run->keys, (Selection){new_rows, new_count}, err));
    uint32_t wrong = keep_wrong_guesses(table, run, guesses, guess_count);
    for (const uint32_t *i = guesses; i < guesses + wrong; i++) {
        uint64_t *slot = &table->slots[find_one(table, run, *i)];
        if (!*slot) {
            *slot = slot_of(run->hashes[*i], table->count++);
            TRY(append_keys(table, run->keys, (Selection){&run->rows[*i], 1}, err));
        }
        run->ids[*i] = id_of(*slot);
    }
    return STATUS_OK;
}

Status key_table_insert(KeyTable *table, Vector *const *keys, Selection rows, uint32_t *ids,
                        Error *err) {
    Run run;
    for (uint32_t start = 0; start < rows.count; start += run.count) {
        run_start(&run, table, keys, rows, start, ids);
        TRY(insert_run(table, &run, err));
    }
    return STATUS_OK;
}

uint32_t key_table_count(const KeyTable *table) {
    return table->count;
}

const Vector *key_table_column(const KeyTable *table, size_t column) {
    return table->columns[column].keys;
}

Status key_table_take_column(KeyTable *table, size_t column, Vector **out, Error *err) {
    return builder_finish(table->columns[column].builder, out, err);
}
