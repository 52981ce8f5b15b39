/* Open addressing with linear probing. A slot is 0, or | high half of the hash | id + 1 |, and the
 * hash's top bits pick its place, so growing needs no keys. The keys stand in columns, by id.
 *
 * Rows go through in runs: hash them all, find each one's first slot with the same half-hash, then
 * compare the keys column by column. The rare row whose key differs walks on by itself.
 *
 * Three shortcuts: one column of clustered integers stays in a directory, rows over small
 * dictionaries are numbered through their indices, with no hashing, and a sealed table has a Bloom
 * filter, far smaller than its slots, that turns most misses away.
 */
#include "column/key_table.h"

#include "base/cpu.h"
#include "column/compare.h"
#include "column/key_table_internal.h"

enum { MOST_CODES = 1 << 14, KEYS_PER_FILTER_WORD = 6, MOST_FILTER_BITS = 24 };
#define ID_PENDING (ROW_NONE - 1)

/* From `place` on, the first slot that is empty or has this half-hash. */
static ALWAYS_INLINE size_t probe(const KeyTable *table, uint64_t hash, size_t place) {
    size_t mask = slot_mask(table);
    /* A first step is too common to be guessed, so it is taken without a branch. */
    place += is_in_the_way(table->slots[place & mask], hash);
    for (place &= mask; is_in_the_way(table->slots[place], hash);)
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
    table->next_trial = RUN_ROWS;
    if (column_count == 1 && key_directory_suits(types[0]))
        table->directory.budget = budget;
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
    for (size_t i = 0; i < (*table)->column_count; i++) {
        builder_destroy(&(*table)->columns[i].builder);
        vector_release(&(*table)->columns[i].coded);
    }
    key_directory_release(&(*table)->directory);
    memory_free(&(*table)->filter);
    memory_free(&(*table)->code_ids);
    memory_free(&(*table)->slots);
    memory_free(table);
}

/* For a key that is not in the table. */
static ALWAYS_INLINE void place_slot(KeyTable *table, uint64_t slot) {
    size_t place = home_of(table, slot);
    while (table->slots[place])
        place = (place + 1) & slot_mask(table);
    table->slots[place] = slot;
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
    size_t used = 0;
    for (size_t i = 0; i < old_count; i++) {
        uint64_t slot = old[used] = old[i];
        used += slot != 0;
    }
    for (size_t i = 0; i < used; i++)
        place_slot(table, old[i]);
    return STATUS_OK;
}

/* Moves the keys of the directory, if there is one, into slots. */
static Status start_hashing(KeyTable *table, Error *err) {
    if (!table->directory.budget)
        return STATUS_OK;
    key_directory_release(&table->directory);
    SCOPED(memory_free) uint64_t *hashes = NULL;
    TRY(MEMORY_ARRAY(table->budget, hashes, table->count, err));
    TRY(reserve_slots(table, table->count, err));
    if (table->count)
        vector_hash(table->columns[0].keys, selection_all(table->count), false, hashes);
    for (uint32_t id = 0; id < table->count; id++)
        place_slot(table, slot_of(hashes[id], id));
    return STATUS_OK;
}

void key_run_start(Run *run, const KeyTable *table, Vector *const *keys, Selection rows,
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

static Status append_keys(KeyTable *table, Vector *const *keys, Selection rows, Error *err) {
    for (size_t i = 0; i < table->column_count && rows.count; i++) {
        TRY(builder_append(table->columns[i].builder, keys[i], rows, err));
        table->columns[i].keys = builder_peek(table->columns[i].builder);
    }
    return STATUS_OK;
}

bool key_table_matches(const KeyTable *table, Vector *const *keys, uint32_t row, uint32_t id) {
    uint8_t equal = 1;
    for (size_t i = 0; i < table->column_count && equal; i++)
        vector_match(keys[i], &row, table->columns[i].keys, &id, 1, &equal);
    return equal;
}

/* The slot of one row's key, or the empty one where it belongs. */
static size_t find_one(const KeyTable *table, const Run *run, uint32_t i) {
    size_t place = probe(table, run->hashes[i], home_of(table, run->hashes[i]));
    while (table->slots[place] &&
           !key_table_matches(table, run->keys, run->rows[i], id_of(table->slots[place])))
        place = probe(table, run->hashes[i], place + 1);
    return place;
}

uint32_t key_run_keep_wrong(const KeyTable *table, const Run *run, uint32_t *positions,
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

static ALWAYS_INLINE uint64_t filter_pattern(uint64_t hash) {
    uint32_t mixed = (uint32_t)(hash >> 32) * 0x9e3779b1U;
    return UINT64_C(1) << (mixed >> 26) | UINT64_C(1) << (mixed >> 20 & 63) |
           UINT64_C(1) << (mixed >> 14 & 63);
}

Status key_filter_create(KeyTable *table, Error *err) {
    unsigned bits = FIRST_SLOT_BITS;
    while (((size_t)KEYS_PER_FILTER_WORD << bits) < table->count)
        bits++;
    if (bits > MOST_FILTER_BITS || table->directory.budget)
        return STATUS_OK;
    table->filter_bits = bits;
    return MEMORY_ZEROED(table->budget, table->filter, (size_t)1 << bits, err);
}

void key_filter_fill(KeyTable *table, size_t first_slot, size_t slot_count) {
    uint64_t *restrict filter = table->filter;
    unsigned shift = 64 - table->filter_bits;
    const uint64_t *slot = table->slots + first_slot, *end = slot + slot_count;
    uint64_t used[RUN_ROWS] = {0};
    while (filter && slot < end) {
        size_t count = 0;
        for (const uint64_t *stop = slot + MIN(end - slot, RUN_ROWS); slot < stop; slot++) {
            used[count] = *slot;
            count += *slot != 0;
        }
        for (const uint64_t *each = used; each < used + count; each++)
            filter[*each >> shift] |= filter_pattern(*each);
    }
}

Status key_table_seal(KeyTable *table, Error *err) {
    TRY(key_filter_create(table, err));
    key_filter_fill(table, 0, slot_mask(table) + 1);
    return STATUS_OK;
}

/* The positions in the run whose keys may be in the table. The words are fetched in a loop of their
 * own, in which the most cache misses overlap. */
static VECTORISED uint32_t pass_filter(const KeyTable *table, const Run *run,
                                       uint32_t *restrict positions) {
    const uint64_t *filter = table->filter;
    unsigned shift = 64 - table->filter_bits;
    size_t total = run->count;
    if (!filter) {
        for (size_t i = 0; i < total; i++)
            positions[i] = (uint32_t)i;
        return run->count;
    }
    uint64_t words[RUN_ROWS];
    for (size_t i = 0; i < total; i++)
        words[i] = filter[run->hashes[i] >> shift];
    for (size_t i = 0; i < total; i++)
        words[i] = !(filter_pattern(run->hashes[i]) & ~words[i]);
    size_t count = 0;
    for (size_t i = 0; i < total; i++) {
        positions[count] = (uint32_t)i;
        count += words[i];
    }
    return (uint32_t)count;
}

static void find_run(const KeyTable *table, Run *run) {
    uint32_t guesses[RUN_ROWS];
    uint32_t guess_count = 0;
    uint32_t passed = pass_filter(table, run, guesses);
    memset(run->ids, 0xff, run->count * sizeof *run->ids);
    for (uint32_t position = 0; position < MIN(passed, (uint32_t)PREFETCH_DISTANCE); position++)
        prefetch_slot(table, run, guesses[position]);
    for (uint32_t position = 0; position < passed; position++) {
        uint32_t i = guesses[position];
        if (position + PREFETCH_DISTANCE < passed)
            prefetch_slot(table, run, guesses[position + PREFETCH_DISTANCE]);
        run->ids[i] =
            id_of(table->slots[probe(table, run->hashes[i], home_of(table, run->hashes[i]))]);
    }
    for (uint32_t position = 0; position < passed; position++) {
        uint32_t i = guesses[guess_count] = guesses[position];
        guess_count += run->ids[i] != ROW_NONE;
    }
    uint32_t wrong = key_run_keep_wrong(table, run, guesses, guess_count);
    for (uint32_t i = 0; i < wrong; i++)
        run->ids[guesses[i]] = id_of(table->slots[find_one(table, run, guesses[i])]);
}

void key_table_find(const KeyTable *table, Vector *const *keys, Selection rows, uint32_t *ids) {
    if (table->directory.budget) {
        key_directory_find(&table->directory, keys[0], rows, ids);
        return;
    }
    Run run;
    for (uint32_t start = 0; start < rows.count; start += run.count) {
        key_run_start(&run, table, keys, rows, start, ids);
        find_run(table, &run);
    }
}

/* Gives each row the id in the first slot with its half-hash, or a new one. Lists the positions of
 * the first kind and the rows of the second, and counts the second. It branches on which only if
 * the table `is_settled`. */
static ALWAYS_INLINE uint32_t guess_or_add(const KeyTable *shared, const Run *run, bool is_settled,
                                           uint32_t *restrict guesses,
                                           uint32_t *restrict new_rows) {
    const KeyTable table = *shared;
    uint32_t *restrict ids = run->ids;
    uint32_t count = run->count, new_count = 0;
    for (uint32_t i = 0; i < MIN(count, (uint32_t)PREFETCH_DISTANCE); i++)
        prefetch_slot(&table, run, i);
    for (uint32_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            prefetch_slot(&table, run, i + PREFETCH_DISTANCE);
        uint64_t hash = run->hashes[i];
        uint64_t *slot = &table.slots[probe(&table, hash, home_of(&table, hash))];
        uint64_t held = *slot, is_new = !held;
        guesses[i - new_count] = i;
        if (!is_settled || UNLIKELY(is_new)) {
            *slot = held |= slot_of(hash, table.count + new_count) & -is_new;
            new_rows[new_count] = run->rows[i];
            new_count += (uint32_t)is_new;
        }
        ids[i] = id_of(held);
    }
    return new_count;
}

static Status insert_run(KeyTable *table, Run *run, Error *err) {
    uint32_t guesses[RUN_ROWS];
    uint32_t new_rows[RUN_ROWS];
    TRY(reserve_slots(table, (size_t)table->count + run->count, err));
    uint32_t new_count = table->is_settled ? guess_or_add(table, run, true, guesses, new_rows)
                                           : guess_or_add(table, run, false, guesses, new_rows);
    table->is_settled = new_count <= run->count / 8;
    uint32_t guess_count = run->count - new_count;
    table->count += new_count;
    TRY(append_keys(table, run->keys, (Selection){new_rows, new_count}, err));
    uint32_t wrong = key_run_keep_wrong(table, run, guesses, guess_count);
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

/* Inserts the first `*done` rows. */
static Status insert_direct(KeyTable *table, Vector *const *keys, Selection rows, uint32_t *ids,
                            uint32_t *done, Error *err) {
    SCOPED(memory_free) uint32_t *new_rows = NULL;
    TRY(MEMORY_ARRAY(table->budget, new_rows, rows.count, err));
    TRY(key_directory_insert(&table->directory, keys[0], rows, ids, new_rows, done, err));
    TRY(append_keys(table, keys, (Selection){new_rows, table->directory.count - table->count},
                    err));
    table->count = table->directory.count;
    return *done < rows.count ? start_hashing(table, err) : STATUS_OK;
}

/* Keys that came scattered may have filled their range since. The ids stay. */
static Status return_to_directory(KeyTable *table, uint32_t expected_count, Error *err) {
    const Vector *keys = table->columns[0].keys;
    SCOPED(key_directory_release)
    KeyDirectory directory = {
        .budget = table->budget, .expected_count = expected_count, .shard_bits = table->shard_bits};
    table->next_trial = 2 * (size_t)expected_count;
    if (!key_directory_suits(keys->type) || !key_directory_would_hold(&directory, keys))
        return STATUS_OK;
    SCOPED(memory_free) uint32_t *unused = NULL;
    uint32_t done;
    TRY(MEMORY_ARRAY(table->budget, unused, 2 * (size_t)table->count, err));
    TRY(key_directory_insert(&directory, keys, selection_all(table->count), unused,
                             unused + table->count, &done, err));
    if (done < table->count)
        return STATUS_OK;
    TRY(memory_resize(table->budget, 1 << FIRST_SLOT_BITS, sizeof(uint64_t), &table->slots, err));
    table->slot_bits = FIRST_SLOT_BITS;
    memset(table->slots, 0, sizeof(uint64_t) << FIRST_SLOT_BITS);
    table->directory = directory;
    directory = (KeyDirectory){0};
    return STATUS_OK;
}

Status key_table_reserve(KeyTable *table, size_t count, Error *err) {
    if (count <= table->count)
        return STATUS_OK;
    if (table->column_count == 1 && !table->directory.budget)
        TRY(return_to_directory(table, (uint32_t)count, err));
    table->directory.expected_count = (uint32_t)count;
    if (!table->directory.budget)
        TRY(reserve_slots(table, count, err));
    for (size_t i = 0; i < table->column_count; i++) {
        TRY(builder_reserve(table->columns[i].builder, (uint32_t)count, err));
        table->columns[i].keys = builder_peek(table->columns[i].builder);
    }
    return STATUS_OK;
}

static Status insert_rows(KeyTable *table, Vector *const *keys, Selection rows, uint32_t *ids,
                          Error *err) {
    uint32_t start = 0;
    if (table->column_count == 1 && !table->directory.budget && table->count > table->next_trial)
        TRY(return_to_directory(table, table->count, err));
    if (table->directory.budget)
        TRY(insert_direct(table, keys, rows, ids, &start, err));
    Run run;
    for (; start < rows.count; start += run.count) {
        key_run_start(&run, table, keys, rows, start, ids);
        TRY(insert_run(table, &run, err));
    }
    return STATUS_OK;
}

/* A dictionary's codes are its entries and then NULL. */
static size_t code_count(const Vector *key) {
    if (key->shape == VECTOR_FLAT)
        return MOST_CODES + 1;
    return key->dictionary ? (size_t)key->dictionary->count + 1 : 1;
}

static bool has_same_codes(const Vector *coded, const Vector *key) {
    if (key->dictionary || !coded)
        return coded == key->dictionary && coded;
    return coded->shape == VECTOR_CONSTANT && vector_compare(coded, 0, key, 0) == 0;
}

static Status prepare_codes(KeyTable *table, Vector *const *keys, size_t codes, Error *err) {
    bool is_current = table->code_ids != NULL;
    for (size_t i = 0; i < table->column_count; i++) {
        Vector **coded = &table->columns[i].coded;
        if (has_same_codes(*coded, keys[i]))
            continue;
        is_current = false;
        vector_release(coded);
        *coded = vector_retain(keys[i]->dictionary ? keys[i]->dictionary : keys[i]);
    }
    if (is_current)
        return STATUS_OK;
    memory_free(&table->code_ids);
    TRY(MEMORY_ARRAY(table->budget, table->code_ids, codes, err));
    memset(table->code_ids, 0xff, codes * sizeof *table->code_ids);
    return STATUS_OK;
}

static VECTORISED void add_codes(const Vector *key, Selection rows, uint32_t *restrict codes) {
    const uint32_t *indices = key->indices;
    const uint8_t *nulls = key->nulls;
    uint32_t null_code = key->dictionary->count;
    if (!rows.rows && !nulls) {
        for (uint32_t i = 0; i < rows.count; i++)
            codes[i] = codes[i] * (null_code + 1) + indices[i];
        return;
    }
    for (uint32_t i = 0; i < rows.count; i++) {
        uint32_t row = selection_row(rows, i);
        codes[i] = codes[i] * (null_code + 1) + (nulls && nulls[row] ? null_code : indices[row]);
    }
}

/* Inserts one row for each code that has no id yet. */
static Status insert_new_codes(KeyTable *table, Vector *const *keys, Selection rows,
                               const uint32_t *codes, Error *err) {
    SCOPED(memory_free) uint32_t *new_rows = NULL;
    TRY(MEMORY_ARRAY(table->budget, new_rows, 3 * (size_t)rows.count, err));
    uint32_t *new_codes = new_rows + rows.count;
    uint32_t *new_ids = new_codes + rows.count;
    uint32_t count = 0;
    for (uint32_t i = 0; i < rows.count; i++) {
        if (table->code_ids[codes[i]] != ROW_NONE)
            continue;
        table->code_ids[codes[i]] = ID_PENDING;
        new_codes[count] = codes[i];
        new_rows[count++] = selection_row(rows, i);
    }
    TRY(insert_rows(table, keys, (Selection){new_rows, count}, new_ids, err));
    for (uint32_t i = 0; i < count; i++)
        table->code_ids[new_codes[i]] = new_ids[i];
    return STATUS_OK;
}

/* Gives the largest id, which is ROW_NONE if some code has none. */
static VECTORISED uint32_t look_up_codes(const uint32_t *code_ids, const uint32_t *codes,
                                         uint32_t count, uint32_t *restrict ids) {
    uint32_t largest = 0;
    for (uint32_t i = 0; i < count; i++) {
        ids[i] = code_ids[codes[i]];
        largest = MAX(largest, ids[i]);
    }
    return largest;
}

Status key_table_insert(KeyTable *table, Vector *const *keys, Selection rows, uint32_t *ids,
                        Error *err) {
    size_t combinations = 1;
    for (size_t i = 0; i < table->column_count && combinations <= MOST_CODES; i++)
        combinations *= code_count(keys[i]);
    if (combinations > MOST_CODES || rows.count == 0)
        return insert_rows(table, keys, rows, ids, err);
    SCOPED(memory_free) uint32_t *codes = NULL;
    TRY(prepare_codes(table, keys, combinations, err));
    TRY(MEMORY_ZEROED(table->budget, codes, rows.count, err));
    for (size_t i = 0; i < table->column_count; i++)
        if (keys[i]->dictionary)
            add_codes(keys[i], rows, codes);
    if (look_up_codes(table->code_ids, codes, rows.count, ids) == ROW_NONE) {
        TRY(insert_new_codes(table, keys, rows, codes, err));
        look_up_codes(table->code_ids, codes, rows.count, ids);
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
