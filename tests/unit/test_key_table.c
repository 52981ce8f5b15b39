/* Distinct keys get distinct numbers, also when so many go in that half-hashes collide. */
#include "column/key_table.h"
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
    key_table_find(table, &keys, selection_all(ROWS + 1), found);
    assert_memory_equal(ids, found, ROWS * sizeof *ids);
    assert_int_equal(found[ROWS], ROW_NONE);
    for (uint32_t i = 0; i < ROWS; i++)
        assert_int_equal(VECTOR_AT(key_table_column(table, 0), int64_t, ids[i]), values[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(keys_are_numbered_once_and_found_again)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
