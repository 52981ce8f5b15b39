/* Distinct keys get distinct numbers, also when so many go in that half-hashes collide. */
#include "column/compare.h"
#include "column/key_sharing.h"
#include "support.h"

static void keys_are_numbered_once_and_found_again(void **state) {
    Fixture *f = *state;
    enum { DISTINCT = 300000, ROWS = 2 * DISTINCT };
    const Type *type = type_simple(TYPE_LONG);
    SCOPED(vector_release) Vector *keys = NULL;
    OK(vector_create(f->budget, type, ROWS + 1, &keys, &f->err));
    int64_t *values = keys->values;
    for (uint32_t i = 0; i <= ROWS; i++)
        values[i] = i < DISTINCT || i == ROWS ? (int64_t)random_bits(f) : values[i - DISTINCT];
    SCOPED(key_table_destroy) KeyTable *table = NULL;
    SCOPED(memory_free) uint32_t *ids = NULL;
    SCOPED(memory_free) uint32_t *found = NULL;
    OK(MEMORY_ARRAY(f->budget, ids, ROWS, &f->err));
    OK(MEMORY_ARRAY(f->budget, found, ROWS + 1, &f->err));
    OK(key_table_create(f->budget, &type, 1, &table, &f->err));
    OK(key_table_insert(table, &keys, selection_all(ROWS), ids, &f->err));
    assert_int_equal(key_table_count(table), DISTINCT);
    OK(key_table_seal(table, &f->err));
    key_table_find(table, &keys, selection_all(ROWS + 1), found);
    assert_memory_equal(ids, found, ROWS * sizeof *ids);
    assert_int_equal(found[ROWS], ROW_NONE);
    for (uint32_t i = 0; i < ROWS; i++)
        assert_int_equal(VECTOR_AT(key_table_column(table, 0), int64_t, ids[i]), values[i]);
}

/* A key whose place is near the end of a thread's stretch of the slots, and so may not fit there.
 */
static int64_t crowding_key(Fixture *f) {
    while (true) {
        uint64_t key = random_bits(f);
        if ((hash_integer(key) >> 46 & 0xffff) == 0xffff)
            return (int64_t)key;
    }
}

static void an_index_gives_equal_keys_one_of_their_rows(void **state) {
    Fixture *f = *state;
    enum { DISTINCT = 300000, ROWS = 2 * DISTINCT, CROWDED = 40 };
    SCOPED(batch_release) Batch keys = {0};
    OK(batch_init(f->budget, 1, ROWS, &keys, &f->err));
    OK(vector_create(f->budget, type_simple(TYPE_LONG), ROWS, keys.columns, &f->err));
    int64_t *values = keys.columns[0]->values;
    for (uint32_t i = 0; i < ROWS; i++)
        values[i] = i < CROWDED    ? crowding_key(f)
                    : i < DISTINCT ? (int64_t)random_bits(f)
                                   : values[i - DISTINCT];
    SCOPED(pool_destroy) ThreadPool *pool = NULL;
    SCOPED(key_table_destroy) KeyTable *table = NULL;
    SCOPED(memory_free) uint32_t *ids = NULL;
    OK(pool_create(f->budget, 3, &pool, &f->err));
    OK(MEMORY_ARRAY(f->budget, ids, 2 * (size_t)ROWS, &f->err));
    OK(key_table_index(&(Runtime){.budget = f->budget, .pool = pool}, &keys, ids, &table, &f->err));
    assert_int_equal(key_table_count(table), DISTINCT);
    key_table_find(table, keys.columns, keys.selection, ids + ROWS);
    assert_memory_equal(ids, ids + ROWS, ROWS * sizeof *ids);
    for (uint32_t i = 0; i < ROWS; i++)
        assert_int_equal(ids[i] % DISTINCT, i % DISTINCT);
}

static void dictionaries_and_constants_give_the_ids_of_their_values(void **state) {
    Fixture *f = *state;
    enum { ROWS = 500, ENTRIES = 9 };
    const Type *types[] = {type_simple(TYPE_INT), type_simple(TYPE_INT)};
    SCOPED(key_table_destroy) KeyTable *table = NULL;
    SCOPED(vector_release) Vector *entries = NULL;
    OK(key_table_create(f->budget, types, 2, &table, &f->err));
    for (int round = 0; round < 40; round++) {
        if (round % 4 == 0) {
            vector_release(&entries);
            OK(vector_create(f->budget, types[0], ENTRIES, &entries, &f->err));
            for (uint32_t i = 0; i < ENTRIES; i++)
                OK(vector_set(entries, i, i ? value_integer(random_below(f, 20)) : VALUE_NULL,
                              &f->err));
        }
        uint32_t rows[ROWS];
        uint32_t ids[ROWS];
        uint32_t found[ROWS];
        for (uint32_t i = 0; i < ROWS; i++)
            rows[i] = random_below(f, ENTRIES);
        Vector *keys[2];
        OK(vector_take(f->budget, entries, (Selection){rows, ROWS}, &keys[0], &f->err));
        OK(vector_constant(f->budget, types[1], value_integer(random_below(f, 2)), ROWS, &keys[1],
                           &f->err));
        OK(key_table_insert(table, keys, selection_all(ROWS), ids, &f->err));
        key_table_find(table, keys, selection_all(ROWS), found);
        assert_memory_equal(ids, found, sizeof ids);
        vector_release(&keys[0]);
        vector_release(&keys[1]);
    }
    assert_in_range(key_table_count(table), 21, 42);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(keys_are_numbered_once_and_found_again),
        TEST(an_index_gives_equal_keys_one_of_their_rows),
        TEST(dictionaries_and_constants_give_the_ids_of_their_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
